package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/providers"
	"github.com/provideriac/provider-iac/internal/tf/proxy"
)

// accelerate puts the accelerator between the engine and some providers, in the
// place of any earlier session, and returns the addresses of those that it serves.
func (e *execution) accelerate(ctx context.Context, packages []providers.Package) ([]string, error) {
	e.decelerate()
	if e.in.Config.Unaccelerated || len(packages) == 0 {
		return nil, nil
	}
	r := proxy.Run{
		Sandbox: e.box, Dir: e.rootDir(), Sockets: e.dir.tmp(), Types: slices.Concat(e.holds.types, e.holds.stateTypes),
		SchemaEnv: map[string]string{}, Scope: e.validationScope(),
	}
	if e.req.Push != nil || e.req.Unpushed != nil {
		r.Types = nil // Those of a state that is yet to be pushed are not known.
	}
	for _, v := range slices.Concat(e.in.Config.Env, e.in.Env) {
		if r.SchemaEnv[v.Name] = v.Value; v.Secret {
			delete(r.SchemaEnv, v.Name)
		}
	}
	for _, p := range packages {
		r.Providers = append(r.Providers, proxy.Provider{Address: p.Address, Dir: p.Dir, Hash: p.ID})
	}
	var err error
	if e.session, err = e.accelerator.Open(ctx, r); err != nil {
		return nil, err
	}
	e.box = e.box.With(e.session.Env())

	var served []string
	skipped := e.session.Skipped()
	for _, p := range packages {
		if why := skipped[p.Address]; why != nil {
			e.log.add(fmt.Sprintf("Provider %s runs without the accelerator: %s.", p.Address, why))
		} else {
			served = append(served, p.Address)
		}
	}
	return served, nil
}

// decelerate ends the session, and with it every provider.
func (e *execution) decelerate() {
	if e.session == nil {
		return
	}
	e.session.Close()
	e.crashes = append(e.crashes, e.session.Crashes()...)
	own := e.session.Env()
	e.box, e.session = e.box.With(nil), nil
	maps.DeleteFunc(e.box.Env, func(name, _ string) bool { return own[name] != "" })
}

// validationScope lets a tenant's Workspaces with one config and one environment
// share what providers have found valid. Variables show in the requests themselves.
func (e *execution) validationScope() string {
	env := slices.DeleteFunc(slices.Clone(e.in.Env), func(v run.Value) bool { return strings.HasPrefix(v.Name, "TF_VAR_") })
	return e.req.Tenant + "/" + (&run.Inputs{Env: env, Config: e.in.Config}).Digests().Access
}

// withCrashes adds to a failure what its providers said as they died. The engine
// would have, had it started them.
func (e *execution) withCrashes(err error) error {
	for _, crash := range e.crashes {
		e.log.add(crash)
	}
	if len(e.crashes) == 0 {
		return err
	}
	// First, since the engine's own message is long and says less.
	return run.Rewordf(err, "%s %s", run.Truncate(e.clean(e.crashes[0]), maxMessage/2), err)
}
