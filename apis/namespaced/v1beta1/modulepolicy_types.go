package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of a namespace that make one more grant, for it alone. Each holds
// patterns, with commas between them.
const (
	AnnotationAllowedModules = "iac.crossplane.io/allowed-modules"

	// AnnotationAllowedProviderConfigs is "default" if it is left out.
	AnnotationAllowedProviderConfigs = "iac.crossplane.io/allowed-provider-configs"
)

// A ModulePolicy grants modules and shared configs to namespaces. Nothing runs
// unless a grant allows it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,iac}
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="TENANT-CODE",type=boolean,JSONPath=".spec.allowTenantCode"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
type ModulePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ModulePolicySpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status ModulePolicyStatus `json:"status,omitzero"`
}

// ModulePolicyList is a list of ModulePolicies.
//
// +kubebuilder:object:root=true
type ModulePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ModulePolicy `json:"items"`
}

// ModulePolicySpec is one grant. In its patterns * stays within a segment, and **
// crosses them.
type ModulePolicySpec struct {
	// The namespaces that get the grant. Empty means all.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`

	// Patterns of module addresses. ** alone matches any.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Modules []string `json:"modules,omitempty"`

	// Patterns of the shared configs that may be used: the cluster-scoped ones of
	// either group. A namespace's own ProviderConfigs always may.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	ProviderConfigs []string `json:"providerConfigs,omitempty"`

	// Patterns of providers, such as hashicorp/*. If it is left out, the allowed
	// modules may declare any. An empty list allows none.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Providers []string `json:"providers,omitzero"`

	// Patterns of the variables that a Workspace may set in env, beside TF_VAR_*,
	// under a shared config.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Env []string `json:"env,omitempty"`

	// The scope of the Workspaces that get the grant. The default is both.
	// +optional
	WorkspaceScope WorkspaceScope `json:"workspaceScope,omitempty"`

	// Whether tenants may run code of their own, with the credentials of any config
	// that the grant covers.
	// +optional
	AllowTenantCode bool `json:"allowTenantCode,omitempty"`

	// Whether a BranchPlanner may plan pull requests, whose code then runs with the
	// credentials of any config that the grant covers. allowTenantCode implies it.
	// +optional
	AllowPreviews bool `json:"allowPreviews,omitempty"`

	// Whether the grant covers only configs with runner.mode: Job, so that nothing
	// runs under it in the provider's pod.
	// +optional
	RequireJob bool `json:"requireJob,omitempty"`
}

// WorkspaceScope tells namespaced Workspaces from cluster-scoped ones.
// +kubebuilder:validation:Enum=Namespaced;Cluster
type WorkspaceScope string

// Scopes.
const (
	ScopeNamespaced WorkspaceScope = "Namespaced"
	ScopeCluster    WorkspaceScope = "Cluster"
)

// ModulePolicyStatus says whether a policy is well formed. Ready is False, and
// names them, if it has patterns that grant nothing.
type ModulePolicyStatus struct {
	xpv2.ConditionedStatus `json:",inline"`
}
