package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestCanIAnswersATenantAsItDoesAnAdministrator(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	const repo = "git::https://git.example.com/platform/modules.git"
	grant := func(name string, scope v1beta1.WorkspaceScope, modules ...string) {
		n.Create(&v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace + name}, Spec: v1beta1.ModulePolicySpec{
			NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": n.Namespace}},
			Modules:           modules, ProviderConfigs: []string{"default"}, WorkspaceScope: scope,
		}})
	}
	grant("-rds", "", repo+"//rds?ref=v1.*")
	grant("-claims", v1beta1.ScopeCluster, "acme/**")
	tenant, administrator := member(t, n), admin(t, n)
	h.Eventually(t, "the provider to see the grants", func() bool { return tenant.run("can-i", "acme/vpc/aws", "--claim").code == 0 })

	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{repo + "//rds?ref=v1.2"}, 0, "ModulePolicy " + n.Namespace + "-rds"},
		{[]string{repo + "?ref=v1.2", "--entrypoint", "rds", "--own-config", "-o", "yaml"}, 0, "allowed: true"},
		{[]string{repo + "//rds?ref=v2"}, 1, "no - "},
		{[]string{repo + "//rds?ref=v1.2", "--provider-config", "prod"}, 1, "prod"},
		{[]string{"acme/vpc/aws", "--module-version", "1.0.0"}, 1, n.Namespace},
		{[]string{"--inline"}, 1, "inline"},
		{[]string{"./local"}, 1, "cannot be used"},
	} {
		args := append([]string{"can-i"}, c.args...)
		answer := tenant.exits(c.code, args...).stdout
		h.Contains(t, answer, c.says)
		h.Equal(t, "the administrator's answer", administrator.exits(c.code, args...).stdout, answer)
	}
	h.Equal(t, "with --quiet", tenant.exits(1, "can-i", "--inline", "-q").all(), "")
	reviews := &v1beta1.ModuleReviewList{}
	h.Must(t, n.Cluster.Client.List(t.Context(), reviews, client.InNamespace(n.Namespace)))
	h.Equal(t, "reviews left", len(reviews.Items), 0)
}
