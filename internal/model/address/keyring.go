package address

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // known_hosts hashes names with it.
	"encoding/base64"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/net/idna"
)

// anyKnownHost is the URL of an identity that serves all of its KnownHosts. They
// may be hashed, and so cannot be listed.
const AnyKnownHost = "ssh://*"

var keySchemes = []string{"https", "http", "ssh", "oci"}

// A URLPrefix is a URL as keys are matched against it.
type URLPrefix struct {
	Scheme, name string
	Host         string   // with any port but the default
	Path         []string // decoded, and without the last ".git"
}

// PrefixOf gives no path to a URL that a server might resolve to another, so that
// only a key for the whole host fits it.
func PrefixOf(u *url.URL) URLPrefix {
	p := URLPrefix{Scheme: u.Scheme, name: strings.ToLower(u.Hostname()), Host: CleanHost(u)}
	if ascii, err := idna.Lookup.ToASCII(p.name); err == nil {
		p.name, p.Host = ascii, strings.Replace(p.Host, p.name, ascii, 1)
	}
	if climbs(u.Path) {
		return p
	}
	segments, _ := cleanSegments(strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), ".git"))
	for _, segment := range segments {
		p.Path = append(p.Path, Unescape(segment))
	}
	return p
}

// ParsePrefix reads a key's URL.
func ParsePrefix(raw string) (URLPrefix, error) {
	raw = forcedKind.ReplaceAllString(raw, "")
	if m := scpStyle.FindStringSubmatch(raw + "/"); m != nil {
		raw = "ssh://" + m[1] + "/" + strings.Trim(m[2], "/")
	} else if !UrlScheme.MatchString(raw) {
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

// WebHost is the host for all but SSH, whose port says nothing about the others'.
func (p URLPrefix) WebHost() string {
	if p.Scheme == "ssh" && strings.Contains(p.name, ":") {
		return "[" + p.name + "]"
	} else if p.Scheme == "ssh" {
		return p.name
	}
	return p.Host
}

// Covers reports whether to lies under the prefix p.
func (p URLPrefix) Covers(to URLPrefix) bool {
	sameHost := p.WebHost() == to.Host
	if to.Scheme == "ssh" {
		// A web address does not say where SSH listens. The key's KnownHosts do.
		sameHost = p.name == to.name && (p.Scheme != "ssh" || p.Host == to.Host)
	}
	return sameHost && len(p.Path) <= len(to.Path) && slices.Equal(p.Path, to.Path[:len(p.Path)])
}

// Fit returns the length of the key's prefix, or -1 if the key is not for the place.
func (k Key) Fit(to URLPrefix) int {
	if k.URL == AnyKnownHost && to.Scheme == "ssh" && Knows(k.KnownHosts, to.Host) {
		return 0
	}
	p, err := ParsePrefix(k.URL)
	if err != nil || !p.Covers(to) || to.Scheme == "git" || to.Scheme == "http" && p.Scheme != "http" {
		return -1
	}
	return len(p.Path)
}

// KeyFor returns, of the keys that have what is wanted, the first with the
// longest prefix. It is the zero Key if none fits.
func KeyFor(keys []Key, to URLPrefix, has func(Key) bool) Key {
	best, longest := Key{}, -1
	for _, k := range keys {
		if length := k.Fit(to); length > longest && has(k) {
			best, longest = k, length
		}
	}
	return best
}

// hostPatterns returns the names on each line of a known_hosts file. Like ssh, it
// passes over lines that it cannot read.
func hostPatterns(knownHosts string) [][]string {
	var lines [][]string
	for line := range strings.Lines(knownHosts) {
		// The parser refuses a comment of several words.
		fields := strings.Fields(line)
		length := 3
		if strings.HasPrefix(strings.TrimSpace(line), "@") {
			length++
		}
		marker, hosts, _, _, _, err := ssh.ParseKnownHosts([]byte(strings.Join(fields[:min(length, len(fields))], " ")))
		if err == nil && marker != "revoked" {
			lines = append(lines, hosts)
		}
	}
	return lines
}

// Knows only chooses a key: it is ssh that checks the server.
func Knows(knownHosts, host string) bool {
	host = knownhosts.Normalize(host)
	return slices.ContainsFunc(hostPatterns(knownHosts), func(patterns []string) bool {
		var found bool
		for _, pattern := range patterns {
			pattern, negated := strings.CutPrefix(pattern, "!")
			if namesHost(pattern, host) {
				if negated {
					return false
				}
				found = true
			}
		}
		return found
	})
}

func namesHost(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encodedSalt) // A bad salt matches nothing.
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
	}
	matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern)), host)
	return matched
}
