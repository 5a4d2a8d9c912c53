package cli

import (
	"io"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
)

func TestAWaitFailsIfTheClaimMayHaveAWorkspaceThatHasNeverRun(t *testing.T) {
	for ready, fails := range map[string]bool{"True": false, "False": true} {
		claim := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": ready}}}}}
		o := &statusOptions{}
		if _, err := o.newTargets(t.Context(), session.New(nil, io.Discard, io.Discard), "", []*view.Target{{Claim: claim}}, true); err != nil {
			t.Fatal(err)
		}
		o.wait = true // It is set this late to spare the grace period.
		if err := o.result([]view.Status{{Phase: v1beta1.PhaseReady}}); (err != nil) != fails {
			t.Errorf("with a claim whose Ready is %s, got the error %v", ready, err)
		}
	}
}
