// Package fetch fetches a Workspace's root module from git, a module registry,
// an HTTP or S3 archive, or an OCI registry, and notices when it changes.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// maxHops bounds a chain of addresses that each point to the next.
const maxHops = 5

// Fetched describes what Fetch put on disk.
type Fetched struct {
	// Revision identifies the content, as Probe does.
	Revision string `json:"revision"`

	// Subdir is the module's folder in the tree. It is empty for the top.
	Subdir string `json:"subdir,omitempty"`
}

// Fetch puts the whole repository or archive into dst, which it creates, and
// removes again if it fails. scratch is an empty folder that it may use. Like
// Probe, it works in a confined child process.
func Fetch(ctx context.Context, a address.Address, access Access, dst, scratch string) (Fetched, error) {
	return fetchBy(ctx, confined, task{Address: a, Access: access, Dst: dst, Scratch: scratch})
}

func fetchBy(ctx context.Context, work worker, t task) (Fetched, error) {
	t, err := t.prepared()
	if err == nil {
		err = createFolder(t.Dst)
	}
	if err != nil {
		return Fetched{}, failure(ctx, "fetch", t.Address, err, t.Dst)
	}
	got, err := work(ctx, t)
	if err == nil {
		err = checkFetched(t.Dst, got.Subdir)
	}
	if err != nil {
		_ = os.RemoveAll(t.Dst) // The first error is the one to tell.
		return Fetched{}, failure(ctx, "fetch", t.Address, err, t.Dst, t.Scratch)
	}
	return got.Fetched, nil
}

// Probe returns the revision that Fetch would return now, without the content.
// It is empty where the server gives no way to tell. For an address that states
// its revision, nobody is asked.
func Probe(ctx context.Context, a address.Address, access Access, scratch string) (string, error) {
	if revision := pinnedRevision(a); revision != "" {
		return revision, nil
	}
	got, err := probe(ctx, task{Address: a, Access: access, Scratch: scratch})
	return got.Revision, err
}

func probe(ctx context.Context, t task) (outcome, error) {
	var got outcome
	t, err := t.prepared()
	if err == nil {
		got, err = confined(ctx, t)
	}
	if err != nil {
		return outcome{}, failure(ctx, "check", t.Address, err, t.Scratch)
	}
	return got, nil
}

// A fetcher is one Fetch or Probe. The two share their path, so that they agree
// on revisions.
type fetcher struct {
	access  Access
	scratch string
	web     *web
	tree    *tree // nil when probing
	hops    int
}

// perform does a task in this process.
func perform(ctx context.Context, t task) (got outcome, err error) {
	f := &fetcher{access: t.Access, scratch: t.Scratch}
	if f.web, err = newWeb(t.Access); err != nil {
		return outcome{}, err
	}
	defer f.web.close()
	if len(t.Refs) > 0 {
		got.Revisions, err = f.gitRevisions(ctx, t.Address, t.Refs)
		return got, err
	}
	if t.Dst != "" {
		if f.tree, err = newTree(t.Dst); err != nil {
			return outcome{}, err
		}
		defer f.tree.close()
	}
	if got.Fetched, err = f.get(ctx, t.Address); err == nil && !f.probing() {
		got.Subdir, err = f.tree.finish(got.Subdir)
	}
	return got, err
}

func (f *fetcher) probing() bool { return f.tree == nil }

func (f *fetcher) get(ctx context.Context, a address.Address) (Fetched, error) {
	if revision := pinnedRevision(a); revision != "" && f.probing() {
		return Fetched{Revision: revision}, nil
	}
	var got Fetched
	err := address.ErrUnsupported
	switch a.Kind {
	case address.Git:
		got.Revision, err = f.git(ctx, a)
	case address.Registry:
		got, err = f.registry(ctx, a)
	case address.HTTP:
		if a.Archive == "" {
			got, err = f.pointer(ctx, a)
		} else {
			got.Revision, err = f.httpArchive(ctx, a)
		}
	case address.S3:
		got.Revision, err = f.s3(ctx, a)
	case address.OCI:
		got.Revision, err = f.oci(ctx, a)
	}
	got.Subdir = path.Join(got.Subdir, a.Subdir)
	return got, err
}

// follow gets the address that the server at from gave.
func (f *fetcher) follow(ctx context.Context, from *url.URL, location string) (Fetched, error) {
	if f.hops++; f.hops > maxHops {
		return Fetched{}, errRedirects
	}
	next, err := address.ParseDownload(absolute(from, strings.TrimSpace(location)))
	if err != nil {
		return Fetched{}, fmt.Errorf("the server points to an address that cannot be used: %w", err)
	}
	got, err := f.get(ctx, next)
	if err == nil || errors.Is(err, errRedirects) {
		return got, err
	}
	name := next.String()
	if u, err := url.Parse(next.Location); err == nil && next.Kind == address.HTTP {
		name = u.Host // The path of a download link is often a one-time token.
	}
	return Fetched{}, fmt.Errorf("it leads to %s: %w", name, err)
}

// absolute resolves a location that is relative to the URL it came from.
func absolute(from *url.URL, location string) string {
	if !strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "./") && !strings.HasPrefix(location, "../") {
		return location
	}
	u, err := from.Parse(location)
	if err != nil {
		return location
	}
	return u.String()
}

// pinnedRevision returns the revision of an address that states it.
func pinnedRevision(a address.Address) string {
	switch {
	case a.Mutable() || a.Kind == address.Registry:
		return ""
	case a.Kind == address.Git:
		return target{hash: a.Ref}.revision()
	case a.Kind == address.OCI:
		return a.Ref
	}
	return cmp.Or(a.Checksum, "version:"+a.Ref)
}
