package runner

import (
	"context"
	"fmt"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

// fetchArtifact is fetchRoot for a source that Flux has a copy of.
func (e *execution) fetchArtifact(ctx context.Context) error {
	a := e.in.Artifact
	if a.URL == "" {
		return fmt.Errorf("cannot fetch from %s: it has no artifact of its present spec; resume it, or see its status", a.Object)
	}
	if _, err := policy.CheckRoot(e.req.Grants, e.in.RootAddress()); err != nil {
		return err
	}
	err := e.withScratch(func(dir string) error {
		return fetch.FetchArtifact(ctx, a.URL, a.Digest, e.dir.source(), dir)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", a.Object, err)
	}
	code := &e.holds.code
	code.Origin, code.Revision, code.Artifact = e.in.Source.String(), a.Revision, a.Digest
	code.Source, err = e.keep(e.dir.source())
	return err
}
