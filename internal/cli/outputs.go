package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

type outputsOptions struct {
	sensitive bool
	format    printer.Format
}

// outputs holds the values from a status. The sensitive values are only in the connection Secret, so
// secret names that Secret if there is one.
type outputs struct {
	values map[string]json.RawMessage
	secret *client.ObjectKey
}

func outputsCommand(s *session.Session) *cobra.Command {
	var o outputsOptions
	cmd := &cobra.Command{
		Use: "outputs WORKSPACE [OUTPUT]", Aliases: []string{"output"},
		Short: "Print the outputs, or the bare value of one",
		Example: `  kubectl iac outputs db -o json
  host=$(kubectl iac outputs db endpoint)`,
		Args: arguments(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) != 1 {
				return s.CompleteWorkspace(cmd, args, typed)
			}
			found, _ := findOutputs(cmd.Context(), s, args[0])
			return session.Completions(slices.Sorted(maps.Keys(found.values)), typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), s, args) },
	}
	cmd.Flags().BoolVar(&o.sensitive, "show-sensitive", false, "Also print those that only the connection Secret has, as strings")
	o.format.AddFlag(cmd)
	return cmd
}

func (o *outputsOptions) run(ctx context.Context, s *session.Session, args []string) error {
	found, err := findOutputs(ctx, s, args[0])
	if err != nil {
		return err
	}
	if len(args) == 2 {
		return o.printOne(ctx, s, found, args[1])
	}
	if o.sensitive {
		if err := found.addSecret(ctx, s); err != nil {
			return err
		}
	} else if found.secret != nil && o.format == "" {
		defer s.Notef("Any sensitive outputs are left out. --show-sensitive reads them from Secret %s.", found.secret.Name)
	}
	if o.format != "" {
		return printer.Print(s.Out, o.format, found.values)
	}
	if len(found.values) == 0 {
		s.Notef("%s shows no outputs.", args[0])
	}
	for _, name := range slices.Sorted(maps.Keys(found.values)) {
		s.Printf("%s = %s", name, found.values[name])
	}
	return nil
}

func (o *outputsOptions) printOne(ctx context.Context, s *session.Session, found outputs, name string) error {
	if found.values[name] == nil && found.secret != nil {
		if err := found.addSecret(ctx, s); err != nil {
			return err
		}
	}
	value := found.values[name]
	switch text := (run.Output{Value: value}).Text(); {
	case value == nil && found.secret == nil:
		return fmt.Errorf("there is no output %q among: %s. A sensitive one needs writeConnectionSecretToRef", name, found.names())
	case value == nil:
		return fmt.Errorf("there is no output %q among: %s", name, found.names())
	case o.format != "":
		return printer.Print(s.Out, o.format, value)
	case printer.IsTerminal(s.Out):
		s.Printf("%s", text)
	default:
		fmt.Fprintln(s.Out, text) // A script needs the value without escapes.
	}
	return nil
}

func (o outputs) names() string { return cmp.Or(run.Names(slices.Sorted(maps.Keys(o.values))), "none") }

func (o outputs) addSecret(ctx context.Context, s *session.Session) error {
	if o.secret == nil {
		return errors.New("sensitive outputs go only to the connection Secret, and there is none: set writeConnectionSecretToRef")
	}
	c, err := s.Client()
	if err != nil {
		return err
	}
	secret := &corev1.Secret{}
	if err := c.Get(ctx, *o.secret, secret); err != nil {
		return fmt.Errorf("cannot read the connection Secret: %w", err)
	}
	for name, text := range secret.Data {
		if o.values[name] == nil {
			if o.values[name], err = json.Marshal(string(text)); err != nil {
				return err
			}
		}
	}
	return nil
}

func findOutputs(ctx context.Context, s *session.Session, arg string) (outputs, error) {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return outputs{}, err
	}
	switch t := targets[0]; {
	case t.Claim != nil && (t.Workspace == nil || !t.OnlyWorkspace):
		return claimOutputs(t.Claim)
	case len(targets) > 1:
		return outputs{}, view.Ambiguous(arg, targets)
	case t.Workspace == nil:
		return outputs{}, fmt.Errorf("you may not read %s. For the outputs that its claim has, name that as kind/name", t)
	}
	ws := targets[0].Workspace
	found := outputs{values: map[string]json.RawMessage{}, secret: scope.ConnectionSecret(ws)}
	for name, value := range ws.GetStatus().AtProvider.Outputs {
		found.values[name] = value.Raw
		if value.Raw == nil {
			found.values[name] = json.RawMessage("null")
		}
	}
	return found, nil
}

// claimOutputs returns what the Composition has put in status.outputs.
func claimOutputs(claim *unstructured.Unstructured) (outputs, error) {
	found := outputs{values: map[string]json.RawMessage{}}
	if name, _, _ := unstructured.NestedString(claim.Object, "spec", "writeConnectionSecretToRef", "name"); name != "" {
		namespace, _, _ := unstructured.NestedString(claim.Object, "spec", "writeConnectionSecretToRef", "namespace")
		found.secret = &client.ObjectKey{Namespace: cmp.Or(claim.GetNamespace(), namespace), Name: name}
	}
	values, ok, _ := unstructured.NestedMap(claim.Object, "status", "outputs")
	if !ok && found.secret == nil {
		return found, fmt.Errorf("%s has no status.outputs. Its Composition has to copy them there from the Workspace's status.atProvider.outputs", printer.Ref(claim))
	}
	for name, value := range values {
		var err error
		if found.values[name], err = json.Marshal(value); err != nil {
			return found, err
		}
	}
	return found, nil
}
