package interruption

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/provider6"
	"github.com/provideriac/provider-iac/test/tools"
)

const cloudHeader = `
terraform {
  required_providers {
    six = { source = "` + provider6.Address + `" }
  }
}
provider "six" { token = "t" }
variable "cloud" {}
locals { wait = "cd '${var.cloud}'; touch waiting; while [ -e hold ]; do sleep 0.2; done" }
`

// answeredModule makes equal instances and their dependents, and then an object whose provisioner
// keeps the apply running. No call to a provider is in flight by then.
const answeredModule = cloudHeader + `
resource "six_object" "equal" {
  count = 3
  cloud = var.cloud
}
resource "six_object" "child" {
  count  = 3
  cloud  = var.cloud
  parent = six_object.equal[count.index].id
  provisioner "local-exec" { command = "echo ${count.index} >> '${var.cloud}/provisioned'" }
}
resource "six_object" "last" {
  depends_on = [six_object.child]
  cloud      = var.cloud
  name       = "last"
  provisioner "local-exec" { command = local.wait }
}
`

// inFlightModule makes one object, and then two whose creates get no answer.
const inFlightModule = cloudHeader + `
resource "six_object" "first" { cloud = var.cloud }
resource "six_object" "slow" {
  count  = 2
  cloud  = var.cloud
  name   = "db-${count.index}"
  parent = six_object.first.id
  hold   = "${var.cloud}/hold"
}
resource "six_object" "later" {
  cloud  = var.cloud
  parent = six_object.slow[0].id
}
`

// slowDestroyModule stops its destroy between the two objects.
const slowDestroyModule = cloudHeader + `
resource "six_object" "parent" {
  cloud = var.cloud
  provisioner "local-exec" {
    when    = destroy
    command = "cd '${self.cloud}'; touch waiting; while [ -e hold ]; do sleep 0.2; done"
  }
}
resource "six_object" "child" {
  cloud  = var.cloud
  parent = six_object.parent.id
  provisioner "local-exec" {
    when    = destroy
    command = "echo child >> '${self.cloud}/provisioned'"
  }
}
`

const encryption = `
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "a passphrase for tests only"
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state {
      method   = method.aes_gcm.method
      enforced = true
    }
    plan { method = method.aes_gcm.method }
  }
}
`

// withTestProvider returns the flag that lets a provider install the test provider.
func withTestProvider(t *testing.T) string {
	t.Helper()
	// Runs can write in a test's own folder, and a provider from there is not accelerated.
	dir, err := controlplane.ShortTempDir()
	h.Must(t, err)
	t.Cleanup(func() { h.Must(t, controlplane.RemoveAll(dir)) })
	mirror, config := filepath.Join(dir, "mirror"), filepath.Join(dir, "cli.tfrc")
	_, err = provider6.Build(t.Context(), mirror)
	h.Must(t, err)
	h.Must(t, os.WriteFile(config, fmt.Appendf(nil,
		"disable_checkpoint = true\nprovider_installation {\n filesystem_mirror { path = %q }\n filesystem_mirror { path = %q }\n}", mirror, tools.Mirror(t)), 0o600))
	return "--cli-config-file=" + config
}

// A cloudWorkspace is a Workspace whose objects are counted outside its state, in a folder.
type cloudWorkspace struct {
	*h.Tenant

	t           *testing.T
	name, cloud string
}

func newCloudWorkspace(t *testing.T, n *h.Tenant, name string, engine v1beta1.EngineName, module string, edits ...h.Edit) *cloudWorkspace {
	t.Helper()
	w := &cloudWorkspace{Tenant: n, t: t, name: name + "-" + strings.ToLower(string(engine)), cloud: t.TempDir()}
	h.Must(t, os.WriteFile(filepath.Join(w.cloud, "hold"), nil, 0o600))
	n.Workspace(w.name, append([]h.Edit{h.Inline(module), h.Engine(engine), h.Var("cloud", w.cloud)}, edits...)...)
	return w
}

func (w *cloudWorkspace) file(name string) string { return suite.Content(filepath.Join(w.cloud, name)) }

func (w *cloudWorkspace) release() {
	w.t.Helper()
	h.Must(w.t, os.Remove(filepath.Join(w.cloud, "hold")))
}

// awaitProvisioner waits until a provisioner keeps the apply running.
func (w *cloudWorkspace) awaitProvisioner() {
	w.t.Helper()
	h.Eventually(w.t, w.name+" to reach its slow provisioner", func() bool {
		_, err := os.Stat(filepath.Join(w.cloud, "waiting"))
		return err == nil
	})
}

// checkRecovered waits for answeredModule to be Ready. Only the object whose provisioner was cut
// short may have been replaced.
func (w *cloudWorkspace) checkRecovered(replaced int) {
	w.t.Helper()
	h.Equal(w.t, w.name+": resourceCount", w.Ready(w.name).Status.AtProvider.ResourceCount, 7)
	h.Equal(w.t, w.name+": objects", len(provider6.Objects(w.cloud)), 7)
	h.Equal(w.t, w.name+": creates", strings.Count(w.file(provider6.Ledger), "create "), 7+replaced)
	h.Equal(w.t, w.name+": creates of the last object", strings.Count(w.file(provider6.Ledger), " last\n"), 1+2*replaced)
	h.Equal(w.t, w.name+": provisioners", slices.Sorted(strings.FieldsSeq(w.file("provisioned"))), []string{"0", "1", "2"})
	h.Equal(w.t, w.name+": the journal", w.Record(w.name).WriteAhead, nil)
}

