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

const (
	MaxAddressBytes = 16 << 10
	ByteOrderMark   = "\ufeff"
)

// No error here repeats the address: until it has parsed, nobody knows which
// part of it is a password.
var (
	ErrLocal       = errors.New("a local path cannot be fetched; use a git, registry, HTTP, S3 or OCI address, or an inline module")
	ErrUnsupported = errors.New("that kind of source is not supported; use a git, registry, HTTP, S3 or OCI address")
	ErrUnknownForm = errors.New("it is not a git, registry, HTTP, S3 or OCI address; write it like git::https://host/repo.git or namespace/name/system")
	ErrOption      = errors.New("a host, user or ref cannot start with a dash")
	ErrBadURL      = errors.New("it is not a valid URL; check the host and port, and percent-encode special characters in a password")
	ErrVersion     = errors.New("moduleVersion applies only to registry modules; remove it, and name the version in the address, as in ?ref=v1.2.0")

	forcedKind = regexp.MustCompile(`^([A-Za-z0-9]+)::`)
	UrlScheme  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	LocalPath  = regexp.MustCompile(`^(?:[./\\~]|[A-Za-z]:[/\\]|(?i:file:))`)
)

// Parse reads a module address, in the forms that a module block's source
// takes. version is a constraint, which only a registry module can have.
func Parse(module, version string) (Address, error) {
	a, err := ParseUnversioned(module)
	if err != nil {
		return Address{}, fmt.Errorf("cannot use the module address: %w", err)
	}
	if version = strings.TrimSpace(version); version == "" {
		return a, nil
	}
	if a.Kind != Registry {
		return Address{}, ErrVersion
	}
	if _, err := goversion.NewConstraint(version); err != nil {
		return Address{}, fmt.Errorf(`moduleVersion %q is not a version constraint; write it like "1.2.3", "~> 1.2" or ">= 1.0, < 2.0"`, version)
	}
	a.Ref = version
	return a, nil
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
	scheme := UrlScheme.FindString(s)
	p.base, p.subdir, _ = strings.Cut(s[len(scheme):], "//")
	p.base = strings.ToLower(scheme) + p.base
	return p
}

func ParseUnversioned(module string) (Address, error) {
	module = strings.TrimSpace(strings.TrimPrefix(module, ByteOrderMark))
	switch {
	case module == "":
		return Address{}, errors.New("it is empty")
	case len(module) > MaxAddressBytes:
		return Address{}, errors.New("it is longer than 16 KiB")
	case !Printable(module):
		return Address{}, errors.New("it must be one line of text; for a module's own code, set source: Inline")
	case LocalPath.MatchString(forcedKind.ReplaceAllString(module, "")):
		return Address{}, ErrLocal
	}
	p := split(module)
	a, err := p.address()
	if err != nil {
		return Address{}, err
	}
	// A shorthand may have brought a folder of its own.
	subdir, err := CleanRelativePath(path.Join(a.Subdir, strings.TrimLeft(p.subdir, "/")))
	if err != nil {
		return Address{}, errors.New(`the folder after "//" leaves the source; name a folder inside it`)
	}
	if a.Subdir = subdir; subdir == "." {
		a.Subdir = ""
	}
	return a, nil
}

func (p parts) address() (Address, error) {
	if strings.HasPrefix(p.base, "-") {
		return Address{}, ErrOption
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

// detect returns the prefix that the address implies, or none for what can only
// be a registry module.
func (p parts) detect() string {
	if m := UrlScheme.FindStringSubmatch(p.base); m != nil {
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

func parseRegistry(p parts) (Address, error) {
	m, err := tfaddr.ParseModuleSource(p.base)
	if err != nil {
		return Address{}, ErrUnknownForm
	}
	if p.query != "" {
		return Address{}, errors.New("a registry module takes no parameters; choose its version with moduleVersion")
	}
	location := m.Package.ForRegistryProtocol()
	if strings.Count(p.base, "/") > strings.Count(location, "/") {
		location = m.Package.Host.ForDisplay() + "/" + location
	}
	return Address{Kind: Registry, Location: location}, nil
}

// parseURL accepts a URL that has a host and one of the schemes.
func parseURL(raw string, schemes ...string) (*url.URL, error) {
	if !UrlScheme.MatchString(raw) {
		return nil, ErrUnknownForm
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil, u.Hostname() == "", strings.Contains(raw, "#"):
		return nil, ErrBadURL
	case !slices.Contains(schemes, u.Scheme):
		return nil, fmt.Errorf("its URL must start with %s://", strings.Join(schemes, ":// or "))
	case strings.HasPrefix(u.Hostname(), "-"):
		return nil, ErrOption
	case !Printable(u.Host + u.Path + u.User.Username()):
		return nil, ErrBadURL
	}
	u.Host = CleanHost(u)
	return u, nil
}

// TakeUser moves a URL's credentials into the address.
func (a *Address) TakeUser(u *url.URL) {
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
			taken[name] = Unescape(value)
		} else if pair != "" {
			rest = append(rest, pair)
		}
	}
	return taken, strings.Join(rest, "&")
}

// onlyParameters is takeParameters where any other parameter is a mistake.
func onlyParameters(query string, names ...string) (map[string]string, error) {
	taken, rest := takeParameters(query, names...)
	if rest != "" {
		return nil, fmt.Errorf("it has an unknown parameter; this kind of address takes %s", strings.Join(names, ", "))
	}
	// The engines would take the first of two, and drop one that does not parse.
	strict, err := url.ParseQuery(query)
	for name := range taken {
		if err != nil || len(strict[name]) > 1 {
			return nil, errors.New("one of its parameters is repeated, or has a stray % or ;")
		}
	}
	for _, value := range taken {
		if !Printable(value) {
			return nil, errors.New("one of its parameters is not text")
		}
	}
	return taken, nil
}

// Unescape leaves "+" alone: tags, base64 and AWS keys hold it, and never a space.
func Unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func Printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
