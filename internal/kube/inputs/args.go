package inputs

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A flag is one of the engine's command-line flags. Its value follows an equals sign or, unless the
// flag is a switch, comes as the next argument.
type flag struct {
	isSwitch bool
	set      func(value string) error
}

type flags map[string]flag

func option(set func(string) error) flag { return flag{set: set} }

func toggle(set func(bool)) flag {
	return flag{isSwitch: true, set: func(value string) error {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("takes true or false")
		}
		set(on)
		return nil
	}}
}

// only returns a switch that accepts one value, which is how the provider always behaves.
func only(want bool) flag {
	return flag{isSwitch: true, set: func(value string) error {
		if on, err := strconv.ParseBool(value); err != nil || on != want {
			return errors.New("can only be " + strconv.FormatBool(want))
		}
		return nil
	}}
}

func list(into *[]string) flag {
	return option(func(value string) error {
		*into = append(*into, value)
		return nil
	})
}

// These flags are accepted and ignored, because they make no difference to what a run does.
var (
	ignoredSwitch = toggle(func(bool) {})
	ignoredOption = option(func(string) error { return nil })
)

func initFlags(o *run.InitOptions) flags {
	return flags{
		"upgrade": toggle(func(on bool) { o.Upgrade = on }), "backend-config": list(&o.BackendConfig),
		"backend": only(true), "get": only(true), "input": only(false),
		"reconfigure": ignoredSwitch, "no-color": ignoredSwitch, "lock": ignoredSwitch, "lock-timeout": ignoredOption,
	}
}

func runFlags(field string, o *run.Options) flags {
	return flags{
		"target":  list(&o.Targets),
		"replace": list(&o.Replace),
		"refresh": toggle(func(on bool) { o.NoRefresh = !on }),
		"lock":    toggle(func(on bool) { o.NoLock = !on }),
		"lock-timeout": option(func(value string) error {
			if _, err := time.ParseDuration(value); err != nil {
				return errors.New("takes a duration such as 30s")
			}
			o.LockTimeout = value
			return nil
		}),
		"parallelism": option(func(value string) error {
			n, err := strconv.Atoi(value)
			if err != nil || n < 1 {
				return errors.New("takes a number from 1")
			}
			o.Parallelism = n
			return nil
		}),
		"var": option(func(value string) error {
			name, value, ok := strings.Cut(value, "=")
			if !ok {
				return errors.New("takes name=value")
			}
			o.Variables = append(o.Variables, run.Variables{Origin: field, Values: []run.Value{{Name: name, Value: value}}})
			return nil
		}),
		"var-file": option(func(value string) error {
			o.Variables = append(o.Variables, moduleVarFile(value))
			return nil
		}),
		"input": only(false), "out": ignoredOption, "auto-approve": ignoredSwitch,
		"no-color": ignoredSwitch, "compact-warnings": ignoredSwitch, "detailed-exitcode": ignoredSwitch,
	}
}

// A FlagError is a wrong flag in one of a Workspace's lists of arguments. It blocks the Workspace.
type FlagError struct {
	// Problem says what is wrong, without the field and without advice.
	Problem string

	field, advice string
}

func (e *FlagError) Error() string { return e.field + ": " + e.Problem + "." + e.advice }

// Unwrap gives the error its class and its reason.
func (e *FlagError) Unwrap() error { return run.Blockedf(reason.InvalidSpec, "%s", e.Error()) }

// parse applies the arguments of one field. An error never quotes a value, which may be a secret.
func (known flags) parse(field string, args []string) error {
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		if !strings.HasPrefix(name, "-") {
			return run.Blockedf(reason.InvalidSpec, "%s[%d] is not a flag. Write each as -name=value.", field, i)
		}
		name, _, spaced := strings.Cut(strings.TrimLeft(name, "-"), " ")
		f, ok := known[name]
		switch {
		case !ok:
			return &FlagError{field: field, Problem: "the flag -" + name + " is not supported", advice: " Remove it; the known ones are -" + strings.Join(slices.Sorted(maps.Keys(known)), ", -") + "."}
		case spaced:
			return &FlagError{field: field, Problem: "write -" + name + "=value, with no space"}
		case hasValue:
		case f.isSwitch:
			value = "true"
		case i+1 < len(args):
			i++
			value = args[i]
		default:
			return &FlagError{field: field, Problem: "the flag -" + name + " needs a value"}
		}
		if err := f.set(value); err != nil {
			return &FlagError{field: field, Problem: "the flag -" + name + " " + err.Error()}
		}
	}
	return nil
}

// parseArgs turns the four lists of flags into typed options. An apply only applies the saved plan,
// so the flags in applyArgs that shape a plan, such as -target, are given to the plan.
func parseArgs(in *run.Inputs, p *v1beta1.WorkspaceParameters) error {
	noteArgs(in, "initArgs", p.InitArgs)
	noteArgs(in, "planArgs", p.PlanArgs)
	noteArgs(in, "applyArgs", p.ApplyArgs)
	var plan, apply run.Options
	if err := initFlags(&in.Init).parse("initArgs", p.InitArgs); err != nil {
		return err
	}
	if err := runFlags("planArgs", &plan).parse("planArgs", p.PlanArgs); err != nil {
		return err
	}
	if err := runFlags("applyArgs", &apply).parse("applyArgs", p.ApplyArgs); err != nil {
		return err
	}
	in.Variables = slices.Concat(in.Variables, plan.Variables, apply.Variables)
	in.Apply = run.Options{Parallelism: apply.Parallelism, NoLock: apply.NoLock, LockTimeout: apply.LockTimeout}
	in.Plan = run.Options{
		Parallelism: plan.Parallelism, NoLock: plan.NoLock, LockTimeout: plan.LockTimeout,
		NoRefresh: plan.NoRefresh || apply.NoRefresh,
		Targets:   slices.Concat(plan.Targets, apply.Targets),
		Replace:   slices.Concat(plan.Replace, apply.Replace),
	}
	return parseDestroyArgs(in, p)
}

func parseDestroyArgs(in *run.Inputs, p *v1beta1.WorkspaceParameters) error {
	in.Destroy = run.Options{}
	in.Args = slices.DeleteFunc(in.Args, func(field string) bool { return field == "destroyArgs" })
	noteArgs(in, "destroyArgs", p.DestroyArgs)
	known := runFlags("destroyArgs", &in.Destroy)
	delete(known, "replace")
	return known.parse("destroyArgs", p.DestroyArgs)
}

// noteArgs records that a field has flags, because the policy counts those as tenant code.
func noteArgs(in *run.Inputs, field string, args []string) {
	if len(args) > 0 {
		in.Args = append(in.Args, field)
	}
}
