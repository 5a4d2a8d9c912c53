package address

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLocationsHaveOneMeaning(t *testing.T) {
	for module, want := range (texts{
		"git::https://h.test:443/a/./x/%2E%2e/r.git/": "https://h.test/a/r.git",
		"git::http://h.test:080/../%61/my repo":       "http://h.test/a/my%20repo",
		"git@h.test:a/../b/r.git":                     "ssh://git@h.test/b/r.git",
		"github.com/o/../p/r":                         "https://github.com/p/r.git",
		"https://[::1]:443/x/../a%2Fb/%7Em.zip":       "https://[::1]/a%2Fb/%7Em.zip",
		"https://h.test:/a/":                          "https://h.test/a/",
		"s3::https://h.test:443/b/a%2F..b/k.zip":      "https://h.test/b/a/..b/k.zip",
		"oci://h.test:443/a":                          "h.test/a",

		"git::https://h.test/a%2fb": "", "git::https://h.test/a b%2Fc": "", `git::https://h.test/a\b`: "", "git::https://h.test/a/%252e%252e/b": "",
		"https://h.test/a/..%2Fm.zip": "", "https://h.test/a/..;/m.zip": "", "https://h.test/a%5Cm.zip": "", "s3://b/a/../k.zip": "", "oci://h.test/a/../b": "",
	}) {
		if a, err := Parse(module, ""); a.Location != want {
			t.Errorf("%s is at %q (%v), want %q", module, a.Location, err, want)
		}
	}
}

func TestACleanLocationStaysAsItIs(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/", ".", "..", "%2e", "%2F", "%25", "2e", ";", " ", `\`, ".git"}), 0, 10)
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{"git::", "https::"}).Draw(t, "kind")
		a, err := Parse(kind+"https://h.test/"+strings.Join(pieces.Draw(t, "path"), ""), "")
		if err != nil {
			return
		}
		again, err := Parse(kind+a.Location, "")
		segments := strings.Split(unescape(a.Location), "/")
		if err != nil || again.Location != a.Location || slices.Contains(segments, "..") {
			t.Fatalf("%s became %s (%v)", a.Location, again.Location, err)
		}
	})
}

func TestCleanRelativePath(t *testing.T) {
	for name, want := range map[string]string{
		"": ".", "./a//b/": "a/b", "a/../b": "b", "..a": "..a", "größe 1": "größe 1",
		"..": "", "a/../../b": "", "/a": "", "a\x00": "",
	} {
		if got, err := CleanRelativePath(name); got != want || (err != nil) != (want == "") {
			t.Errorf("CleanRelativePath(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}
