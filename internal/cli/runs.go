package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
)

func runsCommand(s *session.Session) *cobra.Command {
	var all bool
	var format printer.Format
	cmd := &cobra.Command{
		Use:   "runs [WORKSPACE]",
		Short: "List plans, applies and destroys, oldest first",
		Args:  arguments(0, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, namespace, err := findRuns(cmd.Context(), s, args, all)
			switch {
			case err != nil:
				return err
			case format != "":
				for i := range runs {
					runs[i] = *printable(&runs[i])
				}
				return printer.PrintList(s.Out, format, runs)
			case len(runs) == 0:
				noneFound(s, "Runs", namespace)
			default:
				runTable(runs).write(s.Out, firstColumn(all))
			}
			return nil
		},
	}
	addAllNamespaces(cmd, &all)
	format.AddFlag(cmd)
	return cmd
}

func findRuns(ctx context.Context, s *session.Session, args []string, all bool) (runs []v1beta1.Run, namespace string, err error) {
	var targets []*view.Target
	if len(args) == 0 {
		namespace, err = namespaceOrAll(s, all)
	} else {
		targets, namespace, err = selectTargets(ctx, s, args, all)
	}
	if err != nil {
		return nil, "", err
	}
	c, err := s.Client()
	if err != nil {
		return nil, "", err
	}
	if len(args) == 0 {
		runs, err = view.ListRuns(ctx, c, namespace, nil)
		return runs, namespace, err
	}
	for _, t := range targets {
		more, err := view.ReadRuns(ctx, c, t)
		if err != nil {
			return nil, "", err
		}
		runs = append(runs, more...)
	}
	return runs, namespace, nil
}

// printable returns a copy of a Run as kubectl get prints it: with its kind, and without managed fields.
func printable(r *v1beta1.Run) *v1beta1.Run {
	r = r.DeepCopy()
	r.SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind("Run"))
	r.ManagedFields = nil
	return r
}

func runTable(runs []v1beta1.Run) table {
	t := table{cells("NAMESPACE", "NAME", "TYPE", "TRIGGER", "RESULT", "PLAN", "TOOK", "AGE", "MESSAGE")}
	for i := range runs {
		r := &runs[i]
		result := cell{text: string(r.Status.Result), color: printer.Cyan}
		if view.RunFailed(r) {
			result.color = printer.Red
		} else if r.Status.Result == v1beta1.RunSucceeded {
			result.color = printer.Green
		}
		took := "-"
		if start, end := r.Status.StartTime, r.Status.CompletionTime; start != nil && end != nil {
			took = duration.HumanDuration(end.Sub(start.Time))
		}
		t = append(t, slices.Concat(
			cells(r.Namespace, r.Name, string(r.Spec.Type), r.Spec.Trigger), []cell{result},
			cells(cmp.Or(view.PlanID(r), "-"), took, age(*cmp.Or(r.Status.StartTime, &r.CreationTimestamp)), brief(r.Status.Message))))
	}
	return t
}
