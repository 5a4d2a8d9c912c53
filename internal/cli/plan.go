package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/model/run"
)

type planOptions struct {
	run      string
	exitCode bool
	format   printer.Format
}

func planCommand(s *session.Session) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan WORKSPACE",
		Short: "Show the pending plan, or else the last",
		Long:  "Show the pending plan, or else the last. To have a new one made, use replan.",
		Args:  arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.show(cmd.Context(), s, args[0]) },
	}
	addRunFlag(s, cmd, &o.run)
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "Exit with 2 if a plan is pending")
	o.format.AddFlag(cmd)
	return cmd
}

func (o *planOptions) show(ctx context.Context, s *session.Session, arg string) error {
	v, err := findPending(ctx, s, arg, "")
	if err != nil {
		return err
	}
	if v.PlanRunMissing() {
		f := newFollower(s, v, &waitFlags{})
		f.log = io.Discard
		if v, err = f.until(ctx, func(v *view.View) view.Verdict {
			if v.PlanRunMissing() {
				return view.Probably
			}
			return view.Done
		}); err != nil {
			return err
		}
	}
	if st := v.Status(); o.run == "" && v.Runs.Last() != nil && (st.Planning() || v.Stale()) {
		s.Warnf("a newer plan is on its way. Wait for it with: %s --wait", v.Command("status"))
	}
	r, err := o.choose(v)
	if err != nil {
		return err
	}
	if o.format != "" {
		err = printer.Print(s.Out, o.format, printable(r))
	} else if !view.RunFailed(r) {
		printPlan(s.Out, v, r)
		notePlanState(s, v, view.PlanID(r))
	}
	switch {
	case err != nil:
		return err
	case view.RunFailed(r):
		return fmt.Errorf("the plan of Run %s failed: %s", r.Name, r.Status.Message)
	case o.exitCode && v.PendingPlan() != nil:
		return exit(session.ExitWaiting)
	}
	return nil
}

// notePlanState tells the user whether a plan is pending, or what became of it.
func notePlanState(s *session.Session, v *view.View, id string) {
	switch st, apply := v.Status(), v.Runs.ApplyOf(id); {
	case id == "":
	case st.Plan != nil && st.Plan.ID == id:
		s.Notef("%s: %s", st.Phase, st.Message)
	case apply != nil:
		s.Notef("This plan is not pending. Its apply is Run %s: %s.", apply.Name, apply.Status.Result)
	default:
		s.Notef("This plan is not pending.")
	}
}

// choose returns the Run whose plan is shown: the plan of --run, or else the pending plan, or else the last plan.
func (o *planOptions) choose(v *view.View) (*v1beta1.Run, error) {
	if o.run != "" {
		r, err := v.FindRun(o.run)
		if err != nil || view.IsPlan(r) {
			return r, err
		}
		if plan := v.Runs.PlanOf(view.PlanID(r)); plan != nil {
			return plan, nil
		}
		return nil, fmt.Errorf("the plan that Run %s applied is no longer kept", r.Name)
	}
	if pending := v.PendingPlan(); pending != nil {
		if r := v.Runs.PlanOf(pending.ID); r != nil {
			return r, nil
		}
		return nil, noRunOf(v, pending)
	}
	if r := v.Runs.Newest(func(r *v1beta1.Run) bool {
		return view.IsPlan(r) && (r.Status.Result == v1beta1.RunSucceeded || view.RunFailed(r))
	}); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s has no plan yet. %s", &v.Target, v.Summary())
}

func noRunOf(v *view.View, plan *v1beta1.PlanSummary) error {
	return fmt.Errorf("plan %s (%s) cannot be shown, as its Run is missing. Have it made again with: %s", plan.ID, view.Counts(plan), v.Command("replan"))
}

// findPending reads the Workspace that arg names. If arg is a claim with several Workspaces, it picks the
// only Workspace that has a pending plan. A non-empty id must match that plan.
func findPending(ctx context.Context, s *session.Session, arg, id string) (*view.View, error) {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return nil, err
	}
	var found []*view.View
	for _, t := range targets {
		v, err := readView(ctx, s, t)
		if err != nil {
			return nil, err
		}
		if pending := v.PendingPlan(); len(targets) == 1 || pending != nil && (id == "" || pending.ID == id) {
			found = append(found, v)
		}
	}
	if len(found) != 1 {
		return nil, view.Ambiguous(arg, targets)
	}
	return found[0], nil
}

var (
	symbolColors = map[string]printer.Color{
		"+": printer.Green, "~": printer.Yellow, "-": printer.Red, "-/+": printer.Red, ".": printer.Red, "<=": printer.Cyan, "->": printer.Cyan,
	}
)

// printPlan prints the counts last, so that they are right above the question that approve asks.
func printPlan(w io.Writer, v *view.View, r *v1beta1.Run) {
	title := "Plan"
	if r.Spec.Type == v1beta1.RunDestroyPlan {
		title = "Destroy plan"
	}
	title = strings.TrimSpace(title+" "+view.PlanID(r)) + " for " + v.String()
	about := "Run " + r.Name + ", trigger " + r.Spec.Trigger
	if r.Status.Revision != "" {
		about += ", revision " + r.Status.Revision
	}
	if t := r.Status.CompletionTime; t != nil {
		about += ", " + age(*t) + " ago"
	}
	fmt.Fprintf(w, "%s\n%s\n\n", printer.Paint(w, printer.Bold, title), printer.Clean(about))

	if diff := strings.TrimRight(r.Status.Diff, "\n"); diff != "" {
		for line := range strings.SplitSeq(diff, "\n") {
			symbol, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			fmt.Fprintln(w, printer.Paint(w, symbolColors[symbol], line))
		}
		fmt.Fprintln(w)
	}
	if run.IsTruncated(r.Status.Diff) {
		fmt.Fprintf(w, "%s\n", printer.Paint(w, printer.Bold, fmt.Sprintf("The diff is too long to keep whole. The Run lists %d changes:", len(r.Status.Changes))))
		for _, c := range r.Status.Changes {
			fmt.Fprintln(w, printer.Clean("  "+c.Address+" ("+c.Action+")"))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, printer.Paint(w, printer.Bold, r.Status.Message))
}
