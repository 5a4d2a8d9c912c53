package v1beta1

import corev1 "k8s.io/api/core/v1"

// LabelShard gives a Workspace or a BranchPlanner to the provider that was started
// with that --shard. Without it, it belongs to the one started with none.
const LabelShard = "iac.crossplane.io/shard"

// Runner says how runs are carried out.
//
// +kubebuilder:validation:XValidation:rule="has(self.mode) && self.mode == 'Job' || !has(self.serviceAccountName) && !has(self.podTemplate)",message="serviceAccountName and podTemplate need mode: Job"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'Job' || !has(self.hostPaths) && (!has(self.useProviderIdentity) || !self.useProviderIdentity)",message="a Job has neither the provider's files nor its identity: use podTemplate.volumes and serviceAccountName"
type Runner struct {
	// Where: in the provider's pod (Local, the default), or each in a pod of its own (Job).
	// +optional
	Mode RunnerMode `json:"mode,omitempty"`

	// Whether schemas and validations are answered from a cache, which spares most
	// of a plan's cost and never changes it. The default is true.
	// +optional
	Accelerate *bool `json:"accelerate,omitempty"`

	// Give runs the provider's own environment and tokens, which IRSA and the
	// kubernetes backend's in_cluster_config need. Only for a shared config.
	// +optional
	UseProviderIdentity bool `json:"useProviderIdentity,omitempty"`

	// Files and folders of the provider's that runs can reach. Only for a shared config.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	HostPaths []HostPath `json:"hostPaths,omitempty"`

	// The ServiceAccount of a Job, whose workload identity its run gets. It is in the
	// tenant's namespace for an own config, and in the provider's for a shared one.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// What can be set of a Job's pod. The rest is fixed, at the restricted Pod Security level.
	// +optional
	PodTemplate *PodTemplate `json:"podTemplate,omitempty"`
}

// RunnerMode says where runs take place.
// +kubebuilder:validation:Enum=Local;Job
type RunnerMode string

// Runner modes.
const (
	RunnerLocal RunnerMode = "Local"
	RunnerJob   RunnerMode = "Job"
)

// A HostPath opens a part of the provider's file system to runs.
type HostPath struct {
	// An absolute path that exists, and is apart from the work folder.
	// +kubebuilder:validation:Pattern=`^/`
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`

	// Whether runs can also write there.
	// +optional
	Writable bool `json:"writable,omitempty"`
}

// A PodTemplate shapes the pod of a Job. Its JSON is stored for destroy.
type PodTemplate struct {
	// The pod's labels.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// The pod's annotations.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// An image built on the provider's, with more programs. In an own config it is tenant code.
	// +optional
	Image string `json:"image,omitempty"`

	// Secrets that open the image's registry.
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// The container's requests and limits.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Labels that the node must have. Its architecture is always the provider's.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Finer rules for the node.
	// +optional
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`

	// The taints that the pod tolerates.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// The pod's priority class.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// Volumes, from the Job's namespace.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Volumes []Volume `json:"volumes,omitempty"`

	// Where runs find the volumes.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	VolumeMounts []VolumeMount `json:"volumeMounts,omitempty"`
}

// Resources are those of a container.
type Resources struct {
	// What it is sure to get.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// The most that it may use.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// A Volume is one of the kinds that a restricted pod can have.
//
// +kubebuilder:validation:XValidation:rule="(has(self.secret) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.projected) ? 1 : 0) + (has(self.emptyDir) ? 1 : 0) + (has(self.persistentVolumeClaim) ? 1 : 0) == 1",message="a volume needs exactly one of secret, configMap, projected, emptyDir and persistentVolumeClaim"
type Volume struct {
	// The name that a mount gives.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// A Secret, as in a pod.
	// +optional
	Secret *corev1.SecretVolumeSource `json:"secret,omitempty"`

	// A ConfigMap, as in a pod.
	// +optional
	ConfigMap *corev1.ConfigMapVolumeSource `json:"configMap,omitempty"`

	// Several sources, such as a ServiceAccount's token, as in a pod.
	// +optional
	Projected *corev1.ProjectedVolumeSource `json:"projected,omitempty"`

	// An empty folder, as in a pod.
	// +optional
	EmptyDir *corev1.EmptyDirVolumeSource `json:"emptyDir,omitempty"`

	// A claim, as in a pod.
	// +optional
	PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim,omitempty"`
}

// A VolumeMount opens a volume to runs.
type VolumeMount struct {
	// The volume's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// An absolute path apart from the work folder. In an own config, one among the
	// system's files, such as under /usr or /etc, is tenant code.
	// +kubebuilder:validation:Pattern=`^/`
	// +kubebuilder:validation:MaxLength=1024
	MountPath string `json:"mountPath"`

	// The part of the volume to mount. The default is all.
	// +optional
	SubPath string `json:"subPath,omitempty"`

	// Whether runs can only read it.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}
