// Package cli is kubectl-iac: its root, and the commands for every day.
package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/internal/cli/kube"
)

// Main runs the command that args name, after the program's own name, and returns
// the exit code.
func Main(ctx context.Context, s *kube.Session, args []string) int {
	root := newRoot(s)
	root.SetArgs(args[1:])
	return s.Report(ctx, root.ExecuteContext(ctx))
}

func newRoot(s *kube.Session) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-iac",
		Short:         "Review, approve, import and export provider-iac's Workspaces",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl iac"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	s.AddFlags(root)

	group(root, "Moving in and out:") // One command to a line.

	return root
}

// group adds commands under a heading of the help.
func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}
