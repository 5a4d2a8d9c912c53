package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/provideriac/provider-iac/internal/model/address"
)

const anyQuery = "*"

var (
	errForm = errors.New("it is not a git, registry, HTTP, S3 or OCI address; write it like git::https://host/team/* or namespace/**, or ** for any module")

	prefixes   = regexp.MustCompile(`^(?:([A-Za-z0-9]+)::)?(?:([A-Za-z][A-Za-z0-9+.-]*)://)?`)
	scpStyle   = regexp.MustCompile(`^[^@/:]+@([^@/:]+):/?`)
	archiveEnd = regexp.MustCompile(`(?i)/.*\.(?:zip|tar|tar\.[a-z0-9*]+|tgz|tbz2|txz|tzst)$`)
	// forgeDownload matches the paths where forges serve any commit, or files that visitors upload.
	forgeDownload = regexp.MustCompile(`(?i)^(?:api|rest|attachments|uploads|_codeload|-)/|^[^/]+/.+/(?:-|\+?archive|raw|media|get|zipball|tarball|releases|files|uploads|attachments)/`)

	kindsByName = map[string]address.Kind{
		"git": address.Git, "ssh": address.Git, "http": address.HTTP, "https": address.HTTP, "s3": address.S3, "oci": address.OCI,
	}
	schemes = map[address.Kind][]string{
		address.Git: {"", "https", "http", "ssh", "git"}, address.HTTP: {"https", "http"},
		address.S3: {"", "https", "http", "s3"}, address.OCI: {"oci"}, address.Registry: {""},
	}
	// parameters are the query parameters that each kind of address takes. An HTTP address may have
	// others too.
	parameters = map[address.Kind][]string{
		address.Git: {"ref", "depth", "sshkey"}, address.HTTP: {"archive", "checksum"},
		address.S3:  {"version", "region", "archive", "checksum", "aws_access_key_id", "aws_access_key_secret", "aws_access_token"},
		address.OCI: {"tag", "digest"}, address.Registry: {"version"},
	}
)

// A pattern is one reading of a module pattern, in normal form.
type pattern struct {
	place

	kind address.Kind

	// ambiguous is true if the same text also has a reading of another kind.
	ambiguous bool

	folder, ref, query, checksum string
}

// A rawPattern is a pattern split up as forced::scheme://location//folder?query.
type rawPattern struct {
	forced, scheme, location, folder, query string
	hasFolder                               bool
}

// parsePattern returns one reading for each kind of address that the text could be. The caller must
// handle ** alone.
func parsePattern(text string) ([]pattern, error) {
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return nil, errors.New("it is not one line; give each pattern an entry of its own")
	case strings.Contains(strings.ToUpper(text), "%2A"):
		return nil, errors.New("it has an encoded *; write the wildcard plainly")
	}
	s := splitPattern(text)
	kinds := s.kinds()
	var readings []pattern
	var problem error
	for _, kind := range kinds {
		fresh := s // The method read changes its receiver.
		p, err := fresh.read(kind)
		if err == nil {
			p.ambiguous = len(kinds) > 1
			readings = append(readings, p)
		}
		problem = cmp.Or(problem, err)
	}
	if len(readings) == 0 {
		return nil, cmp.Or(problem, errForm)
	}
	return readings, nil
}

func splitPattern(text string) rawPattern {
	m := prefixes.FindStringSubmatch(text)
	s := rawPattern{forced: strings.ToLower(m[1]), scheme: strings.ToLower(m[2])}
	text, s.query, _ = strings.Cut(text[len(m[0]):], "?")
	s.location, s.folder, s.hasFolder = strings.Cut(text, "//")
	authority, _, _ := strings.Cut(s.location, "/")
	user := strings.LastIndex(authority, "@")
	switch {
	case user < 0:
	case s.scheme != "":
		s.location = s.location[user+1:]
	case scpStyle.MatchString(s.location):
		s.scheme, s.location = "ssh", scpStyle.ReplaceAllString(s.location, "$1/")
	}
	return s
}

