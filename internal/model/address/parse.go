package address

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	goversion "github.com/hashicorp/go-version"

	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// MaxAddressBytes is the length of the longest address that Parse accepts.
const MaxAddressBytes = 16 << 10

const byteOrderMark = "\ufeff"

// Errors from parsing. No error quotes the address, because in an address that does not parse, any
// part could be a password.
var (
	ErrLocal       = errors.New("a local path cannot be fetched; use a git, registry, HTTP, S3 or OCI address, or an inline module")
	ErrUnsupported = errors.New("that kind of source is not supported; use a git, registry, HTTP, S3 or OCI address")
	ErrUnknownForm = errors.New("it is not a git, registry, HTTP, S3 or OCI address; write it like git::https://host/repo.git or namespace/name/system")
	errOption      = errors.New("a host, user or ref cannot start with a dash")
	ErrBadURL      = errors.New("it is not a valid URL; check the host and port, and percent-encode special characters in a password")
	errVersion     = errors.New("moduleVersion applies only to registry modules; remove it, and name the version in the address, as in ?ref=v1.2.0")

	forcedKind = regexp.MustCompile(`^([A-Za-z0-9]+)::`)
	urlScheme  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	localPath  = regexp.MustCompile(`^(?:[./\\~]|[A-Za-z]:[/\\]|(?i:file:))`)
)

// Parse reads a module address, in any form that a module block's source takes, except a local path.
// version is a version constraint, which only a registry module may have.
func Parse(module, version string) (Address, error) {
	a, err := parseModule(module)
	if err != nil {
		return Address{}, fmt.Errorf("cannot use the module address: %w", err)
	}
	version = strings.TrimSpace(version)
	if version == "" {
		return a, nil
	}
	if a.Kind != Registry {
		return Address{}, errVersion
	}
	if _, err := goversion.NewConstraint(version); err != nil {
		return Address{}, fmt.Errorf(`moduleVersion %q is not a version constraint; write it like "1.2.3", "~> 1.2" or ">= 1.0, < 2.0"`, version)
	}
	a.Ref = version
	return a, nil
}

// ParseDownload reads the address that a registry or a web page gives as the place to download a
// module from. That address cannot be another registry module.
func ParseDownload(location string) (Address, error) {
	a, err := parseModule(location)
	if err == nil && a.Kind == Registry {
		return Address{}, errors.New("it names a registry module, not a download")
	}
	return a, err
}

// parts is an address cut up as forced::base//subdir?query.
type parts struct {
	forced, base, subdir, query string
}

func split(s string) parts {
	var p parts
	if m := forcedKind.FindStringSubmatch(s); m != nil {
		p.forced, s = strings.ToLower(m[1]), s[len(m[0]):]
	}
	s, p.query, _ = strings.Cut(s, "?")
	scheme := urlScheme.FindString(s)
	p.base, p.subdir, _ = strings.Cut(s[len(scheme):], "//")
	p.base = strings.ToLower(scheme) + p.base
	return p
}

func parseModule(module string) (Address, error) {
	module = strings.TrimSpace(strings.TrimPrefix(module, byteOrderMark))
	switch {
	case module == "":
		return Address{}, errors.New("it is empty")
	case len(module) > MaxAddressBytes:
		return Address{}, errors.New("it is longer than 16 KiB")
	case !printable(module):
		return Address{}, errors.New("it must be one line of text; for a module's own code, set source: Inline")
	case localPath.MatchString(forcedKind.ReplaceAllString(module, "")):
		return Address{}, ErrLocal
	}
	p := split(module)
	a, err := p.address()
	if err != nil {
		return Address{}, err
	}
	// A shorthand such as github.com/owner/repository/folder has already set a Subdir.
	subdir, err := CleanRelativePath(path.Join(a.Subdir, strings.TrimLeft(p.subdir, "/")))
	if err != nil {
		return Address{}, errors.New(`the folder after "//" leaves the source; name a folder inside it`)
	}
	if subdir == "." {
		subdir = ""
	}
	a.Subdir = subdir
	return a, nil
}

