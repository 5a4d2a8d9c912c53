package run

import (
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// An Artifact is Flux's copy of a source. It is fetched in the source's place.
type Artifact struct {
	// Object names the Flux source, as in "GitRepository team-a/modules".
	Object string `json:"object"`

	// Range is set where Flux picks the tag. The source's Ref is then its pick.
	Range string `json:"range,omitempty"`

	// TenantCode names the object's fields that can make the copy differ from the source.
	TenantCode []string `json:"tenantCode,omitempty"`

	// Includes means that the Flux source has spec.include, so its artifact holds files of
	// other repositories.
	Includes bool `json:"includes,omitempty"`

	// These change with each revision, so no digest covers them. They are empty
	// while Flux has no copy that can be used.
	URL      string `json:"url,omitempty"`
	Digest   string `json:"digest,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// Version tells one artifact from the next, which may be of the same revision.
func (a *Artifact) Version() string { return stamp(a.Revision, a.Digest) }

// Version is the revision, with the digest of any artifact that the code came in.
func (c *Code) Version() string { return stamp(c.Revision, c.Artifact) }

func stamp(revision, digest string) string {
	if digest == "" {
		return revision
	}
	return revision + " " + digest
}

// TagRef returns the tag in a revision of Flux's, as an address's Ref.
func TagRef(kind address.Kind, revision string) string {
	tag := revision[:max(strings.LastIndex(revision, "@"), 0)]
	if kind == address.Git && tag != "" {
		return "refs/tags/" + tag
	}
	return tag
}

// unmoved returns the inputs without what a new artifact changes.
func (in *Inputs) unmoved() *Inputs {
	a := in.Artifact
	if a == nil {
		return in
	}
	steady := *in
	steady.Artifact = &Artifact{Object: a.Object, Range: a.Range, TenantCode: a.TenantCode}
	if a.Range != "" {
		steady.Source = new(*in.Source)
		steady.Source.Ref = ""
	}
	return &steady
}
