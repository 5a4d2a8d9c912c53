package address

import (
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// forgeSegments is the number of segments in host/owner/repository.
const forgeSegments = 3

var (
	scpStyle = regexp.MustCompile(`^([^@/:\s]+@[^@/:\s]+):/?(.+)$`)
	// badRef matches what git would read as a pattern, a range or a refspec.
	badRef = regexp.MustCompile(`[\s~^:?*\[\\]|\.\.|@\{|//|^/|/$`)
)

func isForge(host string) bool {
	return slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org"}, strings.ToLower(host))
}

// isRepositoryURL reports whether an HTTP address with no prefix names a git repository.
func isRepositoryURL(p parts) bool {
	u, err := parseURL(p.base, "https", "http")
	if params, _ := takeParameters(p.query, "archive"); err != nil || len(params) > 0 || cleanPath(u) != nil {
		return false
	}
	repo := strings.Trim(u.Path, "/")
	if strings.HasSuffix(repo, ".git") {
		return true
	}
	if !isForge(u.Host) || FormatOf(repo) != "" {
		return false
	}
	inGroup := strings.EqualFold(u.Host, "gitlab.com") && !strings.Contains(repo, "/-/") && !strings.HasPrefix(repo, "api/")
	return inGroup || strings.Count(repo, "/") == 1
}

func parseGit(p parts) (Address, error) {
	a := Address{Kind: Git}
	raw := p.base
	if host, _, _ := strings.Cut(raw, "/"); isForge(host) {
		var err error
		if raw, a.Subdir, err = expandShorthand(p); err != nil {
			return Address{}, err
		}
	}
	if err := a.setRemote(raw); err != nil {
		return Address{}, err
	}
	params, err := onlyParameters(p.query, "ref", "depth", "sshkey")
	if err != nil {
		return Address{}, err
	}
	key, err := base64.StdEncoding.DecodeString(params["sshkey"])
	if err != nil || !printable(strings.Join(strings.Fields(string(key)), "")) {
		return Address{}, errors.New("its sshkey parameter must be a private key file in base64")
	}
	a.SSHKey, a.Ref = string(key), params["ref"]
	switch lower := strings.ToLower(a.Ref); {
	case strings.HasPrefix(a.Ref, "-"):
		return Address{}, errOption
	case badRef.MatchString(a.Ref):
		return Address{}, errors.New(`its ref is not a branch, tag or commit; a folder goes before the "?", as in repo.git//folder?ref=main`)
	case IsCommitHash(lower):
		a.Ref = lower
	}
	return a, nil
}

// expandShorthand turns host/owner/repository[/folder] into a URL and a folder.
func expandShorthand(p parts) (remote, subdir string, err error) {
	host, rest, _ := strings.Cut(p.base, "/")
	segments, err := cleanSegments(rest)
	if err != nil {
		return "", "", err
	}
	segments = slices.Insert(segments, 0, host)
	if len(segments) < forgeSegments {
		return "", "", errors.New("it names no repository; write it like github.com/owner/repository")
	}
	end := forgeSegments
	if i := slices.IndexFunc(segments, func(s string) bool { return strings.HasSuffix(s, ".git") }); i >= end {
		end = i + 1
	} else if p.subdir != "" && strings.EqualFold(segments[0], "gitlab.com") {
		end = len(segments) // GitLab's groups nest.
	}
	repo := strings.TrimSuffix(strings.Join(segments[:end], "/"), ".git")
	return "https://" + repo + ".git", strings.Join(segments[end:], "/"), nil
}

// ParseGitRemote reads a remote as git itself writes it, for example in .gitmodules: a URL, or
// user@host:path. Unlike Parse, it knows no shorthands, folders or parameters.
func ParseGitRemote(remote string) (Address, error) {
	a := Address{Kind: Git}
	err := a.setRemote(remote)
	return a, err
}

// setRemote sets the location and credentials from a URL or from user@host:path.
func (a *Address) setRemote(raw string) error {
	if localPath.MatchString(raw) {
		return ErrLocal
	}
	if m := scpStyle.FindStringSubmatch(raw); m != nil {
		raw = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := parseURL(raw, "https", "http", "ssh", "git")
	if err != nil {
		return err
	}
	if err := cleanGitPath(u); err != nil {
		return err
	}
	a.takeUser(u)
	if u.Scheme == "ssh" && a.Username != "" {
		if strings.HasPrefix(a.Username, "-") {
			return errOption
		}
		// Git decodes the URL before it looks for the host, so these characters could make it connect
		// to a different host.
		if strings.ContainsAny(a.Username, "/:[]") {
			return ErrBadURL
		}
		// An SSH user name, such as git, is part of the location and is not a secret.
		u.User, a.Username = url.User(a.Username), ""
	}
	a.Location = strings.TrimRight(u.String(), "/")
	return nil
}
