package address

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// anyKnownHost is the URL of a key whose SSH identity is for every host in its KnownHosts. Those host
// names may be hashed, so they cannot be turned into one key each.
const anyKnownHost = "ssh://*"

var keySchemes = []string{"https", "http", "ssh", "oci"}

// A URLPrefix is a URL in the normal form in which keys are matched.
type URLPrefix struct {
	Scheme string
	Host   string   // in ASCII and lower case, with the port unless it is the default
	Path   []string // decoded segments, without a final ".git"

	name string // Host without the port
}

// PrefixOf returns the normal form of a URL. If a server could resolve the path to a different one,
// the result has no Path, so that only a key for the whole host matches it.
func PrefixOf(u *url.URL) URLPrefix {
	p := URLPrefix{Scheme: u.Scheme, name: strings.ToLower(u.Hostname()), Host: cleanHost(u)}
	if ascii, err := idna.Lookup.ToASCII(p.name); err == nil {
		p.name, p.Host = ascii, strings.Replace(p.Host, p.name, ascii, 1)
	}
	if hidesDotDot(u.Path) {
		return p
	}
	segments, _ := cleanSegments(strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), ".git"))
	for _, segment := range segments {
		p.Path = append(p.Path, unescape(segment))
	}
	return p
}

// Prefix returns the normal form of the key's URL. It fails for a key that names no single host.
func (k Key) Prefix() (URLPrefix, error) { return parsePrefix(k.URL) }

func parsePrefix(raw string) (URLPrefix, error) {
	raw = forcedKind.ReplaceAllString(raw, "")
	if m := scpStyle.FindStringSubmatch(raw + "/"); m != nil {
		raw = "ssh://" + m[1] + "/" + strings.Trim(m[2], "/")
	} else if !urlScheme.MatchString(raw) {
		raw = "https://" + raw
	}
	u, err := parseURL(raw, keySchemes...)
	if err != nil {
		return URLPrefix{}, err
	}
	if _, hasPassword := u.User.Password(); hasPassword || u.User != nil && u.Scheme != "ssh" {
		return URLPrefix{}, errors.New("it holds a login; move that to the Secret")
	}
	if strings.ContainsAny(raw, "*?") || strings.Contains(u.Path, "//") {
		return URLPrefix{}, errors.New("it takes no pattern, folder or parameter; name a host, an owner or one repository")
	}
	if err := cleanPath(u); err != nil {
		return URLPrefix{}, err
	}
	return PrefixOf(u), nil
}

// WebHost returns the host as HTTP would address it. An SSH port is left out, because it says nothing
// about the web server's port.
func (p URLPrefix) WebHost() string {
	if p.Scheme == "ssh" && strings.Contains(p.name, ":") {
		return "[" + p.name + "]"
	} else if p.Scheme == "ssh" {
		return p.name
	}
	return p.Host
}

// Covers reports whether the URL to is on the same host as p, and at or below its path.
func (p URLPrefix) Covers(to URLPrefix) bool {
	sameHost := p.WebHost() == to.Host
	if to.Scheme == "ssh" {
		// A web URL does not say on which port SSH listens, so any port matches. The key's KnownHosts
		// still have to list the server.
		sameHost = p.name == to.name && (p.Scheme != "ssh" || p.Host == to.Host)
	}
	return sameHost && len(p.Path) <= len(to.Path) && slices.Equal(p.Path, to.Path[:len(p.Path)])
}

// matchLength returns the number of path segments in the key's URL, or -1 if the key must not be used
// for the URL to. A key is sent unencrypted only if its own URL starts with http://.
func (k Key) matchLength(to URLPrefix) int {
	if k.URL == anyKnownHost && to.Scheme == "ssh" && knownHostsLists(k.KnownHosts, to.Host) {
		return 0
	}
	p, err := parsePrefix(k.URL)
	if err != nil || !p.Covers(to) || to.Scheme == "git" || to.Scheme == "http" && p.Scheme != "http" {
		return -1
	}
	return len(p.Path)
}

// KeyFor returns the most specific key for a URL among the keys that pass has, such as Key.HasLogin.
// The earlier key wins a tie. The result is the zero Key if no key matches.
func KeyFor(keys []Key, to URLPrefix, has func(Key) bool) Key {
	best, longest := Key{}, -1
	for _, k := range keys {
		if length := k.matchLength(to); length > longest && has(k) {
			best, longest = k, length
		}
	}
	return best
}
