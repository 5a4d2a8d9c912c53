package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A ModuleReview asks whether its namespace may run a module. It is for users who cannot read the
// ModulePolicies. The provider answers once, and deletes the ModuleReview after ten minutes.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,iac}
// +kubebuilder:printcolumn:name="MODULE",type=string,JSONPath=".spec.module"
// +kubebuilder:printcolumn:name="ALLOWED",type=boolean,JSONPath=".status.allowed"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=".status.message",priority=1
type ModuleReview struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a review is answered once and cannot be changed: create another"
	Spec ModuleReviewSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status ModuleReviewStatus `json:"status,omitzero"`
}

// ModuleReviewList is a list of ModuleReviews.
//
// +kubebuilder:object:root=true
type ModuleReviewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ModuleReview `json:"items"`
}

// ModuleReviewSpec describes a Workspace that the namespace might have.
type ModuleReviewSpec struct {
	// The module's address. If it is empty, the question is about an inline module.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Module string `json:"module,omitempty"`

	// The version of a registry module.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ModuleVersion string `json:"moduleVersion,omitempty"`

	// The root module's folder inside the source.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Entrypoint string `json:"entrypoint,omitempty"`

	// The name of the shared config that would be used. If it is empty, the question is about one
	// of the namespace's own ProviderConfigs.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SharedConfig string `json:"sharedConfig,omitempty"`

	// The Workspace's scope. The default is Namespaced.
	// +optional
	WorkspaceScope WorkspaceScope `json:"workspaceScope,omitempty"`
}

// ModuleReviewStatus is the answer. It is about the root module alone.
type ModuleReviewStatus struct {
	// Whether a grant allows the module.
	// +optional
	Allowed bool `json:"allowed"`

	// The grants that allow the module.
	// +optional
	Grants []string `json:"grants,omitempty"`

	// An explanation of the answer. It is empty until the provider has answered.
	// +optional
	Message string `json:"message,omitempty"`

	// The condition Ready, for tools such as Argo CD.
	// +optional
	Conditions *Conditions `json:"conditions,omitempty"`
}
