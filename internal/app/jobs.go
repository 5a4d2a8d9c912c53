package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/provideriac/provider-iac/internal/kube/store"
)

const sweepJobsEvery = 20 * time.Second

// serveJobs answers the pods of Jobs. Like the probes, it outlives a term as leader.
func (p *provider) serveJobs(ctx context.Context) (stop func(), err error) {
	if p.JobURL == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.JobBindAddress)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on --job-bind-address: %w", err)
	}
	return p.jobs.Serve(listener), nil
}

// sweepJobs resumes or deletes the Jobs that an earlier process left, until ctx ends. The
// Job of an apply is found here even if its Workspace has moved to another shard.
func (p *provider) sweepJobs(ctx context.Context) error {
	for p.JobURL != "" {
		if err := p.jobs.Sweep(ctx, p.resume); err != nil && ctx.Err() == nil {
			p.log.Error(err, "Cannot sweep the Jobs")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(sweepJobsEvery):
		}
	}
	return nil
}

// resume takes up the apply in a Job, and reports whether the Job is still wanted.
func (p *provider) resume(ctx context.Context, recordID, job string) (bool, error) {
	r, err := p.store.ByID(ctx, recordID)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil || !p.supervisor.CanResume(r) || r.Lease.Job != job {
		return false, err
	}
	p.supervisor.Resume(r)
	return true, nil
}
