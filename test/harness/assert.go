package harness

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// waitTimeout limits every wait. It is long because it only has to keep a broken test from hanging.
const waitTimeout = 8 * time.Minute

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if two values differ.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless text has every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

// Eventually waits until check holds.
func Eventually(t testing.TB, what string, check func() bool) {
	t.Helper()
	for began := time.Now(); !check(); {
		waited := time.Since(began)
		if waited > waitTimeout {
			t.Fatalf("gave up waiting for %s", what)
		}
		// Many tests wait at once, and their requests take CPU from what they are waiting for.
		time.Sleep(min(100*time.Millisecond+waited/20, 400*time.Millisecond))
	}
}

// OnBothEngines runs a test for each engine, in parallel.
func OnBothEngines(t *testing.T, test func(t *testing.T, engine v1beta1.EngineName)) {
	t.Helper()
	for _, engine := range []v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}
