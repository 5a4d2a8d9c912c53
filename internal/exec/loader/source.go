package loader

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/modules"
)

// placeSource fills the source folder from the stored code, or by fetching if stored is nil.
func (l *Loader) placeSource(ctx context.Context, stored *run.Code) error {
	m, dir := l.module, l.cfg.Folder.Source()
	m.Code = run.Code{Address: l.in.CodeAddress(), TenantCodeAllowed: policy.RunAllowsTenantCode(l.req)}
	code := &m.Code
	var err error
	switch {
	case l.in.Source == nil:
		err = os.MkdirAll(dir, 0o755)
	case l.opts.Preview != nil:
		if key := l.opts.Preview.Key; key != nil {
			l.cfg.Redactor.Add(key.Secrets()...)
		}
		var got fetch.Fetched
		got, err = l.fetcher.pullRequest(ctx, l.opts.Preview)
		code.Revision, code.Subdir = got.Revision, got.Subdir
	case stored != nil:
		code.Origin, code.Revision, code.Subdir = stored.Origin, stored.Revision, stored.Subdir
		code.Source, code.Artifact = stored.Source, stored.Artifact
		err = tarball.Unpack(ctx, l.cfg.Blobs, stored.Source, dir, nil)
	default:
		err = l.fetchSource(ctx)
	}
	if err != nil {
		return err
	}
	subdir := path.Join(".", code.Subdir, l.in.Entrypoint)
	if _, err := address.CleanRelativePath(subdir); err != nil {
		return run.Blockedf(reason.InvalidSpec, "The entrypoint %s leaves the source. Use a folder inside it.", l.in.Entrypoint)
	}
	m.Root.Subdir = subdir
	code.Requirements.Root = resolvedRoot(l.in, subdir, code.Revision)
	return nil
}

func (l *Loader) fetchSource(ctx context.Context) error {
	got, err := l.fetcher.root(ctx)
	if err != nil {
		return err
	}
	code := &l.module.Code
	code.Origin, code.Revision, code.Subdir = l.in.Source.String(), got.Revision, got.Subdir
	if l.in.Artifact != nil {
		code.Artifact = l.in.Artifact.Digest
	}
	code.Source, err = snapshot(l.cfg.Folder, l.cfg.Folder.Source())
	return err
}

// resolvedRoot returns the root module's address as the grants have to cover it, with the folder
// and the version that it resolved to. It returns nil for an inline module.
func resolvedRoot(in *run.Inputs, subdir, revision string) *address.Address {
	if in.Source == nil {
		return nil
	}
	root := in.Source.WithoutLogin()
	switch {
	case root.Kind == address.Registry || root.Kind == address.HTTP && root.Archive == "":
		// The server may add folders of its own to the path, which no pattern names.
		root.Subdir = in.RootAddress().Subdir
	case subdir == ".":
		root.Subdir = ""
	default:
		root.Subdir = subdir
	}
	if root.Kind == address.Registry {
		root.Ref = revision
	}
	if in.Artifact != nil && in.Artifact.Range != "" {
		root.Ref = run.TagRef(root.Kind, revision)
	}
	return &root
}

// placeNestedModules restores the modules that the root module calls, and fetches any that are
// new or changed. Neither an apply nor a destroy fetches.
func (l *Loader) placeNestedModules(ctx context.Context, stored *run.Code) (err error) {
	m, source := l.module, l.cfg.Folder.Source()
	if !m.config.HasModuleCalls {
		return nil
	}
	dir := m.Root.Path(workdir.ModulesDir)
	if stored != nil && stored.Modules != nil {
		if err := tarball.Unpack(ctx, l.cfg.Blobs, stored.Modules, dir, nil); err != nil {
			return err
		}
		if l.opts.Plan != nil || l.req.UsesAppliedCode {
			m.Code.Modules, m.Code.Requirements.Modules = stored.Modules, stored.Requirements.Modules
			return nil
		}
	}
	if err := l.fetcher.nestedModules(ctx, m, l.varFiles, l.sandbox.Env); err != nil {
		return err
	}
	if err := fetch.CheckTree(source); err != nil {
		return err
	}
	if m.Code.Requirements.Modules, err = modules.List(source, m.Root.Subdir, isTofu(l.in)); err != nil {
		return err
	}
	m.Code.Modules, err = snapshot(l.cfg.Folder, dir)
	return err
}

// snapshot packs a directory before any run changes it. It returns a blob without data, and keeps
// the data on disk until a plan is worth storing.
func snapshot(folder workdir.Folder, dir string) (*blob.Blob, error) {
	entries, err := tarball.List(dir, nil)
	if err != nil {
		return nil, err
	}
	b, err := tarball.Pack(dir, entries)
	if err != nil {
		return nil, err
	}
	return &blob.Blob{Digest: b.Digest, Size: b.Size, Shared: true}, os.WriteFile(folder.Metadata(b.Digest), b.Data, 0o600)
}

// Code returns the loaded code, ready to be stored.
func (l *Loader) Code() (*run.Code, error) {
	code := l.module.Code
	var err error
	if code.Source, err = l.withData(code.Source); err != nil {
		return nil, err
	}
	if code.Modules, err = l.withData(code.Modules); err != nil {
		return nil, err
	}
	return &code, nil
}

// withData adds the data that snapshot kept on disk to its blob. For a blob that came from the
// store, it returns the request's reference to the stored copy.
func (l *Loader) withData(b *blob.Blob) (*blob.Blob, error) {
	if b == nil {
		return b, nil
	}
	data, err := os.ReadFile(l.cfg.Folder.Metadata(b.Digest))
	stored := l.req.Code
	fromStore := errors.Is(err, fs.ErrNotExist) && stored != nil
	switch {
	case fromStore && blob.Same(b, stored.Source):
		return stored.Source, nil
	case fromStore && blob.Same(b, stored.Modules):
		return stored.Modules, nil
	case err != nil:
		return nil, err
	}
	return &blob.Blob{Digest: b.Digest, Size: len(data), Shared: true, Data: data}, nil
}
