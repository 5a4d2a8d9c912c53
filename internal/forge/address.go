package forge

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// An Address is a repository's, taken apart.
type Address struct {
	// Scheme is https, http or ssh.
	Scheme string

	// Host is in lower case, with a port unless that is the scheme's own.
	Host string

	// Path has at least two parts, and no .git.
	Path []string

	// Login says that an HTTP address has a user name or a password.
	Login bool
}

// It does not quote the address, which may hold a token.
var errAddress = errors.New("the repository is not an address such as https://github.com/OWNER/NAME or git@github.com:OWNER/NAME.git")

var defaultPorts = map[string]string{"https": ":443", "http": ":80", "ssh": ":22"}

// ParseAddress reads an address for a browser or for git, or a git module's
// source, whose folder and ref it drops. With no scheme it is HTTPS.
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
	if len(a.Path) < 2 || slices.ContainsFunc(a.Path, unfit) {
		return Address{}, errAddress
	}
	return a, nil
}

// unfit reports whether part would change the meaning of a request's path.
func unfit(part string) bool {
	return part == "" || part == "." || part == ".." || strings.ContainsAny(part, `?#%\ `)
}

// Site returns the scheme and host of the forge's pages. For an SSH address that
// is a guess: HTTPS on its usual port.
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

// Is reports whether address is any of the repository's.
func (r Repository) Is(address string) bool {
	return SameRepository(address, r.WebURL) || SameRepository(address, r.HTTPURL) || SameRepository(address, r.SSHURL)
}
