package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/decide/policy"
)

type canIOptions struct {
	spec                      v1beta1.ModuleReviewSpec
	inline, own, claim, quiet bool
	format                    printer.Format
	timeout                   time.Duration
}

func canICommand(s *session.Session) *cobra.Command {
	var o canIOptions
	cmd := &cobra.Command{
		Use:   "can-i MODULE",
		Short: "Say which grant lets the namespace run a module, or why none does",
		Long: `Say which grant lets the namespace run a root module, or why none does, and exit with 0 or 1.
Nested modules and providers are checked only when it runs.`,
		Example: `  kubectl iac can-i 'git::https://git.example.com/platform/modules.git//rds?ref=v1.2.0'
  kubectl iac can-i terraform-aws-modules/vpc/aws --module-version 6.0.1 --provider-config prod
  kubectl iac can-i --inline --own-config`,
		Args: arguments(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), s, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.spec.ModuleVersion, "module-version", "", "The version of a registry module")
	flags.StringVar(&o.spec.Entrypoint, "entrypoint", "", "The root module's folder inside the source")
	flags.StringVar(&o.spec.SharedConfig, "provider-config", "default", "The shared config that would be used")
	flags.BoolVar(&o.own, "own-config", false, "Ask about a ProviderConfig of the namespace's own instead")
	flags.BoolVar(&o.inline, "inline", false, "Ask about an inline module, in the place of MODULE")
	flags.BoolVar(&o.claim, "claim", false, "Ask about a claim's Workspace, which is cluster-scoped")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "Print nothing")
	cmd.MarkFlagsMutuallyExclusive("provider-config", "own-config")
	o.format.AddFlag(cmd)
	session.AddTimeoutFlag(cmd, &o.timeout, session.DefaultTimeout)
	return cmd
}

func (o *canIOptions) run(ctx context.Context, s *session.Session, args []string) error {
	o.spec.Module = strings.TrimSpace(strings.Join(args, ""))
	if o.inline == (o.spec.Module != "") {
		return errors.New("give either a module's address or --inline")
	}
	if o.own {
		o.spec.SharedConfig = ""
	}
	if o.claim {
		o.spec.WorkspaceScope = v1beta1.ScopeCluster
	}
	answer, err := o.review(ctx, s)
	switch {
	case err != nil:
	case o.quiet:
	case o.format != "":
		err = printer.Print(s.Out, o.format, answer)
	case answer.Allowed:
		fmt.Fprintln(s.Out, printer.Paint(s.Out, printer.Green, "yes"), "-", printer.Clean(answer.Message))
	default:
		fmt.Fprintln(s.Out, printer.Paint(s.Out, printer.Red, "no"), "-", printer.Clean(answer.Message))
	}
	if err == nil && !answer.Allowed {
		return exit(session.ExitFailed)
	}
	return err
}

// review evaluates the ModulePolicies locally. If the caller may not read them, it asks the provider with
// a ModuleReview.
func (o *canIOptions) review(ctx context.Context, s *session.Session) (v1beta1.ModuleReviewStatus, error) {
	c, name, err := s.Connect()
	if err != nil {
		return v1beta1.ModuleReviewStatus{}, err
	}
	namespace, policies := &corev1.Namespace{}, &v1beta1.ModulePolicyList{}
	if err = c.List(ctx, policies); err == nil {
		err = c.Get(ctx, client.ObjectKey{Name: name}, namespace)
	}
	if !kerrors.IsForbidden(err) {
		return policy.Review(policy.Tenant{Name: name, Labels: namespace.Labels, Annotations: namespace.Annotations}, policies.Items, &o.spec), err
	}
	return s.Requester().Review(ctx, metav1.ObjectMeta{Namespace: name, GenerateName: "can-i-"}, o.spec, o.timeout)
}
