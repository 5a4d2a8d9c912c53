package migrate

import (
	"context"
	"errors"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// checkGrant asks the provider whether a grant allows the Workspace. Without a grant, the import of the
// state would only wait until it times out. If the caller may not create ModuleReviews, the check is
// skipped.
func (c *creator) checkGrant(ctx context.Context, m *migration) error {
	if m.tenant() == "" {
		return nil
	}
	inline := v1beta1.ModuleReviewSpec{WorkspaceScope: scope.Of(m.meta.Namespace)}
	if m.config.shared() {
		inline.SharedConfig = m.config.meta.Name
	}
	var questions []v1beta1.ModuleReviewSpec
	// Do not ask about the module of a cluster-scoped object. The review is in the tenant's namespace, and
	// the address may hold a key that the tenant must not see.
	if m.params.Source == v1beta1.ModuleSourceRemote && m.kind.namespaced {
		remote := inline
		remote.Module, remote.Entrypoint = m.params.Module, m.params.Entrypoint
		questions = append(questions, remote)
	}
	// Asking about an inline module tells whether tenant code is allowed.
	if len(m.tenantCode) > 0 {
		questions = append(questions, inline)
	}
	for _, spec := range questions {
		answer, err := c.session.Requester().Review(ctx, metav1.ObjectMeta{Namespace: m.tenant(), GenerateName: "migrate-"}, spec, c.timeout)
		switch {
		case kerrors.IsForbidden(err), kerrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		case !answer.Allowed:
			return errors.New("its state can be copied only under a grant: " + strings.TrimSuffix(m.grantText(), "."))
		}
	}
	return nil
}

// grantText says what a ModulePolicy needs for the Workspace to run.
func (m *migration) grantText() string {
	var needs []string
	if len(m.modules) > 0 {
		needs = append(needs, "modules with "+strings.Join(m.modules, ", ")+" and any remote ones that it calls")
	} else if m.params.Source == v1beta1.ModuleSourceInline {
		needs = append(needs, "modules with any remote ones that it calls")
	}
	if m.config.shared() {
		needs = append(needs, "providerConfigs with "+m.config.meta.Name)
	}
	if len(m.tenantCode) > 0 {
		needs = append(needs, "allowTenantCode, for "+strings.Join(m.tenantCode, ", "))
	}
	whom := "with an empty namespaceSelector"
	if tenant := m.tenant(); tenant != "" {
		whom = "for namespace " + tenant
	}
	return "a ModulePolicy " + whom + " needs " + strings.Join(needs, "; ") + "."
}
