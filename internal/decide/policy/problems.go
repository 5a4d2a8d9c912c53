package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const hidden = "..."

// Problems names each part of a policy that grants nothing, with the cause and the fix.
func Problems(spec *v1beta1.ModulePolicySpec) []string {
	return slices.Concat(
		selectorProblems(&spec.NamespaceSelector),
		problems("spec.modules", spec.Modules, moduleProblem),
		problems("spec.providerConfigs", spec.ProviderConfigs, configProblem),
		problems("spec.providers", spec.Providers, providerProblem),
		problems("spec.env", spec.Env, envProblem),
	)
}

func selectorProblems(s *metav1.LabelSelector) []string {
	// The library reads matchLabels in map order and stops at the first error, so its message would
	// vary. Sorted expressions keep it steady.
	ordered := metav1.LabelSelector{}
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		ordered.MatchExpressions = append(ordered.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{s.MatchLabels[key]}})
	}
	ordered.MatchExpressions = append(ordered.MatchExpressions, s.MatchExpressions...)
	if _, err := metav1.LabelSelectorAsSelector(&ordered); err != nil {
		return []string{"spec.namespaceSelector selects no namespace: " + run.Truncate(err.Error(), maxShown) + "; correct it, or write {} for all"}
	}
	return nil
}

func problems(field string, patterns []string, problem func(string) error) []string {
	var found []string
	for _, text := range patterns {
		if err := problem(strings.TrimSpace(text)); err != nil {
			found = append(found, fmt.Sprintf("%s in %s grants nothing: %s", quotePattern(text), field, err))
		}
	}
	return found
}

// quotePattern quotes a pattern, and hides any credentials that were pasted in with an address.
func quotePattern(text string) string {
	text = strings.TrimSpace(text)
	prefix := prefixes.FindString(text)
	base, query, hasQuery := strings.Cut(text[len(prefix):], "?")
	if user := strings.LastIndex(base, "@"); strings.Contains(query, "@") {
		// The question mark may be inside a password.
		base, hasQuery = hidden, false
	} else if user >= 0 && base[:user] != "git" {
		base = hidden + base[user:]
	}
	if name, _, isSetting := strings.Cut(base, "="); isSetting {
		base = name + "=" + hidden
	}
	if hasQuery {
		pairs := strings.Split(query, "&")
		for i, pair := range pairs {
			if name, _, _ := strings.Cut(pair, "="); !slices.Contains([]string{"ref", "version", "tag", "digest", anyQuery}, name) {
				pairs[i] = hidden
			}
		}
		base += "?" + strings.Join(pairs, "&")
	}
	return strconv.Quote(run.Truncate(prefix+base, maxShown))
}
