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
	// untrustedRef matches the short forms of refs that people without push access can create.
	untrustedRef = regexp.MustCompile(`^(?:(?:pull|pull-requests|merge-requests)/[\d*]+/|changes/[\d*]+/[\d*]+/|remotes/)`)
)

// normalRef lowers a commit hash, and adds refs/ to a ref that names its namespace, such as
// heads/main.
func normalRef(ref string) string {
	switch {
	case commitHash.MatchString(ref):
		return strings.ToLower(ref)
	case strings.HasPrefix(ref, "heads/"), strings.HasPrefix(ref, "tags/"), untrustedRef.MatchString(ref):
		return "refs/" + ref
	}
	return ref
}

// coversRef reports whether a pattern's ref covers a git ref. Both must be in normal form.
func coversRef(pattern, ref string) bool {
	name, own := ref, true
	if rest, full := strings.CutPrefix(ref, "refs/"); full {
		var space string
		space, name, _ = strings.Cut(rest, "/")
		own = space == "heads" || space == "tags"
		if !own && !strings.HasPrefix(pattern+"/", "refs/"+space+"/") {
			return false
		}
	}
	switch {
	case pattern == "" || pattern == anything:
		return own
	case ref == "" || ref == head:
		return pattern == head
	case shortHash.MatchString(ref), commitHash.MatchString(pattern):
		// A pattern such as 2024* is meant for names, and must not match an abbreviated hash. A
		// branch that is named like a commit is not that commit either. So a name that could be a
		// hash has to start with heads/ or tags/.
		return pattern == ref || pattern == "*"
	case strings.HasPrefix(pattern, "refs/"):
		return glob(pattern, ref, '/')
	}
	return glob(pattern, name, '/')
}

// exactVersion returns the version that a constraint names, or "" if the constraint is a range.
// Build metadata is dropped, as it is when a version is resolved.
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
