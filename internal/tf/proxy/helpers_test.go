package proxy

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/test/provider6"
)

// What needs an engine is tested in test/differential.

var six = Provider{Address: provider6.Address, Hash: "h1:six"}

func TestMain(m *testing.M) {
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) error {
	mirror, err := os.MkdirTemp("", "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(mirror)
	if six.Dir, err = provider6.Build(context.Background(), mirror); err != nil {
		return err
	}
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "") //nolint:usetesting // A test's own folder is too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// names lists the types in an index, as "field name".
func names(x index) []string {
	var list []string
	for _, p := range x {
		if p.name != "" {
			list = append(list, fmt.Sprint(p.number, " ", p.name))
		}
	}
	return list
}
