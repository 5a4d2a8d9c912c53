package policy

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestModulePatterns(t *testing.T) {
	const host, vpc = "git::https://git.example.com", "terraform-aws-modules/vpc/aws"
	type list = []string
	for _, row := range []struct {
		promise, pattern string
		allowed, refused list
	}{
		{"** is any module", " **\n", list{repo + "?ref=refs/pull/1/head", vpc, "http://a.example.com/a%2Fb.zip"}, nil},
		{"* stays in a segment", host + "/platform/*", list{repo}, list{host + "/platform/a/b", host + "/platform", host + "/platform/.git", host + "/platform-x/a"}},
		{"** crosses segments", host + "/platform/**", list{repo, host + "/platform/a/b"}, list{host + "/platform.git", host + "/other/platform/a"}},
		{"**/ may be no segment", host + "/**/vpc", list{host + "/vpc", host + "/a/b/vpc"}, list{host + "/a/my-vpc"}},
		{"nothing else is special", host + "/[ab]/{c}", list{host + "/[ab]/{c}"}, list{host + "/a/c"}},
		{"* stays in a label", "git::https://*.example.com/**", list{repo}, list{"git::https://a.b.example.com/a", "git::https://example.com/a", "git::https://example.org/a.example.com/a", "git::https://a.example.com@example.org/a"}},
		{"** crosses labels", "git::https://**.example.com/a", list{"git::https://a.b.example.com/a"}, list{"git::https://example.org/b.example.com/a"}},
		{"a host's wildcard takes no port", "git::https://git.example.*/a", list{host + ":443/a", host + ":0443/a"}, list{host + ":8443/a", host + ":22/a"}},
		{"a port is a part", "git::https://[::1]:*/a", list{"git::https://[::1]:8443/a"}, list{"git::https://[::2]:8443/a"}},
		{"hosts in other scripts", "git::https://bücher.example/a", list{"git::https://xn--bcher-kva.example/a"}, list{"git::https://bucher.example/a"}},
		{"SSH is HTTPS", "git@git.example.com:platform/*", list{repo, "ssh://deploy@git.example.com:22/platform/a"}, list{"git::http://git.example.com/platform/a", "git://git.example.com/platform/a"}},
		{"unencrypted must be said", "git::http://git.example.com/*", list{"git::http://git.example.com:80/a"}, list{"git://git.example.com/a", host + "/a"}},
		{"an SSH user cannot hold a host", host + "/*", list{"ssh://a.b@git.example.com/a"}, list{"ssh://example.org%2Fa@git.example.com/a"}},
		{"a path's case counts", repo, list{repo}, list{host + "/Platform/modules"}},
		{"but not on the big forges", "github.com/Acme/**", list{"github.com/acme/VPC", "git@github.com:ACME/vpc.git"}, list{"github.com/acme2/vpc", "https://github.com/acme/vpc/archive/main.zip"}},
		{"a forge's shorthand has a folder", "github.com/acme/vpc/modules/*", list{"github.com/acme/vpc//modules/a", "github.com/acme/vpc/modules/a"}, list{"github.com/acme/vpc"}},
		{"GitLab's groups nest", "gitlab.com/acme/infra/**", list{"git::https://gitlab.com/acme/infra/a/b.git", "gitlab.com/acme/infra/aws"}, list{"gitlab.com/acme/other"}},
		{"escapes are decoded", host + "/my%20team/*", list{host + "/my team/a", host + "/%6Dy%20team/a"}, list{host + "/myteam/a"}},
		{"escapes hide no structure", host + "/platform/**", list{host + "/platform/a.b"}, list{
			host + "/platform/%2e%2e/a", host + "/platform/.%2E/a", host + "/platform/..%2Fa", host + "/platform/..%5Ca", host + `/platform/..\a`,
			host + "/platform/%252e%252e/a", host + "/platform/..;/a", host + "/platform%2Fa", host + "/platform/...git",
		}},
		{"an encoded slash can be spelled out", "https://a.example.com/projects/a%2Fb/*.zip", list{"https://a.example.com/projects/a%2fb/c.zip"}, list{"https://a.example.com/projects/a/b/c.zip", "https://a.example.com/projects/a%2Fb/c%2Fd.zip"}},

		{"no folder is any", repo, list{repo + "//a/b"}, list{host + "/platform/modules/a"}},
		{"a folder is exact", repo + "//rds", list{repo + "//rds/", repo + "//a/../rds"}, list{repo, repo + "//rds/a", repo + "//rds/../a", repo + "//rd*"}},
		{"a folder and beneath", repo + "//rds/**", list{repo + "//rds", repo + "//rds/a/b"}, list{repo + "//rds2", repo}},
		{"* is one folder", repo + "//*", list{repo + "//rds", repo + "//*"}, list{repo, repo + "//a/b"}},
		{"the top", repo + "//.", list{repo}, list{repo + "//rds"}},

		{"no ref is the repository's own", repo, list{repo + "?ref=a/b", repo + "?ref=refs/tags/v1", repo + "?ref=" + commit, repo + "?ref=changes/readme", repo + "?ref=refs/heads/pull/1/head"}, list{
			repo + "?ref=refs/pull/1/head", repo + "?ref=pull/1/head", repo + "?ref=refs/merge-requests/1/head", repo + "?ref=merge-requests/1/head",
			repo + "?ref=refs/changes/01/1/1", repo + "?ref=changes/01/1/1", repo + "?ref=refs/remotes/a/b", repo + "?ref=refs/keep-around/a",
		}},
		{"** is the same", repo + "?ref=**", list{repo, repo + "?ref=a/b"}, list{repo + "?ref=pull/1/head"}},
		{"a wildcard reaches no other refs", repo + "?ref=refs/**", list{repo + "?ref=heads/a"}, list{repo + "?ref=refs/pull/1/head"}},
		{"nor does a name's", repo + "?ref=*/*/head", list{repo + "?ref=a/1/head"}, list{repo + "?ref=pull/1/head"}},
		{"unless spelled out", repo + "?ref=refs/pull/*/head", list{repo + "?ref=refs/pull/1/head", repo + "?ref=pull/1/head"}, list{repo + "?ref=refs/pull/1/merge", repo + "?ref=main"}},
		{"a name in any form", repo + "?ref=main", list{repo + "?ref=main", repo + "?ref=heads/main", repo + "?ref=refs/heads/main"}, list{repo, repo + "?ref=Main", repo + "?ref=a/main"}},
		{"a name that could be a hash", repo + "?ref=2024*", list{repo + "?ref=2024.1", repo + "?ref=tags/20240101"}, list{repo + "?ref=2024ab1"}},
		{"tags only", repo + "?ref=refs/tags/v1.*", list{repo + "?ref=refs/tags/v1.2", repo + "?ref=tags/v1.2"}, list{repo + "?ref=v1.2", repo + "?ref=heads/v1.2", repo + "?ref=tags/v1.2/a"}},
		{"* wants a ref", repo + "?ref=*", list{repo + "?ref=a", repo + "?ref=" + commit}, list{repo, repo + "?ref=HEAD", repo + "?ref=a/b"}},
		{"a name's wildcard takes no commit", repo + "?ref=0*", list{repo + "?ref=0.1"}, list{repo + "?ref=" + commit}},
		{"a commit is no branch", repo + "?ref=" + commit, list{repo + "?ref=" + strings.ToUpper(commit)}, list{repo + "?ref=heads/" + commit, repo + "?ref=" + commit[:7]}},

		{"a registry namespace", "terraform-aws-modules/**", list{vpc, "registry.terraform.io/" + vpc, "registry.opentofu.org/Terraform-AWS-Modules/vpc/aws//a"}, list{"example.com/" + vpc, "github.com/terraform-aws-modules/vpc"}},
		{"the public registries are one", "registry.terraform.io/*/vpc/aws", list{vpc, "registry.opentofu.org/" + vpc}, list{"a/vpc/google"}},
		{"versions", vpc + "?version=5.*", list{vpc + " @ 5.1.0", vpc + " @ = v5.1", vpc, vpc + " @ >= 4"}, list{vpc + " @ 4.5.0", vpc + " @ = 50.0.0", vpc + " @ v6"}},
		{"one version", vpc + "?version=v5.1", list{vpc + " @ 5.1.0"}, list{vpc + " @ 5.1.1", vpc + " @ 5.1.0-rc1"}},
		{"a private registry", "example.com/acme/*/aws", list{"example.com:443/acme/vpc/aws"}, list{"acme/vpc/aws", "git::https://example.com/acme/vpc/aws"}},
		{"a bare host is git or a registry", "git.example.com/platform/**", list{repo, "git.example.com/platform/vpc/aws"}, list{"https://git.example.com/platform/a.zip", "oci://git.example.com/platform/a"}},

		{"kinds agree", host + "/**", list{repo}, list{"https://git.example.com/a.zip", "https://git.example.com/a"}},
		{"a plain URL is git or HTTP", "https://git.example.com/platform/**", list{repo, "https://git.example.com/platform/a/b.zip"}, list{"https://git.example.com/platform/a/archive/b.zip", "https://git.example.com/platform/a/-/raw/b.zip"}},
		{"a forge's URL is git", "https://github.com/acme/**", list{"github.com/acme/a"}, list{"https://github.com/acme/a/b.zip"}},
		{"a forge's downloads can be named", "https://github.com/acme/*/releases/**", list{"https://github.com/acme/a/releases/download/v1/a.zip"}, list{"https://github.com/acme/a/archive/a.zip"}},
		{"https:: is HTTP", "https::https://git.example.com/**", list{"https://git.example.com/a/b/archive/c.zip"}, list{repo}},
		{"archives", "https://a.example.com/*.zip", list{"https://u:p@a.example.com/a.zip?archive=zip&checksum=sha256:" + sum}, list{"https://a.example.com/a.zip?id=1", "http://a.example.com/a.zip", "git::https://a.example.com/a.zip", "https://a.example.com/a%3F.zip"}},
		{"any query", "https://a.example.com/*.zip?*", list{"https://a.example.com/a.zip?id=1", "https://a.example.com/a.zip"}, list{"https://a.example.com/a?archive=zip&b=.zip"}},
		{"one query", "https://a.example.com/get?id=1", list{"https://a.example.com/get?archive=zip&id=1"}, list{"https://a.example.com/get?id=1&id=2", "https://a.example.com/get"}},
		{"a checksum binds", "https://a.example.com/a.zip?checksum=sha256:" + sum, list{"https://a.example.com/a.zip?checksum=sha256:" + sum}, list{"https://a.example.com/a.zip"}},

		{"S3's spellings", "s3://bucket/mods/*", list{
			"s3://bucket/mods/a.zip?region=eu-west-1", "bucket.s3.amazonaws.com/mods/a.zip", "s3::https://s3-eu-west-1.amazonaws.com/bucket/mods/a.zip",
			"s3::https://bucket.s3.dualstack.eu-west-1.amazonaws.com/mods/a.zip?version=1",
		}, list{"s3://bucket2/mods/a.zip", "s3::https://example.com/bucket/mods/a.zip", "s3::https://bucket/mods/a.zip", "s3://bucket/mods/a.zip?region=cn-north-1"}},
		{"a bucket is a part", "s3://**-mods/*", list{"s3://a-mods/a.zip"}, list{"s3://a/b-mods/a.zip", "s3::https://s3.amazonaws.com/a%2Fb-mods/a.zip"}},
		{"another S3 server", "s3::https://example.com/bucket/*?version=1", list{"s3::https://example.com/bucket/a.zip?version=1"}, list{"s3::https://example.com/bucket/a.zip", "s3://bucket/a.zip?version=1"}},

		{"OCI tags", "oci://ghcr.io/acme/*?tag=v1.*", list{"oci://ghcr.io/acme/a:v1.2", "oci://GHCR.io:443/acme/a?tag=v1.2"}, list{"oci://ghcr.io/acme/a", "oci://ghcr.io/acme/a:v1.2@sha256:" + sum}},
		{"a tag is no digest", "oci://ghcr.io/acme/a:*", list{"oci://ghcr.io/acme/a"}, list{"oci://ghcr.io/acme/a?digest=sha256:" + sum}},
		{"a digest is no tag", "oci://ghcr.io/acme/a?digest=*", list{"oci://ghcr.io/acme/a@sha256:" + sum}, list{"oci://ghcr.io/acme/a"}},
	} {
		t.Run(row.promise, func(t *testing.T) {
			if found := Problems(&spec{Modules: list{row.pattern}}); found != nil {
				t.Fatal(found)
			}
			for _, text := range row.allowed {
				if !allows(row.pattern, mustAddress(text)) {
					t.Errorf("%s refuses %s", row.pattern, text)
				}
			}
			for _, text := range row.refused {
				// An address that does not parse is never fetched.
				module, version, _ := strings.Cut(text, " @ ")
				if a, err := address.Parse(module, version); err != nil {
					t.Logf("%s: %v", text, err)
				} else if allows(row.pattern, &a) {
					t.Errorf("%s allows %s", row.pattern, text)
				}
			}
		})
	}
}

