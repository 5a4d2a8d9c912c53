package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

func runsCommand(s *kube.Session) *cobra.Command {
	var all bool
	var format kube.Format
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
					runs[i] = *whole(&runs[i])
				}
				return kube.PrintList(s.Out, format, runs)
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

func findRuns(ctx context.Context, s *kube.Session, args []string, all bool) (runs []v1beta1.Run, namespace string, err error) {
	if len(args) == 0 {
		if namespace, err = namespaceOrAll(s, all); err == nil {
			runs, err = s.ListRuns(ctx, namespace, nil)
		}
		return runs, namespace, err
	}
	targets, namespace, err := choose(ctx, s, args, all)
	for _, t := range targets {
		more, err := s.Runs(ctx, t)
		if err != nil {
			return nil, "", err
		}
		runs = append(runs, more...)
	}
	return runs, namespace, err
}

// whole returns a Run as kubectl get prints it.
func whole(r *v1beta1.Run) *v1beta1.Run {
	r = r.DeepCopy()
	r.SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind("Run"))
	r.ManagedFields = nil
	return r
}

func runTable(runs []v1beta1.Run) table {
	t := table{cells("NAMESPACE", "NAME", "TYPE", "TRIGGER", "RESULT", "PLAN", "TOOK", "AGE", "MESSAGE")}
	for i := range runs {
		r := &runs[i]
		result := cell{text: string(r.Status.Result), color: kube.Cyan}
		if failed(r) {
			result.color = kube.Red
		} else if r.Status.Result == v1beta1.RunSucceeded {
			result.color = kube.Green
		}
		took := "-"
		if start, end := r.Status.StartTime, r.Status.CompletionTime; start != nil && end != nil {
			took = duration.HumanDuration(end.Sub(start.Time))
		}
		t = append(t, slices.Concat(
			cells(r.Namespace, r.Name, string(r.Spec.Type), r.Spec.Trigger), []cell{result},
			cells(cmp.Or(planID(r), "-"), took, age(*cmp.Or(r.Status.StartTime, &r.CreationTimestamp)), brief(r.Status.Message))))
	}
	return t
}
