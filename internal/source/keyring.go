package source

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
const anyKnownHost = "ssh://*"

var keySchemes = []string{"https", "http", "ssh", "oci"}

// A place is a URL as keys are matched against it.
type place struct {
	scheme, name string
	host         string   // with any port but the default
	path         []string // decoded, and without the last ".git"
}

// placeOf gives no path to a URL that a server might resolve to another, so that
// only a key for the whole host fits it.
func placeOf(u *url.URL) place {
	p := place{scheme: u.Scheme, name: strings.ToLower(u.Hostname()), host: cleanHost(u)}
	if ascii, err := idna.Lookup.ToASCII(p.name); err == nil {
		p.name, p.host = ascii, strings.Replace(p.host, p.name, ascii, 1)
	}
	if climbs(u.Path) {
		return p
	}
	segments, _ := cleanSegments(strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), ".git"))
	for _, segment := range segments {
		p.path = append(p.path, unescape(segment))
	}
	return p
}

// parsePrefix reads a key's URL.
func parsePrefix(raw string) (place, error) {
	raw = forcedKind.ReplaceAllString(raw, "")
	if m := scpStyle.FindStringSubmatch(raw + "/"); m != nil {
		raw = "ssh://" + m[1] + "/" + strings.Trim(m[2], "/")
	} else if !urlScheme.MatchString(raw) {
		raw = "https://" + raw
	}
	u, err := parseURL(raw, keySchemes...)
	if err != nil {
		return place{}, err
	}
	if _, hasPassword := u.User.Password(); hasPassword || u.User != nil && u.Scheme != "ssh" {
		return place{}, errors.New("it holds a login; move that to the Secret")
	}
	if strings.ContainsAny(raw, "*?") || strings.Contains(u.Path, "//") {
		return place{}, errors.New("it takes no pattern, folder or parameter; name a host, an owner or one repository")
	}
	if err := cleanPath(u); err != nil {
		return place{}, err
	}
	return placeOf(u), nil
}

// webHost is the host for all but SSH, whose port says nothing about the others'.
func (p place) webHost() string {
	if p.scheme == "ssh" && strings.Contains(p.name, ":") {
		return "[" + p.name + "]"
	} else if p.scheme == "ssh" {
		return p.name
	}
	return p.host
}

// covers reports whether to lies under the prefix p.
func (p place) covers(to place) bool {
	sameHost := p.webHost() == to.host
	if to.scheme == "ssh" {
		// A web address does not say where SSH listens. The key's KnownHosts do.
		sameHost = p.name == to.name && (p.scheme != "ssh" || p.host == to.host)
	}
	return sameHost && len(p.path) <= len(to.path) && slices.Equal(p.path, to.path[:len(p.path)])
}

// fit returns the length of the key's prefix, or -1 if the key is not for the place.
func (k Key) fit(to place) int {
	if k.URL == anyKnownHost && to.scheme == "ssh" && knows(k.KnownHosts, to.host) {
		return 0
	}
	p, err := parsePrefix(k.URL)
	if err != nil || !p.covers(to) || to.scheme == "git" || to.scheme == "http" && p.scheme != "http" {
		return -1
	}
	return len(p.path)
}

// keyFor returns, of the keys that have what is wanted, the first with the
// longest prefix. It is the zero Key if none fits.
func keyFor(keys []Key, to place, has func(Key) bool) Key {
	best, longest := Key{}, -1
	for _, k := range keys {
		if length := k.fit(to); length > longest && has(k) {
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

// knows only chooses a key: it is ssh that checks the server.
func knows(knownHosts, host string) bool {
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
