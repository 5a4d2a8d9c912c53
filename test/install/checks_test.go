//go:build linux && e2e

package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	clusterv1beta1 "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// These checks apply however the provider was installed.

// servesTheCRDs waits until every CRD of package/crds is served, and compares its whole spec.
func (c cluster) servesTheCRDs(t *testing.T) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(repoRoot, "package/crds"))
	h.Must(t, err)
	for _, e := range entries {
		var want, got extv1.CustomResourceDefinition
		h.Must(t, yaml.Unmarshal([]byte(content(t, "package/crds/"+e.Name())), &want))
		extv1.SetObjectDefaults_CustomResourceDefinition(&want)
		h.Eventually(t, want.Name, func() bool {
			return c.has(t, "", want.Name, &got) && slices.ContainsFunc(got.Status.Conditions, func(c extv1.CustomResourceDefinitionCondition) bool {
				return c.Type == extv1.Established && c.Status == extv1.ConditionTrue
			})
		})
		// Crossplane drops an empty list of subresources, which means none.
		for _, versions := range [][]extv1.CustomResourceDefinitionVersion{got.Spec.Versions, want.Spec.Versions} {
			for i := range versions {
				versions[i].Subresources = cmp.Or(versions[i].Subresources, &extv1.CustomResourceSubresources{})
			}
		}
		h.Equal(t, want.Name, got.Spec, want.Spec)
		h.Equal(t, want.Name+" is being deleted", got.DeletionTimestamp != nil, false)
	}
}

// admitsAsRestricted has the API server judge the pod by the strictest Pod Security Standard.
func (c cluster) admitsAsRestricted(t *testing.T, d *appsv1.Deployment) {
	t.Helper()
	strict := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "strict-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
	h.Must(t, c.Client.Create(t.Context(), strict))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: strict.Name, Name: "provider"}, Spec: *d.Spec.Template.Spec.DeepCopy()}
	h.Must(t, c.Client.Create(t.Context(), pod, client.DryRunAll))
}

// defaultConfigs waits until both configs named default have the given minimumApprovalPolicy.
func (c cluster) defaultConfigs(t *testing.T, want v1beta1.ApprovalPolicy) {
	t.Helper()
	h.Eventually(t, "the default configs", func() bool {
		var namespaced v1beta1.ClusterProviderConfig
		var clusterScoped clusterv1beta1.ProviderConfig
		return c.has(t, "", "default", &namespaced) && namespaced.Spec.MinimumApprovalPolicy == want &&
			c.has(t, "", "default", &clusterScoped) && clusterScoped.Spec.MinimumApprovalPolicy == want
	})
}

// grantedTenant returns a namespace that may run anything.
func (c cluster) grantedTenant(t *testing.T) *h.Tenant {
	t.Helper()
	n := c.Tenant(t)
	h.Must(t, n.Apply(content(t, "examples/demo/policy.yaml")))
	return n
}