func (s *rawPattern) kinds() []address.Kind {
	name := cmp.Or(s.forced, s.scheme)
	switch {
	case name == "":
		return s.shorthandKinds()
	case s.forced == "" && kindsByName[name] == address.HTTP:
		return s.urlKinds()
	case kindsByName[name] != "":
		return []address.Kind{kindsByName[name]}
	}
	return nil
}

func (s *rawPattern) urlKinds() []address.Kind {
	authority, name, _ := strings.Cut(strings.TrimRight(s.location, "/"), "/")
	host, _, _ := normalHost(authority, s.scheme)
	params, _ := s.parameters("ref", "archive")
	switch {
	case params["archive"] != "", archiveEnd.MatchString(s.location):
		return []address.Kind{address.HTTP}
	case strings.HasSuffix(name, ".git"),
		wild(name) && (params["ref"] != "" || slices.Contains(forges, host) && !forgeDownload.MatchString(name)):
		return []address.Kind{address.Git}
	}
	return []address.Kind{address.Git, address.HTTP}
}

func (s *rawPattern) shorthandKinds() []address.Kind {
	location := strings.ToLower(strings.TrimRight(s.location, "/"))
	host, name, _ := strings.Cut(location, "/")
	params, _ := s.parameters("ref")
	switch {
	case !hasHost(location), slices.Contains(publicRegistries, host):
		return []address.Kind{address.Registry}
	case strings.HasSuffix(host, ".amazonaws.com"), address.AWSHost.MatchString(host):
		return []address.Kind{address.S3}
	case host == "github.com", host == "bitbucket.org", params["ref"] != "", strings.Contains(name+"/", ".git/"):
		return []address.Kind{address.Git}
	case strings.Count(name, "/") == 2 && !strings.Contains(name, anything):
		return []address.Kind{address.Registry}
	}
	return []address.Kind{address.Git, address.Registry}
}

// hasHost tells host/namespace/... from namespace/..., which works because no namespace has a dot.
func hasHost(location string) bool {
	first, _, _ := strings.Cut(location, "/")
	return strings.ContainsAny(first, ".:")
}

// parameters returns the values of the named parameters, and the rest of the query unchanged.
func (s *rawPattern) parameters(names ...string) (map[string]string, string) {
	if s.query == "" {
		return nil, ""
	}
	taken := map[string]string{}
	var rest []string
	for pair := range strings.SplitSeq(s.query, "&") {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(names, name) {
			if plain, err := url.PathUnescape(value); err == nil {
				value = plain
			}
			taken[name] = value
		} else if pair != "" {
			rest = append(rest, pair)
		}
	}
	return taken, strings.Join(rest, "&")
}

func (s *rawPattern) read(kind address.Kind) (pattern, error) {
	if !slices.Contains(schemes[kind], s.scheme) || s.location == "" || strings.ContainsAny(s.location[:1], `./\~`) {
		return pattern{}, errForm
	}
	params, rest := s.parameters(parameters[kind]...)
	if rest != "" && kind != address.HTTP {
		return pattern{}, fmt.Errorf("it has an unknown parameter; this kind of pattern takes ?%s=, and only * and ** are wildcards", parameters[kind][0])
	}
	for _, name := range []string{"ref", "version", "tag", "digest", "checksum"} {
		if value, given := params[name]; given && value == "" {
			return pattern{}, fmt.Errorf("its %s is empty; give one, or leave the parameter out to allow any", name)
		}
	}
	p := pattern{kind: kind, checksum: hexDigest(params["checksum"])}
	var err error
	switch kind {
	case address.Git:
		p.ref, err = s.git(params["ref"])
	case address.Registry:
		p.ref, err = s.registry(params["version"])
	case address.OCI:
		p.ref, err = s.oci(params["tag"], params["digest"])
	case address.S3:
		p.ref = params["version"]
	case address.HTTP:
		p.query = strings.ReplaceAll(rest, " ", "%20")
		if rest != anyQuery && wild(rest) {
			err = errors.New("its query has a wildcard; write the exact query, or ?* for any")
		}
	}
	if err != nil {
		return pattern{}, err
	}
	return p, s.locate(&p, params["region"])
}

