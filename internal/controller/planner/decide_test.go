package planner

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

func TestDecide(t *testing.T) {
	type spec = v1beta1.PreviewSpec
	const calm = time.Minute
	steady := time.Unix(1000, 0)
	retry, want := steady.Add(time.Hour), spec{Commit: "c", Command: 5, Basis: "b"}
	for name, c := range map[string]struct {
		last  *spec
		want  spec
		tried string
		need  need
	}{
		"never planned":                     {nil, want, "", need{trigger: triggerPush}},
		"a push":                            {&spec{Commit: "old", Command: 5, Basis: "b"}, want, "b", need{trigger: triggerPush}},
		"a command":                         {&spec{Commit: "c", Command: 4, Basis: "b"}, want, "b", need{trigger: triggerCommand}},
		"nothing new":                       {&want, want, "", need{answered: true}},
		"a command that was deleted":        {&spec{Commit: "c", Command: 6, Basis: "b"}, want, "b", need{answered: true}},
		"a change waits for calm":           {&spec{Commit: "c", Command: 5, Basis: "a"}, want, "a", need{triggerWorkspace, steady.Add(calm), true}},
		"a Blocked Workspace keeps its own": {&want, spec{Commit: "c", Command: 5}, "", need{answered: true}},
		"a passing failure backs off":       {&spec{Commit: "c", Command: 5}, want, "b", need{triggerWorkspace, retry, true}},
		"a change cuts the backoff short":   {&spec{Commit: "c", Command: 5}, want, "a", need{triggerWorkspace, steady.Add(calm), true}},
	} {
		if got := decide(c.last, c.want, history{steady: steady, tried: c.tried, retry: retry}, calm); got != c.need {
			t.Errorf("%s: got %+v, want %+v", name, got, c.need)
		}
	}
}
