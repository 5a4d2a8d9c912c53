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

// serveJobs answers their pods. Like the probes it outlives a term as leader.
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

// sweepJobs resumes or deletes the Jobs that a predecessor left, until ctx ends. An
// apply's is found here even if its Workspace has moved to another shard.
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

func (p *provider) resume(ctx context.Context, record, job string) (bool, error) {
	r, err := p.store.ByID(ctx, record)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && r.Lease.InJob() && r.Lease.Job == job && p.queue.Resume(r), err
}
