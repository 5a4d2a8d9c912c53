package policy

import (
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// systemFolders hold the programs that a run starts, and their configuration.
var systemFolders = []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/sbin", "/usr"}

// jobCode names the settings of a Job's pod that could replace the programs of a run.
func jobCode(job *run.Job) []string {
	if job == nil {
		return nil
	}
	var found []string
	if job.Image != "" {
		found = append(found, "the image "+run.Truncate(job.Image, maxShown))
	}
	for _, m := range job.Mounts {
		if slices.ContainsFunc(systemFolders, func(dir string) bool { return strings.HasPrefix(m.Path+"/", dir+"/") }) {
			found = append(found, "a volume at "+run.Truncate(m.Path, maxShown))
		}
	}
	return found
}

func jobGap(c *run.Config) gap {
	return gap{
		reason: reason.JobRequired,
		what:   "runs in the provider's pod",
		fix:    "set runner.mode: Job in " + c.Kind + " " + c.Name + ", or take out spec.requireJob",
	}
}

// CheckLocalDestroy checks a destroy in the provider's pod of code that was last applied in a Job.
// A grant must allow the Workspace to run there. With a tenant's own config the grant must also
// allow tenant code, because the stored code came from a pod that the tenant may control.
func (s Set) CheckLocalDestroy(in *run.Inputs) error {
	grants, err := s.Check(in)
	if err != nil || !in.Config.Shared && !AllowsTenantCode(grants) {
		return run.Refusedf(reason.JobRequired, "This was last applied in a Job, and no grant lets it run in the provider's pod. Set runner.mode: Job in %s %s again.", in.Config.Kind, in.Config.Name)
	}
	return nil
}
