package session

import (
	"context"
	"errors"
	"net"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/cli/printer"
)

// DefaultTimeout limits the wait for a request that changes no infrastructure.
const DefaultTimeout = 5 * time.Minute

// ErrTimeout is what Poll returns when the time is up.
var ErrTimeout = errors.New("timed out")

// Poll calls check until check is done or fails, or the timeout is over. A timeout of 0 means no limit.
// Poll keeps trying while the API server is unreachable.
func (s *Session) Poll(ctx context.Context, timeout time.Duration, check func(context.Context) (bool, error)) error {
	if timeout != 0 {
		// Do not use a deadline. client-go refuses a call that is close to a deadline, with an error of
		// its own.
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer time.AfterFunc(timeout, func() { cancel(&ExitError{Code: ExitTimeout, Err: ErrTimeout}) }).Stop()
	}
	warned := false
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		switch done, err := check(ctx); {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case isTransient(err):
			if !warned {
				s.Warnf("%v; trying again", err)
			}
			warned = true
		case done || err != nil:
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func isTransient(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || kerrors.IsServiceUnavailable(err) || kerrors.IsTooManyRequests(err) || kerrors.IsServerTimeout(err) || kerrors.IsInternalError(err)
}

// Remove deletes a command's temporary objects, even after an interrupt. It warns about each object that
// it cannot delete.
func (s *Session) Remove(ctx context.Context, objects ...client.Object) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	for _, obj := range objects {
		c, err := s.Client()
		if err == nil {
			err = c.Delete(ctx, obj)
		}
		if client.IgnoreNotFound(err) != nil {
			s.Warnf("%s is left in namespace %s: %v", printer.Ref(obj), obj.GetNamespace(), err)
		}
	}
}
