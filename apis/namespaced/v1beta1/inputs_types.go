package v1beta1

// EngineName names an engine.
// +kubebuilder:validation:Enum=OpenTofu;Terraform
type EngineName string

// Engines.
const (
	EngineOpenTofu  EngineName = "OpenTofu"
	EngineTerraform EngineName = "Terraform"
)

// An Engine is the program that plans and applies.
type Engine struct {
	// The engine's name.
	// +optional
	Name EngineName `json:"name,omitempty"`

	// An exact version. The provider installs it once, and checks its signature. The default is the
	// engine on the provider's PATH.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$`
	// +optional
	Version string `json:"version,omitempty"`
}

// A Provider overrides one entry of required_providers.
//
// +kubebuilder:validation:XValidation:rule="has(self.source) || has(self.version)",message="a provider needs a source, a version or both"
type Provider struct {
	// The provider's local name in the module, such as aws.
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9-]*$`
	Name string `json:"name"`

	// The provider's address, such as hashicorp/aws. The default is the address that the module
	// declares.
	// +optional
	Source string `json:"source,omitempty"`

	// A version or a version constraint. The default is the constraint that the module declares.
	// +optional
	Version string `json:"version,omitempty"`
}

// A Var sets one of the root module's variables.
//
// +kubebuilder:validation:XValidation:rule="(has(self.value) ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0) + (has(self.outputRef) ? 1 : 0) == 1",message="a variable needs exactly one of value, secretKeyRef, configMapKeyRef and outputRef"
// +kubebuilder:validation:XValidation:rule="!has(self.outputRef) || !has(self.outputRef.__namespace__)",message="outputRef names a Workspace of the same tenant and scope, so it takes no namespace"
type Var struct {
	// The variable's name, which the module must declare.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`

	// The variable's value. It is plain text for a variable of a primitive type or of no type, and
	// HCL for any other.
	// +optional
	Value *string `json:"value,omitempty"`

	// Take the value from a Secret.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// Take the value from a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`

	// Take the value from another Workspace's output. This Workspace then depends on that
	// Workspace.
	// +optional
	OutputRef *KeyReference `json:"outputRef,omitempty"`
}

// VarFileSource says where a file of variables is.
// +kubebuilder:validation:Enum=ConfigMapKey;SecretKey;Module
type VarFileSource string

// Sources of variable files.
const (
	VarFileSourceConfigMapKey VarFileSource = "ConfigMapKey"
	VarFileSourceSecretKey    VarFileSource = "SecretKey"
	VarFileSourceModule       VarFileSource = "Module"
)

// A VarFile is a tfvars file.
//
// +kubebuilder:validation:XValidation:rule="self.source != 'ConfigMapKey' || has(self.configMapKeyRef)",message="source: ConfigMapKey needs configMapKeyRef"
// +kubebuilder:validation:XValidation:rule="self.source != 'SecretKey' || has(self.secretKeyRef)",message="source: SecretKey needs secretKeyRef"
// +kubebuilder:validation:XValidation:rule="(self.source == 'Module') == has(self.path)",message="source: Module and path go together"
type VarFile struct {
	// Where the file is.
	Source VarFileSource `json:"source"`

	// The file's syntax. The default is JSON if its key or path ends in .json,
	// and otherwise HCL.
	// +optional
	Format FileFormat `json:"format,omitempty"`

	// The file, for source: ConfigMapKey.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`

	// The file, for source: SecretKey.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// The file's path relative to the root module, for source: Module.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Path string `json:"path,omitempty"`
}

// An EnvVar is an environment variable. If several sources are set, the first of these is used: a
// value that is not empty, configMapKeyRef, secretKeyRef.
type EnvVar struct {
	// The variable's name.
	// +kubebuilder:validation:Pattern=`^[^=\s]+$`
	Name string `json:"name"`

	// The value.
	// +optional
	Value string `json:"value,omitempty"`

	// Take the value from a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`

	// Take the value from a Secret.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`
}

// A KeyReference names a key of an object.
type KeyReference struct {
	// The object's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The key.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`

	// The object's namespace. A namespaced Workspace or config can read only its own namespace. For
	// a cluster-scoped Workspace, the default is the tenant's namespace. A shared config has no
	// default.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}
