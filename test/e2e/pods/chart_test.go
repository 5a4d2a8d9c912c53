//go:build e2e

package pods

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/exec/job"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestEachNetworkPolicySelectsItsOwnPods(t *testing.T) {
	n := h.Shared(t).Tenant(t)
	selects := func(name string, pod labels.Set) bool {
		policy := &networkingv1.NetworkPolicy{}
		h.Must(t, n.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: name}, policy))
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		h.Must(t, err)
		return selector.Matches(pod)
	}
	provider, runner := providerPod(t, n, "provider-iac").Labels, labels.Set{job.Label: "iac-any"}
	h.Equal(t, "the Jobs' policy selects runs", selects("provider-iac-jobs", runner), true)
	h.Equal(t, "the Jobs' policy selects the provider", selects("provider-iac-jobs", provider), false)
	h.Equal(t, "the provider's policy selects runs", selects("provider-iac", runner), false)
	h.Equal(t, "the provider's policy selects the provider", selects("provider-iac", provider), true)
}
