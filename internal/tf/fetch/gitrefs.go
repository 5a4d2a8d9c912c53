package fetch

import (
	"context"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// A listing is what ls-remote found.
type listing struct {
	hashes        map[string]string
	defaultBranch string
}

// candidates returns the refs that a name may stand for, in git's own order. Only
// a full name reaches beyond the branches and tags.
func candidates(name string) []string {
	switch {
	case name == "" || name == head:
		return []string{head}
	case strings.HasPrefix(name, "refs/"):
		return []string{name}
	case !isOtherRef("refs/" + name):
		// Git would go on to a branch named tags/v1, which a grant for tags does not cover.
		return []string{"refs/" + name}
	}
	return slices.Compact([]string{"refs/tags/" + name, "refs/heads/" + name, "refs/heads/" + strings.TrimPrefix(name, "origin/")})
}

func isOtherRef(ref string) bool {
	return !strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(ref, "refs/tags/")
}

// list asks the server, once, for all that the names may stand for.
func (r *repository) list(ctx context.Context, names ...string) (listing, error) {
	var patterns []string
	for _, name := range names {
		for _, ref := range candidates(name) {
			patterns = append(patterns, ref, ref+"^{}")
		}
	}
	args := []string{"ls-remote", "--symref"}
	if !slices.ContainsFunc(patterns, isOtherRef) {
		args = append(args, "--heads", "--tags") // They spare the server listing its pull requests.
	}
	out, err := r.output(ctx, slices.Concat(args, []string{"--", r.address.Location}, patterns)...)
	return parseListing(out), err
}

func parseListing(out string) listing {
	l := listing{hashes: map[string]string{}, defaultBranch: head}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if branch, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == head {
			l.defaultBranch = branch
		} else if address.IsCommitHash(value) {
			l.hashes[ref] = value
		}
	}
	return l
}

// pick finds the first of a name's candidates.
func (l listing) pick(name string) (target, bool) {
	for _, ref := range candidates(name) {
		if ref == head {
			name = l.defaultBranch
		}
		// An annotated tag is listed twice, and its commit has the suffix.
		for _, listed := range []string{ref + "^{}", ref} {
			if hash, ok := l.hashes[listed]; ok {
				return target{name: name, ref: ref, hash: hash}, true
			}
		}
	}
	return target{}, false
}
