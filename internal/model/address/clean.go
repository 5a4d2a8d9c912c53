package address

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	errAmbiguous = errors.New(`servers differ on what its path means; write it without backslashes, encoded slashes, "." or ".."`)

	defaultPorts = map[string]string{"https": "443", "oci": "443", "http": "80", "ssh": "22", "git": "9418"}
)

// CleanHost returns a URL's host in lower case, with its port unless that is the default.
func CleanHost(u *url.URL) string {
	host := strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port()))
	port := u.Port()
	for len(port) > 1 && port[0] == '0' {
		port = port[1:]
	}
	if port == "" || port == defaultPorts[u.Scheme] {
		return host
	}
	return host + ":" + port
}

// cleanSegments splits an escaped path and resolves its dots. What is left keeps
// its spelling, which may be signed.
func cleanSegments(escaped string) ([]string, error) {
	var kept []string
	for segment := range strings.SplitSeq(escaped, "/") {
		switch plain := Unescape(segment); {
		case plain == "" || plain == ".":
		case plain == "..":
			kept = kept[:max(0, len(kept)-1)]
		case strings.Contains(plain, `\`) || climbs(plain):
			return nil, errAmbiguous
		default:
			kept = append(kept, segment)
		}
	}
	return kept, nil
}

// climbs reports whether a server could find ".." in a decoded segment: by
// decoding it again, by splitting it, or by dropping a ";parameter".
func climbs(segment string) bool {
	return slices.Contains(strings.FieldsFunc(Unescape(segment), func(r rune) bool { return strings.ContainsRune(`/\;`, r) }), "..")
}

// cleanPath leaves nothing in a URL's path for a client or a server to resolve.
func cleanPath(u *url.URL) error {
	segments, err := cleanSegments(u.EscapedPath())
	if err != nil || u.Path == "" {
		return err
	}
	if strings.HasSuffix(u.Path, "/") {
		segments = append(segments, "")
	}
	u.RawPath = "/" + strings.Join(segments, "/")
	u.Path = Unescape(u.RawPath)
	return nil
}

// cleanGitPath also gives the path one spelling, since none is signed.
func cleanGitPath(u *url.URL) error {
	// EscapedPath forgets an encoded slash if the path also has, say, a space.
	if strings.Contains(strings.ToLower(u.RawPath+u.Path), "%2f") {
		return errAmbiguous
	}
	u.RawPath = ""
	return cleanPath(u)
}

// CleanRelativePath cleans a relative path, and refuses one that is absolute or leaves the
// tree. The top of the tree, which an empty path also names, is ".".
func CleanRelativePath(name string) (string, error) {
	if len(name) > MaxPathBytes || strings.ContainsRune(name, 0) {
		return "", errors.New("a path cannot be longer than 4,096 bytes or hold a NUL character")
	}
	clean := path.Clean(name)
	if !filepath.IsLocal(clean) {
		return "", fmt.Errorf("the path %q %w; use a relative path that stays inside it", name, ErrOutside)
	}
	return clean, nil
}

var ErrOutside = errors.New("leaves the source")

// maxPathBytes is the longest path that Linux accepts.
const MaxPathBytes = 4096
