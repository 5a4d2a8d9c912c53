package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/archive"
	"github.com/provideriac/provider-iac/internal/blob"
	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/run"
	"github.com/provideriac/provider-iac/internal/source"
)

// obtain fills the source folder from the store, or else by fetching.
func (e *execution) obtain(ctx context.Context, stored *run.Code) error {
	h, src := e.holds, e.dir.source()
	h.code = run.Code{Address: run.Digest(e.in.Source)}
	var err error
	switch {
	case e.in.Source == nil:
		err = os.MkdirAll(src, 0o755)
	case stored != nil:
		h.code.Origin, h.code.Revision, h.code.Subdir = stored.Origin, stored.Revision, stored.Subdir
		h.code.Source = stored.Source
		err = archive.Unpack(ctx, e.opts.Blobs, stored.Source, src, nil)
	default:
		err = e.fetch(ctx)
	}
	e.result.Revision = h.code.Revision
	h.root = path.Join(".", h.code.Subdir, e.in.Entrypoint)
	if err != nil {
		return err
	}
	if _, err := source.Within(h.root); err != nil {
		return run.Blockedf("The entrypoint %s leaves the source. Use a folder inside it.", e.in.Entrypoint)
	}
	return nil
}

func (e *execution) fetch(ctx context.Context) error {
	scratch := e.dir.private("fetch")
	if err := renew(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	fetched, err := source.Fetch(ctx, *e.in.Source, e.in.Access(e.opts.CLIConfig), e.dir.source(), scratch)
	if err != nil {
		return err
	}
	code := &e.holds.code
	code.Origin, code.Revision, code.Subdir = e.in.Source.String(), fetched.Revision, fetched.Subdir
	code.Source, err = e.keep(e.dir.source())
	return err
}

// nestedModules restores the modules that the root calls, and has the engine
// fetch any that are new or changed. An apply never fetches.
func (e *execution) nestedModules(ctx context.Context, stored *run.Code) error {
	h, src := e.holds, e.dir.source()
	if !h.config.HasModuleCalls {
		return nil
	}
	dir := filepath.Join(e.rootDir(), ".terraform", "modules")
	if stored != nil && stored.Modules != nil {
		if err := archive.Unpack(ctx, e.opts.Blobs, stored.Modules, dir, nil); err != nil {
			return err
		}
		if e.req.Apply != nil {
			h.code.Modules = stored.Modules
			return nil
		}
	}
	if err := module.CheckCalls(src, h.root, e.tofu()); err != nil {
		return err
	}
	if err := e.get(ctx); err != nil {
		return err
	}
	if err := errors.Join(module.Prune(src, h.root, e.tofu()), source.Strip(dir)); err != nil {
		return err
	}
	if err := source.CheckTree(src); err != nil {
		return err
	}
	var err error
	h.code.Modules, err = e.keep(dir)
	return err
}

// keep packs a folder as it now is, and sets the blob's data aside on disk until
// a plan is worth storing.
func (e *execution) keep(dir string) (*blob.Blob, error) {
	entries, err := archive.List(dir, nil)
	if err != nil {
		return nil, err
	}
	b, err := archive.Pack(dir, entries)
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
