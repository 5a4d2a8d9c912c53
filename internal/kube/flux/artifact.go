package flux

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// maxField bounds an artifact's URL and its revision, in bytes.
const maxField = 2048

var (
	supportedDigest = regexp.MustCompile(`^(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$`)
	fileName        = regexp.MustCompile(`^\w[\w.:-]*$`)

	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

type artifact struct {
	URL      string `json:"url"`
	Digest   string `json:"digest"`
	Revision string `json:"revision"`
}

// check validates an artifact, because a tenant may be able to write the source's status.
func (a *artifact) check(ref Reference, storage Storage) error {
	switch {
	case a.Digest == "":
		return errors.New("it has no digest; upgrade Flux to 2.0 or later")
	case !supportedDigest.MatchString(a.Digest):
		return errors.New("its digest is not a SHA-256, SHA-384 or SHA-512; set source-controller's --artifact-digest-algo to one of those")
	case max(len(a.URL), len(a.Revision)) > maxField || strings.ContainsFunc(a.Revision, unicode.IsControl):
		return errors.New("its URL or revision is not one line of at most 2,048 bytes; have Flux reconcile the source")
	}
	u, err := webURL(a.URL)
	if err != nil {
		return fmt.Errorf("its URL %w", err)
	}
	if storage.url == nil {
		return nil
	}
	want := path.Join("/", storage.url.Path, strings.ToLower(ref.Kind), ref.Namespace, ref.Name) + "/"
	folder, file := path.Split(u.Path)
	if server(u) != server(storage.url) || folder != want || u.RawPath != "" || !fileName.MatchString(file) {
		return fmt.Errorf("its URL, %s, is not in %s://%s%s; have Flux reconcile the source, or correct the provider's --flux-storage-url", u, storage.url.Scheme, storage.url.Host, want)
	}
	return nil
}

// Storage is the file server that artifacts must come from. The zero value allows any server.
type Storage struct {
	url *url.URL
}

// ParseStorage parses the URL of source-controller's file server. An empty URL allows any server.
func ParseStorage(raw string) (Storage, error) {
	if raw == "" {
		return Storage{}, nil
	}
	u, err := webURL(raw)
	if err != nil {
		return Storage{}, fmt.Errorf("--flux-storage-url %w, as in http://source-controller.flux-system.svc.cluster.local", err)
	}
	return Storage{url: u}, nil
}

func webURL(raw string) (*url.URL, error) {
	u, err := plainURL(raw)
	if err == nil && (defaultPorts[u.Scheme] == "" || u.User != nil) {
		return nil, errors.New("is not an http:// or https:// URL without a login; correct it")
	}
	return u, err
}

// server returns a URL's normalised scheme, host and port. Flux ends its own host name with a dot.
func server(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") + ":" + cmp.Or(u.Port(), defaultPorts[u.Scheme])
}
