package address

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

type texts = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func mustParse(t *testing.T, module string) Address {
	t.Helper()
	a, err := Parse(module, "")
	must(t, err)
	return a
}

func secretData(data texts) map[string][]byte {
	raw := map[string][]byte{}
	for name, value := range data {
		raw[name] = []byte(value)
	}
	return raw
}

func mustKey(t *testing.T, prefix string, data texts) Key {
	t.Helper()
	k, err := ParseKey(prefix, secretData(data))
	must(t, err)
	return k
}
