package policy

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/provideriac/provider-iac/internal/model/address"
)

var (
	errHost = errors.New("its host or port is not valid; write it like git.example.com, *.example.com or git.example.com:8443")
	errPath = errors.New("its path is not valid; remove any .. from it, and write a percent sign as %25")

	publicRegistries = []string{address.OpenTofuRegistry, address.TerraformRegistry}
	forges           = []string{"github.com", "gitlab.com", "bitbucket.org"}
	defaultPorts     = map[string]string{"": "443", "https": "443", "oci": "443", "ssh": "22", "http": "80", "git": "9418"}

	hostAndPort = regexp.MustCompile(`^([^:\[\]]+|\[[0-9a-f:.]+\])(?::([0-9*]*))?$`)
	// awsPartition matches the regions outside the main AWS partition, where the same bucket name
	// can have another owner.
	awsPartition = regexp.MustCompile(`^(?:cn|eusc|us-gov|[a-z]+-iso[a-z]?)-`)

	// reencoder encodes again the characters that some servers read as part of a path's structure.
	reencoder = strings.NewReplacer("%", "%25", "/", "%2F", `\`, "%5C", "?", "%3F", "#", "%23", ";", "%3B")
)

// A place is the server and path where a module is kept, in normal form. The place of a pattern may
// have wildcards.
type place struct {
	// scheme is empty for every encrypted scheme, because those count as the same.
	scheme string

	// partition is set only for an object in AWS S3. host is then the bucket's name.
	partition string

	host, port, path string
}

// newPlace normalises host[:port]/path. Only S3 has a region.
func newPlace(kind address.Kind, scheme, location, region string) (place, error) {
	var p place
	if scheme == "http" || scheme == "git" {
		p.scheme = scheme
	}
	authority, rest, _ := strings.Cut(location, "/")
	var err error
	if p.host, p.port, err = normalHost(authority, scheme); err != nil {
		return place{}, err
	}
	if p.path, err = normalPath(rest); err != nil {
		return place{}, err
	}
	switch kind {
	case address.Git:
		p.path = strings.TrimSuffix(strings.TrimSuffix(p.path, "/.git"), ".git")
		if slices.Contains(forges, p.host) {
			p.path = lowerASCII(p.path)
		}
	case address.Registry:
		if slices.Contains(publicRegistries, p.host) {
			p.path = lowerASCII(p.path)
		}
	case address.S3:
		p.findBucket(scheme, region)
		// S3 does not resolve dots, so a/../b is not b.
		if rest != "" && rest != path.Clean("./"+rest) || strings.Contains(p.host, "%") {
			return place{}, errPath
		}
	case address.HTTP, address.OCI:
	}
	return p, nil
}

func (p *place) findBucket(scheme, region string) {
	m := address.AWSHost.FindStringSubmatch(p.host)
	switch {
	case m != nil && p.port == "":
		p.host, region = m[1], cmp.Or(region, m[2])
		if p.host == "" {
			p.host, p.path, _ = strings.Cut(p.path, "/")
		}
	case scheme != "s3":
		return
	}
	p.partition = cmp.Or(awsPartition.FindString(strings.ToLower(region)), "aws")
}

func normalHost(authority, scheme string) (host, port string, err error) {
	m := hostAndPort.FindStringSubmatch(strings.ToLower(authority))
	if m == nil {
		return "", "", errHost
	}
	port = m[2]
	if len(port) > 1 {
		port = cmp.Or(strings.TrimLeft(port, "0"), "0")
	}
	if port == defaultPorts[scheme] {
		port = ""
	}
	labels := strings.Split(strings.TrimSuffix(m[1], "."), ".")
	for i, label := range labels {
		if strings.ContainsFunc(label, func(r rune) bool { return r > unicode.MaxASCII }) {
			labels[i], err = idna.Lookup.ToASCII(label)
		}
		if err != nil || label == "" || strings.Trim(labels[i], "abcdefghijklmnopqrstuvwxyz0123456789-_*[:]") != "" {
			return "", "", errHost
		}
	}
	return strings.Join(labels, "."), port, nil
}

// normalPath decodes a path and resolves its dot segments. A segment that servers may read in
// different ways stays percent-encoded, so that no wildcard matches it.
func normalPath(escaped string) (string, error) {
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		if segment == "." || segment == ".." {
			continue
		}
		plain, err := url.PathUnescape(segment)
		if err != nil || strings.ContainsFunc(plain, unicode.IsControl) {
			return "", errPath
		}
		segments[i] = reencoder.Replace(plain)
		if plain != ".git" && strings.Trim(strings.TrimSuffix(plain, ".git"), ". ") == "" {
			segments[i] = strings.ReplaceAll(plain, ".", "%2E")
		}
	}
	joined := strings.Join(segments, "/")
	if slices.Contains(segments, "..") && strings.Contains(joined, "%") {
		return "", errPath
	}
	return normalFolder(joined)
}

// normalFolder cleans a relative path. The top folder is "".
func normalFolder(folder string) (string, error) {
	clean := path.Clean("./" + folder)
	switch {
	case clean == ".":
		return "", nil
	case clean == ".." || strings.HasPrefix(clean, "../"):
		return "", errPath
	default:
		return clean, nil
	}
}

// lowerASCII lowers only ASCII letters, because some letters of other scripts would fold into
// ASCII.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, s)
}

// covers reports whether the place of a pattern covers the place of an address, ignoring the
// scheme.
func (p *place) covers(a *place) bool {
	return p.partition == a.partition && p.coversHost(a.host) && glob(p.port, a.port, '/') && p.coversPath(a.path)
}

func (p *place) coversHost(host string) bool {
	if slices.Contains(publicRegistries, host) {
		return slices.ContainsFunc(publicRegistries, func(name string) bool { return glob(p.host, name, '.') })
	}
	return glob(p.host, host, '.')
}

func (p *place) coversPath(name string) bool {
	if !glob(p.path, name, '/') {
		return false
	}
	spelled, _, hasWildcard := strings.Cut(p.path, "*")
	return !hasWildcard || !strings.Contains(name[strings.LastIndex(spelled, "/")+1:], "%")
}
