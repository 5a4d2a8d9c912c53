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
	return concludeAs(s, v, new(v.standing()))
}

func concludeAs(s *kube.Session, v *view, st *standing) error {
	code, phase, message := st.exitCode(), st.phase(), st.Message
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
	v, err := f.until(ctx, func(ctx context.Context, v *view) (verdict, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(approval), approval); client.IgnoreNotFound(err) != nil {
			return notYet, err
		}
		return applied(v, approval, f.first.count()), nil
	})
	if err != nil {
		return err
	}
	return f.concludeApply(v, approval)
}

func (f *follower) concludeApply(v *view, approval *v1beta1.Approval) error {
	id, used := approval.Spec.PlanID, approval.Status.State == v1beta1.ApprovalUsed
	plan, r := f.first.planRun(id), v.applyRun(id)
	switch {
	case v.gone && (plan == nil || plan.Spec.Type == v1beta1.RunDestroyPlan):
		f.s.Printf("%s is deleted", &v.Target)
	case r != nil && r.Status.Result == v1beta1.RunSucceeded:
		f.s.Printf("Plan %s was applied to %s", id, &v.Target)
	case r != nil:
		return fmt.Errorf("the apply ended as %s: %s", r.Status.Result, r.Status.Message)
	case v.gone:
		return fmt.Errorf("%s was deleted", &v.Target)
	case used && v.standing().Phase == v1beta1.PhaseReady:
		// An Approval is used once the apply starts, and a later one may have made up for a failure.
		f.s.Printf("The apply of plan %s has no Run to say how it ended. %s", id, v.says())
	case used:
		return fmt.Errorf("the apply of plan %s has no Run to say how it ended. %s", id, v.says())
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
	case pending != nil && pending.ID == id && new(v.standing()).forbidden():
		return rests
	case pending != nil && pending.ID == id && exitCode(v.standing().Phase) != kube.ExitFailed:
		return notYet
	case pending != nil && pending.ID != id && v.count() > after:
		return sure
	}
	return min(rests, likely)
}

// saysPhase reads an action's message, which is how a tenant learns its Workspace's phase.
var saysPhase = regexp.MustCompile(`(?s)^(?:The plan has been made\. )?The Workspace is (\w+)\. ?(.*)$`)

// heldAt returns the standing that an action reports if that needs a person, and else nil.
func heldAt(a *v1beta1.WorkspaceAction) *standing {
	if m := saysPhase.FindStringSubmatch(a.Status.Message); m != nil {
		if st := (&standing{Phase: v1beta1.Phase(m[1]), Message: m[2]}); st.exitCode() != 0 {
			return st
		}
	}
	return nil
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
	switch held := heldAt(a); {
	case a.Status.Result == v1beta1.ActionFailed:
		return fmt.Errorf("%s failed: %s", a.Spec.Type, a.Status.Message)
	case held != nil:
		return concludeAs(f.s, v, held)
	case a.Status.Result == v1beta1.ActionPending:
		return fmt.Errorf("%s has not been carried out. %s", a.Spec.Type, a.Status.Message)
	case a.Spec.Type != v1beta1.ActionReplan:
		f.s.Printf("%s", a.Status.Message)
	}
	return f.finish(ctx)
}

func (f *follower) acted(v *view, a *v1beta1.WorkspaceAction) verdict {
	held := heldAt(a)
	planned := v.count() > f.first.count() && v.last().Status.Result != v1beta1.RunRunning
	switch pending := v.pending(); {
	case v.gone, a.Status.Result == v1beta1.ActionFailed:
		return sure
	case held == nil && a.Status.Result == v1beta1.ActionSucceeded:
		return sure
	case held == nil && a.Status.Result == v1beta1.ActionPending && strings.HasPrefix(a.Status.Message, "The Workspace is Pending. "+messagePaused):
		return likely
	case held == nil:
		return notYet
	case a.Spec.Type == v1beta1.ActionReplan && a.Status.Result == v1beta1.ActionPending && held.Phase != v1beta1.PhaseBlocked:
		return notYet // That phase is from before the plan.
	case !planned, held.exitCode() == kube.ExitWaiting && (pending == nil || planID(v.last()) != pending.ID):
		return likely
	}
	return sure
}
