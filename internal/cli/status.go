package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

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
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "Exit with 1 if a Workspace is Failed or Blocked, and else with 2 if one is AwaitingApproval or Drifted")
	o.format.AddFlag(cmd)
	o.addFlags(cmd)
	return cmd
}

func (o *statusOptions) run(ctx context.Context, s *kube.Session, args []string) error {
	if o.wait && len(args) > 0 {
		// A claim that was made a moment ago has no Workspace yet.
		if err := o.awaitClaim(ctx, s, args[0]); err != nil {
			return err
		}
	}
	targets, namespace, err := choose(ctx, s, args, o.all)
	var standings []standing
	if none, ok := errors.AsType[*kube.NoWorkspaceError](err); ok {
		standings = append(standings, claimStanding(none.Claim))
	} else if err != nil {
		return err
	}
	for _, t := range targets {
		v, err := o.view(ctx, s, t)
		if err != nil {
			return err
		}
		if !v.gone {
			standings = append(standings, v.standing())
		}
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

func (o *statusOptions) awaitClaim(ctx context.Context, s *kube.Session, arg string) error {
	var none *kube.NoWorkspaceError
	err := s.Poll(ctx, o.left(), func(ctx context.Context) (bool, error) {
		_, err := s.FindAll(ctx, arg)
		if errors.As(err, &none) {
			return exitCode(claimStanding(none.Claim).Phase) != 0, nil
		}
		return true, nil
	})
	if err != nil && none != nil {
		return fmt.Errorf("%w: %w", err, none)
	}
	return ctx.Err()
}

func (o *statusOptions) view(ctx context.Context, s *kube.Session, t *kube.Target) (*view, error) {
	v := &view{Target: *t}
	switch {
	case o.wait:
		f, err := follow(ctx, s, t, &o.waiting)
		if err != nil {
			return nil, err
		}
		return f.rest(ctx)
	case t.Workspace == nil:
		return look(ctx, s, t)
	}
	return v, nil
}

func worst(standings []standing) int {
	code := 0
	for _, st := range standings {
		if c := exitCode(st.Phase); c != 0 && code != kube.ExitFailed {
			code = c
		}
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
