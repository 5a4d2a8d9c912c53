package flux

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	commit   = "9d1e6a40c5b2f8e7d3a19c04b6f5e8271a3d9c50"
	digest   = "sha256:" + commit + "0123456789abcdef01234567"
	repo     = "url: 'https://git.example.com/m.git'"
	included = ", include: [{repository: {name: own}}]"
	image    = "url: 'oci://ghcr.io/acme/m'"
	stored   = "artifact: {url: 'http://flux/a.tar.gz', digest: '" + digest + "', revision: 'v1.2.0@sha1:" + commit + "'}"
)

// read converts an object of generation 2 whose root module is in the folder rds. The spec and the
// status are written as the fields of YAML flow mappings.
func read(t *testing.T, kind, spec, status string) (Source, error) {
	t.Helper()
	var o object
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {generation: 2}, spec: {%s}, status: {%s}}", spec, status), &o); err != nil {
		t.Fatal(err)
	}
	return o.source(Reference{Kind: kind, Namespace: "team", Name: "m"}, "rds", Storage{})
}

func inputsOf(t *testing.T, kind, spec, status string) *run.Inputs {
	t.Helper()
	s, err := read(t, kind, spec, status)
	if err != nil {
		t.Fatal(err)
	}
	return &run.Inputs{Source: &s.Upstream, Artifact: &s.Artifact, Entrypoint: "rds"}
}

func blocked(err error, why reason.Reason) bool {
	return run.ClassOf(err) == run.Blocked && run.ReasonOf(err) == why
}

