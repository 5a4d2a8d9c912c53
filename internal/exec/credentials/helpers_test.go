package credentials

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
)

// A world has the real servers, which are slow to start.
type world struct {
	vault tools.VaultServer
	moto  string
	kube  *rest.Config
	token minter
}

var deployer = run.ServiceAccount{Namespace: controlplane.Namespace, Name: "deployer"}

func TestRealManagers(t *testing.T) {
	cp, err := controlplane.Start(t.Context(), controlplane.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(cp.Stop)
	kube, err := client.New(cp.Config(), client.Options{})
	must(t, err)
	must(t, kube.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: deployer.Namespace, Name: deployer.Name}}))

	w := &world{vault: tools.Vault(t), moto: tools.Moto(t), kube: cp.Config(), token: Tokens(kube)}
	w.setUpVault(t)
	t.Run("KV", w.testKV)
	t.Run("leases are renewed while an interrupted run winds up", w.testRenewal)
	t.Run("leases are revoked however a run ends", w.testRevocation)
	t.Run("leases outlast a run that goes on in its Job", w.testDetaching)
	t.Run("trouble with a lease is a warning", w.testWarnings)
	t.Run("Vault's refusals", w.testVaultRefusals)
	t.Run("the way to Vault", w.testVaultConnection)
	t.Run("tokens", w.testTokens)
	t.Run("KMS", w.testKMS)
}

type nextFunc func(run.Request) (run.Result, error)

func (f nextFunc) Execute(_ context.Context, req run.Request, _ func(run.Event) error) (run.Result, error) {
	return f(req)
}

func (w *world) execute(ctx context.Context, c run.Config, next nextFunc) (run.Result, error) {
	c.Kind, c.Name = "ProviderConfig", "team"
	return Executor{Next: next, Token: w.token}.Execute(ctx, run.Request{Inputs: run.Inputs{Config: c}}, nil)
}

// fetched returns the config that a run gets.
func (w *world) fetched(t *testing.T, c run.Config) (got run.Config) {
	t.Helper()
	result, err := w.execute(t.Context(), c, func(req run.Request) (run.Result, error) {
		got = req.Inputs.Config
		return run.Result{}, nil
	})
	must(t, err)
	equal(t, "the warning", result.Warning, "")
	return got
}

// fails checks that no run starts, and that the error is the same on a second try.
func (w *world) fails(t *testing.T, c run.Config, class run.Class, parts ...string) string {
	t.Helper()
	var messages [2]string
	for i := range messages {
		_, err := w.execute(t.Context(), c, func(run.Request) (run.Result, error) { return run.Result{}, nil })
		if err == nil {
			t.Fatal("the run started")
		}
		equal(t, "the class of "+err.Error(), run.ClassOf(err), class)
		messages[i] = err.Error()
	}
	equal(t, "the second error", messages[1], messages[0])
	contains(t, messages[0], parts...)
	return messages[0]
}

func fromVault(name, path, key string) run.Value {
	return run.Value{Name: name, From: &run.ManagedSecret{Vault: &run.VaultSecret{Path: path, Key: key}}}
}

func vaultConfig(v run.Vault, env ...run.Value) run.Config { return run.Config{Vault: &v, Env: env} }

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// spy returns a proxy that shows each request to see.
func spy(t *testing.T, target string, see func(*http.Request)) *httputil.ReverseProxy {
	u, err := url.Parse(target)
	must(t, err)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		see(r.Out)
		r.SetURL(u)
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}
