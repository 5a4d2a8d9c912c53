package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
)

// A request is the flags of a command that asks the provider for something.
type request struct {
	waiting

	dryRun kube.DryRun
	format kube.Format
}

func (o *request) addFlags(cmd *cobra.Command) {
	o.dryRun.AddFlag(cmd)
	o.format.AddFlag(cmd)
	cmd.Flag("output").Usage = "Print the WorkspaceAction as json or yaml. With --dry-run, that is all"
	o.waiting.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("wait", "output")
}

func replaceCommand(s *kube.Session) *cobra.Command {
	var o request
	cmd := &cobra.Command{
		Use:     "replace WORKSPACE ADDRESS...",
		Short:   "Plan to replace resources; the plan passes the gate like any other",
		Example: `  kubectl iac replace web 'aws_instance.web[0]' --wait`,
		Args:    arguments(2, 101), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.Context(), s, args[0], v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionReplace, Addresses: args[1:]})
		},
	}
	o.addFlags(cmd)
	return cmd
}

func upgradeCommand(s *kube.Session) *cobra.Command {
	var o request
	cmd := &cobra.Command{
		Use:   "upgrade WORKSPACE",
		Short: "Move modules and providers to the newest versions that their constraints allow",
		Args:  arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.Context(), s, args[0], v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionUpgrade})
		},
	}
	o.addFlags(cmd)
	return cmd
}

func unlockCommand(s *kube.Session) *cobra.Command {
	var o request
	cmd := &cobra.Command{
		Use:   "unlock WORKSPACE LOCK-ID",
		Short: "Release a backend's lock whose holder is dead",
		Long:  "Release a backend's lock. The Workspace's message gives its id and its holder: make sure that the holder is dead.",
		Args:  arguments(2, 2), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.Context(), s, args[0], v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionForceUnlock, LockID: args[1]})
		},
	}
	o.addFlags(cmd)
	return cmd
}

// run leaves an action that leads to a plan with the provider, and waits for one on the state.
func (o *request) run(ctx context.Context, s *kube.Session, arg string, spec v1beta1.WorkspaceActionSpec) error {
	t, err := s.Find(ctx, arg)
	if err != nil {
		return err
	}
	f, err := o.follower(ctx, s, t)
	if err != nil {
		return err
	}
	a := s.NewAction(t, spec)
	if !lifecycle.Plans(spec.Type) && !o.dryRun.On() {
		message, err := s.Act(ctx, a, o.left())
		if err == nil && o.format != "" {
			return kube.PrintManifests(s.Out, o.format, a)
		}
		return o.after(ctx, f, message, err)
	}
	if err := o.refusePaused(f.first, spec.Type); err != nil {
		return err
	}
	if err := o.create(ctx, s, a); err != nil {
		return err
	}
	if o.format != "" {
		return kube.PrintManifests(s.Out, o.format, a)
	}
	s.Printf("%s created%s", kube.Ref(a), o.dryRun.Suffix())
	if !o.wait || o.dryRun.On() {
		return nil
	}
	return f.action(ctx, a)
}

// follower reads the Runs only if it will show them.
func (o *request) follower(ctx context.Context, s *kube.Session, t *kube.Target) (*follower, error) {
	if !o.wait {
		return &follower{s: s, first: &view{Target: *t}}, nil
	}
	return follow(ctx, s, t, &o.waiting)
}

// after reports an action on the state, and follows the plan that comes of it.
func (o *request) after(ctx context.Context, f *follower, message string, err error) error {
	if err != nil {
		return err
	}
	f.s.Printf("%s", message)
	if !o.wait {
		return nil
	}
	return f.finish(ctx)
}

// refusePaused keeps a request for a plan from lying in wait for a resume.
func (o *request) refusePaused(v *view, action v1beta1.ActionType) error {
	if v.paused() && !o.dryRun.On() && (action == v1beta1.ActionReplan || lifecycle.Plans(action)) {
		return fmt.Errorf("%s is paused, and plans nothing until: %s", &v.Target, v.hint("resume"))
	}
	return nil
}

func (o *request) create(ctx context.Context, s *kube.Session, a *v1beta1.WorkspaceAction) error {
	return o.dryRun.Write(s, func(c client.Client) error { return kube.CreateFor(ctx, c, a, a) })
}
