package source

// A Key opens the private sources under one URL. Its JSON form is stored.
type Key struct {
	// URL is a host, an owner or one repository. It is empty for a Workspace's own
	// key, until For has bound that to a source.
	URL string `json:"url,omitempty"`

	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`

	// Identity is a private key for SSH, and KnownHosts the servers that it is for.
	Identity   string `json:"identity,omitempty"`
	KnownHosts string `json:"knownHosts,omitempty"`

	// CA holds certificates in PEM.
	CA string `json:"ca,omitempty"`
}