func (p parts) address() (Address, error) {
	if strings.HasPrefix(p.base, "-") {
		return Address{}, errOption
	}
	kind := p.forced
	if kind == "" {
		kind = p.detect()
	}
	switch kind {
	case "git", "ssh":
		return parseGit(p)
	case "http", "https":
		return parseHTTP(p)
	case "s3":
		return parseS3(p)
	case "oci":
		return parseOCI(p)
	case "":
		return parseRegistry(p)
	case "file":
		return Address{}, ErrLocal
	}
	return Address{}, ErrUnsupported
}

// detect returns the kind of an address that has no "kind::" prefix. It returns "" if the address can
// only be a registry module.
func (p parts) detect() string {
	if m := urlScheme.FindStringSubmatch(p.base); m != nil {
		if strings.HasPrefix(m[1], "http") && isRepositoryURL(p) {
			return "git"
		}
		return m[1]
	}
	// As in the engines, gitlab.com/a/b/c is a module in GitLab's registry.
	if _, err := tfaddr.ParseModuleSource(p.base); err == nil && p.query == "" {
		return ""
	}
	host, _, _ := strings.Cut(p.base, "/")
	switch {
	case isForge(host), scpStyle.MatchString(p.base):
		return "git"
	case AWSHost.MatchString(host):
		return "s3"
	case strings.HasSuffix(host, ".googleapis.com"):
		return "gcs"
	}
	return ""
}

// parseURL accepts a URL that has a host and one of the schemes.
func parseURL(raw string, schemes ...string) (*url.URL, error) {
	if !urlScheme.MatchString(raw) {
		return nil, ErrUnknownForm
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil, u.Hostname() == "", strings.Contains(raw, "#"):
		return nil, ErrBadURL
	case !slices.Contains(schemes, u.Scheme):
		return nil, fmt.Errorf("its URL must start with %s://", strings.Join(schemes, ":// or "))
	case strings.HasPrefix(u.Hostname(), "-"):
		return nil, errOption
	case !printable(u.Host + u.Path + u.User.Username()):
		return nil, ErrBadURL
	}
	u.Host = cleanHost(u)
	return u, nil
}

// takeUser moves a URL's credentials into the address.
func (a *Address) takeUser(u *url.URL) {
	a.Username = u.User.Username()
	a.Password, _ = u.User.Password()
	u.User = nil
}

// takeParameters returns the named parameters, and the rest of the query as it was.
func takeParameters(query string, names ...string) (map[string]string, string) {
	taken := map[string]string{}
	var rest []string
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(names, name) {
			taken[name] = unescape(value)
		} else if pair != "" {
			rest = append(rest, pair)
		}
	}
	return taken, strings.Join(rest, "&")
}

// onlyParameters is like takeParameters, but refuses a query that has any other parameter.
func onlyParameters(query string, names ...string) (map[string]string, error) {
	taken, rest := takeParameters(query, names...)
	if rest != "" {
		return nil, fmt.Errorf("it has an unknown parameter; this kind of address takes %s", strings.Join(names, ", "))
	}
	// The engines would use the first of two values, and drop a value that does not parse. Refuse both
	// cases, so that an address means the same here as it does there.
	strict, err := url.ParseQuery(query)
	for name := range taken {
		if err != nil || len(strict[name]) > 1 {
			return nil, errors.New("one of its parameters is repeated, or has a stray % or ;")
		}
	}
	for _, value := range taken {
		if !printable(value) {
			return nil, errors.New("one of its parameters is not text")
		}
	}
	return taken, nil
}

// unescape decodes percent escapes, and returns s unchanged if they are malformed. It does not turn
// "+" into a space, because tags, base64 and AWS keys contain "+".
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// printable reports whether s is valid UTF-8 with no control characters, and so is one line.
func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
