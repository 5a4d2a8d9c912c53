package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/spf13/cobra"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// A steer sets one of Crossplane's annotations, or has the provider do so for a caller who may not.
type steer struct {
	request

	action v1beta1.ActionType
	done   string
}

func replanCommand(s *kube.Session) *cobra.Command {
	return (&steer{action: v1beta1.ActionReplan, done: "will be planned"}).command(s, "replan", "Have a new plan made now")
}

func pauseCommand(s *kube.Session) *cobra.Command {
	return (&steer{action: v1beta1.ActionPause, done: "paused"}).command(s, "pause", "Stop plans and applies; an apply that has started is left to finish")
}

func resumeCommand(s *kube.Session) *cobra.Command {
	return (&steer{action: v1beta1.ActionResume, done: "resumed"}).command(s, "resume", "Undo pause")
}

func (o *steer) command(s *kube.Session, name, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " WORKSPACE", Short: short,
		Args: arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), s, args[0]) },
	}
	o.dryRun.AddFlag(cmd)
	o.waiting.addFlags(cmd)
	return cmd
}

// run steers all of a claim's Workspaces before it waits for any, and goes on if one refuses.
func (o *steer) run(ctx context.Context, s *kube.Session, arg string) error {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return err
	}
	code := 0
	var waits []func() error
	for _, t := range targets {
		wait, err := o.start(ctx, s, t)
		switch {
		case err == nil && o.wait && !o.dryRun.On():
			waits = append(waits, wait)
		case err != nil && (len(targets) == 1 || ctx.Err() != nil):
			return err
		case err != nil:
			code = worse(code, s.Report(ctx, fmt.Errorf("%s: %w", t, err)))
		}
	}
	noteUnready(s, targets[0])
	for _, wait := range waits {
		code = worse(code, s.Report(ctx, wait()))
	}
	return exit(code)
}

func (o *steer) start(ctx context.Context, s *kube.Session, t *kube.Target) (wait func() error, err error) {
	f, err := o.follower(ctx, s, t)
	if err != nil {
		return nil, err
	}
	if err := o.refusePaused(f.first, o.action); err != nil {
		return nil, err
	}
	if t.Workspace != nil {
		err = o.dryRun.Write(s, func(c client.Client) error { return o.annotate(ctx, c, t) })
	}
	wait = func() error { return o.await(ctx, f) }
	if t.Workspace == nil || kerrors.IsForbidden(err) {
		a := s.NewAction(t, v1beta1.WorkspaceActionSpec{Type: o.action})
		if o.action == v1beta1.ActionReplan || o.dryRun.On() {
			err = o.create(ctx, s, a)
			wait = func() error { return f.action(ctx, a) }
		} else {
			_, err = s.Act(ctx, a, o.left())
		}
	}
	if err == nil {
		s.Printf("%s %s%s", t, o.done, o.dryRun.Suffix())
	}
	return wait, err
}

func (o *steer) annotate(ctx context.Context, c client.Client, t *kube.Target) error {
	// A tenant's Resume lifts only a pause that is marked as that tenant's.
	annotations := map[string]*string{meta.AnnotationKeyReconciliationPaused: nil, v1beta1.AnnotationPausedBy: nil}
	switch o.action {
	case v1beta1.ActionReplan:
		annotations = map[string]*string{meta.AnnotationKeyReconcileRequestedAt: new(time.Now().UTC().Format(time.RFC3339Nano))}
	case v1beta1.ActionPause:
		annotations[meta.AnnotationKeyReconciliationPaused] = new("true")
	default:
	}
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": annotations}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, scope.New(t.Key), client.RawPatch(types.MergePatchType, patch))
}

func (o *steer) await(ctx context.Context, f *follower) error {
	v, err := f.until(ctx, func(_ context.Context, v *view) (verdict, error) { return o.ended(f.first, v), nil })
	switch {
	case err != nil, o.action == v1beta1.ActionPause:
		return err
	case o.action == v1beta1.ActionReplan && v.paused() && v.requested():
		return fmt.Errorf("%s was paused before the plan was made", &v.Target)
	}
	return conclude(f.s, v)
}

func (o *steer) ended(first, v *view) verdict {
	switch {
	case v.gone:
	case o.action == v1beta1.ActionPause:
		return v.stopped()
	case o.action == v1beta1.ActionResume && v.Workspace == nil && v.standing().Paused:
		return notYet // The claim is behind.
	case o.action == v1beta1.ActionResume && v.Workspace == nil && v.count() == first.count():
		return min(v.rests(), likely)
	}
	return v.rests()
}

// stopped says whether a pause has taken hold, so that no apply runs or is about to.
func (v *view) stopped() verdict {
	switch {
	case v.halted():
		return sure
	case v.paused():
		return notYet
	case v.Workspace != nil:
		return v.rests() // Someone has resumed it.
	case v.last().Status.Result == v1beta1.RunRunning:
		return notYet
	case v.pending() != nil && !v.standing().Paused:
		return likely // Its apply may have started, and have no Run yet.
	}
	return sure
}
