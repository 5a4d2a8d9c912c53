package lifecycle

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestAConfigLimitsTheTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		asked    v1beta1.Duration
		longest  string
		deleting bool
		want     time.Duration
		refusal  reason.Reason
	}{
		"no limit":                              {asked: "87600h", want: 87600 * time.Hour},
		"within the limit":                      {asked: "4h", longest: "4h", want: 4 * time.Hour},
		"over the limit":                        {asked: "5h", longest: "4h", want: 4 * time.Hour, refusal: reason.InvalidSpec},
		"a destroy is cut down to it":           {asked: "5h", longest: "4h", deleting: true, want: 4 * time.Hour},
		"so is the default":                     {longest: "30m", want: 30 * time.Minute},
		"a long limit raises no default":        {longest: "9h", want: DefaultTimeout},
		"a limit of zero is the config's fault": {longest: "0s", want: DefaultTimeout, refusal: reason.InvalidConfig},
	} {
		rules := Rules{Timeout: DefaultTimeout}
		err := rules.Complete(&v1beta1.WorkspaceParameters{Timeout: c.asked}, &run.Config{MaxTimeout: c.longest}, c.deleting)
		if rules.Timeout != c.want || run.ReasonOf(err) != c.refusal {
			t.Errorf("%s: the timeout is %s: %v", name, rules.Timeout, err)
		}
	}
}

func TestIgnoredDriftIsRepairedOnlyOnRequest(t *testing.T) {
	drifted := func(policy v1beta1.DriftPolicy) *model {
		m := atRest(t)
		m.rules.Drift = policy
		clear(m.cloud)
		m.wait(m.rules.Poll)
		return m
	}
	for name, c := range map[string]struct {
		policy   v1beta1.DriftPolicy
		event    func(*model)
		repaired bool
	}{
		"a new credential":           {v1beta1.DriftIgnore, func(m *model) { m.key++ }, false},
		"a commit beside the module": {v1beta1.DriftIgnore, func(m *model) { m.push(func(*module) {}) }, false},
		"a change to Ignore":         {v1beta1.DriftReport, func(m *model) { m.rules.Drift = v1beta1.DriftIgnore }, false},
		"the retry of a failed plan": {v1beta1.DriftIgnore, func(m *model) { m.key, m.fault = 1, planFails; m.rest(); m.fault = noFault }, false},
		"a request":                  {v1beta1.DriftIgnore, func(m *model) { m.request = "now" }, true},
		"a request that fails once":  {v1beta1.DriftIgnore, func(m *model) { m.request, m.fault = "now", operationFails; m.rest(); m.fault = noFault }, true},
		"an edit":                    {v1beta1.DriftIgnore, func(m *model) { m.variables.Size++ }, true},
	} {
		m := drifted(c.policy)
		c.event(m)
		m.rest()
		m.wait(time.Hour)
		if d := m.status(); (len(m.cloud) == 2) != c.repaired || d.Reason != reason.UpToDate || m.record.Plan != nil || m.record.RepairRequested {
			t.Errorf("after %s the cloud holds %v, and the status is %+v", name, m.cloud, d)
		}
	}
}
