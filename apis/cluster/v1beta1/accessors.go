package v1beta1

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	namespaced "github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// crossplane-runtime chooses its code paths by these interfaces.
//
//nolint:staticcheck // Claims need the legacy interfaces.
var (
	_ resource.LegacyManaged             = &Workspace{}
	_ resource.ManagedList               = &WorkspaceList{}
	_ resource.ProviderConfig            = &ProviderConfig{}
	_ resource.LegacyProviderConfigUsage = &ProviderConfigUsage{}
	_ resource.ProviderConfigUsageList   = &ProviderConfigUsageList{}
)

// GetParameters returns spec.forProvider.
func (w *Workspace) GetParameters() *namespaced.WorkspaceParameters { return &w.Spec.ForProvider }

// GetStatus returns the status.
func (w *Workspace) GetStatus() *namespaced.WorkspaceStatus { return &w.Status }

// GetCondition returns one condition.
func (w *Workspace) GetCondition(t xpv2.ConditionType) xpv2.Condition {
	return w.Status.GetCondition(t)
}

// SetConditions sets conditions.
func (w *Workspace) SetConditions(c ...xpv2.Condition) { w.Status.SetConditions(c...) }

// GetManagementPolicies returns the management policies.
func (w *Workspace) GetManagementPolicies() xpv2.ManagementPolicies { return w.Spec.ManagementPolicies }

// SetManagementPolicies sets the management policies.
func (w *Workspace) SetManagementPolicies(v xpv2.ManagementPolicies) { w.Spec.ManagementPolicies = v }

// GetDeletionPolicy returns the deletion policy.
func (w *Workspace) GetDeletionPolicy() xpv2.DeletionPolicy { return w.Spec.DeletionPolicy }

// SetDeletionPolicy sets the deletion policy.
func (w *Workspace) SetDeletionPolicy(v xpv2.DeletionPolicy) { w.Spec.DeletionPolicy = v }

// GetProviderConfigReference returns the reference to the config.
func (w *Workspace) GetProviderConfigReference() *xpv2.Reference {
	return w.Spec.ProviderConfigReference
}

// SetProviderConfigReference sets the reference to the config.
func (w *Workspace) SetProviderConfigReference(v *xpv2.Reference) { w.Spec.ProviderConfigReference = v }

// GetWriteConnectionSecretToReference returns the reference to the connection Secret.
func (w *Workspace) GetWriteConnectionSecretToReference() *xpv2.SecretReference {
	return w.Spec.WriteConnectionSecretToReference
}

// SetWriteConnectionSecretToReference sets the reference to the connection Secret.
func (w *Workspace) SetWriteConnectionSecretToReference(v *xpv2.SecretReference) {
	w.Spec.WriteConnectionSecretToReference = v
}

// GetItems returns the list's items.
func (l *WorkspaceList) GetItems() []resource.Managed {
	items := make([]resource.Managed, len(l.Items))
	for i := range l.Items {
		items[i] = &l.Items[i]
	}
	return items
}

// GetCondition returns one condition.
func (c *ProviderConfig) GetCondition(t xpv2.ConditionType) xpv2.Condition {
	return c.Status.GetCondition(t)
}

// SetConditions sets conditions.
func (c *ProviderConfig) SetConditions(conditions ...xpv2.Condition) {
	c.Status.SetConditions(conditions...)
}

// GetUsers returns how many Workspaces use the config.
func (c *ProviderConfig) GetUsers() int64 { return c.Status.Users }

// SetUsers sets how many Workspaces use the config.
func (c *ProviderConfig) SetUsers(v int64) { c.Status.Users = v }

// GetProviderConfigReference returns the reference to the config.
func (u *ProviderConfigUsage) GetProviderConfigReference() xpv2.Reference {
	return u.ProviderConfigReference
}

// SetProviderConfigReference sets the reference to the config.
func (u *ProviderConfigUsage) SetProviderConfigReference(v xpv2.Reference) {
	u.ProviderConfigReference = v
}

// GetResourceReference returns the reference to the Workspace.
func (u *ProviderConfigUsage) GetResourceReference() xpv2.TypedReference { return u.ResourceReference }

// SetResourceReference sets the reference to the Workspace.
func (u *ProviderConfigUsage) SetResourceReference(v xpv2.TypedReference) { u.ResourceReference = v }

// GetItems returns the list's items.
func (l *ProviderConfigUsageList) GetItems() []resource.ProviderConfigUsage {
	items := make([]resource.ProviderConfigUsage, len(l.Items))
	for i := range l.Items {
		items[i] = &l.Items[i]
	}
	return items
}
