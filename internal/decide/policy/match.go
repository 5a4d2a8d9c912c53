package policy

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// plainUser has nothing that could end the user's name once git has decoded it.
var plainUser = regexp.MustCompile(`^[\w.@+-]*$`)

// A fit says how near a pattern comes to an address. Greater is nearer.
type fit int

const (
	elsewhere fit = iota
	otherKind
	otherScheme
	otherQuery
	otherChecksum
	otherFolder
	otherRef
	fits
	fitsAnyCommit
)

// A target is an address in normal form.
type target struct {
	place

	kind                         address.Kind
	folder, ref, query, checksum string

	// bucket means that it is a Flux Bucket, rather than one archive in a bucket.
	bucket bool
}

// newTarget returns nil for an address that has no certain normal form, which
// only ** matches.
func newTarget(a *address.Address) *target {
	if a == nil {
		return nil
	}
	t := &target{kind: a.Kind, ref: a.Ref, query: a.Query, checksum: digits(a.Checksum), bucket: a.Kind == address.S3 && a.Archive == ""}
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
		// The text is used as it is: encoding it afresh could hide an encoded slash.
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

// fit matches the text of one pattern.
func (t *target) fit(text string) fit {
	if text = strings.TrimSpace(text); text == anything {
		return fitsAnyCommit
	}
	if t == nil {
		return elsewhere
	}
	best := elsewhere
	readings, _ := parsePattern(text) // A bad pattern has none.
	for i := range readings {
		best = max(best, readings[i].fit(t))
	}
	return best
}

func (p *pattern) fit(t *target) fit {
	switch {
	case !p.holds(t):
		return elsewhere
	case p.kind != t.kind, p.strays(t):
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

// holds reports whether the pattern's place covers the target's. For a bucket it has
// to cover all the objects in the root module's folder, or name an endpoint's bucket.
func (p *pattern) holds(t *target) bool {
	if !t.bucket {
		return p.covers(&t.place)
	}
	objects := t.place
	objects.path = path.Join(t.path, t.folder, "*")
	return p.covers(&objects) || t.path != "" && p.covers(&t.place)
}

// strays reports whether a URL that may be meant for git would reach a forge's downloads.
func (p *pattern) strays(t *target) bool {
	return p.guessed && p.kind == address.HTTP && forgeDownload.MatchString(t.path) && !forgeDownload.MatchString(p.path)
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
		// A registry module is checked again once it has one version.
		return p.kind == address.Registry
	case p.kind == address.OCI:
		// So a wildcard for tags takes no digest.
		return glob(p.ref, ref, ':')
	}
	return glob(p.ref, ref, '/')
}

// A match is the pattern that comes nearest to an address.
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