func TestParse(t *testing.T) {
	for module, want := range map[string]string{
		"GitRepository::m":              "GitRepository home/m",
		"\ufeff ocirepository::a/b\r\n": "OCIRepository a/b",
		"BUCKET::a/b.c":                 "Bucket a/b.c",
		"HelmChart::m":                  "",
		"GitRepository::":               "",
		"GitRepository::/m":             "",
		"GitRepository::a/../b":         "",
		"GitRepository/m":               "",
		"git::https://u:hunter22@h/m":   "",
	} {
		ref, err := Parse(module, "home")
		if want == "" && (!blocked(err, reason.InvalidSpec) || strings.Contains(err.Error(), "hunter22")) || want != "" && ref.String() != want {
			t.Errorf("%q: got %v, %v; want %q", module, ref, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("GitRepository::a/b")
	f.Add("bucket::..")
	f.Fuzz(func(t *testing.T, module string) {
		ref, err := Parse(module, "home")
		if err != nil {
			return
		}
		if again, _ := Parse(ref.Kind+"::"+ref.Namespace+"/"+ref.Name, "other"); again != ref || strings.ContainsAny(ref.Namespace+ref.Name, "/%?") {
			t.Errorf("%q gives %v, and then %v", module, ref, again)
		}
	})
}

func TestUpstream(t *testing.T) {
	const git = "git::https://git.example.com/m.git?ref="
	for _, tt := range []struct{ kind, spec, want string }{
		{GitRepository, repo, git + "master"},
		{GitRepository, repo + ", ref: {branch: release/1+x}", git + "release/1+x"},
		{GitRepository, repo + ", ref: {branch: 'a&depth=1'}", git + "a&depth=1"},
		{GitRepository, repo + ", ref: {branch: tags/v1}", git + "refs/heads/tags/v1"},
		{GitRepository, repo + ", ref: {branch: " + commit + "}", git + "refs/heads/" + commit},
		{GitRepository, repo + ", ref: {branch: main, tag: v1}", git + "refs/tags/v1"},
		{GitRepository, repo + ", ref: {tag: v9, semver: 1.x}", git + "refs/tags/v1.2.0"},
		{GitRepository, repo + ", ref: {semver: 1.x, name: 'refs/tags/v3^{}'}", git + "refs/tags/v3"},
		{GitRepository, repo + ", ref: {name: refs/heads/main, commit: " + commit + "}", git + commit},
		{GitRepository, "url: 'ssh://git@git.example.com:22/m'", "git::ssh://git@git.example.com/m?ref=master"},
		{GitRepository, "url: 'https://u:hunter22@git.example.com/m.git'", git + "master"},
		{OCIRepository, image, "oci://ghcr.io/acme/m?tag=latest"},
		{OCIRepository, image + ", ref: {tag: v9, semver: 1.x}", "oci://ghcr.io/acme/m?tag=v1.2.0"},
		{OCIRepository, image + ", ref: {semver: 1.x, digest: '" + digest + "'}", "oci://ghcr.io/acme/m?digest=" + digest},
		{OCIRepository, "url: 'oci://acme/m'", "oci://docker.io/acme/m?tag=latest"},
		{Bucket, "endpoint: s3.amazonaws.com, bucketName: b, region: eu-west-1", "s3::https://s3.amazonaws.com/b?region=eu-west-1"},
		{Bucket, "endpoint: 'minio:9000', bucketName: b, insecure: true", "s3::http://minio:9000/b"},
		{Bucket, "provider: gcp, endpoint: minio.example.com, bucketName: b", "s3::https://storage.googleapis.com/b"},
		{Bucket, "provider: azure, endpoint: 'https://acme.blob.core.windows.net/', bucketName: b", "s3::https://acme.blob.core.windows.net/b"},
	} {
		if a := inputsOf(t, tt.kind, tt.spec, stored).Source; a.String() != tt.want || a.Password != "" {
			t.Errorf("%s: got %s (%#v), want %s", tt.spec, a, a, tt.want)
		}
	}
}

func TestUnclearUpstreamsAreRefused(t *testing.T) {
	for _, tt := range []struct{ kind, spec string }{
		{GitRepository, ""},
		{GitRepository, "url: 'https://u:hunter22@git.example.com/m.git//rds'"},
		{GitRepository, "url: 'https://git.example.com/own/%2e%2e/m.git'"},
		{GitRepository, "url: 'https://git.example.com/m.git?ref=main'"},
		{GitRepository, repo + ", ref: {commit: " + commit + "-stable}"},
		{OCIRepository, "url: 'oci://ghcr.io/acme/m:v1'"},
		{OCIRepository, repo},
		{Bucket, "endpoint: allowed.s3.amazonaws.com, bucketName: own"},
		{Bucket, "endpoint: minio.example.com/allowed, bucketName: own"},
		{Bucket, "endpoint: minio.example.com, bucketName: own/../allowed"},
	} {
		if _, err := read(t, tt.kind, tt.spec, stored); !blocked(err, reason.FluxSourceUnusable) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: got %v, want to be blocked", tt.spec, err)
		}
	}
}

func TestGrants(t *testing.T) {
	const aws, minio = "endpoint: s3.amazonaws.com, bucketName: acme", "endpoint: minio.example.com, bucketName: acme"
	for _, tt := range []struct {
		kind, spec, pattern string
		allowed             bool
	}{
		{GitRepository, repo + ", ref: {semver: 1.x}", "git::https://git.example.com/m.git//rds?ref=v1.*", true},
		{GitRepository, repo + ", ref: {tag: v1}", "git::https://git.example.com/m.git?ref=tags/*", true},
		{GitRepository, repo + ", ref: {branch: tags/v1}", "git::https://git.example.com/m.git?ref=tags/*", false},
		{GitRepository, repo, "git::https://git.example.com/m.git//vpc", false},
		{Bucket, minio, "s3::https://minio.example.com/acme//rds", true},
		{Bucket, aws, "s3://acme/**//rds", true},
		{Bucket, aws, "s3://acme/**", true},
		{Bucket, aws, "s3://acme/rds/*", true},
		{Bucket, aws, "s3://acme/**//vpc", false},
		{Bucket, aws, "s3://acme/vpc/**", false},
		{Bucket, aws, "s3://acme/*", false},
		{Bucket, aws, "s3://acme/**/*.zip", false},
		{Bucket, aws + ", region: cn-north-1", "s3://acme/**", false},
		{Bucket, minio, "s3://acme/**", false},
		{Bucket, minio, "s3::https://minio.example.com/acme/**", true},
		{Bucket, minio + ", insecure: true", "s3::https://minio.example.com/acme/**", false},
		{Bucket, minio + ", provider: gcp", "s3::https://minio.example.com/acme/**", false},
	} {
		grants := policy.For(policy.Tenant{Name: "team"}, []v1beta1.ModulePolicy{{Spec: v1beta1.ModulePolicySpec{Modules: []string{tt.pattern}}}})
		if _, err := grants.Check(inputsOf(t, tt.kind, tt.spec, stored)); (err == nil) != tt.allowed {
			t.Errorf("%s under %s: got %v, want allowed to be %t", tt.spec, tt.pattern, err, tt.allowed)
		}
	}
}

func TestTenantCode(t *testing.T) {
	const bucket = "endpoint: e, bucketName: b"
	for _, tt := range []struct{ kind, spec, field string }{
		{GitRepository, repo + ", secretRef: {name: s}, verify: {mode: HEAD}, recurseSubmodules: true, ignore: ''", ""},
		{GitRepository, repo + ", ignore: guard.tf", "ignore"},
		{GitRepository, repo + included, "include"},
		{GitRepository, repo + ", sparseCheckout: [rds/main]", "sparseCheckout"},
		{GitRepository, repo + ", proxySecretRef: {name: s}", "proxySecretRef"},
		{OCIRepository, image + ", insecure: true", "insecure"},
		{OCIRepository, image + ", layerSelector: {mediaType: m}", "layerSelector"},
		{Bucket, bucket + ", prefix: rds/, insecure: true", ""},
		{Bucket, bucket + ", prefix: rds/main", "prefix"},
	} {
		var want []string
		if tt.field != "" {
			want = []string{"the " + tt.kind + "'s spec." + tt.field}
		}
		if got := policy.TenantCode(inputsOf(t, tt.kind, tt.spec, stored)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", tt.spec, got, want)
		}
	}
}

func TestIncludesIsSetOnlyBySpecInclude(t *testing.T) {
	for spec, want := range map[string]bool{
		repo:                   false,
		repo + ", include: []": false,
		repo + ", ignore: a":   false,
		repo + included:        true,
	} {
		for _, status := range []string{"", stored} {
			if got := inputsOf(t, GitRepository, spec, status).Artifact.Includes; got != want {
				t.Errorf("%s with the status {%s}: got %t", spec, status, got)
			}
		}
	}
}

// Stored digests do not cover Includes. If it changed a digest, an upgrade would plan every such
// Workspace again and void its Approvals.
func TestIncludesChangesNoDigest(t *testing.T) {
	with, without := inputsOf(t, GitRepository, repo+included, stored), inputsOf(t, GitRepository, repo+included, stored)
	without.Artifact.Includes = false
	if with.Digests() != without.Digests() || with.CodeAddress() != without.CodeAddress() {
		t.Errorf("got %+v at %s, want %+v at %s", with.Digests(), with.CodeAddress(), without.Digests(), without.CodeAddress())
	}
}

func TestOnlyAnArtifactOfThePresentSpecIsTaken(t *testing.T) {
	is := func(name, status string, generation int) string {
		return fmt.Sprintf("{type: %s, status: %q, observedGeneration: %d}", name, status, generation)
	}
	for name, tt := range map[string]struct {
		status string
		taken  bool
	}{
		"no conditions":           {"observedGeneration: -1", true},
		"no conditions, and old":  {"observedGeneration: 1", false},
		"no generations":          {"conditions: [" + is("Ready", "True", 0) + "]", true},
		"only Ready, and old":     {"conditions: [" + is("Ready", "True", 1) + "]", false},
		"not Ready":               {"conditions: [" + is("Ready", "False", 2) + "]", false},
		"being built":             {"conditions: [" + is("Ready", "Unknown", 2) + ", " + is("ArtifactInStorage", "True", 2) + "]", true},
		"an outage":               {"conditions: [" + is("Ready", "False", 2) + ", " + is("ArtifactInStorage", "True", 2) + "]", true},
		"edited, and unreachable": {"conditions: [" + is("Ready", "False", 2) + ", " + is("ArtifactInStorage", "True", 1) + "]", false},
		"edited, and suspended":   {"observedGeneration: 2, conditions: [" + is("Ready", "True", 2) + ", " + is("ArtifactInStorage", "True", 1) + "]", false},
	} {
		s, err := read(t, GitRepository, repo, stored+", "+tt.status)
		if err != nil || (s.Artifact.URL != "") != tt.taken || (s.Waiting == "") != tt.taken {
			t.Errorf("%s: got %+v, %v; want taken to be %t", name, s, err, tt.taken)
		}
	}
}

func TestANewArtifactChangesNoDigest(t *testing.T) {
	identity := func(in *run.Inputs) []string {
		return []string{in.Digests().Desired, in.Digests().Access, in.CodeAddress()}
	}
	spec := repo + ", ref: {semver: 1.x}"
	first := identity(inputsOf(t, GitRepository, spec, stored))
	for _, status := range []string{"", strings.NewReplacer("v1.2.0", "v1.3.0", "9d1e", "0000", "a.tar", "b.tar").Replace(stored)} {
		if got := identity(inputsOf(t, GitRepository, spec, status)); !slices.Equal(got, first) {
			t.Errorf("the status {%s} changes a digest", status)
		}
	}
	// Code that was fetched in another way must not be mistaken for this code.
	remote := inputsOf(t, GitRepository, spec, stored)
	remote.Artifact = nil
	for _, other := range []*run.Inputs{remote, inputsOf(t, GitRepository, spec+", ignore: a", stored), inputsOf(t, GitRepository, repo+", ref: {semver: '*'}", stored)} {
		if slices.Contains(first, other.CodeAddress()) {
			t.Errorf("%+v has the same address", other.Artifact)
		}
	}
}

func TestAnArtifactThatCannotBeCheckedBlocks(t *testing.T) {
	_, err := read(t, GitRepository, repo, "artifact: {url: 'http://flux/a.tar.gz'}")
	if !blocked(err, reason.FluxSourceUnusable) {
		t.Errorf("got %s: %v", run.ReasonOf(err), err)
	}
}

func TestArtifactCheck(t *testing.T) {
	const host, folder = "http://source-controller.flux-system.svc.cluster.local", "/gitrepository/team/m/"
	storage, err := ParseStorage(host + "/")
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ url, digest, problem string }{
		{host + "." + folder + commit + ".tar.gz", digest, ""},
		{host + ":80" + folder + digest + ".tar.gz", "sha384:" + strings.Repeat("0", 96), ""},
		{host + folder + "a.tar.gz", "", "no digest"},
		{host + folder + "a.tar.gz", "blake3:" + strings.Repeat("0", 64), "--artifact-digest-algo"},
		{host + folder + "a.tar.gz", "sha1:" + commit, "--artifact-digest-algo"},
		{host + ".example.com" + folder + "a.tar.gz", digest, "is not in"},
		{host + ":8080" + folder + "a.tar.gz", digest, "is not in"},
		{host + "/gitrepository/team/m2/a.tar.gz", digest, "is not in"},
		{host + "/gitrepository/team%2Fm/a.tar.gz", digest, "is not in"},
		{host + folder, digest, "is not in"},
		{host + folder + "../other/a.tar.gz", digest, "dot segment"},
		{host + folder + "%2e%2e%2fother%2fa.tar.gz", digest, "dot segment"},
		{"ftp://flux" + folder + "a.tar.gz", digest, "not an http"},
	} {
		err := (&artifact{URL: tt.url, Digest: tt.digest}).check(Reference{Kind: GitRepository, Namespace: "team", Name: "m"}, storage)
		if (err == nil) != (tt.problem == "") || !strings.Contains(fmt.Sprint(err), tt.problem) {
			t.Errorf("%s, %s: got %v, want %q", tt.url, tt.digest, err, tt.problem)
		}
	}
	if _, err := ParseStorage("source-controller.flux-system"); err == nil {
		t.Error("a storage URL with no scheme is accepted")
	}
}
