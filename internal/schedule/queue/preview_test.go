package queue

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// preview asks for one, whose call is named after its Workspace, with a question mark.
func (b *bench) preview(ctx context.Context, name string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := b.Preview(ctx, idOf(name), Seat{Tenant: idOf(name).Namespace}, func(context.Context) (run.Request, time.Duration, error) {
			return run.Request{Kind: run.KindPreview, Inputs: run.Inputs{Entrypoint: name + "?"}}, timeout, nil
		})
		done <- err
	}()
	pass(time.Millisecond)
	return done
}

func TestAPreviewTakesNoSlotFromAnEdit(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		first := b.preview(t.Context(), "a/1")
		b.submit(check, "a/checked")
		second := b.preview(t.Context(), "a/2")
		b.submit(edit, "a/edited", "a/next")
		calls := b.wantRunning("a/1?", "a/edited")
		must(t, calls[0].interrupted())
		calls[0].end(run.Result{}, nil)
		b.wantOrder("a/edited", "a/next", "a/2?", "a/checked")
		must(t, errors.Join(<-first, <-second))
	})
}

func TestAPreviewGivesWayToItsWorkspace(t *testing.T) {
	onBench(t, 4, func(t *testing.T, b *bench) {
		done := b.preview(t.Context(), "a/1")
		b.submit(check, "a/1")
		b.wantRunning("a/1?")
		b.submit(edit, "a/1")
		preview := b.wantRunning("a/1?", "a/1")[0]
		if err := preview.interrupted(); !errors.Is(err, errPreempted) {
			t.Fatalf("the preview was told %v", err)
		}
		preview.end(run.Result{}, errEngine)
		b.wantOrder("a/1", "a/1?")
		must(t, <-done)
	})
}

func TestPreviewsEnd(t *testing.T) {
	onBench(t, 4, func(t *testing.T, b *bench) {
		ctx, cancel := context.WithCancel(t.Context())
		slow, waiting := b.preview(t.Context(), "a/1"), b.preview(ctx, "a/1")
		if cancel(); !errors.Is(<-waiting, context.Canceled) {
			t.Error("a preview that waited was not cancelled")
		}
		pass(timeout)
		b.wantRunning("a/1?")[0].end(run.Result{}, errEngine)
		if err := <-slow; err == nil || err.Error() != "The preview was interrupted after the Workspace's timeout of 1h0m0s." {
			t.Errorf("got %v", err)
		}
		b.wantRunning()
	})
}
