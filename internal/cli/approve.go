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
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

var planIDs = regexp.MustCompile(`^p[0-9a-f]{12}$`)

type approveOptions struct {
	waiting

	id     string
	yes    bool
	format kube.Format
	dryRun kube.DryRun
}

func approveCommand(s *kube.Session) *cobra.Command {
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
	completeFlag(s, cmd, "plan", func(v *view) []string {
		if pending := v.pending(); pending != nil {
			return []string{pending.ID}
		}
		return nil
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An empty variable in a script must not stand for any plan.
		if cmd.Flags().Changed("plan") && !planIDs.MatchString(o.id) {
			return fmt.Errorf("--plan: %q is not a plan's id, which is p and 12 hexadecimal digits", o.id)
		}
		return nil
	}
	return cmd
}

func (o *approveOptions) run(ctx context.Context, s *kube.Session, arg string) error {
	v, err := findPending(ctx, s, arg, o.id)
	if err != nil {
		return err
	}
	if v, err = o.awaitPlan(ctx, s, v); err != nil {
		return err
	}
	id, err := o.present(s, v)
	if err != nil {
		return err
	}
	approval := &v1beta1.Approval{
		ObjectMeta: metav1.ObjectMeta{Namespace: v.Namespace, Name: kube.RequestName(v.Key.Name, id)},
		Spec:       v1beta1.ApprovalSpec{PlanID: id},
	}
	if o.format != "" && o.dryRun != kube.DryRunServer {
		return kube.PrintManifests(s.Out, o.format, approval)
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
		return kube.PrintManifests(s.Out, o.format, approval)
	}
	s.Printf("%s %s%s", kube.Ref(approval), verb, o.dryRun.Suffix())
	if v.paused() {
		s.Warnf("the Workspace is paused, and applies nothing until: %s", v.hint("resume"))
	}
	if !o.wait || o.dryRun.On() {
		return nil
	}
	o.start = time.Now() // Reading the plan was not waiting.
	return newFollower(s, v, &o.waiting).apply(ctx, approval)
}

// awaitPlan lets a plan that is being made end, and its Run be written.
func (o *approveOptions) awaitPlan(ctx context.Context, s *kube.Session, v *view) (*view, error) {
	if v.planned() == sure {
		return v, nil
	}
	s.Notef("Waiting for the plan.")
	limit := &waiting{timeout: o.timeout}
	if limit.timeout == 0 {
		limit.timeout = kube.DefaultTimeout
	}
	f := newFollower(s, v, limit)
	f.log = io.Discard
	return f.until(ctx, func(_ context.Context, v *view) (verdict, error) { return v.planned(), nil })
}

// planned says whether the plan that is to be approved has been made, if there will be one.
func (v *view) planned() verdict {
	switch pending, st := v.pending(), v.standing(); {
	case v.gone, v.paused():
		return sure
	case !v.current(), st.planning(), v.requested() && st.Phase != v1beta1.PhaseBlocked:
		return notYet
	case v.requested(), v.unreported(), pending == nil && st.Phase == v1beta1.PhasePending:
		return likely
	}
	return sure
}

// present shows the pending plan, and returns its id.
func (o *approveOptions) present(s *kube.Session, v *view) (string, error) {
	pending := v.pending()
	switch apply := v.applyRun(o.id); {
	case o.id != "" && apply != nil && apply.Status.Result == v1beta1.RunSucceeded:
		return "", fmt.Errorf("plan %s is not pending: it was applied by Run %s", o.id, apply.Name)
	case o.id != "" && apply != nil:
		return "", fmt.Errorf("plan %s is not pending. Its apply is Run %s: %s", o.id, apply.Name, apply.Status.Result)
	case pending == nil:
		return "", fmt.Errorf("%s has no pending plan. %s", &v.Target, v.says())
	case o.id != "" && o.id != pending.ID:
		return "", fmt.Errorf("the pending plan is %s, not %s. Nothing was approved. Review it with: %s", pending.ID, o.id, v.hint("plan"))
	}
	w := s.Out
	if o.format != "" {
		w = s.Err
	}
	switch r := v.planRun(pending.ID); {
	case r != nil:
		printPlan(w, v, r)
	case o.id == "":
		return "", noRunOf(v, pending)
	default:
		// Where Runs cannot be written, an id is the only way through the gate.
		s.Warnf("plan %s (%s) cannot be shown, as its Run is missing", pending.ID, counts(pending))
	}
	// The gate's reason can be a warning, as of resources that an interrupted apply lost.
	why, _, _ := strings.Cut(strings.TrimPrefix(v.standing().Message, counts(pending)+"."), messageApprove)
	if why = strings.TrimSpace(why); why != "" {
		fmt.Fprintln(w, kube.Paint(w, kube.Yellow, why))
	}
	return pending.ID, nil
}

// confirm asks, and then checks that the question still stands.
func confirm(ctx context.Context, s *kube.Session, t *kube.Target, id string) error {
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
	if !kube.IsTerminal(s.In) || !strings.HasSuffix(answer, "\n") {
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
	v, err := look(ctx, s, t)
	if err != nil {
		return err
	}
	if pending := v.pending(); pending == nil || pending.ID != id {
		return fmt.Errorf("plan %s is no longer pending, so nothing was approved. %s", id, v.says())
	}
	return nil
}
