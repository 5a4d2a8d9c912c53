// Package v1beta1 holds the kinds of the API group iac.crossplane.io. They are
// cluster-scoped, for claims and Crossplane 1.x, and take their fields from the
// kinds of iac.m.crossplane.io.
//
// When two groups have a resource of the same name, kubectl picks the group that is first in the
// alphabet, which is this group. So these kinds have other resource names, and "kubectl get
// workspaces" means the namespaced kind. The usual names remain as short names, which kubectl ranks
// lower.
//
// +kubebuilder:object:generate=true
// +groupName=iac.crossplane.io
// +versionName=v1beta1
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group and version.
const (
	Group   = "iac.crossplane.io"
	Version = "v1beta1"
)

// QualifiedConfigKind names this group's ProviderConfig as kubectl does, to tell it from the
// namespaced kind.
const QualifiedConfigKind = "ProviderConfig." + Group

// SchemeGroupVersion identifies this package's kinds.
var SchemeGroupVersion = schema.GroupVersion{Group: Group, Version: Version}

// AddToScheme registers this package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(SchemeGroupVersion,
		&Workspace{}, &WorkspaceList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
}
