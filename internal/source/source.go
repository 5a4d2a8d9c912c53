// Package source fetches a Workspace's root module from git, a module registry,
// an HTTP or S3 archive, or an OCI registry, and notices when it changes.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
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
// removes again if it fails. scratch is an empty folder that it may use.
func Fetch(ctx context.Context, a Address, access Access, dst, scratch string) (Fetched, error) {
	t, err := newTree(dst)
	if err != nil {
		return Fetched{}, failure(ctx, "fetch", a, err, dst)
	}
	defer t.close()

	got, err := visit(ctx, a, access, scratch, t)
	if err == nil {
		got.Subdir, err = t.finish(got.Subdir)
	}
	if err != nil {
		_ = os.RemoveAll(dst) // The first error is the one to tell.
		return Fetched{}, failure(ctx, "fetch", a, err, dst, scratch)
	}
	return got, nil
}

// Probe returns the revision that Fetch would return now, without the content.
// It is empty where the server gives no way to tell.
func Probe(ctx context.Context, a Address, access Access, scratch string) (string, error) {
	got, err := visit(ctx, a, access, scratch, nil)
	if err != nil {
		return "", failure(ctx, "check", a, err, scratch)
	}
	return got.Revision, nil
}

// A fetcher is one Fetch or Probe. The two share their path, so that they agree
// on revisions.
type fetcher struct {
	access  Access
	scratch string
	client  *http.Client
	tree    *tree // nil when probing
	hops    int
}

func visit(ctx context.Context, a Address, access Access, scratch string, t *tree) (Fetched, error) {
	scratch, err := filepath.Abs(scratch)
	if err != nil {
		return Fetched{}, fmt.Errorf("cannot find the scratch folder: %w", err)
	}
	f := &fetcher{access: access.narrow(a), scratch: scratch, tree: t}
	if a.Kind != Git {
		if f.client, err = newClient(f.access.Env); err != nil {
			return Fetched{}, err
		}
		defer f.client.CloseIdleConnections()
	}
	return f.get(ctx, a)
}

func (f *fetcher) probing() bool { return f.tree == nil }

func (f *fetcher) get(ctx context.Context, a Address) (Fetched, error) {
	var got Fetched
	err := errUnsupported
	switch a.Kind {
	case Git:
		got.Revision, err = f.git(ctx, a)
	case Registry:
		got, err = f.registry(ctx, a)
	case HTTP:
		if a.Archive == "" {
			got, err = f.pointer(ctx, a)
		} else {
			got.Revision, err = f.httpArchive(ctx, a)
		}
	case S3:
		got.Revision, err = f.s3(ctx, a)
	case OCI:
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
	next, err := parse(absolute(from, strings.TrimSpace(location)))
	if err == nil && next.Kind == Registry {
		err = errors.New("it names a registry module, not a download")
	}
	if err != nil {
		return Fetched{}, fmt.Errorf("the server points to an address that cannot be used: %w", err)
	}
	got, err := f.get(ctx, next)
	if err == nil || errors.Is(err, errRedirects) {
		return got, err
	}
	name := next.String()
	if u, err := url.Parse(next.Location); err == nil && next.Kind == HTTP {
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
