package policy

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// plainUser matches a user name that cannot turn into a host or a path once git has decoded it.
var plainUser = regexp.MustCompile(`^[\w.@+-]*$`)

// A fit says how close a pattern comes to matching an address. A higher value is closer, and a
// refusal explains the closest miss.
type fit int

const (
	otherPlace fit = iota
	otherKind
	otherScheme
	otherQuery
	otherChecksum
	otherFolder
	otherRef
	fits
	fitsAnyCommit
)

// A target is an address in normal form, ready to be matched.
type target struct {
	place

	kind                         address.Kind
	folder, ref, query, checksum string

	// bucket is true for a whole Flux Bucket, and false for one archive in a bucket.
	bucket bool
}

// newTarget returns nil for an address whose normal form is ambiguous. Only ** matches nil.
func newTarget(a *address.Address) *target {
	if a == nil {
		return nil
	}
	t := &target{kind: a.Kind, ref: a.Ref, query: a.Query, checksum: hexDigest(a.Checksum), bucket: a.Kind == address.S3 && a.Archive == ""}
	scheme, location := "", a.Location
	switch a.Kind {
	case address.Registry:
		location, t.ref = withRegistry(location), exactVersion(a.Ref)
	case address.OCI:
	case address.Git:
		t.ref = normalRef(a.Ref)
		fallthrough
	default:
		u, err := url.Parse(location)
		if err != nil || strings.ContainsAny(location, "?#") || !plainUser.MatchString(u.User.Username()) {
			return nil
		}
		// The raw path is used, because decoding and encoding it again could hide an encoded slash.
		_, rest, _ := strings.Cut(location, "://")
		_, name, _ := strings.Cut(rest, "/")
		scheme, location = u.Scheme, u.Host+"/"+name
	}
	var err error
	if t.place, err = newPlace(a.Kind, scheme, location, a.Region); err != nil {
		return nil
	}
	if t.folder, err = normalFolder(a.Subdir); err != nil {
		return nil
	}
	return t
}

// fit returns the best fit of any reading of a pattern.
func (t *target) fit(text string) fit {
	text = strings.TrimSpace(text)
	if text == anything {
		return fitsAnyCommit
	}
	if t == nil {
		return otherPlace
	}
	best := otherPlace
	readings, _ := parsePattern(text) // A bad pattern has no readings.
	for i := range readings {
		best = max(best, readings[i].fit(t))
	}
	return best
}

func (p *pattern) fit(t *target) fit {
	switch {
	case !p.coversPlace(t):
		return otherPlace
	case p.kind != t.kind, p.reachesDownloads(t):
		return otherKind
	case p.scheme != t.scheme:
		return otherScheme
	case p.query != anyQuery && p.query != t.query:
		return otherQuery
	case p.checksum != "" && p.checksum != t.checksum:
		return otherChecksum
	case !p.coversFolder(t.folder):
		return otherFolder
	case !p.coversRef(t.ref):
		return otherRef
	case p.kind == address.Git && commitHash.MatchString(p.ref):
		return fitsAnyCommit
	}
	return fits
}

// coversPlace reports whether the pattern's host and path cover the target. For a Flux Bucket, the
// pattern must cover every object in the root module's folder, or name the bucket under its
// endpoint.
func (p *pattern) coversPlace(t *target) bool {
	if !t.bucket {
		return p.covers(&t.place)
	}
	objects := t.place
	objects.path = path.Join(t.path, t.folder, "*")
	return p.covers(&objects) || t.path != "" && p.covers(&t.place)
}

// reachesDownloads reports whether a pattern that may have been meant for git would match a forge's
// downloads.
func (p *pattern) reachesDownloads(t *target) bool {
	return p.ambiguous && p.kind == address.HTTP && forgeDownload.MatchString(t.path) && !forgeDownload.MatchString(p.path)
}

func (p *pattern) coversFolder(folder string) bool {
	if folder == "" {
		return p.folder == "" || p.folder == anything
	}
	return glob(p.folder, folder, '/') || glob(strings.TrimSuffix(p.folder, "/**"), folder, '/')
}

func (p *pattern) coversRef(ref string) bool {
	switch {
	case p.kind == address.Git:
		return coversRef(p.ref, ref)
	case p.ref == "" || p.ref == anything:
		return true
	case ref == "":
		// A registry module is checked again once its version has been resolved.
		return p.kind == address.Registry
	case p.kind == address.OCI:
		// With ':' as the separator, a wildcard for tags does not match a digest.
		return glob(p.ref, ref, ':')
	}
	return glob(p.ref, ref, '/')
}

// A match is the pattern that comes closest to an address, and the grant that has it.
type match struct {
	fit            fit
	grant, pattern string
}

func (m match) allows() bool { return m.fit >= fits }

func (t *target) nearest(grants ...run.Grant) match {
	var best match
	for _, g := range grants {
		for _, text := range g.Modules {
			if f := t.fit(text); f > best.fit {
				best = match{fit: f, grant: g.Name, pattern: text}
			}
		}
	}
	return best
}
