package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

type statusOptions struct {
	waiting

	all, exitCode bool
	format        kube.Format
}

func statusCommand(s *kube.Session) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [WORKSPACE]",
		Short: "Show what is drifted, waiting or failing, and why",
		Example: `  kubectl iac status -A
  kubectl iac status db --wait --timeout 20m`,
		Args: arguments(0, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), s, args) },
	}
	addAllNamespaces(cmd, &o.all)
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "Exit with 1 if a Workspace is Failed or Blocked, and else with 2 if a plan of one waits for a person")
	o.format.AddFlag(cmd)
	o.addFlags(cmd)
	return cmd
}

func (o *statusOptions) run(ctx context.Context, s *kube.Session, args []string) error {
	targets, namespace, err := choose(ctx, s, args, o.all)
	if o.wait && awaited(err) {
		targets, err = o.awaitClaim(ctx, s, args[0], err)
	}
	var standings []standing
	if none, ok := errors.AsType[*kube.NoWorkspaceError](err); ok {
		standings, err = []standing{claimStanding(none.Claim)}, nil
	} else if err == nil {
		standings, err = o.standings(ctx, s, targets, args)
	}
	if err != nil {
		return err
	}

	switch one := len(args) == 1 && len(standings) == 1; {
	case o.format != "" && one:
		err = kube.Print(s.Out, o.format, standings[0])
	case o.format != "":
		err = kube.PrintList(s.Out, o.format, standings)
	case one:
		describe(s, &standings[0])
	case len(standings) == 0:
		noneFound(s, "Workspaces", namespace)
	default:
		list(s, standings, o.all)
	}
	if err != nil || !o.exitCode && !o.wait {
		return err
	}
	return exit(worst(standings))
}

// awaited reports whether err is of a claim that was made a moment ago, and has no Workspace yet.
func awaited(err error) bool {
	none, ok := errors.AsType[*kube.NoWorkspaceError](err)
	return ok && (exitCode(claimStanding(none.Claim).Phase) == 0 || kube.ClaimBehind(none.Claim))
}

