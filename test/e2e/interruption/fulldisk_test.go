package interruption

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// fill writes a file until its disk is full.
func fill(t *testing.T, path string) {
	t.Helper()
	file, err := os.Create(path)
	h.Must(t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	h.Equal(t, "the disk is full", errors.Is(err, syscall.ENOSPC), true)
}

func TestTheJournalSavesAnApplyWhoseDiskIsFull(t *testing.T) {
	if exec.CommandContext(t.Context(), "unshare", "--mount", "true").Run() != nil && os.Geteuid() != 0 {
		t.Skip("it needs root to mount a tmpfs")
	}
	t.Parallel()
	c := h.New(t, h.Options{})
	disk, _ := restartOnSmallVolume(t, c, withTestProvider(t), "--max-concurrent-runs=4")
	n := c.Tenant(t)
	var all []*cloudWorkspace
	for _, engine := range engines {
		// The output makes the last state too large for the blocks that earlier states have taken.
		all = append(all, newCloudWorkspace(t, n, "db", engine, answeredModule+`output "large" { value = format("%60000s", six_object.last.id) }`))
	}
	for _, w := range all {
		w.awaitProvisioner()
	}

	filler := filepath.Join(disk, "filler")
	fill(t, filler)
	for _, w := range all {
		w.release()
	}
	for _, w := range all {
		h.Eventually(t, "the apply of "+w.name+" to fail", func() bool {
			return slices.ContainsFunc(n.Runs(w.name), func(r v1beta1.Run) bool {
				return r.Spec.Type == v1beta1.RunApply && r.Status.Result != v1beta1.RunRunning && r.Status.Result != v1beta1.RunSucceeded
			})
		})
	}
	h.Must(t, os.Remove(filler))
	for _, w := range all {
		w.checkRecovered(0)
	}
}
