package workspace

import (
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	defaultTimeout = 2 * time.Hour
	minPoll        = time.Second
)

// baseRules are those that need no config, and cannot be wrong.
func (p *pass) baseRules() lifecycle.Rules {
	spec, allowed := p.ws.GetParameters(), scope.Policies(p.ws)
	rules := lifecycle.Rules{
		Drift:                spec.DriftPolicy,
		Poll:                 p.Poll,
		Timeout:              defaultTimeout,
		MayCreate:            allowed.ShouldCreate(),
		MayUpdate:            allowed.ShouldUpdate(),
		MayDelete:            allowed.ShouldDelete(),
		RequireExistingState: spec.RequireExistingState,
		Logging:              spec.EnableTerraformCLILogging || spec.EnableTofuCLILogging,
	}
	if poll, ok := meta.GetPollInterval(p.ws); ok {
		rules.Poll = max(poll, minPoll)
	}
	return rules
}

func completeRules(rules *lifecycle.Rules, spec *v1beta1.WorkspaceParameters, in *run.Inputs) error {
	rules.Approval = lifecycle.Stricter(spec.ApprovalPolicy, v1beta1.ApprovalPolicy(in.Config.MinimumApproval))
	var err error
	if spec.Schedule != "" {
		if rules.Schedule, err = lifecycle.ParseSchedule(spec.Schedule, ""); err != nil {
			return run.Blockedf(reason.InvalidSpec, "schedule: %s.", err)
		}
	}
	for i, w := range spec.ApplyWindows {
		field := fmt.Sprintf("applyWindows[%d]", i)
		start, err := lifecycle.ParseSchedule(w.Start, w.TimeZone)
		if err != nil {
			return run.Blockedf(reason.InvalidSpec, "%s: %s.", field, err)
		}
		duration, err := positive(field+".duration", w.Duration)
		if err != nil {
			return err
		}
		rules.Windows = append(rules.Windows, lifecycle.Window{Start: start, Duration: duration})
	}
	if spec.Timeout == "" {
		return nil
	}
	timeout, err := positive("timeout", spec.Timeout)
	if err == nil {
		rules.Timeout = timeout
	}
	return err
}

func positive(field string, text v1beta1.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(string(text))
	if err != nil || d <= 0 {
		return 0, run.Blockedf(reason.InvalidSpec, "%s: %q is no usable length of time. Write one such as 90s or 2h.", field, text)
	}
	return d, nil
}
