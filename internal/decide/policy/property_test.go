package policy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// gitParts are drawn from so few words that patterns often match, and that any part could be
// mistaken for another.
type gitParts struct{ host, path, folder, ref string }

func drawParts(t *rapid.T, words ...string) gitParts {
	part := func(separator string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 2).Draw(t, "part"), separator)
	}
	return gitParts{host: part("."), path: part("/"), folder: part("/"), ref: part("/")}
}

func drawAddress(t *rapid.T) gitParts { return drawParts(t, "a", "a", "a", "b") }
func drawPattern(t *rapid.T) gitParts { return drawParts(t, "**", "**", "a", "*") }

func (p gitParts) String() string {
	return fmt.Sprintf("git::https://%s/%s//%s?ref=%s", p.host, p.path, p.folder, p.ref)
}

func (p gitParts) respell(t *rapid.T) string {
	host := pick(t, p.host, strings.ToUpper(p.host), p.host+".")
	return pick(t, "git::https://"+host+"/", "git::HTTPS://me:key@"+host+":443/", "git@"+host+":", "git::me@"+host+":/", "ssh://git@"+host+":22/") +
		pick(t, "", "./", "x/../") + pick(t, p.path, strings.ReplaceAll(p.path, "a", "%61")) + pick(t, "", ".git", "/.git") +
		"//" + pick(t, "", "./", "x/../") + p.folder + pick(t, "", "/") + "?" + pick(t, "", "depth=1&") + "ref="
}

func TestSpellingsGetOneVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, a := drawPattern(t), drawAddress(t)
		pattern, module := p.respell(t)+p.ref, a.respell(t)+pick(t, "", "heads/", "refs/heads/")+a.ref
		if want := allows(p.String(), mustAddress(a.String())); allows(pattern, mustAddress(module)) != want {
			t.Fatalf("%s on %s: want %t", pattern, module, want)
		}
	})
}

func TestAnAddressIsItsOwnPattern(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawAddress(t)
		place := "example.com/" + a.path
		text := pick(t, a.respell(t)+pick(t, a.ref, commit, "HEAD", "pull/1/head", "tags/v1"),
			pick(t, "github.com/", "gitlab.com/", "https://github.com/", "")+"a/b/"+pick(t, "c", "c//d"), "gitlab.com/a/b/c/d",
			pick(t, "http://", "https://")+place+pick(t, "", ".zip", ".git", ".tgz//a", "?ref=a", "?archive=zip&a=b", "/b/archive/c"),
			pick(t, "s3://", "s3::https://", "s3.amazonaws.com/")+place+"/c.zip"+pick(t, "", "?version=1&region=us-gov-west-1"),
			"oci://"+place+pick(t, "", ":v1", "@sha256:"+sum, "//a?tag=v1"))
		parsed := mustAddress(text)
		for _, pattern := range []string{text, parsed.String()} {
			// String leaves out a query.
			if !allows(pattern, parsed) && (pattern == text || parsed.Query == "") {
				t.Fatalf("%s refuses %s", pattern, text)
			}
		}
	})
}

// expression translates wildcards into a regular expression, as an independent check on glob.
func expression(pattern, separator string) *regexp.Regexp {
	text := strings.NewReplacer(`/\*\*/`, `/(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^`+separator+`]*`).Replace(regexp.QuoteMeta("/" + pattern))
	return regexp.MustCompile("^" + text + "$")
}

func TestWildcardsStayInTheirParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, a := drawPattern(t), drawAddress(t)
		matches := func(pattern, text, separator string) bool {
			return expression(pattern, separator).MatchString("/" + text)
		}
		want := matches(p.host, a.host, ".") && matches(p.path, a.path, "/") && matches(p.ref, a.ref, "/") &&
			(matches(p.folder, a.folder, "/") || matches(strings.TrimSuffix(p.folder, "/**"), a.folder, "/"))
		if allows(p.String(), mustAddress(a.String())) != want {
			t.Fatalf("%s on %s: want %t", p, a, want)
		}
	})
}

func drawSpec(t *rapid.T) spec {
	return spec{
		Modules: []string{pick(t, repo, "**", "acme/**", "*", repo+"//a", repo+"?ref=b")}, ProviderConfigs: []string{pick(t, "*", "prod")},
		Env: []string{pick(t, "A", "B")}, AllowTenantCode: rapid.Bool().Draw(t, "code"),
		Providers: rapid.SampledFrom([][]string{nil, {}, {"a/*"}}).Draw(t, "providers"),
	}
}

func TestGrantsAddUpInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := sharedInputs()
		in.Env, in.Args = []run.Value{{Name: pick(t, "A", "TF_VAR_a")}}, strings.Fields(pick(t, "", "planArgs"))
		loads := run.Requirements{Root: in.Source, Providers: strings.Fields(pick(t, "", "a/b", "b/a")), StateOnlyProviders: strings.Fields(pick(t, "", "a/c"))}
		verdict := func(s Set) string {
			grants, err := s.Check(in)
			if err == nil {
				err = CheckRequirements(grants, loads)
			}
			return fmt.Sprint(err)
		}
		policies := named(rapid.SliceOfN(rapid.Custom(drawSpec), 1, 5).Draw(t, "policies")...)
		all := verdict(For(teamA(), policies))
		if diff := cmp.Diff(all, verdict(For(teamA(), rapid.Permutation(policies).Draw(t, "order")))); diff != "" {
			t.Fatal(diff)
		}
		if fewer := verdict(For(teamA(), policies[1:])); fewer == "<nil>" && all != fewer {
			t.Fatalf("one more grant refuses: %s", all)
		}
	})
}

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{
		{repo + "//r*?ref=v1.*", repo + "//rds?ref=v1.2"},
		{"git@*.example.com:**/a", "ssh://git@a.example.com:22/b/%2e%2e/a"},
		{"acme/**?version=5.*", "acme/vpc/aws//a"},
		{"github.com/a/b/**", "github.com/a/b/c"},
		{"https://h/*.zip?*", "https://h/a.zip?b"},
		{"s3://b/**", "b.s3.amazonaws.com/a.zip"},
		{"oci://h/*:v*", "oci://h/a:v1"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, module string) {
		bad := Problems(&spec{Modules: []string{pattern}})
		a, err := address.Parse(module, "")
		if err != nil {
			return
		}
		anyCommit, err := CheckRoot(granting(pattern), a)
		switch {
		case !allows("**", &a):
			t.Fatal("** refuses")
		case err != nil && run.ClassOf(err) != run.Refused:
			t.Fatalf("not a refusal: %v", err)
		case err == nil && bad != nil:
			t.Fatalf("a bad pattern allows: %s", bad)
		case anyCommit && strings.TrimSpace(pattern) != "**" && a.Mutable():
			t.Fatal("any commit is allowed where none is named")
		}
	})
}
