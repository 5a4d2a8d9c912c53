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

// MaxPathBytes is the longest path that Linux accepts.
const MaxPathBytes = 4096

// ErrOutside means that a path or a symbolic link leads out of a module's source.
var ErrOutside = errors.New("leaves the source")

var (
	errAmbiguous = errors.New(`servers differ on what its path means; write it without backslashes, encoded slashes, "." or ".."`)

	defaultPorts = map[string]string{"https": "443", "oci": "443", "http": "80", "ssh": "22", "git": "9418"}
)

// cleanHost returns a URL's host in lower case, with its port unless that is the default.
func cleanHost(u *url.URL) string {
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

// cleanSegments splits an escaped path, and resolves "." and "..". The other segments keep their
// escapes, because the URL may be signed.
func cleanSegments(escaped string) ([]string, error) {
	var kept []string
	for segment := range strings.SplitSeq(escaped, "/") {
		switch plain := unescape(segment); {
		case plain == "" || plain == ".":
		case plain == "..":
			kept = kept[:max(0, len(kept)-1)]
		case strings.Contains(plain, `\`) || hidesDotDot(plain):
			return nil, errAmbiguous
		default:
			kept = append(kept, segment)
		}
	}
	return kept, nil
}

// hidesDotDot reports whether a server could find ".." in a decoded segment: by
// decoding it again, by splitting it, or by dropping a ";parameter".
func hidesDotDot(segment string) bool {
	return slices.Contains(strings.FieldsFunc(unescape(segment), func(r rune) bool { return strings.ContainsRune(`/\;`, r) }), "..")
}

// cleanPath resolves "." and ".." in a URL's path, so that no client or server can read the path
// differently.
func cleanPath(u *url.URL) error {
	segments, err := cleanSegments(u.EscapedPath())
	if err != nil || u.Path == "" {
		return err
	}
	if strings.HasSuffix(u.Path, "/") {
		segments = append(segments, "")
	}
	u.RawPath = "/" + strings.Join(segments, "/")
	u.Path = unescape(u.RawPath)
	return nil
}

// cleanGitPath is like cleanPath, and also normalises the escapes. That is safe because git URLs are
// never signed.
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
