package flux

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

var (
	fullCommit = regexp.MustCompile(`^(?i:[0-9a-f]{40}|[0-9a-f]{64})$`)
	// ambiguousBranch matches the branch names that would mean something else as an address's ref.
	ambiguousBranch = regexp.MustCompile(`^(?:(?:refs|heads|tags|remotes|pull|pull-requests|merge-requests|changes)/|HEAD$|[0-9a-fA-F]{4,}$)`)
	plainName       = regexp.MustCompile(`^(?:[A-Za-z0-9$][\w.-]*)?$`)
)

// versionRange returns the fields by which Flux picks a tag, or "" if the spec names its version.
func (s *spec) versionRange(kind string) string {
	r := &s.Ref
	if kind == Bucket || r.SemVer == "" || r.Commit+r.Name+r.Digest != "" {
		return ""
	}
	// Flux's manual and its code disagree on whether a git tag or a range wins, so both are
	// included. The artifact's revision shows which tag was picked.
	return strings.TrimSpace(r.SemVer + " " + r.SemVerFilter + " " + r.Tag)
}

// upstream returns the address that Flux fetches from. With a version range, the address has no Ref
// until Flux has picked a revision.
func (s *spec) upstream(kind, revision string) (address.Address, error) {
	if kind == Bucket {
		return s.bucket()
	}
	u, err := plainURL(s.URL)
	if err != nil {
		return address.Address{}, fmt.Errorf("its spec.url %w", err)
	}
	locate, ranged := s.git, s.versionRange(kind) != ""
	picked := run.TagRef(address.Git, revision)
	if kind == OCIRepository {
		locate, picked = s.oci, run.TagRef(address.OCI, revision)
	}
	if !ranged {
		picked = ""
	} else if revision != "" && picked == "" {
		return address.Address{}, errors.New("its revision names no tag, although it has spec.ref.semver; have Flux reconcile it")
	}
	a, err := locate(u, picked)
	if ranged && picked == "" {
		a.Ref = ""
	}
	return a.WithoutLogin(), err
}

func (s *spec) git(u *url.URL, picked string) (address.Address, error) {
	r := &s.Ref
	ref := cmp.Or(r.Branch, "master")
	switch {
	case r.Commit != "" && !fullCommit.MatchString(r.Commit):
		return address.Address{}, errors.New("its spec.ref.commit is not a full hash; give all the digits")
	case r.Commit != "":
		ref = r.Commit
	case r.Name != "":
		ref = strings.TrimSuffix(r.Name, "^{}")
	case picked != "":
		ref = picked
	case r.Tag != "":
		ref = "refs/tags/" + r.Tag
	case ambiguousBranch.MatchString(ref):
		ref = "refs/heads/" + ref
	}
	return address.Parse("git::"+u.String()+"?ref="+escape(ref), "")
}

func (s *spec) oci(u *url.URL, picked string) (address.Address, error) {
	if u.Scheme != "oci" {
		return address.Address{}, errors.New("its spec.url does not start with oci://; correct it")
	}
	if !strings.ContainsAny(u.Host, ".:") && u.Host != "localhost" {
		u = &url.URL{Scheme: u.Scheme, Host: "docker.io", Path: "/" + u.Host + u.Path} // Flux defaults to Docker Hub.
	}
	if s.Ref.Digest != "" {
		return address.Parse(u.String()+"?digest="+escape(s.Ref.Digest), "")
	}
	return address.Parse(u.String()+"?tag="+escape(cmp.Or(picked, s.Ref.Tag, "latest")), "")
}

// bucket returns a bucket of any cloud as an S3 address, whose folders are the objects' prefixes.
func (s *spec) bucket() (address.Address, error) {
	endpoint := "https://" + s.Endpoint
	switch {
	case s.Provider == "gcp":
		endpoint = "https://storage.googleapis.com" // Flux ignores spec.endpoint.
	case s.Provider == "azure":
		endpoint = s.Endpoint
	case s.Insecure:
		endpoint = "http://" + s.Endpoint
	}
	u, err := plainURL(endpoint)
	if err != nil {
		return address.Address{}, fmt.Errorf("its spec.endpoint %w", err)
	}
	if s.BucketName == "" || !plainName.MatchString(s.BucketName) || !plainName.MatchString(s.Region) {
		return address.Address{}, errors.New("its spec.bucketName or spec.region is not a name; correct it")
	}
	a := address.Address{Kind: address.S3}
	aws := address.AWSHost.FindStringSubmatch(strings.ToLower(u.Hostname()))
	if aws != nil {
		a.Region = s.Region
	}
	u.Path = strings.TrimRight(u.Path, "/")
	if aws != nil && aws[1] != "" || u.Path != "" && s.Provider != "azure" {
		return address.Address{}, errors.New("its spec.endpoint names a bucket or a path; give the service's host alone")
	}
	a.Location = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path + "/" + s.BucketName}).String()
	return a, nil
}

// plainURL accepts only a URL that Flux, the upstream server and a module pattern all read in the
// same way. Its error is worded to follow a field's name, and never quotes the URL.
func plainURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme == "" || u.Hostname() == "" {
		return nil, errors.New("is not a valid URL; correct it")
	}
	dots := func(segment string) bool { return segment == "." || strings.HasPrefix(segment, "..") }
	if strings.ContainsAny(raw, "?#") || strings.Contains(u.Path, "//") || strings.Contains(u.Path, `\`) || slices.ContainsFunc(strings.Split(u.Path, "/"), dots) {
		return nil, errors.New("has a query, a fragment, a backslash, a double slash or a dot segment; write it plainly")
	}
	return u, nil
}

// escape encodes a space as %20, because an address does not read "+" as a space.
func escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
