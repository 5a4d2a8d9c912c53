package cli

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

type planOptions struct {
	run      string
	exitCode bool
	format   kube.Format
}

func planCommand(s *kube.Session) *cobra.Command {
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

func (o *planOptions) show(ctx context.Context, s *kube.Session, arg string) error {
	v, err := findPending(ctx, s, arg, "")
	if err != nil {
		return err
	}
	if v.unreported() {
		f := newFollower(s, v, &waiting{})
		f.log = io.Discard
		if v, err = f.until(ctx, func(_ context.Context, v *view) (verdict, error) {
			if v.unreported() {
				return likely, nil
			}
			return sure, nil
		}); err != nil {
			return err
		}
	}
	if st := v.standing(); o.run == "" && v.last() != nil && (st.planning() || v.stale()) {
		s.Warnf("a newer plan is on its way. Wait for it with: %s --wait", v.hint("status"))
	}
	r, err := o.choose(v)
	if err != nil {
		return err
	}
	switch pending := v.pending(); {
	case o.format != "":
		err = kube.Print(s.Out, o.format, whole(r))
	case failed(r):
	case pending != nil && pending.ID == planID(r):
		printPlan(s.Out, v, r)
		s.Notef("%s: %s", v.standing().Phase, v.standing().Message)
	case planID(r) != "" && v.applyRun(planID(r)) != nil:
		printPlan(s.Out, v, r)
		apply := v.applyRun(planID(r))
		s.Notef("This plan is not pending. Its apply is Run %s: %s.", apply.Name, apply.Status.Result)
	default:
		printPlan(s.Out, v, r)
		if planID(r) != "" {
			s.Notef("This plan is not pending.")
		}
	}
	switch {
	case err != nil:
		return err
	case failed(r):
		return fmt.Errorf("the plan of Run %s failed: %s", r.Name, r.Status.Message)
	case o.exitCode && v.pending() != nil:
		return exit(kube.ExitWaiting)
	}
	return nil
}

func (o *planOptions) choose(v *view) (*v1beta1.Run, error) {
	if o.run != "" {
		r, err := v.named(o.run)
		if err != nil || isPlan(r) {
			return r, err
		}
		if plan := v.planRun(planID(r)); plan != nil {
			return plan, nil
		}
		return nil, fmt.Errorf("the plan that Run %s applied is no longer kept", r.Name)
	}
	if pending := v.pending(); pending != nil {
		if r := v.planRun(pending.ID); r != nil {
			return r, nil
		}
		return nil, noRunOf(v, pending)
	}
	if r := v.newest(func(r *v1beta1.Run) bool {
		return isPlan(r) && (r.Status.Result == v1beta1.RunSucceeded || failed(r))
	}); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s has no plan yet. %s", &v.Target, v.says())
}

func noRunOf(v *view, plan *v1beta1.PlanSummary) error {
	return fmt.Errorf("plan %s (%s) cannot be shown, as its Run is missing. Have it made again with: %s", plan.ID, counts(plan), v.hint("replan"))
}

// named returns a Run by its name or number.
func (v *view) named(name string) (*v1beta1.Run, error) {
	if r := v.newest(func(r *v1beta1.Run) bool { return r.Name == name || strconv.Itoa(r.Spec.Number) == name }); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s has no Run %s. See: %s", &v.Target, name, v.hint("runs"))
}

// findPending is find, but of a claim's several Workspaces it takes the only one that has
// a pending plan, or this plan.
func findPending(ctx context.Context, s *kube.Session, arg, id string) (*view, error) {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return nil, err
	}
	var waiting []*kube.Target
	var found *view
	for _, t := range targets {
		v, err := look(ctx, s, t)
		if err != nil {
			return nil, err
		}
		if pending := v.pending(); len(targets) == 1 || pending != nil && (id == "" || pending.ID == id) {
			waiting, found = append(waiting, t), v
		}
	}
	if len(waiting) != 1 {
		return nil, kube.Several(arg, targets)
	}
	return found, nil
}

var (
	symbolColors = map[string]kube.Color{
		"+": kube.Green, "~": kube.Yellow, "-": kube.Red, "-/+": kube.Red, ".": kube.Red, "<=": kube.Cyan, "->": kube.Cyan,
	}
	cutDiff = regexp.MustCompile(`\[cut: \d+ more bytes\]\s*$`)
)

// printPlan ends with the counts, so that they are beside any question.
func printPlan(w io.Writer, v *view, r *v1beta1.Run) {
	title := "Plan"
	if r.Spec.Type == v1beta1.RunDestroyPlan {
		title = "Destroy plan"
	}
	title = strings.TrimSpace(title+" "+planID(r)) + " for " + v.String()
	about := "Run " + r.Name + ", trigger " + r.Spec.Trigger
	if r.Status.Revision != "" {
		about += ", revision " + r.Status.Revision
	}
	if t := r.Status.CompletionTime; t != nil {
		about += ", " + age(*t) + " ago"
	}
	fmt.Fprintf(w, "%s\n%s\n\n", kube.Paint(w, kube.Bold, title), kube.Clean(about))

	if diff := strings.TrimRight(r.Status.Diff, "\n"); diff != "" {
		for line := range strings.SplitSeq(diff, "\n") {
			symbol, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			fmt.Fprintln(w, kube.Paint(w, symbolColors[symbol], line))
		}
		fmt.Fprintln(w)
	}
	if cutDiff.MatchString(r.Status.Diff) {
		fmt.Fprintf(w, "%s\n", kube.Paint(w, kube.Bold, fmt.Sprintf("The diff is too long to keep whole. The Run lists %d changes:", len(r.Status.Changes))))
		for _, c := range r.Status.Changes {
			fmt.Fprintln(w, kube.Clean("  "+c.Address+" ("+c.Action+")"))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, kube.Paint(w, kube.Bold, r.Status.Message))
}
