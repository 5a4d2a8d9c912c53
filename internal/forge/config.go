package forge

// The keys of a BranchPlanner's Secret.
const (
	KeyToken          = "token"
	KeyAppID          = "githubAppID"
	KeyInstallationID = "githubAppInstallationID"
	KeyAppPrivateKey  = "githubAppPrivateKey"
	KeyCA             = "ca.crt"
	KeyWebhookSecret  = "webhookSecret"
)

// Config is all that a Client is made from. Make a new one when any of it changes.
type Config struct {
	Kind Kind

	// Repository is an address for a browser or for git.
	Repository string

	// APIURL replaces the API's address that follows from Repository.
	APIURL string

	// Secret is a Secret's data.
	Secret map[string][]byte
}
