// Package address parses the addresses of modules, and the keys that open private ones. It holds
// only plain data and parsing. Package fetch does the downloading.
//
// Parse turns a module's source into an Address. The Address has one spelling for each place, so
// that a policy sees the same place that a fetch goes to. ParseKey turns a Secret into a Key, and
// KeyFor chooses the Key for a URL.
package address

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Kind is a way to fetch a module.
type Kind string

// The kinds of address.
const (
	Git      Kind = "Git"
	Registry Kind = "Registry"
	HTTP     Kind = "HTTP"
	S3       Kind = "S3"
	OCI      Kind = "OCI"
)

// minTokenLength is the length from which a user name or a query value is treated as a token.
const minTokenLength = 20

var (
	commitHash      = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)
	secretParameter = regexp.MustCompile(`(?i)token|secret|passw|credential|auth|(?:key|sig|signature)$`)
)

// An Address is a parsed module address. Its JSON form is stored, secrets included, so the JSON names
// must not change.
type Address struct { //nolint:recvcheck // Only the parser modifies an Address.
	Kind Kind `json:"kind"`

	// Location is a URL with no credentials or query. For a registry module it
	// is [host/]namespace/name/system, and for an OCI artifact host/repository.
	Location string `json:"location"`

	// Ref is a git ref, a version constraint, an S3 object's version, or an OCI
	// tag or digest.
	Ref string `json:"ref,omitempty"`

	// Subdir is the folder or pattern after "//". It is empty for the top folder.
	Subdir string `json:"subdir,omitempty"`

	// Archive is the format of an HTTP or S3 archive. An HTTP address with no Archive is a page that
	// points to another address.
	Archive string `json:"archive,omitempty"`

	// Checksum is an archive's digest, as algorithm:hex.
	Checksum string `json:"checksum,omitempty"`

	// Region is an S3 address's region parameter.
	Region string `json:"region,omitempty"`

	// Query is the query of an HTTP address. It is kept byte for byte, because it may be signed.
	Query string `json:"query,omitempty"`

	// Username and Password come from the URL. For S3 they are the access key's ID and secret, and
	// Token is the session token.
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`

	// SSHKey is the decoded sshkey parameter.
	SSHKey string `json:"sshKey,omitempty"`
}

// String returns the address for messages and status. It leaves out credentials
// and an HTTP query, so two addresses that print alike may still differ.
func (a Address) String() string {
	var prefix string
	var params []string
	add := func(name, value string) {
		if value != "" {
			params = append(params, name+"="+value)
		}
	}
	switch a.Kind {
	case Git:
		prefix = "git::"
		add("ref", a.Ref)
	case S3:
		if !strings.HasPrefix(a.Location, "s3://") {
			prefix = "s3::"
		}
		add("region", a.Region)
		add("version", a.Ref)
	case OCI:
		prefix = "oci://"
		if a.Mutable() {
			add("tag", a.Ref)
		} else {
			add("digest", a.Ref)
		}
	case HTTP, Registry:
	}
	if a.Archive != FormatOf(a.Location) {
		add("archive", a.Archive)
	}
	add("checksum", a.Checksum)

	s := prefix + a.Location
	if a.Subdir != "" {
		s += "//" + a.Subdir
	}
	if len(params) > 0 {
		s += "?" + strings.Join(params, "&")
	}
	return s
}

// Secrets returns the passwords, tokens and keys that the address holds, both
// plain and as a URL carries them.
func (a Address) Secrets() []string {
	plain := []string{a.Token}
	// Forges accept a token as the user name, with no password or with this fixed one.
	if a.Password != "x-oauth-basic" {
		plain = append(plain, a.Password)
	}
	if len(a.Username) >= minTokenLength {
		plain = append(plain, a.Username)
	}
	if a.SSHKey != "" {
		plain = append(plain, base64.StdEncoding.EncodeToString([]byte(a.SSHKey)))
	}
	secrets := []string{a.SSHKey}
	for pair := range strings.SplitSeq(a.Query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if secretParameter.MatchString(name) || len(value) >= minTokenLength {
			secrets = append(secrets, value, unescape(value))
		}
	}
	for _, s := range plain {
		secrets = append(secrets, s, url.QueryEscape(s), url.User(s).String())
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

// WithoutLogin returns the address without its user, password and keys. An HTTP
// query stays, since it can choose the content.
func (a Address) WithoutLogin() Address {
	a.Username, a.Password, a.Token, a.SSHKey = "", "", "", ""
	return a
}

// HasLogin reports whether the address holds a user name or a password.
func (a Address) HasLogin() bool { return a.Username != "" || a.Password != "" }

// HasPasswordOrToken is like HasLogin, but does not count a short user name on its own, which is
// only a hint. A long user name is taken to be a token.
func (a Address) HasPasswordOrToken() bool {
	return a.Password != "" || len(a.Username) >= minTokenLength
}

// Header returns the address's login as an Authorization header, or "" if it has no login.
func (a Address) Header() string {
	if !a.HasLogin() {
		return ""
	}
	return "Basic " + basicAuth(a.Username, a.Password)
}

// IsCommitHash reports whether ref is a full SHA-1 or SHA-256 commit hash, in lower case.
func IsCommitHash(ref string) bool { return commitHash.MatchString(ref) }

// Mutable reports whether the content at the address can change, as a branch can. A registry module
// counts as immutable, because the version that is chosen first is kept.
func (a Address) Mutable() bool {
	switch a.Kind {
	case Git:
		return !IsCommitHash(a.Ref)
	case OCI:
		return !strings.Contains(a.Ref, ":")
	case HTTP, S3:
		return a.Checksum == "" && a.Ref == ""
	case Registry:
	}
	return false
}