// awaitClaim is FindAll for a claim that is awaited, as why says.
func (o *statusOptions) awaitClaim(ctx context.Context, s *kube.Session, arg string, why error) (targets []*kube.Target, err error) {
	err = s.Poll(ctx, o.left(), func(ctx context.Context) (bool, error) {
		found, err := s.FindAll(ctx, arg)
		if targets = found; awaited(err) {
			why = err
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return nil, fmt.Errorf("%w: %s", err, why.Error())
	}
	return targets, err
}

// standings also covers the Workspaces that a claim gets during a wait.
func (o *statusOptions) standings(ctx context.Context, s *kube.Session, targets []*kube.Target, args []string) ([]standing, error) {
	var standings []standing
	byRuns := false
	for i := 0; i < len(targets); i++ {
		v, err := o.view(ctx, s, targets[i])
		if err != nil {
			return nil, err
		}
		if !v.gone {
			standings, byRuns = append(standings, v.standing()), byRuns || v.onlyRuns()
		}
		if i < len(targets)-1 || v.Claim == nil {
			continue
		}
		others, err := o.others(ctx, s, args[0], targets, allReady(standings))
		if err != nil {
			return nil, err
		}
		targets = append(targets, others...)
	}
	if byRuns {
		s.Notef("You see a cluster-scoped Workspace only by its Runs, which do not show that it is paused or Blocked. Its claim's status may.")
	}
	return standings, nil
}

// others returns a claim's Workspaces beyond those that a wait has covered. If these are
// ready and the claim is not, another may be about to start.
func (o *statusOptions) others(ctx context.Context, s *kube.Session, arg string, known []*kube.Target, ready bool) (others []*kube.Target, err error) {
	first, start := known[0], time.Now()
	if o.wait {
		err = s.Poll(ctx, o.left(), func(ctx context.Context) (bool, error) {
			all, err := s.FindAll(ctx, arg)
			if _, none := errors.AsType[*kube.NoWorkspaceError](err); none || kerrors.IsNotFound(err) {
				return true, nil
			} else if err != nil {
				return false, err
			}
			first = all[0]
			others = slices.DeleteFunc(all, func(t *kube.Target) bool {
				return slices.ContainsFunc(known, func(k *kube.Target) bool { return k.Key == t.Key })
			})
			return len(others) > 0 || !ready || !kube.ClaimUnready(first.Claim) || time.Since(start) > grace, nil
		})
	}
	if ready && len(others) == 0 {
		noteUnready(s, first)
	}
	return others, err
}

// noteUnready tells a caller who goes by Runs that a claim may have more Workspaces.
func noteUnready(s *kube.Session, t *kube.Target) {
	if t.Workspace == nil && kube.ClaimUnready(t.Claim) {
		s.Notef("%s is not Ready. If it has a Workspace that has not run yet, that one is left out.", kube.Ref(t.Claim))
	}
}

func (o *statusOptions) view(ctx context.Context, s *kube.Session, t *kube.Target) (*view, error) {
	v := &view{Target: *t}
	if o.wait || t.Workspace == nil || o.exitCode && v.stale() {
		var err error
		if v, err = look(ctx, s, t); err != nil {
			return nil, err
		}
	}
	switch {
	case o.wait:
		return newFollower(s, v, &o.waiting).rest(ctx)
	case v.stale() && o.exitCode:
		return newFollower(s, v, &o.waiting).until(ctx, func(_ context.Context, v *view) (verdict, error) {
			if v.stale() {
				return notYet, nil
			}
			return sure, nil
		})
	case v.stale():
		s.Warnf("the status of %s is from before its last change", t)
	}
	return v, nil
}

func allReady(standings []standing) bool {
	return !slices.ContainsFunc(standings, func(st standing) bool { return st.Phase != v1beta1.PhaseReady })
}

func worst(standings []standing) int {
	code := 0
	for _, st := range standings {
		code = worse(code, st.exitCode())
	}
	return code
}

// worse keeps the first code, unless the next is a failure and that is not.
func worse(code, next int) int {
	if next != 0 && (code == 0 || code == kube.ExitWaiting) {
		return next
	}
	return code
}

func (st *standing) phase() cell {
	if st.Paused && st.Phase == v1beta1.PhasePending {
		return cell{"Paused", kube.Yellow}
	}
	return cell{string(st.Phase), phaseColor(st.Phase)}
}

func list(s *kube.Session, standings []standing, allNamespaces bool) {
	t := table{cells("NAMESPACE", "NAME", "CLAIM", "PHASE", "PLAN", "MESSAGE")}
	for _, st := range standings {
		name, claim, plan := st.Name, "-", "-"
		if st.Scope == v1beta1.ScopeCluster {
			name += " (cluster)"
		}
		if st.Claim != "" {
			claim = st.Claim
		}
		if st.Plan != nil {
			plan = st.Plan.ID
		}
		t = append(t, append(append(cells(st.Namespace, name, claim), st.phase()), cells(plan, brief(st.Message))...))
	}
	t.write(s.Out, firstColumn(allNamespaces))
}

func describe(s *kube.Session, st *standing) {
	field := func(name string, value cell) {
		if value.text != "" {
			fmt.Fprintf(s.Out, "%-12s%s\n", name+":", kube.Paint(s.Out, value.color, strings.ReplaceAll(value.text, "\n", "\n            ")))
		}
	}
	field("Name", cell{text: st.Name})
	field("Namespace", cell{text: st.Namespace})
	if st.Scope == v1beta1.ScopeCluster {
		field("Scope", cell{text: string(st.Scope)})
	}
	field("Claim", cell{text: st.Claim})
	field("Phase", st.phase())
	field("Message", cell{text: st.Message})
	field("Drifted", cell{st.Drifted, kube.Yellow})
	if st.Plan != nil {
		field("Plan", cell{text: st.Plan.ID + ": " + counts(st.Plan)})
	}
	if st.Resources != nil {
		field("Resources", cell{text: strconv.Itoa(*st.Resources)})
	}
	field("Revision", cell{text: st.Revision})
	field("Last Run", cell{text: st.LastRun})
	if st.From != fromWorkspace {
		field("Read from", cell{text: st.From})
	}
}
