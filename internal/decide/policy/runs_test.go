package policy

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestADestroyNeedsNoGrantForWhatTheLastApplyLoaded(t *testing.T) {
	aws, random, script := []string{"example.com/a/aws"}, []string{"example.com/a/random"}, []string{"a script"}
	applied := &run.Code{TenantCodeAllowed: true, Requirements: run.Requirements{Providers: aws, TenantCode: script}}
	destroy, plan := &run.BaseRequest{Code: applied, UsesAppliedCode: true}, &run.BaseRequest{Code: applied}
	granted := &run.BaseRequest{Code: applied, UsesAppliedCode: true, Grants: run.Grants{Root: []run.Grant{{TenantCode: true}}}}
	for promise, c := range map[string]struct {
		err     error
		allowed bool
	}{
		"the applied code":                       {CheckRunRequirements(destroy, applied.Requirements), true},
		"but only for a destroy":                 {CheckRunRequirements(plan, applied.Requirements), false},
		"an applied provider in the state":       {CheckRunRequirements(destroy, run.Requirements{StateOnlyProviders: aws}), true},
		"a new provider in the state":            {CheckRunRequirements(destroy, run.Requirements{StateOnlyProviders: random}), false},
		"a new provider with a grant":            {CheckRunRequirements(granted, run.Requirements{StateOnlyProviders: random}), true},
		"new tenant code":                        {CheckRunRequirements(destroy, run.Requirements{TenantCode: []string{"more"}}), false},
		"a Job asks for an applied provider":     {CheckProviders(destroy, aws), true},
		"a Job asks for a new provider":          {CheckProviders(destroy, random), false},
		"a Job asks for a provider with a grant": {CheckProviders(granted, random), true},
		"a plan's Job has no exemption":          {CheckProviders(plan, aws), false},
		"a Job asks for nothing":                 {CheckProviders(plan, nil), true},
	} {
		if (c.err == nil) != c.allowed {
			t.Errorf("%s: got %v", promise, c.err)
		}
	}
	if !RunAllowsTenantCode(destroy) || RunAllowsTenantCode(plan) {
		t.Error("only a destroy may go by what the last apply was allowed")
	}
}
