package gitlab

import (
	"context"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

var states = map[forge.State]gl.BuildStateValue{forge.Pending: gl.Pending, forge.Success: gl.Success, forge.Failure: gl.Failed}

// SetStatus adds a job to one of the commit's pipelines, which is how GitLab models a status.
func (c *client) SetStatus(ctx context.Context, pr forge.PullRequest, s forge.Status) error {
	p, err := c.project(ctx)
	if err != nil {
		return err
	}
	s = s.Fitted()
	id := func(job *gl.CommitStatus) int64 { return job.ID }
	jobs, err := rest.All(maxOthers, id, paged(perPage, func(page gl.ListOptions) ([]*gl.CommitStatus, *gl.Response, error) {
		return p.Commits.GetCommitStatuses(p.id, pr.Head, &gl.GetCommitStatusesOptions{Name: &s.Context, ListOptions: page}, gl.WithContext(ctx))
	}))
	if err != nil {
		return rest.Explain("read the commit's statuses", err)
	}
	job := &gl.SetCommitStatusOptions{State: states[s.State], Name: &s.Context, Description: &s.Description}
	if s.URL != "" {
		job.TargetURL = &s.URL
	}
	if len(jobs) > 0 {
		last := jobs[len(jobs)-1]
		if last.Status == string(job.State) && (s.State == forge.Pending || last.Description == s.Description && last.TargetURL == s.URL) {
			return nil
		}
		// Use the same pipeline, or the earlier job would stay pending for ever.
		job.Ref = &last.Ref
		if last.PipelineID != 0 {
			job.PipelineID = &last.PipelineID
		}
	} else if job.Ref, job.PipelineID, err = p.pipeline(ctx, pr); err != nil {
		return rest.Explain("read the merge request", err)
	}
	_, _, err = p.Commits.SetCommitStatus(p.id, pr.Head, job, gl.WithContext(ctx))
	if _, message := rest.Answer(err); s.State == forge.Pending && strings.Contains(message, "Cannot transition status") {
		return nil // It has become pending since it was read.
	}
	return rest.Explain("set the commit's status", err)
}

// pipeline picks the pipeline for a commit's first status. It prefers the merge request's own
// pipeline, which a new one would displace.
func (p *project) pipeline(ctx context.Context, pr forge.PullRequest) (ref *string, id *int64, err error) {
	m, err := p.mergeRequest(ctx, pr.Number)
	head := rest.Value(m.HeadPipeline)
	switch {
	case head.SHA == pr.Head && head.ProjectID == p.id:
		return &head.Ref, &head.ID, err
	case pr.Fork: // A fork's branch would be mistaken for a branch of this project, such as main.
		return &pr.Ref, nil, err
	default:
		return &m.SourceBranch, nil, err
	}
}
