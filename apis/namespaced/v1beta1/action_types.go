package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnnotationPausedBy holds the namespace of the Pause action that paused a
// Workspace. A tenant's Resume lifts no other pause of a cluster-scoped one.
const AnnotationPausedBy = "iac.crossplane.io/paused-by"

// A WorkspaceAction is a one-time request to a Workspace. Any change that
// follows from it passes the Workspace's gate.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,iac}
// +kubebuilder:printcolumn:name="WORKSPACE",type=string,JSONPath=".spec.workspaceRef.name"
// +kubebuilder:printcolumn:name="TYPE",type=string,JSONPath=".spec.type"
// +kubebuilder:printcolumn:name="RESULT",type=string,JSONPath=".status.result"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=".status.message",priority=1
type WorkspaceAction struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an action is carried out once and cannot be changed: create another"
	Spec WorkspaceActionSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkspaceActionStatus `json:"status,omitzero"`
}

// WorkspaceActionList is a list of WorkspaceActions.
//
// +kubebuilder:object:root=true
type WorkspaceActionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WorkspaceAction `json:"items"`
}

// ActionType says what an action does.
// +kubebuilder:validation:Enum=Replace;Upgrade;ForceUnlock;ImportState;ExportState;RestoreState;Replan;Pause;Resume
type ActionType string

// Action types.
const (
	ActionReplace      ActionType = "Replace"
	ActionUpgrade      ActionType = "Upgrade"
	ActionForceUnlock  ActionType = "ForceUnlock"
	ActionImportState  ActionType = "ImportState"
	ActionExportState  ActionType = "ExportState"
	ActionRestoreState ActionType = "RestoreState"
	ActionReplan       ActionType = "Replan"
	ActionPause        ActionType = "Pause"
	ActionResume       ActionType = "Resume"
)

// WorkspaceActionSpec is a request.
//
// +kubebuilder:validation:XValidation:rule="(self.type == 'Replace') == has(self.addresses)",message="Replace, and no other type, needs addresses"
// +kubebuilder:validation:XValidation:rule="(self.type == 'ForceUnlock') == has(self.lockID)",message="ForceUnlock, and no other type, needs lockID"
// +kubebuilder:validation:XValidation:rule="(self.type == 'ImportState' || self.type == 'ExportState') == has(self.secretName)",message="ImportState and ExportState, and no other type, need secretName"
// +kubebuilder:validation:XValidation:rule="self.type != 'RestoreState' || has(self.version)",message="RestoreState needs version"
// +kubebuilder:validation:XValidation:rule="!has(self.version) || self.type == 'RestoreState' || self.type == 'ExportState'",message="only RestoreState and ExportState take version"
// +kubebuilder:validation:XValidation:rule="!has(self.force) || self.type == 'ImportState'",message="only ImportState takes force"
// +kubebuilder:validation:XValidation:rule="!has(self.bundle) || has(self.secretName) && !has(self.version)",message="only ImportState, and ExportState with no version, take bundle"
type WorkspaceActionSpec struct {
	// The Workspace to act on.
	WorkspaceRef ActionTarget `json:"workspaceRef"`

	// What to do. Replan, Replace and Upgrade lead to a plan. Pause and Resume are
	// for a claim's Workspace, which its tenant cannot annotate. The others act on
	// the state, and work on a paused Workspace too.
	Type ActionType `json:"type"`

	// The resources to replace.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Addresses []string `json:"addresses,omitempty"`

	// The id of the lock to release, as the Workspace's message gives it.
	// +kubebuilder:validation:Pattern=`^[^-\s]\S*$`
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	LockID string `json:"lockID,omitempty"`

	// The Secret in this namespace to import from or export to. The state is
	// under the key tfstate, and a large one goes on in further Secrets.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=240
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// The version to restore or export, from status.atProvider.stateVersions.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Version int `json:"version,omitempty"`

	// Import even over a state that is newer or of another lineage.
	// +optional
	Force bool `json:"force,omitempty"`

	// The Secret holds the state in a bundle, as kubectl iac imports and exports it: with
	// the files that its runs made and, in an export, the module and its inputs.
	// +optional
	Bundle bool `json:"bundle,omitempty"`
}

// An ActionTarget names a Workspace.
//
// +kubebuilder:validation:XValidation:rule="!has(self.scope) || self.scope != 'Cluster' || !has(self.__namespace__)",message="a cluster-scoped Workspace has no namespace"
type ActionTarget struct {
	// The Workspace's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// The Workspace's namespace. Only an action in the provider's namespace may
	// name another than its own.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// The Workspace's scope. With neither this nor a namespace, the action is for the
	// namespaced Workspace of that name if there is one, and else the cluster-scoped one.
	// +optional
	Scope WorkspaceScope `json:"scope,omitempty"`
}

// ActionResult says how far an action has come.
type ActionResult string

// Action results.
const (
	ActionPending   ActionResult = "Pending"
	ActionSucceeded ActionResult = "Succeeded"
	ActionFailed    ActionResult = "Failed"
)

// WorkspaceActionStatus is an action's outcome.
type WorkspaceActionStatus struct {
	// Pending, Succeeded or Failed. A failed action is not tried again.
	// +optional
	Result ActionResult `json:"result,omitempty"`

	// What was done, or why not.
	// +optional
	Message string `json:"message,omitempty"`

	// Ready, and Synced once it has failed, for tools such as Argo CD.
	// +optional
	Conditions *Conditions `json:"conditions,omitempty"`
}
