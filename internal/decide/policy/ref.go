package policy

import (
	"errors"
	"regexp"
	"strings"

	goversion "github.com/hashicorp/go-version"
)

const head = "HEAD"

var (
	commitHash = regexp.MustCompile(`^(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	shortHash  = regexp.MustCompile(`^[0-9a-fA-F]{4,}$`)
	// proposal finds the short forms of the refs that people without the right to push can make.
	proposal = regexp.MustCompile(`^(?:(?:pull|pull-requests|merge-requests)/[\d*]+/|changes/[\d*]+/[\d*]+/|remotes/)`)
)

// normalRef gives a git ref in full if it says what it is, as heads/main does.
func normalRef(ref string) string {
	switch {
	case commitHash.MatchString(ref):
		return strings.ToLower(ref)
	case strings.HasPrefix(ref, "heads/"), strings.HasPrefix(ref, "tags/"), proposal.MatchString(ref):
		return "refs/" + ref
	}
	return ref
}

// coversRef takes both in normal form.
func coversRef(pattern, ref string) bool {
	name, own := ref, true
	if rest, full := strings.CutPrefix(ref, "refs/"); full {
		var space string
		space, name, _ = strings.Cut(rest, "/")
		if own = space == "heads" || space == "tags"; !own && !strings.HasPrefix(pattern+"/", "refs/"+space+"/") {
			return false
		}
	}
	switch {
	case pattern == "" || pattern == anything:
		return own
	case ref == "" || ref == head:
		return pattern == head
	case shortHash.MatchString(ref), commitHash.MatchString(pattern):
		// 2024* is about names, and a branch that is named like a commit is not that commit.
		// A name that could be a short hash has to say heads/ or tags/.
		return pattern == ref || pattern == "*"
	case strings.HasPrefix(pattern, "refs/"):
		return glob(pattern, ref, '/')
	}
	return glob(pattern, name, '/')
}

// exactVersion returns the one version that a constraint names, or none. As in
// choosing a version, build metadata does not count.
func exactVersion(constraint string) string {
	v, err := goversion.NewVersion(strings.Trim(constraint, "= \t"))
	if err != nil {
		return ""
	}
	version, _, _ := strings.Cut(v.String(), "+")
	return version
}

func versionPattern(text string) (string, error) {
	version := exactVersion(text)
	if wild(text) {
		version = strings.TrimPrefix(strings.Trim(text, "= "), "v")
	}
	if version == "" || strings.ContainsAny(version, "<>~!=, [{?") {
		return "", errors.New("its version is not one version or a wildcard; write it like ?version=5.1.0 or ?version=5.*")
	}
	return version, nil
}
