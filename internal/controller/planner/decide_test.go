package planner

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

func TestDecide(t *testing.T) {
	type spec = v1beta1.PreviewSpec
	const debounce = time.Minute
	steady := time.Unix(1000, 0)
	retry, want := steady.Add(time.Hour), spec{Commit: "c", Command: 5, Basis: "b"}
	for name, c := range map[string]struct {
		last  *spec
		want  spec
		tried string
		need  decision
	}{
		"never planned":                        {nil, want, "", decision{trigger: triggerPush}},
		"a push":                               {&spec{Commit: "old", Command: 5, Basis: "b"}, want, "b", decision{trigger: triggerPush}},
		"a command":                            {&spec{Commit: "c", Command: 4, Basis: "b"}, want, "b", decision{trigger: triggerCommand}},
		"nothing new":                          {&want, want, "", decision{hasResult: true}},
		"a command that was deleted":           {&spec{Commit: "c", Command: 6, Basis: "b"}, want, "b", decision{hasResult: true}},
		"a change is debounced":                {&spec{Commit: "c", Command: 5, Basis: "a"}, want, "a", decision{triggerWorkspace, steady.Add(debounce), true}},
		"a Blocked Workspace keeps its result": {&want, spec{Commit: "c", Command: 5}, "", decision{hasResult: true}},
		"a transient failure backs off":        {&spec{Commit: "c", Command: 5}, want, "b", decision{triggerWorkspace, retry, true}},
		"a change cuts the backoff short":      {&spec{Commit: "c", Command: 5}, want, "a", decision{triggerWorkspace, steady.Add(debounce), true}},
	} {
		if got := decide(c.last, c.want, previewHistory{basisSince: steady, triedBasis: c.tried, retryAt: retry}, debounce); got != c.need {
			t.Errorf("%s: got %+v, want %+v", name, got, c.need)
		}
	}
}
