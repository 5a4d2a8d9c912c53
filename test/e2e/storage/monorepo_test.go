package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

const repositorySize = 4 << 20

func newMonorepo(t *testing.T, files map[string]string) *origin.Git {
	t.Helper()
	repo := origin.NewGit(t)
	files["assets/video.bin"] = randomText(repositorySize)
	repo.Commit(files)
	return repo
}

func TestALargeRepositoryIsFetchedOnceAndNotStored(t *testing.T) {
	t.Parallel()
	const count = 4
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("stacks/%d/main.tf", i)] = suite.Says(strconv.Itoa(i))
	}
	repo, c := newMonorepo(t, files), h.New(t, h.Options{})
	n := c.Tenant(t)

	atMost(t, "written for the creates", writtenBy(t, c, func() {
		for i := range count {
			n.Workspace(fmt.Sprint("stack-", i), h.Remote(fmt.Sprintf("%s//stacks/%d", repo.URL(), i)))
		}
		for i := range count {
			n.OutputIs(fmt.Sprint("stack-", i), "says", strconv.Itoa(i))
		}
	}), repositorySize/4)
	h.Equal(t, "fetches", repo.Fetches(), 1)
	atMost(t, "the runs' folders", int(workdir.DiskMeter(c.WorkDir).Used(filepath.Join(c.WorkDir, workdir.PoolDir), nil).Bytes), repositorySize/4)

	atMost(t, "written for a commit", writtenBy(t, c, func() {
		repo.Commit(map[string]string{"stacks/0/main.tf": suite.Says("edited"), "README.md": "Edited."})
		n.OutputIs("stack-0", "says", "edited")
		n.Replan("stack-1")
	}), 256<<10)
	h.Equal(t, "fetches", repo.Fetches(), 2)

	var calls strings.Builder
	for i := range count {
		fmt.Fprintf(&calls, "module \"m%d\" { source = \"git::%s//stacks/%[1]d\" }\n", i, repo.URL())
	}
	atMost(t, "written for calls of that repository", writtenBy(t, c, func() {
		n.Workspace("calls", h.Inline(calls.String()+`output "says" { value = module.m3.says }`))
		n.OutputIs("calls", "says", "3")
	}), 256<<10)
	h.Equal(t, "fetches", repo.Fetches(), 2)
}

// No text in these modules names the folder "far", so the store has nothing of it.
const (
	readsComputedPath = `
locals { folder = "${path.module}/../../${strrev("raf")}" }
resource "terraform_data" "each" {
  for_each = fileset(local.folder, "*")
  input    = file("${local.folder}/${each.key}")
}
output "says" { value = join(",", [for r in terraform_data.each : r.output]) }
`
	readsThroughScript = `
variable "report" {}
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "./run.sh | ${var.report}" }
}
`
	script = "#!/bin/sh\nfolder=$(echo gbs | tr b-z a-y)\necho made > ../../$folder/made\nfind ../../$folder -type f -name value -exec cat {} +\n"
)

func TestFilesThatAreNotStoredAreFoundAfterARestart(t *testing.T) {
	t.Parallel()
	repo := newMonorepo(t, map[string]string{
		"stacks/computed/main.tf": readsComputedPath, "stacks/script/main.tf": readsThroughScript, "stacks/script/run.sh": script,
		"stacks/plain/main.tf": `resource "local_file" "a" {
  filename = var.file
  content  = file("../../shared/text")
}
variable "file" {}`,
		"far/value": "planned\n", "shared/text": "kept",
	})
	c := h.New(t, h.Options{})
	n, report, made := c.Tenant(t), filepath.Join(t.TempDir(), "report"), filepath.Join(t.TempDir(), "made")
	manual := h.With(func(p *v1beta1.WorkspaceParameters) {
		p.ApprovalPolicy, p.RemotePullPolicy = v1beta1.ApprovalManual, v1beta1.RemotePullIfNotPresent
	})
	n.Workspace("computed", h.Remote(repo.URL()+"//stacks/computed"), manual)
	n.Workspace("script", h.Remote(repo.URL()+"//stacks/script"), manual, h.Var("report", h.Appender(t, report)))
	n.Workspace("plain", h.Remote(repo.URL()+"//stacks/plain"), h.Var("file", made))
	plans := map[string]string{}
	for _, name := range []string{"computed", "script"} {
		plans[name] = n.Phase(name, v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID
	}
	n.Ready("plain")

	// The approved plans get the commit that they were made from.
	repo.Commit(map[string]string{"far/value": "later\n"})
	c.Restart(t)
	for _, id := range plans {
		n.Approve(id)
	}
	n.OutputIs("computed", "says", "planned\n")
	n.Ready("script")
	h.Equal(t, "what the script found", suite.Content(report), "planned\n")

	// With the source gone, a missing file must not look like a resource to delete.
	repo.Close()
	c.Restart(t)
	n.Edit("computed", h.Annotate("crossplane.io/reconcile-requested-at", "now"))
	ws := n.Phase("computed", v1beta1.PhaseFailed, "missing files could explain")
	h.Equal(t, "the reason", ws.Status.AtProvider.Reason, "SourceUnavailable")

	// A module that names its files is still repaired, and all can be destroyed.
	h.Must(t, os.Remove(made))
	n.Edit("plain", h.Annotate("crossplane.io/reconcile-requested-at", "now"))
	h.Eventually(t, "the repair", func() bool { return suite.Content(made) == "kept" })
	for _, name := range []string{"computed", "script"} {
		n.Delete(name)
		n.Approve(n.Phase(name, v1beta1.PhaseAwaitingApproval, "to destroy").Status.AtProvider.Plan.ID)
		n.Gone(name)
	}
	suite.Destroy(n, "plain")
	h.Equal(t, "the file after the destroy", suite.Content(made), "")
}
