package interruption

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

const (
	quick = "terraform_data.quick"
	slow  = "terraform_data.slow"
)

// siteModule makes a quick resource and then a slow one, which lasts for as long as
// the file hold exists. Each create adds its id to a file that is named after it. The
// id is not in the command, which the engine prints.
const siteModule = `
variable "dir" {}
resource "terraform_data" "quick" {
  provisioner "local-exec" {
    environment = { ID = self.id }
    command     = "cd '${var.dir}'; echo $ID >> terraform_data.quick"
  }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" {
    environment = { ID = self.id }
    command     = <<-SH
      cd '${var.dir}'
      sleep 600 > /dev/null 2>&1 &
      echo $PPID $$ $! >> pids
      echo $ID >> terraform_data.slow
      while [ -e hold ]; do sleep 0.3; done
    SH
  }
}
`

var engines = []v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform}

// A site is a Workspace of siteModule, and what can be seen of it outside the state.
type site struct {
	*h.Tenant

	t      *testing.T
	name   string
	engine v1beta1.EngineName
	dir    string
}

func newSite(t *testing.T, n *h.Tenant, name string, engine v1beta1.EngineName, edits ...h.Edit) *site {
	t.Helper()
	s := &site{Tenant: n, t: t, name: name + "-" + strings.ToLower(string(engine)), engine: engine, dir: t.TempDir()}
	h.Must(t, os.WriteFile(filepath.Join(s.dir, "hold"), nil, 0o600))
	n.Workspace(s.name, append([]h.Edit{h.Inline(siteModule), h.Engine(engine), h.Var("dir", s.dir)}, edits...)...)
	return s
}

// sites has one for each engine.
type sites []*site

func newSites(t *testing.T, n *h.Tenant, name string, edits ...h.Edit) sites {
	t.Helper()
	var all sites
	for _, engine := range engines {
		all = append(all, newSite(t, n, name, engine, edits...))
	}
	return all
}

func (all sites) each(do func(*site)) {
	for _, s := range all {
		do(s)
	}
}

func (s *site) words(file string) []string {
	content, _ := os.ReadFile(filepath.Join(s.dir, file))
	return strings.Fields(string(content))
}

// midApply waits until the slow resource is in flight, and the store knows all that it can.
func (s *site) midApply() {
	s.t.Helper()
	h.Eventually(s.t, s.name+" to start on the slow resource", func() bool { return len(s.words(slow)) > 0 })
	h.Eventually(s.t, "the journal of "+s.name, func() bool {
		// A journal this small is in the record itself.
		journal, err := blob.ReadJSON[run.Journal](s.t.Context(), s.Cluster.Store, s.Record(s.name).Journal)
		h.Must(s.t, err)
		return slices.Contains(journal.InFlight(), slow)
	})
	// OpenTofu has not written its state yet.
	if s.engine == v1beta1.EngineTerraform && s.Record(s.name).State.Location.Backend == "" {
		h.Eventually(s.t, "the state of "+s.name+" to be mirrored", func() bool { return s.Record(s.name).State.Summary.Resources > 0 })
	}
}

func (s *site) release() {
	s.t.Helper()
	h.Must(s.t, os.Remove(filepath.Join(s.dir, "hold")))
}

// processesEnd waits for the end of the engine, the provisioner and what that left running.
func (s *site) processesEnd() {
	s.t.Helper()
	for _, word := range s.words("pids") {
		pid, err := strconv.Atoi(word)
		h.Must(s.t, err)
		h.Eventually(s.t, "the end of process "+word+" of "+s.name, func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
	}
}

// settles waits for Ready, and checks how often each resource was made.
func (s *site) settles(quickMade, slowMade int) {
	s.t.Helper()
	at := s.Ready(s.name).Status.AtProvider
	h.Equal(s.t, s.name+": resourceCount", at.ResourceCount, 2)
	h.Equal(s.t, s.name+": message", at.Message, "")
	s.made(quickMade, slowMade)
}

func (s *site) made(quickMade, slowMade int) {
	s.t.Helper()
	h.Equal(s.t, s.name+": creates of the quick and the slow resource", []int{len(s.words(quick)), len(s.words(slow))}, []int{quickMade, slowMade})
}

// applyEnds waits for an apply's Run with a result and a message that has every part.
func (s *site) applyEnds(result v1beta1.RunResult, parts ...string) {
	s.t.Helper()
	var found v1beta1.Run
	h.Eventually(s.t, "an apply of "+s.name+" that is "+string(result), func() bool {
		return slices.ContainsFunc(s.Runs(s.name), func(r v1beta1.Run) bool {
			found = r
			return r.Spec.Type == v1beta1.RunApply && r.Status.Result == result
		})
	})
	h.Contains(s.t, found.Status.Message, parts...)
}

func (s *site) event(parts ...string) {
	s.t.Helper()
	h.Eventually(s.t, "an event of "+s.name+" with "+strings.Join(parts, ", "), func() bool {
		return slices.ContainsFunc(strings.Split(s.Events(s.name), "\n"), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

// showsNoID checks all that people can read, since an id can be a secret.
func (s *site) showsNoID() {
	s.t.Helper()
	status, statusErr := yaml.Marshal(s.Get(s.name))
	runs, runsErr := yaml.Marshal(s.Runs(s.name))
	h.Must(s.t, errors.Join(statusErr, runsErr))
	for place, text := range map[string]string{"status": string(status), "Runs": string(runs), "events": s.Events(s.name), "log": s.Cluster.Log()} {
		for _, id := range slices.Concat(s.words(quick), s.words(slow)) {
			if strings.Contains(text, id) {
				s.t.Errorf("%s: the id %s is in the %s", s.name, id, place)
			}
		}
	}
}

func exits(t *testing.T, p *controlplane.Provider) {
	t.Helper()
	h.Eventually(t, "the provider to exit", func() bool { return !alive(p) })
	h.Equal(t, "the exit code", p.ExitCode(), 0)
}

func alive(p *controlplane.Provider) bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// logs waits for a text in the log of any of the cluster's providers.
func logs(t *testing.T, c *h.Cluster, text string) {
	t.Helper()
	h.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(c.Log(), text) })
}
