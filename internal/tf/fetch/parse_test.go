package fetch

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/address"
)

var (
	someHash   = strings.Repeat("ab", 20)
	someDigest = "sha256:" + strings.Repeat("cd", 32)
)

var accepted = map[string]address.Address{
	"\ufeff git::https://Git.Example.com/a/b.git//x/./y/?ref=v1+2&depth=1\r\n": {Kind: address.Git, Location: "https://git.example.com/a/b.git", Subdir: "x/y", Ref: "v1+2"},

	"git::http://h.test/r//.?ref=" + strings.ToUpper(someHash): {Kind: address.Git, Location: "http://h.test/r", Ref: someHash},

	"https://me:p%40ss@h.test/r.git":        {Kind: address.Git, Location: "https://h.test/r.git", Username: "me", Password: "p@ss"},
	"git@h.test:a/b.git//m?sshkey=a2V5":     {Kind: address.Git, Location: "ssh://git@h.test/a/b.git", Subdir: "m", SSHKey: "key"},
	"git::git@h.test:a/b?ref=feature%2Fx":   {Kind: address.Git, Location: "ssh://git@h.test/a/b", Ref: "feature/x"},
	"ssh://git@h.test:22/a":                 {Kind: address.Git, Location: "ssh://git@h.test/a"},
	"github.com/o/r/modules/x":              {Kind: address.Git, Location: "https://github.com/o/r.git", Subdir: "modules/x"},
	"git::github.com/o/r.git//x":            {Kind: address.Git, Location: "https://github.com/o/r.git", Subdir: "x"},
	"bitbucket.org/o/r":                     {Kind: address.Git, Location: "https://bitbucket.org/o/r.git"},
	"gitlab.com/g/s/r.git":                  {Kind: address.Git, Location: "https://gitlab.com/g/s/r.git"},
	"gitlab.com/g/s/r//m?ref=v1":            {Kind: address.Git, Location: "https://gitlab.com/g/s/r.git", Subdir: "m", Ref: "v1"},
	"https://github.com/o/r/":               {Kind: address.Git, Location: "https://github.com/o/r"},
	"gitlab.com/g/vpc/aws":                  {Kind: address.Registry, Location: "gitlab.com/g/vpc/aws"},
	"o/vpc/aws//modules/x":                  {Kind: address.Registry, Location: "o/vpc/aws", Subdir: "modules/x"},
	"Registry.Terraform.io/o/vpc/aws":       {Kind: address.Registry, Location: "registry.terraform.io/o/vpc/aws"},
	"https://github.com/o/r/archive/v1.zip": {Kind: address.HTTP, Location: "https://github.com/o/r/archive/v1.zip", Archive: "zip"},
	"https://h.test/m//*?z=1&archive=tgz&a": {Kind: address.HTTP, Location: "https://h.test/m", Archive: "tar.gz", Subdir: "*", Query: "z=1&a"},
	"https://modules.zip":                   {Kind: address.HTTP, Location: "https://modules.zip"},
	"s3://b/k.zip?region=r&version=v":       {Kind: address.S3, Location: "s3://b/k.zip", Archive: "zip", Region: "r", Ref: "v"},
	"b.s3.amazonaws.com/k.tar":              {Kind: address.S3, Location: "https://b.s3.amazonaws.com/k.tar", Archive: "tar"},
	"oci://h.test/a/b":                      {Kind: address.OCI, Location: "h.test/a/b", Ref: "latest"},
	"oci://h.test:5000/a:v1//m":             {Kind: address.OCI, Location: "h.test:5000/a", Ref: "v1", Subdir: "m"},
	"oci://h.test/a:v1@" + someDigest:       {Kind: address.OCI, Location: "h.test/a", Ref: someDigest},
	"oci://h.test/a?digest=" + someDigest:   {Kind: address.OCI, Location: "h.test/a", Ref: someDigest},

	"https://h.test/m.tar.zst?checksum=" + someHash: {Kind: address.HTTP, Location: "https://h.test/m.tar.zst", Archive: "tar.zst", Checksum: "sha1:" + someHash},
}

func TestParse(t *testing.T) {
	for module, want := range accepted {
		t.Run(module, func(t *testing.T) { same(t, want, mustParse(t, module)) })
	}
}

