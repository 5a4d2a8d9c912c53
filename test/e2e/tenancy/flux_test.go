package tenancy

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// fluxRepository is only ever matched against patterns.
const fluxRepository = "https://git.example.com/platform/modules.git"

func fromFlux(module string) h.Edit {
	return h.With(func(p *params) { p.Source, p.Module = v1beta1.ModuleSourceFlux, module })
}

func filesSaying(text string) texts { return texts{"main.tf": suite.Says(text)} }

// gitSource makes the GitRepository "modules", which has no artifact yet.
func gitSource(t *testing.T, n *h.Tenant, spec string) (*origin.Flux, *origin.FluxSource) {
	flux := origin.NewFlux(t, n.Cluster.Config())
	return flux, flux.Source(t, "GitRepository", n.Namespace, "modules").Apply(spec)
}

func TestFluxExamples(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	flux := origin.NewFlux(t, n.Cluster.Config())
	setNamespaceMetadata(t, n, "labels", "modules", "flux")
	files, err := filepath.Glob("../../../examples/flux/*.yaml")
	h.Must(t, err)
	for _, file := range files {
		h.Must(t, n.Apply(suite.Content(file)))
	}
	queue := flux.Source(t, "OCIRepository", n.Namespace, "queue")
	queue.Publish("1.2.0@sha256:01", filesSaying("queue"))
	flux.Source(t, "GitRepository", n.Namespace, "modules").Publish("main@sha1:02", texts{"rds/main.tf": moduleCalling("../shared"), "shared/main.tf": suite.Says("rds")})
	flux.Source(t, "Bucket", n.Namespace, "modules").Publish("sha256:03", texts{"dns/main.tf": suite.Says("dns")})
	for name, revision := range (texts{"queue": "1.2.0@sha256:01", "rds": "main@sha1:02", "dns": "sha256:03"}) {
		h.Equal(t, "revision", n.OutputIs(name, "says", name).Status.AtProvider.Revision, revision)
	}

	// Each tag that the semver range selects is checked against the grant.
	queue.Publish("1.3.0@sha256:04", filesSaying("newer"))
	h.Contains(t, n.OutputIs("queue", "says", "newer").Status.AtProvider.RemoteSource, "queue?tag=1.3.0")
	queue.Publish("2.0.0@sha256:05", filesSaying("too new"))
	refused(t, n, "queue", "tag=2.0.0", "does not allow that ref")
}

func TestFluxSourceIsFollowed(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	upstream := origin.NewHTTP(t)
	spec := "{url: 'http://" + upstream.Host() + "/modules.git', ref: {branch: main}%s}"
	flux, source := gitSource(t, n, fmt.Sprintf(spec, ""))
	destroyed := filepath.Join(t.TempDir(), "destroyed")
	module := func(text string) texts { return texts{"main.tf": suite.Says(text) + runsAtDestroy("touch "+destroyed)} }
	n.Workspace("w", fromFlux("gitrepository::modules"), n.SharedConfig(configSpec{
		Repositories: []v1beta1.Repository{repository(n, flux.URL(), texts{"token": "for-others"})},
	}))

	source.SetReady(metav1.ConditionFalse, "authentication required")
	n.Phase("w", v1beta1.PhasePending, "GitRepository "+n.Namespace+"/modules", "Flux says: authentication required")

	// The config's repository keys must not be sent to the artifact server.
	var keyed atomic.Bool
	path := source.Publish("main@sha1:01", module("one"))
	archive := origin.TarGz(t, module("one"))
	n.OutputIs("w", "says", "one")
	source.PatchStatus(fmt.Sprintf("{artifact: {revision: 'main@sha1:02', url: %q}}", flux.Handle(path+".again", func(w http.ResponseWriter, r *http.Request) {
		keyed.Store(keyed.Load() || r.Header.Get("Authorization") != "")
		_, _ = w.Write(archive)
	})))
	h.Eventually(t, "the second fetch", func() bool { return flux.Requests() >= 2 })

	source.Publish("main@sha1:02", module("same revision"))
	h.Equal(t, "revision", n.OutputIs("w", "says", "same revision").Status.AtProvider.Revision, "main@sha1:02")
	h.Equal(t, "a key was sent", keyed.Load(), false)
	h.Equal(t, "fetches, one for each artifact", flux.Requests(), 3)

	// The Workspace keeps using its last artifact through an upstream outage, a restart of source-controller and a suspension.
	for _, trouble := range []func(){
		func() { source.SetReady(metav1.ConditionFalse, "connection refused") },
		func() { source.PatchStatus("{artifact: null}") },
		func() { source.Apply(fmt.Sprintf(spec, ", suspend: true")) },
	} {
		trouble()
		h.Equal(t, "Ready", h.Is(n.Replan("w"), xpv2.TypeReady), true)
	}

	source.Delete()
	n.Phase("w", v1beta1.PhaseBlocked, "does not exist")
	suite.Destroy(n, "w")
	matches, err := filepath.Glob(destroyed)
	h.Must(t, err)
	h.Equal(t, "signs of the destroy", len(matches), 1)
	h.Equal(t, "fetches", flux.Requests(), 3)
	h.Equal(t, "requests to the upstream", upstream.Requests(), 0)
}

