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

// keyFix ends the advice for a source that cannot be opened.
const KeyFix = "in the config's repositories or the Workspace's sourceSecretRef"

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

// ParseKey reads a Secret's data. prefix is empty for a Workspace's own key.
func ParseKey(prefix string, data map[string][]byte) (Key, error) {
	k := Key{
		URL: strings.TrimSpace(prefix), Username: TidyText(data["username"]), Token: TidyText(data["token"]),
		Identity: TidyText(data["identity"]), KnownHosts: TidyText(data["known_hosts"]), CA: TidyText(data["ca.crt"]),
		// A space may be part of a password.
		Password: strings.Trim(string(data["password"]), ByteOrderMark+"\r\n"),
	}
	if prefix != "" {
		if _, err := ParsePrefix(k.URL); err != nil {
			return Key{}, fmt.Errorf("cannot use the repository's url: %w", err)
		}
	}
	if err := cmp.Or(k.checkSSH(), k.checkHTTP()); err != nil {
		return Key{}, err
	}
	if !k.HasLogin() && !k.HasIdentity() && !k.HasCA() {
		return Key{}, errors.New("the Secret holds no key; give it username and password, token, identity and known_hosts, or ca.crt")
	}
	return k, nil
}

func (k Key) checkHTTP() error {
	switch {
	case !Printable(k.Username + k.Password + k.Token):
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

// TidyText undoes what editors and shells add to a file.
func TidyText(text []byte) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(text), ByteOrderMark), "\r\n", "\n"))
}

func (k Key) HasLogin() bool    { return k.Password != "" || k.HasToken() }
func (k Key) HasToken() bool    { return k.Token != "" }
func (k Key) HasIdentity() bool { return k.Identity != "" }
func (k Key) HasCA() bool       { return k.CA != "" }

// For binds a Workspace's own key: its login and CA to the root's host and port,
// and its identity to the hosts that it knows. root is nil for an inline module.
func (k Key) For(root *Address) []Key {
	var bound []Key
	if site := root.site(); site != "" && (k.HasLogin() || k.HasCA()) {
		bound = append(bound, Key{URL: site, Username: k.Username, Password: k.Password, Token: k.Token, CA: k.CA})
	}
	if k.HasIdentity() {
		bound = append(bound, Key{URL: AnyKnownHost, Identity: k.Identity, KnownHosts: k.KnownHosts})
	}
	return bound
}

// site returns the address's scheme, host and port, if it names a host.
func (a *Address) site() string {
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

// Secrets returns what the key must never show, both plain and as it is sent.
func (k Key) Secrets() []string {
	secrets := Address{Username: k.Username, Password: k.Password, Token: k.Token, SSHKey: k.Identity}.Secrets()
	if k.HasLogin() {
		secrets = append(secrets, BasicAuth(k.UserAndPassword()))
	}
	return secrets
}

// UserAndPassword is for a server that takes nothing else. Forges take a token
// as the password, and GitHub wants this name with an app's.
func (k Key) UserAndPassword() (user, password string) {
	return cmp.Or(k.Username, "x-access-token"), cmp.Or(k.Password, k.Token)
}

// Header returns the key as an Authorization header, if it has a login.
func (k Key) Header() string {
	switch {
	case k.Password != "":
		return "Basic " + BasicAuth(k.Username, k.Password)
	case k.HasToken():
		return "Bearer " + k.Token
	}
	return ""
}

func BasicAuth(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