func TestParseRefuses(t *testing.T) {
	for module, cause := range map[string]error{
		"./m": address.ErrLocal, "../m": address.ErrLocal, "/m": address.ErrLocal, `C:\m`: address.ErrLocal, "file:///m": address.ErrLocal, "file::m": address.ErrLocal,
		"git::/m": address.ErrLocal, "git::file:///m": address.ErrLocal,
		"ext::x": address.ErrUnsupported, "hg::https://h.test/r": address.ErrUnsupported, "gcs::https://h.test/b": address.ErrUnsupported,
		"www.googleapis.com/storage/v1/b/m.zip": address.ErrUnsupported, "ftp://h.test/m.zip": address.ErrUnsupported,
		"git::ext::x": address.ErrUnknownForm, "vpc": address.ErrUnknownForm, "h.test/o/r": address.ErrUnknownForm,
		"git::--help": address.ErrOption, "ssh://-v/r": address.ErrOption, "ssh://%2Dv@h.test/r": address.ErrOption, "git@-v:r": address.ErrOption,
		"ssh://other.test%2Fr@h.test/r":     address.ErrBadURL,
		"github.com/o/r?ref=--help":         address.ErrOption,
		"https://me:hunter2/@h.test/r.git":  address.ErrBadURL,
		"https://me:hunter2#x@h.test/r.git": address.ErrBadURL,
		"https://h.test/r%0A.git":           address.ErrBadURL,

		"github.com/o/r?ref=wip&ref=v1": nil, "github.com/o/r?ref=v1;x": nil, "github.com/o/r?ref=v1%zz": nil,
		"s3://b/m.zip?region=fips-cn-north-1": nil, "s3://b/m.zip?region=aws-cn-global": nil,
		"": nil, "locals {\n}": nil, "github.com/o": nil, "github.com/o/r//a/../..": nil, "github.com/o/r?ref=a:b": nil,
		"github.com/o/r?ref=main//dir": nil, "github.com/o/r?hunter2": nil, "github.com/o/r?sshkey=hunter2!": nil,
		"o/vpc/aws?ref=1": nil, "https://h.test/m?archive=rar": nil, "https://h.test/m.zip?checksum=sha256:ab": nil,
		"s3://bucket": nil, "s3://bucket/folder/": nil, "oci://h.test": nil, "oci://h.test/a:v1?tag=v2": nil,
		"oci://h.test/a@sha256:ab": nil,
	} {
		_, err := address.Parse(module, "")
		if err == nil || cause != nil && !errors.Is(err, cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q) = %v, want %v and no secret", module, err, cause)
		}
	}
}

func TestParseVersion(t *testing.T) {
	a, err := address.Parse("o/vpc/aws", " ~> 1.2 ")
	must(t, err)
	same(t, "~> 1.2", a.Ref)
	if _, err := address.Parse("o/vpc/aws", "newest"); err == nil {
		t.Error("a word was taken for a constraint")
	}
	if _, err := address.Parse("github.com/o/r", "1.0.0"); !errors.Is(err, address.ErrVersion) {
		t.Errorf("a version on a git address gave %v", err)
	}
}

func TestSecretsAreListedAndNeverShown(t *testing.T) {
	for module, secret := range map[string]string{
		"https://me:hunter2%21@h.test/r.git":                             "hunter2!",
		"https://hunter2hunter2hunter2@h.test/r.git":                     "hunter2hunter2hunter2",
		"git@h.test:r?sshkey=aHVudGVyMg==":                               "aHVudGVyMg==",
		"https://h.test/m.zip?X-Amz-Signature=hunter2":                   "hunter2",
		"s3://b/k.zip?aws_access_key_id=a&aws_access_key_secret=hunter2": "hunter2",
		"oci://me:hunter2@h.test/a":                                      "hunter2",
	} {
		a := mustParse(t, module)
		if !slices.Contains(a.Secrets(), secret) || strings.Contains(a.String(), secret[:7]) {
			t.Errorf("%s shows as %s, with secrets %q", module, a, a.Secrets())
		}
	}
	if got := mustParse(t, "https://acme@h.test/m.zip?id=7").Secrets(); len(got) > 0 {
		t.Errorf("ordinary words would be scrubbed: %q", got)
	}
}

func TestMoving(t *testing.T) {
	for module, want := range map[string]bool{
		"github.com/o/r": true, "github.com/o/r?ref=abcdef1": true, "github.com/o/r?ref=" + someHash: false,
		"oci://h.test/a": true, "oci://h.test/a@" + someDigest: false,
		"https://h.test/m.zip": true, "https://h.test/m.zip?checksum=" + someDigest: false,
		"s3://b/k.zip": true, "s3://b/k.zip?version=1": false, "o/vpc/aws": false,
	} {
		if got := mustParse(t, module).Mutable(); got != want {
			t.Errorf("%s: Moving() = %t", module, got)
		}
	}
}

func TestStoredFormIsStable(t *testing.T) {
	stored, err := json.Marshal(mustParse(t, "github.com/o/r//m?ref=main")) //nolint:gosec // It is stored whole, in a Secret.
	must(t, err)
	same(t, `{"kind":"Git","location":"https://github.com/o/r.git","ref":"main","subdir":"m"}`, string(stored))
}

func TestDocumentedAddresses(t *testing.T) {
	page, err := os.ReadFile("../../../docs/sources.md")
	must(t, err)
	_, table, _ := strings.Cut(string(page), "| Address | Kind |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := regexp.MustCompile("(?m)^\\| `(.+?)` \\| (\\w+) \\|").FindAllStringSubmatch(table, -1)
	same(t, strings.Count(table, "\n")-1, len(rows))
	for _, row := range rows {
		a, err := address.Parse(row[1], "")
		if err != nil {
			a.Kind = "refused"
		}
		if string(a.Kind) != row[2] {
			t.Errorf("%s is %s (%v), but the page says %s", row[1], a.Kind, err, row[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	for module := range accepted {
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, module string) {
		a, err := address.Parse(module, "")
		if err != nil {
			return
		}
		if a.Subdir != "" && !filepath.IsLocal(a.Subdir) || !address.Printable(a.String()) {
			t.Errorf("unsafe folder or text: %#v", a)
		}
		if a.Kind == address.Git && (!address.UrlScheme.MatchString(a.Location) || address.LocalPath.MatchString(a.Location) || strings.HasPrefix(a.Ref, "-")) {
			t.Errorf("unsafe for git: %#v", a)
		}
		stored, err := json.Marshal(a) //nolint:gosec // It is stored whole, in a Secret.
		must(t, err)
		var back address.Address
		must(t, json.Unmarshal(stored, &back))
		same(t, a, back)
	})
}