// locate sets a pattern's place and folder.
func (s *rawPattern) locate(p *pattern, region string) (err error) {
	if p.place, err = newPlace(p.kind, s.scheme, s.location, region); err != nil {
		return err
	}
	switch {
	case p.path == "" && (p.kind != address.HTTP || wild(p.host)):
		return errors.New("it has no path; end it in /** to allow all that is there")
	case p.kind == address.S3 && p.partition == "" && wild(p.host) && strings.HasSuffix(p.host, ".amazonaws.com"):
		return errors.New("its host names no bucket; write it like s3://bucket/modules/*, which is for every region")
	}
	p.folder = anything
	if s.hasFolder {
		p.folder, err = normalFolder(s.folder)
	}
	return err
}

// git returns the normalised ref. It also splits a forge's shorthand, host/owner/repository/folder,
// into the location and the folder.
func (s *rawPattern) git(ref string) (string, error) {
	if strings.ContainsAny(ref, ` ~^:?[\`) {
		return "", errors.New("its ref can match no branch, tag or commit; write it like ?ref=v1.*, where only * and ** are wildcards")
	}
	segments := strings.Split(strings.TrimRight(s.location, "/"), "/")
	host, end := strings.ToLower(segments[0]), 3
	if s.scheme != "" || !slices.Contains(forges, host) || len(segments) <= end {
		return normalRef(ref), nil
	}
	if i := slices.IndexFunc(segments, func(s string) bool { return strings.HasSuffix(s, ".git") }); i >= end-1 {
		end = i + 1
	} else if host == "gitlab.com" && (s.hasFolder || wild(s.location)) {
		end = len(segments) // GitLab's groups nest.
	}
	if repository := strings.Join(segments[:end], "/"); end < len(segments) && !strings.Contains(repository, anything) {
		s.location, s.folder, s.hasFolder = repository, strings.Join(segments[end:], "/")+"/"+s.folder, true
	}
	return normalRef(ref), nil
}

// registry returns the version pattern. It also adds the default registry to a location with no
// host.
func (s *rawPattern) registry(version string) (string, error) {
	s.location = withRegistry(strings.TrimRight(s.location, "/"))
	_, name, _ := strings.Cut(s.location, "/")
	if n := strings.Count(name, "/"); n > 2 || n < 2 && !strings.Contains(name, anything) || strings.ContainsAny(name, " ,.:@[{") {
		return "", errors.New("a registry module is [host/]namespace/name/system; write it like namespace/** or namespace/*/aws, or ** for any module")
	}
	if version == "" {
		return "", nil
	}
	return versionPattern(version)
}

func withRegistry(location string) string {
	if hasHost(location) {
		return location
	}
	return publicRegistries[0] + "/" + location
}

// oci returns the tag or the digest, and removes it from the location.
func (s *rawPattern) oci(tag, digest string) (string, error) {
	host, name, _ := strings.Cut(strings.TrimRight(s.location, "/"), "/")
	name, inlineDigest, _ := strings.Cut(name, "@")
	name, inlineTag, _ := strings.Cut(name, ":")
	s.location = host + "/" + name
	if tag != "" && digest != "" || tag+digest != "" && inlineTag+inlineDigest != "" {
		return "", errors.New("it names its version twice; keep one tag or digest")
	}
	digest += inlineDigest
	if digest != "" {
		return "sha256:" + hexDigest(digest), nil
	}
	return tag + inlineTag, nil
}

// hexDigest returns a digest without the name of its algorithm, which the length implies.
func hexDigest(digest string) string {
	return strings.ToLower(digest[strings.LastIndex(digest, ":")+1:])
}
