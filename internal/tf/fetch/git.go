package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

const head = "HEAD"

var (
	errNoRef  = errors.New("check the address's ref")
	errNotOwn = fmt.Errorf("on no branch or tag of the repository, and no grant names that commit; %w", errNoRef)

	branchesAndTags = []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}

	shortCommit = regexp.MustCompile(`^[0-9a-fA-F]{4,63}$`)
)

// A target is what a ref stands for. A commit has only a hash, perhaps a short one.
type target struct {
	name string // as shown
	ref  string // as fetched
	hash string
}

func (t target) revision() string {
	if t.name == "" {
		return objectFormat(t.hash) + ":" + t.hash
	}
	return t.name + "@" + objectFormat(t.hash) + ":" + t.hash
}

func objectFormat(hash string) string {
	if len(hash) == 2*sha256.Size {
		return "sha256"
	}
	return "sha1"
}

func (f *fetcher) git(ctx context.Context, a address.Address) (string, error) {
	var t target
	r, err := f.open(ctx, a, f.access, func(r *repository) (err error) {
		if t, err = r.resolve(ctx); err != nil || f.probing() && address.IsCommitHash(t.hash) {
			return err
		}
		// The ref may have moved meanwhile: the revision is what arrived.
		t.hash, err = r.download(ctx, t, f.probing())
		return err
	})
	if err != nil {
		return "", err
	}
	defer r.remove()
	if !f.probing() {
		err = f.export(ctx, r, t.hash, "", 0)
	}
	return t.revision(), err
}

// gitRevisions asks once for many refs. One that is not listed has no revision.
func (f *fetcher) gitRevisions(ctx context.Context, a address.Address, refs []string) ([]string, error) {
	var found listing
	r, err := f.open(ctx, a, f.access, func(r *repository) (err error) {
		found, err = r.list(ctx, refs...)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.remove()
	revisions := make([]string, len(refs))
	for i, ref := range refs {
		if t, ok := found.pick(ref); ok {
			revisions[i] = t.revision()
		}
	}
	return revisions, nil
}

// resolve asks the server what the address's ref stands for.
func (r *repository) resolve(ctx context.Context) (target, error) {
	ref := r.address.Ref
	if address.IsCommitHash(ref) {
		return target{hash: ref}, r.checkOwn(ctx, ref)
	}
	found, err := r.list(ctx, ref)
	if err != nil {
		return target{}, err
	}
	if t, ok := found.pick(ref); ok {
		return t, nil
	}
	switch {
	case shortCommit.MatchString(ref):
		return target{hash: strings.ToLower(ref)}, nil
	case ref == "":
		return target{}, fmt.Errorf("the repository is empty or has no default branch; %w", errNoRef)
	}
	return target{}, fmt.Errorf("the repository has no branch or tag %q; %w", ref, errNoRef)
}

// checkOwn refuses a commit that is on no branch or tag. A forge also serves
// those of pull requests and of forks, which anyone can write.
func (r *repository) checkOwn(ctx context.Context, hash string) error {
	if r.access.AnyCommit {
		return nil
	}
	tips, err := r.output(ctx, "ls-remote", "--heads", "--tags", "--", r.address.Location)
	if err != nil || strings.Contains("\n"+tips, "\n"+hash+"\t") {
		return err
	}
	defer os.RemoveAll(r.gitDir()) // It has no files, and would be taken to be complete.
	if err := r.create(ctx, objectFormat(hash)); err != nil {
		return err
	}
	if err := r.fetch(ctx, append([]string{"--filter=tree:0", "--", r.address.Location}, branchesAndTags...)...); err != nil {
		return err
	}
	return r.checkReachable(ctx, hash)
}

// checkReachable asks the clone's refs. That it holds a commit proves nothing,
// since git fetches what a partial clone lacks.
func (r *repository) checkReachable(ctx context.Context, hash string) error {
	ref, err := r.output(ctx, r.inClone("for-each-ref", "--count=1", "--format=%(refname)", "--contains="+hash, "refs/heads", "refs/tags")...)
	if ref == "" && (err == nil || errors.Is(err, errGit)) {
		return fmt.Errorf("the commit %s is %w", hash, errNotOwn)
	}
	return err
}

// download fetches as little as the server allows, and returns the commit's hash.
func (r *repository) download(ctx context.Context, t target, commitsOnly bool) (string, error) {
	if err := r.create(ctx, objectFormat(t.hash)); err != nil {
		return "", err
	}
	want, local, everything := t.hash, t.hash, branchesAndTags
	if t.ref != "" {
		want, local, everything = t.ref, "FETCH_HEAD", []string{t.ref}
	}
	err := errGit
	if address.IsCommitHash(t.hash) {
		err = r.fetch(ctx, "--depth=1", "--", r.address.Location, want)
	}
	// No server looks up a short hash, and some refuse a full one or a shallow fetch.
	if errors.Is(err, errGit) {
		args := append([]string{"--", r.address.Location}, everything...)
		if commitsOnly {
			args = append([]string{"--filter=tree:0"}, args...)
		}
		err = r.fetch(ctx, args...)
	}
	if err != nil {
		return "", err
	}
	hash, err := r.output(ctx, r.inClone("rev-parse", "--verify", "--quiet", local+"^{commit}")...)
	if errors.Is(err, errGit) {
		return "", fmt.Errorf("the repository has no branch or tag %q, nor a single such commit on one; %w", want, errNoRef)
	}
	if err == nil && !address.IsCommitHash(t.hash) {
		err = r.checkReachable(ctx, hash)
	}
	return hash, err
}

func (r *repository) create(ctx context.Context, format string) error {
	if _, err := r.output(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format, r.gitDir()); err != nil {
		return err
	}
	// With these, git archive gives exactly the files of a checkout.
	return writePrivate(filepath.Join(r.gitDir(), "info", "attributes"), "* -export-ignore -export-subst")
}
