package address

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Key holds the credentials and the CA for the private sources under one URL. Its JSON form is
// stored, so the JSON names must not change.
type Key struct {
	// URL names a host, an owner or one repository. A key from a Workspace's sourceSecretRef has no
	// URL until For binds it to the Workspace's source.
	URL string `json:"url,omitempty"`

	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`

	// Identity is a private key for SSH. KnownHosts lists the servers that it may be used with.
	Identity   string `json:"identity,omitempty"`
	KnownHosts string `json:"knownHosts,omitempty"`

	// CA holds certificates in PEM.
	CA string `json:"ca,omitempty"`
}

// ParseKey reads a key from a Secret's data. prefix becomes the key's URL, and is empty for a
// Workspace's sourceSecretRef.
func ParseKey(prefix string, data map[string][]byte) (Key, error) {
	k := Key{
		URL: strings.TrimSpace(prefix), Username: tidyText(data["username"]), Token: tidyText(data["token"]),
		Identity: tidyText(data["identity"]), KnownHosts: tidyText(data["known_hosts"]), CA: tidyText(data["ca.crt"]),
		// A space may be part of a password.
		Password: strings.Trim(string(data["password"]), byteOrderMark+"\r\n"),
	}
	if prefix != "" {
		if _, err := parsePrefix(k.URL); err != nil {
			return Key{}, fmt.Errorf("cannot use the repository's url: %w", err)
		}
	}
	if err := k.checkSSH(); err != nil {
		return Key{}, err
	}
	if err := k.checkHTTP(); err != nil {
		return Key{}, err
	}
	if !k.HasLogin() && !k.HasIdentity() && !k.HasCA() {
		return Key{}, errors.New("the Secret holds no key; give it username and password, token, identity and known_hosts, or ca.crt")
	}
	return k, nil
}

func (k Key) checkHTTP() error {
	switch {
	case !printable(k.Username + k.Password + k.Token):
		return errors.New("the Secret's username, password and token must each be one line of text")
	case k.Password != "" && k.Username == "":
		return errors.New("the Secret has a password and no username; add one, or name the password token")
	case k.Username != "" && !k.HasLogin() && !k.HasIdentity():
		return errors.New("the Secret has a username and no password or token; add one")
	case k.HasCA() && !x509.NewCertPool().AppendCertsFromPEM([]byte(k.CA)):
		return errors.New("the Secret's ca.crt holds no certificate; give it one in PEM")
	}
	return nil
}

func (k Key) checkSSH() error {
	if !k.HasIdentity() {
		return nil
	}
	_, err := ssh.ParseRawPrivateKey([]byte(k.Identity))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return errors.New("the Secret's identity has a passphrase; remove it with ssh-keygen -p")
	} else if err != nil {
		return errors.New("the Secret's identity is not a private key; give it the whole file, in OpenSSH's format or PEM")
	}
	if len(hostPatterns(k.KnownHosts)) == 0 {
		return errors.New("the Secret has an identity and no host key in known_hosts; add the server's, as ssh-keyscan prints it")
	}
	return nil
}

// tidyText removes what editors and shells add to a file: a byte order mark, CRLF line endings and
// surrounding white space.
func tidyText(text []byte) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(text), byteOrderMark), "\r\n", "\n"))
}

// HasLogin reports whether the key has a password or a token.
func (k Key) HasLogin() bool { return k.Password != "" || k.HasToken() }

// HasToken reports whether the key has a token.
func (k Key) HasToken() bool { return k.Token != "" }

// HasIdentity reports whether the key has a private key for SSH.
func (k Key) HasIdentity() bool { return k.Identity != "" }

// HasCA reports whether the key has CA certificates.
func (k Key) HasCA() bool { return k.CA != "" }

// For binds the key from a Workspace's sourceSecretRef to the servers that it may be sent to. The
// login and the CA are for the host and port of the root module. The SSH identity is for the hosts in
// KnownHosts. root is nil for an inline module.
func (k Key) For(root *Address) []Key {
	var bound []Key
	if origin := root.origin(); origin != "" && (k.HasLogin() || k.HasCA()) {
		bound = append(bound, Key{URL: origin, Username: k.Username, Password: k.Password, Token: k.Token, CA: k.CA})
	}
	if k.HasIdentity() {
		bound = append(bound, Key{URL: anyKnownHost, Identity: k.Identity, KnownHosts: k.KnownHosts})
	}
	return bound
}

// origin returns the address's scheme, host and port, if it names a host.
func (a *Address) origin() string {
	if a == nil {
		return ""
	}
	location := a.Location
	if a.Kind == OCI {
		location = "oci://" + location
	} else if a.Kind == Registry && strings.Count(location, "/") > 2 {
		location = "https://" + location
	}
	u, err := parseURL(location, keySchemes...)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host}).String()
}

// Secrets returns the values to redact from output, both plain and encoded as they are sent.
func (k Key) Secrets() []string {
	secrets := Address{Username: k.Username, Password: k.Password, Token: k.Token, SSHKey: k.Identity}.Secrets()
	if k.HasLogin() {
		secrets = append(secrets, basicAuth(k.UserAndPassword()))
	}
	return secrets
}

// UserAndPassword returns the key's login for a server that accepts only basic authentication. Forges
// accept a token as the password, and GitHub requires this user name for an app's token.
func (k Key) UserAndPassword() (user, password string) {
	return cmp.Or(k.Username, "x-access-token"), cmp.Or(k.Password, k.Token)
}

// Header returns the key's login as an Authorization header, or "" if it has no login.
func (k Key) Header() string {
	switch {
	case k.Password != "":
		return "Basic " + basicAuth(k.Username, k.Password)
	case k.HasToken():
		return "Bearer " + k.Token
	}
	return ""
}

func basicAuth(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
