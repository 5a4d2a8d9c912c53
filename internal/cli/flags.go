package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/internal/cli/kube"
)

// arguments checks their number, and shows the usage if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments. Usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments. Usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func addAllNamespaces(cmd *cobra.Command, all *bool) {
	cmd.Flags().BoolVarP(all, "all-namespaces", "A", false, "List those of all namespaces")
}

func namespaceOrAll(s *kube.Session, all bool) (string, error) {
	if all {
		return "", nil
	}
	return s.Namespace()
}

// choose returns the Workspaces that an argument names, or without one all of the namespace.
func choose(ctx context.Context, s *kube.Session, args []string, all bool) (targets []*kube.Target, namespace string, err error) {
	switch namespace, err = namespaceOrAll(s, all); {
	case err != nil:
	case len(args) == 0:
		targets, err = s.List(ctx, namespace)
	case all:
		err = errors.New("a Workspace cannot be named across all namespaces: give -n in the place of -A")
	default:
		targets, err = s.FindAll(ctx, args[0])
	}
	return targets, namespace, err
}

func addRunFlag(s *kube.Session, cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "run", "", "An earlier Run, by name or number")
	completeFlag(s, cmd, "run", func(v *view) []string {
		var names []string
		for _, r := range v.runs {
			names = append(names, r.Name)
		}
		return names
	})
}

func completeFlag(s *kube.Session, cmd *cobra.Command, flag string, values func(*view) []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, completing(s, values)) // It fails only for a flag that does not exist.
}

// completing offers values of the Workspace in the first argument.
func completing(s *kube.Session, values func(*view) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			if v, err := find(cmd.Context(), s, args[0]); err == nil {
				return kube.Starting(values(v), typed)
			}
		}
		return kube.Starting(nil, typed)
	}
}

func completeConnection(s *kube.Session, root *cobra.Command) {
	_ = root.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return kube.Starting(s.Names(cmd.Context(), "namespaces", ""), typed)
	})
	_ = root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := s.Kubeconfig().RawConfig()
		return kube.Starting(slices.Sorted(maps.Keys(config.Contexts)), typed)
	})
}
