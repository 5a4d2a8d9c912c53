package v1beta1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// The sources of credentials that are fetched for each run, and never stored.
const (
	CredentialsSourceVault  xpv2.CredentialsSource = "Vault"
	CredentialsSourceAWSKMS xpv2.CredentialsSource = "AWSKMS"
)

// Vault is a server, and the way to log in to it.
//
// +kubebuilder:validation:XValidation:rule="has(self.tokenSecretRef) != has(self.kubernetes)",message="vault needs exactly one of tokenSecretRef and kubernetes"
type Vault struct {
	// The server's URL.
	// +kubebuilder:validation:Pattern=`^https?://[^@\s]+$`
	Address string `json:"address"`

	// The namespace in Vault.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// The CA certificates, in PEM, that verify the server's certificate. The default is the
	// system's CA certificates.
	// +optional
	CASecretRef *ConfigKeyReference `json:"caSecretRef,omitempty"`

	// Log in with a token.
	// +optional
	TokenSecretRef *ConfigKeyReference `json:"tokenSecretRef,omitempty"`

	// Log in as a ServiceAccount.
	// +optional
	Kubernetes *VaultKubernetes `json:"kubernetes,omitempty"`
}

// VaultKubernetes is a login by Vault's Kubernetes auth method.
type VaultKubernetes struct {
	// The role in Vault. Its audience has to be vault.
	// +kubebuilder:validation:MinLength=1
	Role string `json:"role"`

	// The ServiceAccount to log in as.
	ServiceAccountRef ConfigReference `json:"serviceAccountRef"`

	// Where the auth method is mounted. The default is kubernetes.
	// +optional
	MountPath string `json:"mountPath,omitempty"`
}

// A VaultSecret is read for each run. If the secret has a lease, the lease lasts for the run and is
// then revoked. Entries of one config that have the same path share one read.
type VaultSecret struct {
	// The path in Vault's API, such as secret/data/team or aws/creds/deploy.
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`

	// The field of the secret to use. The default is all fields, as JSON.
	// +optional
	Key string `json:"key,omitempty"`
}

// AWSKMS is an AWS region, and the way to log in to KMS there. A ClusterProviderConfig with no
// login uses the provider's own identity to decrypt. Runs do not get that identity.
//
// +kubebuilder:validation:XValidation:rule="has(self.roleARN) == has(self.serviceAccountRef)",message="roleARN and serviceAccountRef go together"
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || !has(self.serviceAccountRef)",message="set secretRef or serviceAccountRef, not both"
type AWSKMS struct {
	// The key's region.
	// +kubebuilder:validation:Pattern=`^[a-z0-9-]+$`
	Region string `json:"region"`

	// A URL that serves KMS and STS, instead of AWS's own endpoints.
	// +kubebuilder:validation:Pattern=`^https?://[^@\s]+$`
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps
	// AWS_SESSION_TOKEN.
	// +optional
	SecretRef *ConfigReference `json:"secretRef,omitempty"`

	// The ServiceAccount that assumes roleARN, as a web identity.
	// +optional
	ServiceAccountRef *ConfigReference `json:"serviceAccountRef,omitempty"`

	// The role that may decrypt.
	// +optional
	RoleARN string `json:"roleARN,omitempty"`
}

// An AWSKMSSecret is decrypted for each run.
type AWSKMSSecret struct {
	// The CiphertextBlob that aws kms encrypt prints. KMS encrypts up to 4 KiB.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Ciphertext string `json:"ciphertext"`

	// The encryption context that the ciphertext was made with.
	// +optional
	Context map[string]string `json:"context,omitempty"`
}
