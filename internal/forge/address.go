package forge

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// An Address is a repository's address, split into its parts.
type Address struct {
	// Scheme is https, http or ssh.
	Scheme string

	// Host is in lower case. It has a port unless that is the scheme's default.
	Host string

	// Path has at least two parts, and no .git.
	Path []string

	// Login is true if an HTTP address has a user name or a password.
	Login bool
}

// errAddress does not quote the address, which may hold a token.
var errAddress = errors.New("the repository is not an address such as https://github.com/OWNER/NAME or git@github.com:OWNER/NAME.git")

var defaultPorts = map[string]string{"https": ":443", "http": ":80", "ssh": ":22"}

// ParseAddress parses a repository's web address, its git address, or a git module's source, whose
// folder and ref it drops. An address with no scheme is HTTPS.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "git::")
	if !strings.Contains(text, "://") {
		first, _, _ := strings.Cut(text, "/")
		if host, path, _ := strings.Cut(text, ":"); strings.Contains(host, "@") && strings.Contains(first, ":") {
			text = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
		} else {
			text = "https://" + text
		}
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" {
		return Address{}, errAddress
	}
	path, _, _ := strings.Cut(u.Path, "//")
	a := Address{
		Scheme: u.Scheme,
		Host:   strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme]),
		Path:   strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/"),
		Login:  u.User != nil && u.Scheme != "ssh",
	}
	if len(a.Path) < 2 || slices.ContainsFunc(a.Path, unsafeSegment) {
		return Address{}, errAddress
	}
	return a, nil
}

// unsafeSegment reports whether a path segment would change the meaning of a request's path.
func unsafeSegment(part string) bool {
	return part == "" || part == "." || part == ".." || strings.ContainsAny(part, `?#%\ `)
}

// Site returns the scheme and host of the forge's web pages. For an SSH address it guesses HTTPS on
// the default port.
func (a Address) Site() string {
	if a.Scheme != "ssh" {
		return a.Scheme + "://" + a.Host
	}
	u := url.URL{Host: a.Host}
	return "https://" + strings.TrimSuffix(a.Host, ":"+u.Port())
}

// SameRepository reports whether two addresses have the same host, port and path,
// whatever their scheme, login and case.
func SameRepository(a, b string) bool {
	x, errX := ParseAddress(a)
	y, errY := ParseAddress(b)
	return errX == nil && errY == nil && x.Host == y.Host && slices.EqualFunc(x.Path, y.Path, strings.EqualFold)
}

// Is reports whether address is one of the repository's addresses.
func (r Repository) Is(address string) bool {
	return SameRepository(address, r.WebURL) || SameRepository(address, r.HTTPURL) || SameRepository(address, r.SSHURL)
}
