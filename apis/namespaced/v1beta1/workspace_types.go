package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Workspace keeps one OpenTofu or Terraform module applied.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,iac}
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="SYNCED",type=string,JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="PHASE",type=string,JSONPath=".status.atProvider.phase"
// +kubebuilder:printcolumn:name="PLAN",type=string,JSONPath=".status.atProvider.plan.id"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="REASON",type=string,JSONPath=".status.atProvider.reason",priority=1
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=".status.atProvider.message",priority=1
type Workspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkspaceSpec `json:"spec"`

	// Argo CD takes an object with no status for healthy, hence the default.

	// +kubebuilder:default={atProvider: {phase: Pending, message: "", plan: {id: ""}}}
	// +optional
	Status WorkspaceStatus `json:"status,omitzero"`
}

// WorkspaceList is a list of Workspaces.
//
// +kubebuilder:object:root=true
type WorkspaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Workspace `json:"items"`
}

// WorkspaceSpec is what a Workspace should apply.
type WorkspaceSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The module, its inputs, and the rules for applying it.
	ForProvider WorkspaceParameters `json:"forProvider"`
}

// WorkspaceParameters are a module, its inputs, and the rules for applying it.
//
// +kubebuilder:validation:XValidation:rule="self.source != 'Remote' || has(self.module) && size(self.module) > 0",message="a Remote module needs its address in module"
// +kubebuilder:validation:XValidation:rule="self.source != 'Flux' || has(self.module) && size(self.module) > 0",message="a Flux module needs its source in module, as in GitRepository::modules"
// +kubebuilder:validation:XValidation:rule="self.source != 'Inline' || has(self.module) && size(self.module) > 0 || has(self.files)",message="an Inline module needs its text in module or files"
// +kubebuilder:validation:XValidation:rule="!has(self.moduleVersion) || self.source == 'Remote'",message="moduleVersion needs source: Remote and a registry address"
// +kubebuilder:validation:XValidation:rule="!has(self.schedule) || !has(self.driftPolicy) || self.driftPolicy != 'Ignore'",message="schedule times drift checks, which driftPolicy: Ignore turns off"
type WorkspaceParameters struct {
	// Whether module is an address, the module's text, or a Flux source.
	Source ModuleSource `json:"source"`

	// The address of a Remote module, or the text of an Inline one. For Flux it is
	// KIND::[NAMESPACE/]NAME, of a GitRepository, an OCIRepository or a Bucket.
	// +optional
	Module string `json:"module,omitempty"`

	// A version constraint for a registry module. The first resolution stays
	// until the constraint changes or an Upgrade is requested.
	// +optional
	ModuleVersion string `json:"moduleVersion,omitempty"`

	// The root module's folder inside the source. The whole source is on disk,
	// so the module can call its siblings.
	// +optional
	Entrypoint string `json:"entrypoint,omitempty"`

	// A Secret of the tenant's with the key to a private source: username and password,
	// token, or identity and known_hosts; and ca.crt. It is used for the source's host alone.
	// +optional
	SourceSecretRef *xpv2.LocalSecretReference `json:"sourceSecretRef,omitempty"`

	// The syntax of an Inline module. The default is HCL.
	// +optional
	InlineFormat FileFormat `json:"inlineFormat,omitempty"`

	// Further files, from path to text, laid over the root module.
	// +optional
	Files map[string]string `json:"files,omitempty"`

	// Always, the default, follows a branch or tag as it moves. IfNotPresent
	// keeps the first fetch until the address changes.
	// +optional
	RemotePullPolicy RemotePullPolicy `json:"remotePullPolicy,omitempty"`

	// The engine to run. The default is the config's, then OpenTofu on PATH.
	// +optional
	Engine *Engine `json:"engine,omitempty"`

	// The engine's workspace name. The default is the external name.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_~$&+=:@-][A-Za-z0-9._~$&+=:@-]*$`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	EngineWorkspace string `json:"engineWorkspace,omitempty"`

	// Overrides of the root module's required_providers.
	// +listType=map
	// +listMapKey=name
	// +optional
	Providers []Provider `json:"providers,omitempty"`

	// Variables, read as the engine reads -var. They beat TF_VAR_* and the
	// module's own tfvars files.
	// +optional
	Vars []Var `json:"vars,omitempty"`

	// Files of variables. They beat vars, and a later file beats an earlier one.
	// +optional
	VarFiles []VarFile `json:"varFiles,omitempty"`

	// Variables of any type. They beat varFiles.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	VarMap *runtime.RawExtension `json:"varmap,omitempty"`

	// Environment variables for the engine. They beat the config's.
	// +optional
	Env []EnvVar `json:"env,omitempty"`

	// Flags for init. An unknown flag is refused.
	// +optional
	InitArgs []string `json:"initArgs,omitempty"`

	// Flags for plan. An unknown flag is refused, and -out is ignored.
	// +optional
	PlanArgs []string `json:"planArgs,omitempty"`

	// Flags for apply. Those that shape a plan, such as -target, go to the plan.
	// +optional
	ApplyArgs []string `json:"applyArgs,omitempty"`

	// Flags for the destroy plan and its apply.
	// +optional
	DestroyArgs []string `json:"destroyArgs,omitempty"`

	// Which plans wait for an Approval: none (Auto, the default), those that
	// delete, replace or forget (NonDestructive), or all (Manual).
	// +optional
	ApprovalPolicy ApprovalPolicy `json:"approvalPolicy,omitempty"`

	// What to do about drift: Repair it (the default), Report it and wait for
	// an Approval, or Ignore it by making no routine checks.
	// +optional
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`

	// Cron times for drift checks, in place of the poll interval. They are in
	// UTC unless prefixed, as in "CRON_TZ=Europe/Berlin 0 6 * * *".
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// Times outside which plans wait. With none, any time will do.
	// +optional
	ApplyWindows []ApplyWindow `json:"applyWindows,omitempty"`

	// How long one plan or apply may take before it is interrupted. The default
	// is 2h.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// Workspaces of the same tenant and scope that must be Ready first, and are
	// destroyed after this one.
	// +optional
	DependsOn []WorkspaceReference `json:"dependsOn,omitempty"`

	// Block, rather than create everything, if the state is empty.
	// +optional
	RequireExistingState bool `json:"requireExistingState,omitempty"`

	// Copy the engine's redacted output to the provider's log.
	// +optional
	EnableTerraformCLILogging bool `json:"enableTerraformCLILogging,omitempty"`

	// The same as enableTerraformCLILogging.
	// +optional
	EnableTofuCLILogging bool `json:"enableTofuCLILogging,omitempty"`
}

// ModuleSource says where a module comes from.
// +kubebuilder:validation:Enum=Remote;Inline;Flux
type ModuleSource string

// Module sources.
const (
	ModuleSourceRemote ModuleSource = "Remote"
	ModuleSourceInline ModuleSource = "Inline"
	ModuleSourceFlux   ModuleSource = "Flux"
)

// FileFormat is the syntax of a file.
// +kubebuilder:validation:Enum=HCL;JSON
type FileFormat string

// File formats.
const (
	FileFormatHCL  FileFormat = "HCL"
	FileFormatJSON FileFormat = "JSON"
)

// RemotePullPolicy says whether a moving source is followed.
// +kubebuilder:validation:Enum=Always;IfNotPresent
type RemotePullPolicy string

// Pull policies.
const (
	RemotePullAlways       RemotePullPolicy = "Always"
	RemotePullIfNotPresent RemotePullPolicy = "IfNotPresent"
)

// ApprovalPolicy says which plans wait for an Approval.
// +kubebuilder:validation:Enum=Auto;NonDestructive;Manual
type ApprovalPolicy string

// Approval policies, from the laxest to the strictest.
const (
	ApprovalAuto           ApprovalPolicy = "Auto"
	ApprovalNonDestructive ApprovalPolicy = "NonDestructive"
	ApprovalManual         ApprovalPolicy = "Manual"
)

// DriftPolicy says what is done about drift.
// +kubebuilder:validation:Enum=Repair;Report;Ignore
type DriftPolicy string

// Drift policies.
const (
	DriftRepair DriftPolicy = "Repair"
	DriftReport DriftPolicy = "Report"
	DriftIgnore DriftPolicy = "Ignore"
)

// Duration is a length of time such as 90s or 1h30m.
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// An ApplyWindow is a recurring time in which plans may be applied.
type ApplyWindow struct {
	// When the window opens, as a cron expression of five fields.
	// +kubebuilder:validation:MinLength=1
	Start string `json:"start"`

	// How long it stays open. An apply that has started is left to finish.
	Duration Duration `json:"duration"`

	// The IANA time zone of start. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// A WorkspaceReference names a Workspace of the same tenant.
type WorkspaceReference struct {
	// The Workspace's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}
