package address

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var (
	ociRepository = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*$`)
	ociTag        = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	ociDigest     = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

func parseOCI(p parts) (Address, error) {
	u, err := parseURL(p.base, "oci")
	if err != nil {
		return Address{}, err
	}
	params, err := onlyParameters(p.query, "tag", "digest")
	if err != nil {
		return Address{}, err
	}
	repo, digest, _ := strings.Cut(strings.Trim(u.Path, "/"), "@")
	repo, tag, _ := strings.Cut(repo, ":")
	if len(params) > 1 || len(params) == 1 && tag+digest != "" {
		return Address{}, errors.New("it names its version twice; keep one tag or digest")
	}
	tag, digest = cmp.Or(tag, params["tag"], "latest"), cmp.Or(digest, params["digest"])
	switch {
	case !ociRepository.MatchString(repo):
		return Address{}, errors.New("an OCI address needs a repository in lower case, as in oci://host/team/module?tag=v1")
	case !ociTag.MatchString(tag):
		return Address{}, errors.New("its tag may hold only letters, digits, dots, dashes and underscores")
	case digest != "" && !ociDigest.MatchString(digest):
		return Address{}, errors.New("its digest must be sha256: and 64 hexadecimal digits")
	}
	a := Address{Kind: OCI, Ref: cmp.Or(digest, tag)}
	a.takeUser(u)
	a.Location = strings.TrimPrefix((&url.URL{Scheme: "oci", Host: u.Host, Path: "/" + repo}).String(), "oci://")
	return a, nil
}
