package tenancy

import (
	"slices"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/flux"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// setFluxVerbs changes what the provider may do with Flux's sources.
func setFluxVerbs(t *testing.T, c *h.Cluster, verbs ...string) {
	t.Helper()
	roles := &rbacv1.ClusterRoleList{}
	h.Must(t, c.Client.List(t.Context(), roles))
	for _, role := range roles.Items {
		if i := slices.IndexFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "gitrepositories") }); i >= 0 {
			role.Rules[i].Verbs = verbs
			h.Must(t, c.Client.Update(t.Context(), &role))
		}
	}
}

func TestFluxComesAndGoes(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{NoProvider: true})
	server := origin.NewFluxWithoutCRDs(t, c.Config())
	setFluxVerbs(t, c, "deletecollection")
	c.StartProvider(t, controlplane.ProviderOptions{Args: []string{"--flux-storage-url=" + server.URL()}})
	n := c.Tenant(t)
	source := server.Source(t, "GitRepository", n.Namespace, "modules")
	const spec = "{url: '" + fluxRepository + "'}"

	n.Workspace("w", fromFlux(source.Module()))
	n.Phase("w", v1beta1.PhaseBlocked, "Install Flux")
	server.Install("v1beta2")
	n.Phase("w", v1beta1.PhaseBlocked, "may not read", "get, list and watch gitrepositories")

	// Without permission to watch, the provider polls.
	setFluxVerbs(t, c, "get")
	n.Phase("w", v1beta1.PhaseBlocked, "does not exist")
	source.Apply(spec).Publish("master@sha1:01", filesSaying("one"))
	n.OutputIs("w", "says", "one")

	setFluxVerbs(t, c, "get", "list", "watch")
	elsewhere := server.Source(t, "GitRepository", n.Namespace, "other").Apply(spec).Publish("master@sha1:02", filesSaying("another's"))
	source.PatchStatus("{artifact: {url: '" + server.URL() + "/" + elsewhere + "'}}")
	n.Phase("w", v1beta1.PhaseBlocked, "is not in "+server.URL()+"/gitrepository/"+n.Namespace+"/modules/")

	server.Uninstall()
	n.Phase("w", v1beta1.PhaseBlocked, "Install Flux")
	server.Install("v1")
	source.Apply(spec).Publish("master@sha1:03", filesSaying("two"))
	n.OutputIs("w", "says", "two")
}

// This test calls the flux package directly, because a Workspace behaves the same whether its source is watched or polled.
func TestFluxSourcesAreWatched(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	_, source := gitSource(t, n, "{url: '"+fluxRepository+"'}")
	var changed sync.Map
	sources, err := flux.New(n.Cluster.Config(), flux.Options{Poll: time.Hour, Changed: func(ref flux.Reference) { changed.Store(ref, true) }})
	h.Must(t, err)
	go sources.Start(t.Context()) //nolint:errcheck // It has none to give.
	told := func(ref flux.Reference) func() bool {
		return func() bool { _, ok := changed.Load(ref); return ok }
	}

	ref := flux.Reference{Kind: flux.GitRepository, Namespace: n.Namespace, Name: "modules"}
	_, err = sources.Read(t.Context(), ref, ".")
	h.Must(t, err)
	h.Eventually(t, "the watch to start", told(flux.Reference{Kind: flux.GitRepository}))
	source.Publish("master@sha1:01", filesSaying("one"))
	h.Eventually(t, "news of that very source", told(ref))
	h.Equal(t, "a kind that nobody read is watched", told(flux.Reference{Kind: flux.Bucket})(), false)
}