func TestFluxKeepsAPlanThroughACommitOfItsApproval(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	flux, source := gitSource(t, n, "{url: '"+fluxRepository+"', ref: {semver: 1.x}}")
	source.Publish("v1.0.0@sha1:01", filesSaying("one"))
	n.Workspace("w", fromFlux(source.Module()), h.With(func(p *params) { p.ApprovalPolicy = v1beta1.ApprovalManual }))
	id := n.Phase("w", v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID

	source.Publish("v1.0.1@sha1:02", texts{"main.tf": suite.Says("one"), "approval.yaml": "apiVersion: iac.m.crossplane.io/v1beta1\nkind: Approval\nspec: {planID: " + id + "}\n"})
	h.Eventually(t, "the second fetch", func() bool { return flux.Requests() == 2 })
	n.Approve(id)
	n.OutputIs("w", "says", "one")
	h.Equal(t, "fetches", flux.Requests(), 2)
}

func TestFluxPullPolicy(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	flux, source := gitSource(t, n, "{url: '"+fluxRepository+"', ref: {semver: 1.x}}")
	source.Publish("v1.0.0@sha1:01", filesSaying("one"))
	n.Workspace("w", fromFlux(source.Module()), h.With(func(p *params) { p.RemotePullPolicy = v1beta1.RemotePullIfNotPresent }))
	n.OutputIs("w", "says", "one")

	source.Publish("v1.1.0@sha1:02", filesSaying("two"))
	n.Replan("w")
	h.Equal(t, "revision", n.Ready("w").Status.AtProvider.Revision, "v1.0.0@sha1:01")
	h.Equal(t, "fetches", flux.Requests(), 1)
	h.Equal(t, "the ref that grants are held against", n.Record("w").Code.Requirements.Root.Ref, "refs/tags/v1.0.0")

	n.Act("w", v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionUpgrade})
	n.OutputIs("w", "says", "two")
}

func TestFluxSourceNeedsAGrant(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	grant(t, n, "flux", allowing("git::"+fluxRepository))
	flux, source := gitSource(t, n, "{url: 'https://git.example.com/team/own.git'}")
	source.Publish("master@sha1:01", filesSaying("the team's own"))
	n.Workspace("w", fromFlux(source.Module()))
	refused(t, n, "w", "git::https://git.example.com/team/own.git?ref=master")

	// Flux calls a suspended source Ready, but its artifact still comes from the previous repository, which is not allowed.
	source.Apply("{url: '" + fluxRepository + "', suspend: true}")
	source.SetReady(metav1.ConditionTrue, "stored artifact")
	n.Phase("w", v1beta1.PhasePending, "It is suspended")

	for spec, why := range (texts{
		"ref: {name: refs/pull/1/head}":        "does not allow that ref",
		"include: [{repository: {name: own}}]": "tenant code (the GitRepository's spec.include)",
	}) {
		source.Apply("{url: '"+fluxRepository+"', "+spec+"}").Publish("master@sha1:02", filesSaying("the team's own"))
		refused(t, n, "w", why)
	}

	n.Edit("w", fromFlux("GitRepository::default/modules"))
	refused(t, n, "w", "another namespace")
	h.Equal(t, "fetches", flux.Requests(), 0)
}

