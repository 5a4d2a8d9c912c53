package origin

import (
	"io"
	"log"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// OCI is an OCI registry.
type OCI struct{ *server }

// NewOCI starts an empty registry.
func NewOCI(tb testing.TB) *OCI {
	tb.Helper()
	return &OCI{serve(tb, registry.New(registry.Logger(log.New(io.Discard, "", 0))))}
}

// URL returns a repository's address, with no tag.
func (o *OCI) URL(repository string) string { return "oci://" + o.Host() + "/" + repository }

// Push publishes files in a zip layer, as OpenTofu's module packages have, and
// returns the manifest's digest.
func (o *OCI) Push(repository, tag string, files map[string]string) string {
	o.tb.Helper()
	return o.PushLayer(repository, tag, "archive/zip", "", Zip(o.tb, files))
}

// PushLayer publishes an artifact with one layer. title is its file name, if any.
func (o *OCI) PushLayer(repository, tag, mediaType, title string, content []byte) string {
	o.tb.Helper()
	layer := mutate.Addendum{Layer: static.NewLayer(content, types.MediaType(mediaType))}
	if title != "" {
		layer.Annotations = map[string]string{"org.opencontainers.image.title": title}
	}
	artifact, err := mutate.Append(mutate.MediaType(empty.Image, types.OCIManifestSchema1), layer)
	check(o.tb, err)
	ref, err := name.NewTag(o.Host()+"/"+repository+":"+tag, name.Insecure)
	check(o.tb, err)
	o.mu.Lock()
	login := &authn.Basic{Username: o.user, Password: o.password}
	o.mu.Unlock()
	check(o.tb, remote.Write(ref, artifact, remote.WithAuth(login), remote.WithContext(o.tb.Context())))
	digest, err := artifact.Digest()
	check(o.tb, err)
	return digest.String()
}
