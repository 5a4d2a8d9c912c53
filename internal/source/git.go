package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

const head = "HEAD"

var (
	errNoRef = errors.New("check the address's ref")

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

func (f *fetcher) git(ctx context.Context, a Address) (string, error) {
	r, err := f.newRepository(a, f.access)
	if err != nil {
		return "", err
	}
	defer r.remove()

	t, err := r.resolve(ctx)
	if err != nil {
		return "", err
	}
	if f.probing() && fullCommit.MatchString(t.hash) {
		return t.revision(), nil
	}
	// The ref may have moved meanwhile: the revision is what arrived.
	if t.hash, err = r.download(ctx, t, f.probing()); err != nil {
		return "", err
	}
	if !f.probing() {
		err = f.export(ctx, r, t.hash, "", 0)
	}
	return t.revision(), err
}

// resolve asks the server what the address's ref stands for.
func (r *repository) resolve(ctx context.Context) (target, error) {
	ref := r.address.Ref
	if fullCommit.MatchString(ref) {
		return target{hash: ref}, nil
	}
	args, candidates := []string{"ls-remote", "--symref"}, []string{ref}
	switch {
	case ref == "" || ref == head:
		candidates = []string{head}
	case !strings.HasPrefix(ref, "refs/"):
		// In git's own order. The flags spare the server listing its pull requests.
		candidates = []string{"refs/" + ref, "refs/tags/" + ref, "refs/heads/" + ref, "refs/heads/" + strings.TrimPrefix(ref, "origin/")}
		args = append(args, "--heads", "--tags")
	}
	args = append(args, "--", r.address.Location)
	for _, c := range candidates {
		args = append(args, c, c+"^{}")
	}
	out, err := r.output(ctx, args...)
	if err != nil {
		return target{}, err
	}
	if t, ok := pickRef(out, ref, candidates); ok {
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

// pickRef finds the first of the candidates in the output of ls-remote.
func pickRef(listing, name string, candidates []string) (target, bool) {
	hashes, defaultBranch := map[string]string{}, head
	for line := range strings.Lines(listing) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if branch, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == head {
			defaultBranch = branch
		} else if fullCommit.MatchString(value) {
			hashes[ref] = value
		}
	}
	for _, ref := range candidates {
		if ref == head {
			name = defaultBranch
		}
		// An annotated tag is listed twice, and its commit has the suffix.
		for _, listed := range []string{ref + "^{}", ref} {
			if hash, ok := hashes[listed]; ok {
				return target{name: name, ref: ref, hash: hash}, true
			}
		}
	}
	return target{}, false
}

// download fetches as little as the server allows, and returns the commit's hash.
func (r *repository) download(ctx context.Context, t target, commitsOnly bool) (string, error) {
	if err := r.create(ctx, objectFormat(t.hash)); err != nil {
		return "", err
	}
	want, local, everything := t.hash, t.hash, []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	if t.ref != "" {
		want, local, everything = t.ref, "FETCH_HEAD", []string{t.ref}
	}
	err := errGit
	if fullCommit.MatchString(t.hash) {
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
		return "", fmt.Errorf("the repository has no branch, tag or single commit %q; %w", want, errNoRef)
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
