package supervisor

import (
	"context"
	"errors"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// A PreviewPreparer makes the request for a preview whose turn has come, and says how long the
// preview may take.
type PreviewPreparer func(ctx context.Context) (run.PreviewRequest, time.Duration, error)

// Preview carries out a run that commits nothing, on the caller's goroutine. It takes no slot
// that an edit could use. It gives way to any run of its Workspace, and then starts again.
func (s *Supervisor) Preview(ctx context.Context, id queue.ID, slot queue.Slot, prepare PreviewPreparer) (run.PreviewResult, error) {
	var res run.PreviewResult
	err := s.queue.Preview(ctx, id, slot, func(ctx context.Context) (err error) {
		res, err = guard(ctx, s.opts.Log, func(ctx context.Context) (run.PreviewResult, error) { return s.preview(ctx, prepare) })
		return err
	})
	return res, err
}

func (s *Supervisor) preview(ctx context.Context, prepare PreviewPreparer) (run.PreviewResult, error) {
	req, timeout, err := prepare(ctx)
	if err != nil {
		return run.PreviewResult{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	started := time.Now()
	res, err := s.opts.Executor.Preview(ctx, req, ignore{})
	result := v1beta1.RunSucceeded
	switch cause := interruption(ctx, err); {
	case errors.Is(cause, errTimeout):
		result, err = v1beta1.RunInterrupted, run.Failedf(reason.PlanInterrupted, "The preview was interrupted after the Workspace's timeout of %s.", timeout)
	case cause != nil:
		result = v1beta1.RunCancelled
	case err != nil:
		result = v1beta1.RunFailed
	}
	s.opts.Metrics.RunDuration.WithLabelValues(string(run.KindPreview), string(result)).Observe(time.Since(started).Seconds())
	return res, err
}

// ignore is the run.Observer of a preview.
type ignore struct{}

func (ignore) StateFound(run.FoundState) error { return nil }
func (ignore) ApplyStarting() error            { return nil }
func (ignore) Checkpoint(run.Checkpoint) error { return nil }
func (ignore) Progress(run.Progress, []string) {}
func (ignore) WaitingForJob(string)            {}
