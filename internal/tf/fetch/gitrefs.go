package fetch

import (
	"context"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// A refListing is the parsed output of git ls-remote.
type refListing struct {
	hashes        map[string]string
	defaultBranch string
}

// candidates returns the refs that a name may stand for, in git's order of precedence. Only a name
// that starts with refs/ can mean something other than a branch or a tag.
func candidates(name string) []string {
	switch {
	case name == "" || name == head:
		return []string{head}
	case strings.HasPrefix(name, "refs/"):
		return []string{name}
	case !isOtherRef("refs/" + name):
		// git would also try a branch named tags/v1, but a grant for tags must not allow a branch.
		return []string{"refs/" + name}
	}
	return slices.Compact([]string{"refs/tags/" + name, "refs/heads/" + name, "refs/heads/" + strings.TrimPrefix(name, "origin/")})
}

func isOtherRef(ref string) bool {
	return !strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(ref, "refs/tags/")
}

// list asks the server, in one request, for every ref that the names may stand for.
func (r *repository) list(ctx context.Context, names ...string) (refListing, error) {
	var patterns []string
	for _, name := range names {
		for _, ref := range candidates(name) {
			patterns = append(patterns, ref, ref+"^{}")
		}
	}
	args := []string{"ls-remote", "--symref"}
	if !slices.ContainsFunc(patterns, isOtherRef) {
		args = append(args, "--heads", "--tags") // The server then need not list its pull requests.
	}
	out, err := r.output(ctx, slices.Concat(args, []string{"--", r.address.Location}, patterns)...)
	return parseListing(out), err
}

func parseListing(out string) refListing {
	l := refListing{hashes: map[string]string{}, defaultBranch: head}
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

// pick returns the first of a name's candidates that the server listed.
func (l refListing) pick(name string) (resolvedRef, bool) {
	for _, ref := range candidates(name) {
		if ref == head {
			name = l.defaultBranch
		}
		// An annotated tag is listed twice. The entry with the suffix ^{} has the commit's hash.
		for _, listed := range []string{ref + "^{}", ref} {
			if hash, ok := l.hashes[listed]; ok {
				return resolvedRef{name: name, ref: ref, hash: hash}, true
			}
		}
	}
	return resolvedRef{}, false
}
