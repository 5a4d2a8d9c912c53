package session

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/view"
)

// The exit codes other than 0.
const (
	ExitFailed      = int(view.Failed)
	ExitWaiting     = int(view.PlanWaits)
	ExitTimeout     = 3
	ExitInterrupted = 130
)

// An ExitError ends the program with a code. Any other error ends it with ExitFailed.
type ExitError struct {
	Code int

	// Err is nil if the command has already printed its result.
	Err error
}

// Exitf returns an ExitError with a message.
func Exitf(code int, format string, args ...any) error {
	return &ExitError{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// Report prints a command's error, and returns the exit code.
func (s *Session) Report(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	exit := &ExitError{Code: ExitFailed, Err: err}
	if ctx.Err() != nil {
		exit.Code = ExitInterrupted
		if errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)) {
			return exit.Code
		}
	} else if errors.As(err, &exit) && exit.Err == nil {
		return exit.Code
	}
	if notInstalled(err) {
		err = fmt.Errorf("%w; is provider-iac installed in this cluster?", err)
	}
	fmt.Fprintln(s.Err, printer.Paint(s.Err, printer.Red, "error:"), printer.Clean(err.Error()))
	return exit.Code
}

func notInstalled(err error) bool {
	var group string
	if kind, ok := errors.AsType[*meta.NoKindMatchError](err); ok {
		group = kind.GroupKind.Group
	} else if resource, ok := errors.AsType[*meta.NoResourceMatchError](err); ok {
		group = resource.PartialResource.Group
	}
	return group == v1beta1.Group || group == cluster.SchemeGroupVersion.Group
}
