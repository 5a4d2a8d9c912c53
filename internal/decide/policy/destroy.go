package policy

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// DestroyCodeDigests returns a digest of each piece of tenant code that a destroy takes from the current spec
// rather than from the last apply: destroyArgs, and the files, variables and pod that load code.
func DestroyCodeDigests(in *run.Inputs) []string {
	var parts []string
	if slices.Contains(in.Args, "destroyArgs") {
		parts = append(parts, run.Digest(in.Destroy))
	}
	env := in.Env
	if !in.Config.Shared {
		env = slices.Concat(env, in.Config.Env)
		if jobCode(in.Config.Job) != nil {
			parts = append(parts, run.Digest(in.Config.Job))
		}
		for _, f := range in.Config.Credentials {
			if isCode(f) {
				parts = append(parts, run.Digest(f))
			}
		}
	}
	for _, v := range env {
		if LoadsCode(v.Name) {
			parts = append(parts, run.Digest(v))
		}
	}
	return parts
}

// CheckDestroy allows a destroy with no grant, so that a Workspace can always be deleted. The
// exception is a destroy with new tenant code: applied is the Steering of the last apply.
func (s Set) CheckDestroy(applied []string, in *run.Inputs) error {
	if !slices.ContainsFunc(DestroyCodeDigests(in), func(part string) bool { return !slices.Contains(applied, part) }) {
		return nil
	}
	grants, _ := s.Check(in) // A refusal returns no grants, which allow no tenant code.
	if err := RequireTenantCode(grants, "a change to destroyArgs, or to a file, variable or pod that loads code,"); err != nil {
		return run.Rewordf(err, "%s Or undo the change, and it is destroyed as it was last applied.", err)
	}
	return nil
}
