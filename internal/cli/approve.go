package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
)

var planIDs = regexp.MustCompile(`^p[0-9a-f]{12}$`)

type approveOptions struct {
	waitFlags

	id     string
	yes    bool
	format printer.Format
	dryRun session.DryRun
}

func approveCommand(s *session.Session) *cobra.Command {
	var o approveOptions
	cmd := &cobra.Command{
		Use:   "approve WORKSPACE",
		Short: "Show the pending plan, ask, and let exactly that plan be applied",
		Example: `  kubectl iac approve db --wait
  kubectl iac approve bucket/logs --plan p3f9c0a17b2e4 --yes
  kubectl iac approve db -o yaml > approval.yaml`,
		Args: arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), s, args[0]) },
	}
	cmd.Flags().StringVar(&o.id, "plan", "", "Refuse unless the pending plan has this id")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	o.format.AddFlag(cmd)
	cmd.Flag("output").Usage = "Print the Approval as json or yaml, to commit it, and create nothing"
	o.dryRun.AddFlag(cmd)
	o.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("wait", "output")
	completeFlag(s, cmd, "plan", func(v *view.View) []string {
		if pending := v.PendingPlan(); pending != nil {
			return []string{pending.ID}
		}
		return nil
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset variable in a script must not approve whichever plan is pending.
		if cmd.Flags().Changed("plan") && !planIDs.MatchString(o.id) {
			return fmt.Errorf("--plan: %q is not a plan's id, which is p and 12 hexadecimal digits", o.id)
		}
		return nil
	}
	return cmd
}

func (o *approveOptions) run(ctx context.Context, s *session.Session, arg string) error {
	v, err := findPending(ctx, s, arg, o.id)
	if err != nil {
		return err
	}
	if v, err = o.awaitPlan(ctx, s, v); err != nil {
		return err
	}
	id, err := o.showPlan(s, v)
	if err != nil {
		return err
	}
	approval := &v1beta1.Approval{
		ObjectMeta: metav1.ObjectMeta{Namespace: v.Namespace, Name: session.RequestName(v.Key.Name, id)},
		Spec:       v1beta1.ApprovalSpec{PlanID: id},
	}
	if o.format != "" && o.dryRun != session.DryRunServer {
		return printer.PrintManifests(s.Out, o.format, approval)
	}
	if !o.yes && !o.dryRun.On() {
		if err := confirm(ctx, s, &v.Target, id); err != nil {
			return err
		}
	}
	verb := "created"
	if err := o.dryRun.Write(s, func(c client.Client) error {
		err := c.Create(ctx, approval)
		if kerrors.IsAlreadyExists(err) && c.Get(ctx, client.ObjectKeyFromObject(approval), approval) == nil && approval.Spec.PlanID == id {
			verb, err = "unchanged", nil
		}
		return err
	}); err != nil {
		return err
	}
	if o.format != "" {
		return printer.PrintManifests(s.Out, o.format, approval)
	}
	s.Printf("%s %s%s", printer.Ref(approval), verb, o.dryRun.Suffix())
	if v.Paused() {
		s.Warnf("the Workspace is paused, and applies nothing until: %s", v.Command("resume"))
	}
	if !o.wait || o.dryRun.On() {
		return nil
	}
	o.start = time.Now() // The time spent reading the plan does not count towards --timeout.
	return newFollower(s, v, &o.waitFlags).apply(ctx, approval)
}

// awaitPlan waits until a plan that is being made has ended, and its Run has been written.
func (o *approveOptions) awaitPlan(ctx context.Context, s *session.Session, v *view.View) (*view.View, error) {
	if v.PlanMade() == view.Done {
		return v, nil
	}
	s.Notef("Waiting for the plan.")
	limit := &waitFlags{timeout: o.timeout}
	if limit.timeout == 0 {
		limit.timeout = session.DefaultTimeout
	}
	f := newFollower(s, v, limit)
	f.log = io.Discard
	return f.until(ctx, (*view.View).PlanMade)
}

// showPlan prints the pending plan, and returns its id.
func (o *approveOptions) showPlan(s *session.Session, v *view.View) (string, error) {
	pending := v.PendingPlan()
	switch apply := v.Runs.ApplyOf(o.id); {
	case o.id != "" && apply != nil && apply.Status.Result == v1beta1.RunSucceeded:
		return "", fmt.Errorf("plan %s is not pending: it was applied by Run %s", o.id, apply.Name)
	case o.id != "" && apply != nil:
		return "", fmt.Errorf("plan %s is not pending. Its apply is Run %s: %s", o.id, apply.Name, apply.Status.Result)
	case pending == nil:
		return "", fmt.Errorf("%s has no pending plan. %s", &v.Target, v.Summary())
	case o.id != "" && o.id != pending.ID:
		return "", fmt.Errorf("the pending plan is %s, not %s. Nothing was approved. Review it with: %s", pending.ID, o.id, v.Command("plan"))
	}
	w := s.Out
	if o.format != "" {
		w = s.Err
	}
	switch r := v.Runs.PlanOf(pending.ID); {
	case r != nil:
		printPlan(w, v, r)
	case o.id == "":
		return "", noRunOf(v, pending)
	default:
		// If the provider cannot write Runs, --plan is the only way to approve a plan.
		s.Warnf("plan %s (%s) cannot be shown, as its Run is missing", pending.ID, view.Counts(pending))
	}
	// The explanation may be a warning, for example about resources that an interrupted apply lost.
	if why := v.Status().WhyPlanWaits(); why != "" {
		fmt.Fprintln(w, printer.Paint(w, printer.Yellow, why))
	}
	return pending.ID, nil
}

// confirm asks the user, and then checks that the same plan is still pending.
func confirm(ctx context.Context, s *session.Session, t *view.Target, id string) error {
	fmt.Fprintf(s.Err, "\nApply plan %s to %s? [y/N] ", id, t)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(s.In, 1<<10)).ReadString('\n')
		answers <- line
	}()
	var answer string
	select {
	case <-ctx.Done():
	case answer = <-answers:
	}
	if !printer.IsTerminal(s.In) || !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(s.Err)
	}
	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case ctx.Err() != nil:
		return ctx.Err()
	case answer == "":
		return fmt.Errorf("there was no answer, so nothing was approved. In a script, give --plan %s --yes", id)
	case word != "y" && word != "yes":
		return errors.New("nothing was approved")
	}
	v, err := readView(ctx, s, t)
	if err != nil {
		return err
	}
	if pending := v.PendingPlan(); pending == nil || pending.ID != id {
		return fmt.Errorf("plan %s is no longer pending, so nothing was approved. %s", id, v.Summary())
	}
	return nil
}
