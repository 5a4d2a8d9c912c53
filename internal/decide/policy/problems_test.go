package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBadModulePatterns(t *testing.T) {
	for cause, patterns := range map[string][]string{
		"not a git, registry":   {"", "./a", "file:///a", "hg::https://h/a", "git::oci://h/a", "ftp://h/a"},
		"namespace/name/system": {"*", "acme/*", "a/b/c/d", "a/**, b/**"},
		"no path":               {"git::https://**", "https://*", "s3://bucket", "github.com"},
		"host or port":          {"git::https://h:x/a", "git::https://a..b/a", "git::https://{a,b}/a"},
		"its path":              {"git::https://h/../a", repo + "//../a", "git::https://h/100%"},
		"unknown parameter":     {repo + "?branch=a", "git::https://me:hunter2?@h/a", "acme/**?ref=1", repo + "?token=hunter2", "git::https://me:hunter2@h/a?b", repo + "?token=a@hunter2"},
		"is empty":              {repo + "?ref=", repo + "?ref=&sshkey=hunter2"},
		"can match no branch":   {repo + "?ref=v[12]"},
		"not one version":       {"acme/**?version=~>5.0", "acme/**?version=>=5.*"},
		"query has a wildcard":  {"https://h/a.zip?id=*"},
		"version twice":         {"oci://h/a:v1?tag=v2"},
		"names no bucket":       {"s3::https://a.s3.*.amazonaws.com/*"},
		"not one line":          {"a/**\nb/**"},
		"encoded *":             {"git::https://h/%2a"},
	} {
		for _, pattern := range patterns {
			found := strings.Join(Problems(&spec{Modules: []string{"**", pattern}}), "\n")
			if !strings.Contains(found, cause) || strings.Contains(found, "hunter2") || strings.Contains(found, "\n") {
				t.Errorf("%q: got %q, want one problem with %q and no secret", pattern, found, cause)
			}
		}
	}
}

func TestProblems(t *testing.T) {
	got := Problems(&spec{ProviderConfigs: []string{"prod-*", "Prod"}, Providers: []string{"**", "a/*", "aws"}, Env: []string{"AWS_*", "A=hunter2"}})
	want := []string{
		`"Prod" in spec.providerConfigs grants nothing: no config can have that name; use lower-case letters, digits, dots, dashes and *`,
		`"aws" in spec.providers grants nothing: a provider is [host/]namespace/type; write it like hashicorp/aws or hashicorp/*`,
		`"A=..." in spec.env grants nothing: it is not a variable's name; write it like AWS_REGION or AWS_*`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadSelectorAlwaysHasTheSameMessage(t *testing.T) {
	s := &spec{NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"a a": "", "b b": "", "c c": ""}}}
	for range 20 {
		if got := Problems(s); len(got) != 1 || !strings.Contains(got[0], "spec.namespaceSelector") || !strings.Contains(got[0], `"a a"`) {
			t.Fatal(got)
		}
	}
}
