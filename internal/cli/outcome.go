package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

// conclude says where a Workspace has come to rest, and gives the exit code.
func conclude(s *kube.Session, v *view) error {
	if v.gone {
		s.Printf("%s is deleted", &v.Target)
		return nil
	}
	st := v.standing()
	return concludeAs(s, v, st.phase(), st.Message)
}

func concludeAs(s *kube.Session, v *view, phase cell, message string) error {
	code := exitCode(v1beta1.Phase(phase.text))
	if pending := v.pending(); code == kube.ExitWaiting && pending != nil && v.planRun(pending.ID) != nil {
		printPlan(s.Out, v, v.planRun(pending.ID))
		fmt.Fprintln(s.Out)
	}
	if code == kube.ExitFailed {
		return fmt.Errorf("%s is %s: %s", &v.Target, phase.text, message)
	}
	fmt.Fprintln(s.Out, strings.TrimSpace(fmt.Sprintf("%s is %s. %s", &v.Target, kube.Paint(s.Out, phase.color, phase.text), kube.Clean(message))))
	return exit(code)
}

// apply follows the apply of an approved plan to its end.
func (f *follower) apply(ctx context.Context, approval *v1beta1.Approval) error {
	c, err := f.s.Client()
	if err != nil {
		return err
	}
	id := approval.Spec.PlanID
	plan := f.first.planRun(id)
	v, err := f.until(ctx, func(ctx context.Context, v *view) (verdict, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(approval), approval); client.IgnoreNotFound(err) != nil {
			return notYet, err
		}
		return applied(v, approval, f.first.count()), nil
	})
	if err != nil {
		return err
	}
	r, used := v.applyRun(id), approval.Status.State == v1beta1.ApprovalUsed
	switch {
	case v.gone && (plan == nil || plan.Spec.Type == v1beta1.RunDestroyPlan):
		f.s.Printf("%s is deleted", &v.Target)
	case r != nil && r.Status.Result == v1beta1.RunSucceeded, r == nil && used && !v.gone && v.standing().Phase == v1beta1.PhaseReady:
		f.s.Printf("Plan %s was applied to %s", id, &v.Target)
	case r != nil:
		return fmt.Errorf("the apply ended as %s: %s", r.Status.Result, r.Status.Message)
	case v.gone:
		return fmt.Errorf("%s was deleted", &v.Target)
	default:
		return fmt.Errorf("plan %s was not applied. %s", id, v.says())
	}
	return nil
}

// applied says whether an approved plan's story is over. after is the last Run before the Approval.
func applied(v *view, approval *v1beta1.Approval, after int) verdict {
	id := approval.Spec.PlanID
	r, pending, rests := v.applyRun(id), v.pending(), v.rests()
	switch {
	case v.gone:
		return sure
	case r != nil && r.Status.Result == v1beta1.RunRunning:
		return notYet
	case r != nil && !failed(r) && v.standing().Phase == v1beta1.PhaseDestroying:
		return likely
	case r != nil && v.Workspace != nil && (!v.current() || v.standing().Phase == v1beta1.PhaseApplying || pending != nil && pending.ID == id):
		return likely // The outputs come with the status.
	case r != nil:
		return sure
	case v.paused():
		return notYet
	case pending != nil && pending.ID == id && exitCode(v.standing().Phase) != kube.ExitFailed:
		return notYet
	case pending != nil && pending.ID != id && v.count() > after:
		return sure
	}
	return min(rests, likely)
}

// saysPhase reads an action's message, which is how a tenant learns its Workspace's phase.
var saysPhase = regexp.MustCompile(`(?s)^(?:The plan has been made\. )?The Workspace is (\w+)\. ?(.*)$`)

// heldAt returns the phase that an action reports, if that needs a person.
func heldAt(a *v1beta1.WorkspaceAction) (phase v1beta1.Phase, message string) {
	if m := saysPhase.FindStringSubmatch(a.Status.Message); m != nil && exitCode(v1beta1.Phase(m[1])) != 0 {
		return v1beta1.Phase(m[1]), m[2]
	}
	return "", ""
}

// action follows one that leads to a plan, and removes it once it has ended.
func (f *follower) action(ctx context.Context, a *v1beta1.WorkspaceAction) error {
	c, err := f.s.Client()
	if err != nil {
		return err
	}
	v, err := f.until(ctx, func(ctx context.Context, v *view) (verdict, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(a), a); err != nil {
			return notYet, err
		}
		return f.acted(v, a), nil
	})
	if errors.Is(err, kube.ErrTimeout) && a.Status.Result == "" {
		return kube.Exitf(kube.ExitTimeout, "no provider has answered %s: check that provider-iac is running", kube.Ref(a))
	}
	if err != nil {
		return err
	}
	if a.Status.Result == v1beta1.ActionPending {
		f.s.Notef("%s stays until it is carried out. To withdraw it: kubectl delete %[1]s -n %s", kube.Ref(a), a.Namespace)
	} else {
		f.s.Remove(ctx, a)
	}
	switch phase, message := heldAt(a); {
	case a.Status.Result == v1beta1.ActionFailed:
		return fmt.Errorf("%s failed: %s", a.Spec.Type, a.Status.Message)
	case phase != "":
		return concludeAs(f.s, v, cell{string(phase), phaseColor(phase)}, message)
	case a.Status.Result == v1beta1.ActionPending:
		return fmt.Errorf("%s has not been carried out. %s", a.Spec.Type, a.Status.Message)
	case a.Spec.Type != v1beta1.ActionReplan:
		f.s.Printf("%s", a.Status.Message)
	}
	return f.finish(ctx)
}

func (f *follower) acted(v *view, a *v1beta1.WorkspaceAction) verdict {
	phase, _ := heldAt(a)
	planned := v.count() > f.first.count() && v.last().Status.Result != v1beta1.RunRunning
	switch pending := v.pending(); {
	case v.gone, a.Status.Result == v1beta1.ActionFailed:
		return sure
	case phase == "" && a.Status.Result == v1beta1.ActionSucceeded:
		return sure
	case phase == "" && a.Status.Result == v1beta1.ActionPending && a.Status.Message == "The Workspace is Pending. "+messagePaused:
		return likely
	case phase == "":
		return notYet
	case a.Spec.Type == v1beta1.ActionReplan && a.Status.Result == v1beta1.ActionPending && phase != v1beta1.PhaseBlocked:
		return notYet // That phase is from before the plan.
	case !planned, exitCode(phase) == kube.ExitWaiting && (pending == nil || planID(v.last()) != pending.ID):
		return likely
	}
	return sure
}