func TestAddressesThatWereNotCleaned(t *testing.T) {
	for _, row := range []struct {
		pattern string
		address address.Address
		want    bool
	}{
		{"git::https://h/a/*", address.Address{Kind: address.Git, Location: "https://H.:443/b/../a/./c.git/"}, true},
		{"git::https://h/a/**", address.Address{Kind: address.Git, Location: "https://h/a/../b"}, false},
		{"git::https://h/**", address.Address{Kind: address.Git, Location: "ssh://h/../a"}, false},
		{"git::https://h/a/**", address.Address{Kind: address.Git, Location: "https://h/a/%2e%2e/../b"}, false},
		{"git::https://h/**", address.Address{Kind: address.Git, Location: "https://h/a", Subdir: "../b"}, false},
		{"s3://b/a/*", address.Address{Kind: address.S3, Location: "s3://b/other/../a/c.zip"}, false},
	} {
		if got := allows(row.pattern, &row.address); got != row.want {
			t.Errorf("%s allows %s: %t", row.pattern, row.address, got)
		}
	}
}

func TestAnyCommit(t *testing.T) {
	a := mustAddress(repo + "?ref=" + commit)
	for pattern, want := range map[string]bool{"**": true, repo + "?ref=" + commit: true, repo: false, repo + "?ref=*": false, repo + "?ref=**": false} {
		grants := granting(repo, pattern, "git::https://example.org/a?ref="+commit)
		root, err := CheckRoot(grants, *a)
		expect(t, err, allowed)
		nested, err := CheckNested(grants, run.NestedModule{Key: "a", Address: a})
		expect(t, err, allowed)
		if root != want || nested != want {
			t.Errorf("%s: root %t, nested %t, want %t", pattern, root, nested, want)
		}
	}
}