func TestAHardKillLosesNoAnswerAndHoldsOnlyWhatWasInFlight(t *testing.T) {
	t.Parallel()
	args := []string{withTestProvider(t), "--max-concurrent-runs=16"}
	c := h.New(t, h.Options{Args: args})
	n, remote, plain := c.Tenant(t), c.Tenant(t), c.Tenant(t)
	s3, _ := s3Backend(t, remote)
	unaccelerated := plain.SharedConfig(v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Accelerate: new(false)}})
	answered := []*cloudWorkspace{newCloudWorkspace(t, n, "encrypted", v1beta1.EngineOpenTofu, answeredModule+encryption)}
	unseen := newCloudWorkspace(t, plain, "unaccelerated", v1beta1.EngineTerraform, inFlightModule, unaccelerated)
	var inFlight, destroying []*cloudWorkspace
	for _, engine := range engines {
		answered = append(answered, newCloudWorkspace(t, n, "answered", engine, answeredModule), newCloudWorkspace(t, remote, "s3", engine, answeredModule, s3))
		inFlight = append(inFlight, newCloudWorkspace(t, n, "in-flight", engine, inFlightModule))
		destroying = append(destroying, newCloudWorkspace(t, n, "destroying", engine, slowDestroyModule))
	}
	for _, w := range destroying {
		w.Ready(w.name)
		w.Delete(w.name)
	}
	for _, w := range slices.Concat(answered, destroying) {
		w.awaitProvisioner()
	}
	for _, w := range append(inFlight, unseen) {
		h.Eventually(t, w.name+" to have two creates in flight", func() bool { return len(provider6.Objects(w.cloud)) == 3 })
	}

	c.Provider.Kill()
	h.Must(t, controlplane.RemoveAll(c.WorkDir))
	c.StartProvider(t, controlplane.ProviderOptions{Args: args})
	for _, w := range slices.Concat(answered, inFlight, destroying, []*cloudWorkspace{unseen}) {
		w.release()
	}

	for _, w := range answered {
		w.checkRecovered(1)
	}
	for _, w := range destroying {
		w.Gone(w.name)
		h.Equal(t, w.name+": objects", provider6.Objects(w.cloud), nil)
		h.Equal(t, w.name+": provisioners", w.file("provisioned"), "child\n")
	}
	const both = `six_object.slow[0] (name="db-0"), six_object.slow[1] (name="db-1")`
	unseen.Phase(unseen.name, v1beta1.PhaseAwaitingApproval, both)
	for _, w := range inFlight {
		at := w.Phase(w.name, v1beta1.PhaseAwaitingApproval, "not in the state: "+both+".").Status.AtProvider
		h.Equal(t, w.name+": reason", at.Reason, string(reason.ResourcesMissingFromState))
		h.Equal(t, w.name+": resourceCount", at.ResourceCount, 1)
		h.Equal(t, w.name+": objects", len(provider6.Objects(w.cloud)), 3)
		w.Approve(at.Plan.ID)
		h.Equal(t, w.name+": resourceCount after the Approval", w.Ready(w.name).Status.AtProvider.ResourceCount, 4)
	}

	// The recovered dependencies put the deletes in order: the test provider refuses to delete a parent first.
	w := answered[0]
	h.Contains(t, storedState(t, w), "encrypted_data")
	w.Delete(w.name)
	w.Gone(w.name)
	h.Equal(t, "objects after the destroy", provider6.Objects(w.cloud), nil)
}

func storedState(t *testing.T, w *cloudWorkspace) string {
	t.Helper()
	r := w.Record(w.name)
	content, err := blob.Read(t.Context(), w.Cluster.Store, r.Content(r.State.Current))
	h.Must(t, err)
	return string(content)
}

// The last line ends in a full stop, because a line whose end could begin a secret is held back.
func TestASecretThatAnApplyMakesIsMaskedInItsLiveLog(t *testing.T) {
	t.Parallel()
	const module = `
variable "cloud" {}
resource "random_password" "p" {
  length  = 24
  special = false
}
resource "terraform_data" "print" {
  provisioner "local-exec" {
    command = <<-SH
      cd '${var.cloud}'
      echo ${nonsensitive(random_password.p.result)} | tee password
      echo "that was" "the password."
      while [ -e hold ]; do sleep 0.2; done
    SH
  }
}`
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		w := newCloudWorkspace(t, h.Shared(t).Tenant(t), "db", engine, module)
		var live v1beta1.Run
		h.Eventually(t, "the provisioner's output in a Run", func() bool {
			return slices.ContainsFunc(w.Runs(w.name), func(r v1beta1.Run) bool {
				live = r
				return strings.Contains(r.Status.Log, "that was the password")
			})
		})
		h.Equal(t, "the Run", live.Status.Result, v1beta1.RunRunning)
		h.Contains(t, live.Status.Log, "[redacted]")
		password := strings.TrimSpace(w.file("password"))
		h.Equal(t, "the password's length", len(password), 24)
		h.Equal(t, "the password is in a log", strings.Contains(live.Status.Log+w.Cluster.Log(), password), false)
		w.release()
		w.Ready(w.name)
	})
}
