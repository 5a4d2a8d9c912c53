package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	namespaced "github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// A ProviderConfig gives credentials and settings to the cluster-scoped Workspaces
// that have a grant for it. It is a shared config, with all the powers of a
// ClusterProviderConfig.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,path=clusterscopedproviderconfigs,singular=clusterscopedproviderconfig,shortName=providerconfigs,categories={crossplane,provider,iac}
// +kubebuilder:printcolumn:name="USERS",type=integer,JSONPath=".status.users"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="!has(self.credentials) || self.credentials.all(c, !has(c.secretRef) || has(c.secretRef.__namespace__))",message="a shared config's secretRef needs a namespace"
	// +kubebuilder:validation:XValidation:rule="!has(self.env) || self.env.all(e, (!has(e.secretKeyRef) || has(e.secretKeyRef.__namespace__)) && (!has(e.configMapKeyRef) || has(e.configMapKeyRef.__namespace__)))",message="a shared config's secretKeyRef and configMapKeyRef need a namespace"
	// +optional
	Spec namespaced.ProviderConfigSpec `json:"spec"`

	// +optional
	Status xpv2.ProviderConfigStatus `json:"status,omitzero"`
}

// ProviderConfigList is a list of ProviderConfigs.
//
// +kubebuilder:object:root=true
type ProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ProviderConfig `json:"items"`
}

// A ProviderConfigUsage records that a cluster-scoped Workspace uses a config. A config cannot be
// deleted while it is in use. The provider creates and deletes these objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=clusterscopedproviderconfigusages,singular=clusterscopedproviderconfigusage,shortName=providerconfigusages,categories={crossplane,provider,iac}
// +kubebuilder:printcolumn:name="CONFIG-NAME",type=string,JSONPath=".providerConfigRef.name"
// +kubebuilder:printcolumn:name="WORKSPACE",type=string,JSONPath=".resourceRef.name"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ProviderConfigUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	xpv2.ProviderConfigUsage `json:",inline"`
}

// ProviderConfigUsageList is a list of ProviderConfigUsages.
//
// +kubebuilder:object:root=true
type ProviderConfigUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ProviderConfigUsage `json:"items"`
}
