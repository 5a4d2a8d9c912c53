package run

import (
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// An Artifact is Flux's copy of a source. A run fetches it instead of the source.
type Artifact struct {
	// Object names the Flux source, as in "GitRepository team-a/modules".
	Object string `json:"object"`

	// Range is set if Flux picks the tag from a range of versions. The source's Ref is then the
	// tag that Flux has picked.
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

// Version identifies the artifact. Two artifacts can have the same revision.
func (a *Artifact) Version() string { return version(a.Revision, a.Digest) }

// Version is the code's revision, with the digest of its artifact if it came from Flux.
func (c *Code) Version() string { return version(c.Revision, c.Artifact) }

func version(revision, digest string) string {
	if digest == "" {
		return revision
	}
	return revision + " " + digest
}

// TagRef returns the tag in a Flux revision, in the form of an address's Ref.
func TagRef(kind address.Kind, revision string) string {
	tag := revision[:max(strings.LastIndex(revision, "@"), 0)]
	if kind == address.Git && tag != "" {
		return "refs/tags/" + tag
	}
	return tag
}

// withoutRevision returns the inputs without the fields that change with each new artifact.
func (in *Inputs) withoutRevision() *Inputs {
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
