package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
)

// obtain fills the source folder from the store, or else by fetching.
func (e *execution) obtain(ctx context.Context, stored *run.Code) error {
	h, src := e.holds, e.dir.source()
	h.code = run.Code{Address: e.in.CodeAddress(), TenantCodeAllowed: e.trusted()}
	var err error
	switch {
	case e.in.Source == nil:
		err = os.MkdirAll(src, 0o755)
	case e.req.Preview != nil:
		err = e.fetchPreview(ctx)
	case stored != nil:
		h.code.Origin, h.code.Revision, h.code.Subdir = stored.Origin, stored.Revision, stored.Subdir
		h.code.Source, h.code.Artifact = stored.Source, stored.Artifact
		err = tarball.Unpack(ctx, e.opts.Blobs, stored.Source, src, nil)
	case e.in.Artifact != nil:
		err = e.fetchArtifact(ctx)
	default:
		err = e.fetchRoot(ctx)
	}
	e.result.Revision = h.code.Revision
	h.root = path.Join(".", h.code.Subdir, e.in.Entrypoint)
	if err != nil {
		return err
	}
	if _, err := address.CleanRelativePath(h.root); err != nil {
		return run.Blockedf(reason.InvalidSpec, "The entrypoint %s leaves the source. Use a folder inside it.", e.in.Entrypoint)
	}
	e.noteRoot()
	return nil
}

// keep packs a folder as it now is, and sets the blob's data aside on disk until
// a plan is worth storing.
func (e *execution) keep(dir string) (*blob.Blob, error) {
	entries, err := tarball.List(dir, nil)
	if err != nil {
		return nil, err
	}
	b, err := tarball.Pack(dir, entries)
	if err != nil {
		return nil, err
	}
	return &blob.Blob{Digest: b.Digest, Size: b.Size, Shared: true}, os.WriteFile(e.dir.kept(b.Digest), b.Data, 0o600)
}

// code returns the folder's code, fit for the store.
func (e *execution) code() (*run.Code, error) {
	code := e.holds.code
	for _, b := range []**blob.Blob{&code.Source, &code.Modules} {
		if *b == nil {
			continue
		}
		data, err := os.ReadFile(e.dir.kept((*b).Digest))
		if errors.Is(err, fs.ErrNotExist) {
			// It came from the store, which has to hold it still.
			if stored := e.req.Code; stored != nil && blob.Same(*b, stored.Source) {
				*b = stored.Source
				continue
			} else if stored != nil && blob.Same(*b, stored.Modules) {
				*b = stored.Modules
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		*b = &blob.Blob{Digest: (*b).Digest, Size: len(data), Shared: true, Data: data}
	}
	return &code, nil
}
