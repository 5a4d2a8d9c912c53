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
