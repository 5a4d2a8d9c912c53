package inputs

import (
	"cmp"
	"encoding/json"
	"path"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// jobOf returns the Job settings of a config, or nil if its runs are local.
func jobOf(runner *v1beta1.Runner) *run.Job {
	if runner == nil || runner.Mode != v1beta1.RunnerJob {
		return nil
	}
	t := cmp.Or(runner.PodTemplate, &v1beta1.PodTemplate{})
	job := &run.Job{ServiceAccount: runner.ServiceAccountName, Image: t.Image}
	job.Template, _ = json.Marshal(t) //nolint:errchkjson // It came from JSON.
	for _, m := range t.VolumeMounts {
		job.Mounts = append(job.Mounts, run.HostPath{Path: path.Clean(m.MountPath), Writable: !m.ReadOnly})
	}
	return job
}
