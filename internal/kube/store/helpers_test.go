package store

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/test/controlplane"
)

// api is a client of the one API server that the tests share.
var api client.Client

func TestMain(m *testing.M) {
	code, err := withAPIServer(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func withAPIServer(m *testing.M) (int, error) {
	flag.Parse()
	if testing.Short() {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "store-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	plane, err := controlplane.Start(context.Background(), controlplane.Options{Dir: dir})
	if err != nil {
		return 1, err
	}
	defer plane.Stop()
	if api, err = client.New(plane.Config(), client.Options{}); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

var (
	db    = record.Key{Scope: record.ScopeNamespaced, Tenant: "team-a", Name: "db"}
	cache = record.Key{Scope: record.ScopeNamespaced, Tenant: "team-b", Name: "cache"}

	errOutage = errors.New("the API server is away")
)

// A tap counts a client's writes, and lets a test come between them and the API
// server.
type tap struct {
	client.Client

	writes int

	// around, if set, takes the place of each write. Send makes it.
	around func(verb, name string, send func() error) error
}

func (c *tap) write(verb string, obj client.Object, send func() error) error {
	c.writes++
	if c.around == nil {
		return send()
	}
	return c.around(verb, obj.GetName(), send)
}

func (c *tap) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.write("create", obj, func() error { return c.Client.Create(ctx, obj, opts...) })
}

func (c *tap) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.write("update", obj, func() error { return c.Client.Update(ctx, obj, opts...) })
}

func (c *tap) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.write("patch", obj, func() error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

func (c *tap) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.write("delete", obj, func() error { return c.Client.Delete(ctx, obj, opts...) })
}

// once comes between the first write with a verb and a name that ends in suffix.
func (c *tap) once(verb, suffix string, instead func(send func() error) error) {
	c.around = func(v, name string, send func() error) error {
		if v != verb || !strings.HasSuffix(name, suffix) {
			return send()
		}
		c.around = nil
		return instead(send)
	}
}

// A bench is a store in a namespace of its own.
type bench struct {
	*Store

	t   *testing.T
	tap *tap
}

// newBench returns a store with an empty record for each key.
func newBench(t *testing.T, keys ...record.Key) *bench {
	t.Helper()
	if testing.Short() {
		t.Skip("needs an API server")
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "store-"}}
	must(t, api.Create(t.Context(), ns))
	b := benchIn(t, ns.Name)
	for _, k := range keys {
		_, err := b.Create(t.Context(), k, record.Owner{Namespace: k.Tenant, Name: k.Name, UID: k.Name})
		must(t, err)
	}
	return b
}

func benchIn(t *testing.T, namespace string) *bench {
	c := &tap{Client: api}
	return &bench{Store: New(c, namespace), t: t, tap: c}
}

// otherProcess returns a second writer of the same store.
func (b *bench) otherProcess() *bench { return benchIn(b.t, b.namespace) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

// noise returns content that does not compress.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func shared(content []byte) *blob.Blob {
	b := blob.Of(content)
	b.Shared = true
	return b
}

func (b *bench) change(k record.Key, change func(*record.Record)) *record.Record {
	b.t.Helper()
	r, err := b.Commit(b.t.Context(), k, func(r *record.Record) error {
		change(r)
		return nil
	})
	must(b.t, err)
	return r
}

func (b *bench) setFiles(k record.Key, content *blob.Blob) *record.Record {
	b.t.Helper()
	return b.change(k, func(r *record.Record) { r.Files = content })
}

func (b *bench) record(k record.Key) *record.Record {
	b.t.Helper()
	r, err := b.Get(b.t.Context(), k)
	must(b.t, err)
	return r
}

func (b *bench) wantFiles(k record.Key, want []byte) {
	b.t.Helper()
	got, err := blob.Read(b.t.Context(), b, b.record(k).Files)
	must(b.t, err)
	if !bytes.Equal(got, want) {
		b.t.Fatalf("read %d bytes that are not the %d written", len(got), len(want))
	}
}

func (b *bench) secrets(kind string) []corev1.Secret {
	b.t.Helper()
	list := &corev1.SecretList{}
	must(b.t, api.List(b.t.Context(), list, client.InNamespace(b.namespace), client.MatchingLabels{Label: kind}))
	return list.Items
}

func (b *bench) wantSecrets(kind string, want int) {
	b.t.Helper()
	if got := len(b.secrets(kind)); got != want {
		b.t.Fatalf("there are %d Secrets of the kind %s, want %d", got, kind, want)
	}
}

// overwrite replaces a Secret behind the store's back, even an immutable one.
func (b *bench) overwrite(name, kind string, data []byte) {
	b.t.Helper()
	must(b.t, client.IgnoreNotFound(api.Delete(b.t.Context(), b.secret(name, kind, nil))))
	must(b.t, api.Create(b.t.Context(), b.secret(name, kind, data)))
}
