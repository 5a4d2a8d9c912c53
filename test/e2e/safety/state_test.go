package safety

import (
	"strconv"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

func exportTo(secret string) v1beta1.WorkspaceActionSpec {
	return v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionExportState, SecretName: secret}
}

func importFrom(secret string) v1beta1.WorkspaceActionSpec {
	return v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, SecretName: secret}
}

func restore(version int) v1beta1.WorkspaceActionSpec {
	return v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionRestoreState, Version: version}
}

func TestAStateLargerThanASecretMovesToAPausedWorkspace(t *testing.T) {
	t.Parallel()
	// The state holds the hashes twice, which makes 1.2 MiB that do not compress.
	const large = `
resource "terraform_data" "large" {
  input = join("", flatten([for i in range(100) : [for j in range(100) : base64sha512("${i} ${j}")]]))
}`
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("old", cloud.inline(ledgerModule+large))
	id := h.Output(n.Ready("old"), "id")
	if diff := finishedRun(t, n, "old", 1).Status.Diff; len(diff) > 256<<10 {
		t.Errorf("the Run's diff has %d bytes", len(diff))
	}
	n.Edit("old", pause)
	succeeded(t, n.Act("old", exportTo("state")), "2 resources")
	if n.Secret("state-1") == nil {
		t.Error("the state is in one Secret")
	}

	n.Workspace("new", cloud.inline(ledgerModule+large), pause, manual)
	succeeded(t, n.Act("new", importFrom("state")), "2 resources")
	n.Edit("new", resume)
	n.OutputIs("new", "id", id)
	cloud.checkLedger("+a")
}

func TestImportAndExportOverwriteNothingUnasked(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(ledgerModule))
	n.Ready("db")
	succeeded(t, n.Act("db", exportTo("older")))
	n.Edit("db", h.Var("v", "b"))
	n.Ready("db")
	n.Edit("db", h.Var("v", "a"))
	id := h.Output(n.Ready("db"), "id")

	foreign := map[string]string{"tfstate": stateOf("another", 99, thing)}
	n.SetSecret("foreign", foreign)
	n.SetSecret("junk", map[string]string{"tfstate": `{"not": "a state"}`})
	for secret, want := range map[string]string{"older": "newer", "foreign": "another lineage", "junk": "refused", "absent": "not found"} {
		failed(t, n.Act("db", importFrom(secret)), want)
	}
	failed(t, n.Act("db", exportTo("foreign")), "another secretName")
	h.Equal(t, "the Secret that was there", n.Secret("foreign"), foreign)
	h.Equal(t, "id", h.Output(n.Replan("db"), "id"), id)

	forced := importFrom("foreign")
	forced.Force = true
	succeeded(t, n.Act("db", forced))
	n.OutputIs("db", "id", "by-hand")
	cloud.checkLedger("+a", "-a", "+b", "-b", "+a")
}

func TestBuiltInStateMovesToS3AndBack(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
		b := newBucket(t, n)
		n.Workspace("db", cloud.inline(ledgerModule), h.Engine(engine))
		id := h.Output(n.Ready("db"), "id")

		for i, config := range []h.Edit{n.Config("s3", b.config(n)), h.UseConfig(v1beta1.ClusterProviderConfigKind, "default")} {
			secret := "state" + strconv.Itoa(i)
			succeeded(t, n.Act("db", exportTo(secret)))
			n.Edit("db", config)
			n.Phase("db", v1beta1.PhaseBlocked, "ImportState")
			succeeded(t, n.Act("db", importFrom(secret)))
			n.OutputIs("db", "id", id)
			h.Contains(t, b.state("db"), id)
		}
		suite.Destroy(n, "db")
		cloud.checkLedger("+a", "-a")
	})
}

func TestRestoreBringsBackAListedVersionOnce(t *testing.T) {
	t.Parallel()
	type version struct {
		Number, Resources int
		Current           bool
	}
	versions := func(ws *v1beta1.Workspace) (list []version) {
		for _, v := range ws.Status.AtProvider.StateVersions {
			list = append(list, version{v.Version, v.ResourceCount, v.Current})
		}
		return list
	}
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", h.Inline(`resource "terraform_data" "first" {}`))
	n.Ready("db")
	n.Edit("db", cloud.inline(ledgerModule+`resource "terraform_data" "first" {}`))
	h.Equal(t, "versions", versions(n.Ready("db")), []version{{2, 2, true}, {1, 1, false}})

	failed(t, n.Act("db", restore(7)), "no version 7")
	failed(t, n.Act("db", v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionForceUnlock, LockID: "any"}), "built-in")
	older := exportTo("older")
	older.Version = 1
	succeeded(t, n.Act("db", older), "1 resource")

	// Recreating what the restored state lacks needs an approval, like any other change.
	n.Edit("db", manual)
	succeeded(t, n.Act("db", restore(1)))
	stillPending(t, n, "db", pending(n, "db", "1 to add"))
	h.Equal(t, "versions", versions(n.Get("db")), []version{{3, 1, true}, {2, 2, false}, {1, 1, false}})

	succeeded(t, n.Act("db", restore(2)))
	h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 2)
	cloud.checkLedger("+a")
}
