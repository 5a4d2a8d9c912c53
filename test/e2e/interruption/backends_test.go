package interruption

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

func backend(t *testing.T, kind string, settings map[string]any) *v1beta1.Backend {
	t.Helper()
	raw, err := json.Marshal(settings)
	h.Must(t, err)
	return &v1beta1.Backend{Type: kind, Config: &runtime.RawExtension{Raw: raw}}
}

// s3Backend creates a bucket. It returns an edit that stores the state there, and a function that counts the bucket's locks.
func s3Backend(t *testing.T, n *h.Tenant) (h.Edit, func() int) {
	t.Helper()
	endpoint := tools.Moto(t)
	status, _ := request(t, http.MethodPut, endpoint+"/states")
	h.Equal(t, "making the bucket", status, http.StatusOK)
	edit := n.SharedConfig(v1beta1.ProviderConfigSpec{
		Backend: backend(t, "s3", map[string]any{
			"bucket": "states", "key": "iac.tfstate", "region": "us-east-1", "use_lockfile": true, "use_path_style": true,
			"skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true,
		}),
		Env: []v1beta1.ConfigEnvVar{
			{Name: "AWS_ENDPOINT_URL", Value: endpoint},
			{Name: "AWS_ENDPOINT_URL_S3", Value: endpoint},
			{Name: "AWS_ACCESS_KEY_ID", Value: "made-up-id"},
			{Name: "AWS_SECRET_ACCESS_KEY", Value: "made-up-key"},
			{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"},
		},
	})
	return edit, func() int {
		_, listing := request(t, http.MethodGet, endpoint+"/states")
		return strings.Count(listing, ".tflock</Key>")
	}
}

// kubernetesBackend is like s3Backend, with states in the tenant's namespace.
func kubernetesBackend(t *testing.T, n *h.Tenant) (h.Edit, func() int) {
	t.Helper()
	kubeconfig, err := os.ReadFile(n.Cluster.Kubeconfig())
	h.Must(t, err)
	n.SetSecret("cluster", map[string]string{"kubeconfig": string(kubeconfig)})
	edit := n.SharedConfig(v1beta1.ProviderConfigSpec{
		Backend: backend(t, "kubernetes", map[string]any{"secret_suffix": "state", "namespace": n.Namespace, "config_path": "kubeconfig"}),
		Credentials: []v1beta1.Credential{{
			Filename: "kubeconfig", Source: xpv2.CredentialsSourceSecret,
			SecretRef: &v1beta1.ConfigKeyReference{Namespace: n.Namespace, KeyReference: v1beta1.KeyReference{Name: "cluster", Key: "kubeconfig"}},
		}},
	})
	return edit, func() int {
		leases := &coordinationv1.LeaseList{}
		h.Must(t, n.Cluster.Client.List(t.Context(), leases, client.InNamespace(n.Namespace)))
		return len(slices.DeleteFunc(leases.Items, func(l coordinationv1.Lease) bool { return l.Spec.HolderIdentity == nil }))
	}
}

func TestTheLockOfOurOwnDeadRunIsReleased(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--max-concurrent-runs=4"}})
	first, second := c.Tenant(t), c.Tenant(t)
	s3, s3Locks := s3Backend(t, first)
	kubernetes, kubernetesLocks := kubernetesBackend(t, second)
	all := slices.Concat(newHeldWorkspaces(t, first, "s3", s3), newHeldWorkspaces(t, second, "kubernetes", kubernetes))
	all.each((*heldWorkspace).awaitMidApply)

	c.Provider.Kill()
	all.each((*heldWorkspace).awaitProcessesEnd)
	all.each((*heldWorkspace).release)
	h.Equal(t, "locks left in S3 and in Kubernetes", []int{s3Locks(), kubernetesLocks()}, []int{2, 2})

	c.Restart(t)
	for _, s := range all {
		s.awaitApplyResult(v1beta1.RunInterrupted, slow)
		// Whether the quick resource reached the backend is up to the engine.
		at := s.Until(s.name, "the plan after the kill", func(ws *v1beta1.Workspace) bool {
			return slices.Contains([]v1beta1.Phase{v1beta1.PhaseReady, v1beta1.PhaseAwaitingApproval, v1beta1.PhaseBlocked, v1beta1.PhaseFailed}, ws.Status.AtProvider.Phase)
		}).Status.AtProvider
		switch at.Phase {
		case v1beta1.PhaseReady:
			s.awaitReady(1, 2)
		case v1beta1.PhaseAwaitingApproval:
			h.Contains(t, at.Message, "not in the state: "+quick+".")
			s.Approve(at.Plan.ID)
			s.awaitReady(2, 2)
		default:
			t.Fatalf("%s is %s: %s", s.name, at.Phase, at.Message)
		}
		if !slices.ContainsFunc(s.Runs(s.name), func(r v1beta1.Run) bool { return strings.Contains(r.Status.Log, "Releasing lock") }) {
			t.Errorf("no Run of %s says that it released the lock", s.name)
		}
	}
	h.Equal(t, "locks left in S3 and in Kubernetes", []int{s3Locks(), kubernetesLocks()}, []int{0, 0})
}

// A stateServer is an http backend that refuses writes unless writable is set.
type stateServer struct {
	mu       sync.Mutex
	writable bool
	state    []byte
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Method == http.MethodGet && s.state == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		_, _ = w.Write(s.state)
	case s.writable:
		s.state, _ = io.ReadAll(r.Body)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func (s *stateServer) setWritable(writable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writable = writable
}

func (s *stateServer) resources(t *testing.T) int {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := engine.ParseState(s.state)
	h.Must(t, err)
	return state.Summary.Resources
}

func TestAStateThatTheBackendRefusesIsKeptAndPushedBack(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{})
	var all heldWorkspaces
	servers := map[*heldWorkspace]*stateServer{}
	for _, name := range engines {
		states := &stateServer{writable: true}
		server := httptest.NewServer(states)
		t.Cleanup(server.Close)
		n := c.Tenant(t)
		config := n.SharedConfig(v1beta1.ProviderConfigSpec{Backend: backend(t, "http", map[string]any{"address": server.URL})})
		s := newHeldWorkspace(t, n, "db", name, config)
		all, servers[s] = append(all, s), states
	}

	for _, s := range all {
		s.awaitMidApply()
		servers[s].setWritable(false)
		s.release()
	}
	for _, s := range all {
		s.awaitApplyResult(v1beta1.RunFailed, "safe in the store")
		ws := s.Phase(s.name, v1beta1.PhaseBlocked, "its backend does not take it")
		h.Equal(t, "terminal codes in "+ws.Status.AtProvider.Message, strings.Contains(ws.Status.AtProvider.Message, "\x1b"), false)
		if v := ws.Status.AtProvider.StateVersions; len(v) != 1 || !v[0].Recovery || v[0].ResourceCount != 2 {
			t.Errorf("%s: want one recovery version with both resources, got %+v", s.name, v)
		}
	}

	c.Restart(t) // The restart empties the work folder, so only the store has the states.
	for _, s := range all {
		servers[s].setWritable(true)
		s.Replan(s.name)
	}
	for _, s := range all {
		s.awaitReady(1, 1)
		h.Equal(t, "resources in the backend", servers[s].resources(t), 2)
		s.checkIDsHidden()
	}
}
