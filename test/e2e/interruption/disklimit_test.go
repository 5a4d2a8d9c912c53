package interruption

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

const smallVolumeMiB = 256

// restartOnSmallVolume restarts the provider in a mount namespace of its own, in which its work folder
// is a small tmpfs. It returns the volume's path, and a function that tells how many MiB of it are in use.
func restartOnSmallVolume(t *testing.T, c *h.Cluster, args ...string) (volume string, usedMiB func() uint64) {
	t.Helper()
	binary, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", c.Provider.PID()))
	h.Must(t, err)
	c.Provider.Stop()
	h.Must(t, os.MkdirAll(c.WorkDir, 0o700))
	wrapper := filepath.Join(t.TempDir(), "provider")
	script := fmt.Sprintf("#!/bin/sh\nexec unshare --mount sh -c 'mount -t tmpfs -o size=%dm tmpfs %s && exec %s \"$@\"' sh \"$@\"\n", smallVolumeMiB, c.WorkDir, binary)
	h.Must(t, os.WriteFile(wrapper, []byte(script), 0o700))
	volume = fmt.Sprintf("/proc/%d/root%s", c.StartProvider(t, controlplane.ProviderOptions{Binary: wrapper, Args: args}).PID(), c.WorkDir)
	return volume, func() uint64 {
		var stat syscall.Statfs_t
		h.Must(t, syscall.Statfs(volume, &stat))
		return smallVolumeMiB * (stat.Blocks - stat.Bfree) / stat.Blocks
	}
}

// provisioned returns a module in which a resource is made, and then another runs a command.
func provisioned(command string) string {
	return fmt.Sprintf(`
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = %q
  }
}`, command)
}

func TestARunThatWritesWithoutEndLeavesRoomForTheOthers(t *testing.T) {
	if exec.CommandContext(t.Context(), "unshare", "--mount", "true").Run() != nil && os.Geteuid() != 0 {
		t.Skip("it needs root to mount a tmpfs")
	}
	t.Parallel()
	c := h.New(t, h.Options{})
	_, usedMiB := restartOnSmallVolume(t, c)

	// The bystander's apply lasts as long as the test, and fails if it ever lacks room for 4 MiB.
	signals := t.TempDir()
	bystander := c.Tenant(t)
	bystander.Workspace("bystander", h.Inline(provisioned(fmt.Sprintf(
		`touch %[1]s/started; until [ -e %[1]s/done ]; do head -c 4194304 /dev/zero >$TMPDIR/probe || exit 1; sleep 0.1; done`, signals))))
	h.Eventually(t, "the bystander's provisioner", func() bool {
		_, err := os.Stat(filepath.Join(signals, "started"))
		return err == nil
	})

	// The writers pause, so that the test does not depend on how soon a busy machine runs the provider.
	const chunk = "head -c 2097152 /dev/zero"
	n := c.Tenant(t)
	for i, tc := range []struct{ name, command string }{
		{"one-file", "while :; do " + chunk + " >>file; sleep 0.02; done"},
		{"many-files", "i=0; while :; do i=$((i+1)); " + chunk + " >$HOME/$i; sleep 0.02; done"},
		{"deleted-file", "exec 3>$TMPDIR/file; rm $TMPDIR/file; while :; do " + chunk + " >&3; sleep 0.02; done"},
		{"daemon", "trap '' INT TERM; (setsid sh -c 'while :; do " + chunk + " >>$TMPDIR/file; sleep 0.02; done' &); sleep 1000"},
	} {
		n.Workspace(tc.name, h.Inline(provisioned(tc.command)), h.Engine([]v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform}[i%2]))
		at := n.Phase(tc.name, v1beta1.PhaseFailed).Status.AtProvider
		n.Edit(tc.name, h.Annotate("crossplane.io/paused", "true"))
		h.Equal(t, tc.name+": the reason", at.Reason, string(reason.DiskLimitExceeded))
		h.Contains(t, at.Message, "MiB of disk, which is half of the room", "larger workVolume")
		h.Equal(t, tc.name+": resources in the stored state", n.Record(tc.name).State.Summary.Resources, 2)
		h.Eventually(t, "the removal of what "+tc.name+" wrote", func() bool { return usedMiB() < smallVolumeMiB/16 })
	}

	h.Must(t, os.WriteFile(filepath.Join(signals, "done"), nil, 0o600))
	bystander.Ready("bystander")
	h.Equal(t, "the bystander's Runs: one plan and one apply", len(bystander.Runs("bystander")), 2)
}