func TestFluxDigestIsChecked(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	flux, source := gitSource(t, n, "{url: '"+fluxRepository+"'}")
	flux.Put(source.Publish("master@sha1:01", filesSaying("one")), origin.TarGz(t, filesSaying("swapped")))
	n.Workspace("w", fromFlux(source.Module()))
	ws := n.Phase("w", v1beta1.PhaseFailed, "GitRepository "+n.Namespace+"/modules", "does not match its digest")
	h.Equal(t, "resources", ws.Status.AtProvider.ResourceCount, 0)

	source.PatchStatus("{artifact: {digest: null}}")
	n.Phase("w", v1beta1.PhaseBlocked, "no digest")
}

func TestFluxSourceOfAClusterScopedWorkspace(t *testing.T) {
	t.Parallel()
	c := h.Shared(t)
	n, other := c.Tenant(t), c.Tenant(t)
	url := "https://git.example.com/" + n.Namespace + "/modules.git"
	_, source := gitSource(t, n, "{url: '"+url+"'}")
	source.Publish("master@sha1:01", filesSaying("one"))
	h.Must(t, n.Apply("{apiVersion: iac.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: "+n.Namespace+"}, spec: {}}"))
	// Only a policy with an empty selector serves a Workspace that has no tenant.
	policy := policyOf(n, "unclaimed")
	policy.Spec = policySpec{Modules: []string{url}, ProviderConfigs: []string{n.Namespace}, WorkspaceScope: v1beta1.ScopeCluster}
	n.Create(policy)
	defer withdraw(t, n, "unclaimed")

	for _, tt := range []struct {
		name, tenant, module string
		phase                v1beta1.Phase
		message              string
	}{
		{name: "claimed", tenant: n.Namespace, module: "GitRepository::modules", phase: v1beta1.PhaseReady},
		{name: "foreign", tenant: other.Namespace, module: source.Module(), phase: v1beta1.PhaseBlocked, message: "another namespace"},
		{name: "unclaimed", module: source.Module(), phase: v1beta1.PhaseReady},
	} {
		ws := &cluster.Workspace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace + "-" + tt.name}}
		if tt.tenant != "" {
			ws.Labels = texts{v1beta1.LabelClaimNamespace: tt.tenant}
		}
		ws.Spec.ProviderConfigReference = &xpv2.Reference{Name: n.Namespace}
		ws.Spec.ForProvider = params{Source: v1beta1.ModuleSourceFlux, Module: tt.module}
		n.Create(ws)
		h.Eventually(t, ws.Name+" to be "+string(tt.phase), func() bool {
			h.Must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(ws), ws))
			return ws.Status.AtProvider.Phase == tt.phase && strings.Contains(ws.Status.AtProvider.Message, tt.message)
		})
	}
}

func TestFluxLiftsPreventDestroyWithANewArtifact(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	_, source := gitSource(t, n, "{url: '"+fluxRepository+"'}")
	const module = "resource \"terraform_data\" \"d\" {\n  lifecycle { prevent_destroy = %t }\n}\n"
	source.Publish("master@sha1:01", texts{"main.tf": fmt.Sprintf(module, true)})
	n.Workspace("w", fromFlux(source.Module()))
	n.Ready("w")
	n.Delete("w")
	n.Phase("w", v1beta1.PhaseBlocked, "prevent_destroy")
	source.Publish("master@sha1:02", texts{"main.tf": fmt.Sprintf(module, false)})
	n.Gone("w")
}
