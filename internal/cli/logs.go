package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

type logsOptions struct {
	waiting

	run  string
	tail int
}

func logsCommand(s *kube.Session) *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use:   "logs WORKSPACE",
		Short: "Print the engine's log of the last Run",
		Args:  arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.print(cmd.Context(), s, args[0]) },
	}
	cmd.Flags().BoolVarP(&o.wait, "follow", "f", false, "Go on with this Run and the next, until the Workspace rests")
	cmd.Flags().IntVar(&o.tail, "tail", -1, "Start with only this many lines")
	kube.AddTimeoutFlag(cmd, &o.timeout, 0)
	addRunFlag(s, cmd, &o.run)
	return cmd
}

func (o *logsOptions) print(ctx context.Context, s *kube.Session, arg string) error {
	v, err := find(ctx, s, arg)
	if err != nil {
		return err
	}
	r := v.last()
	if o.run != "" {
		if r, err = v.named(o.run); err != nil {
			return err
		}
	}
	f := newFollower(s, v, &o.waiting)
	f.log = s.Out
	if r != nil {
		f.logs[r.Spec.Number] = &logTail{}
		lines := f.logs[r.Spec.Number].news(r.Status.Log)
		if o.tail >= 0 {
			lines = lines[max(0, len(lines)-o.tail):]
		}
		printLog(s.Out, lines)
	}
	if o.wait && (o.run == "" || r.Status.Result == v1beta1.RunRunning) {
		if v, err = f.until(ctx, o.ended); err != nil || v.gone {
			return err
		}
		if r = v.last(); o.run != "" {
			r, _ = v.named(o.run)
		}
	}
	switch {
	case r == nil:
		return fmt.Errorf("%s has no Runs yet. %s", &v.Target, v.says())
	case r.Status.Log == "" || failed(r):
		s.Notef("Run %s: %s. %s", r.Name, r.Status.Result, r.Status.Message)
	}
	return nil
}

func (o *logsOptions) ended(_ context.Context, v *view) (verdict, error) {
	if o.run == "" {
		return v.rests(), nil
	}
	if r, _ := v.named(o.run); r != nil && r.Status.Result == v1beta1.RunRunning {
		return notYet, nil
	}
	return sure, nil
}

func printLog(w io.Writer, lines []string) {
	for _, line := range lines {
		color := kube.Plain
		if strings.HasPrefix(line, engine.ErrorPrefix) {
			color = kube.Red
		}
		fmt.Fprintln(w, kube.Paint(w, color, line))
	}
}

// A logTail finds what is new in a Run's log, which loses its start as it grows.
type logTail struct {
	lines []string

	// cut is how many messages, of a line or more each, came before those lines.
	cut int
}

func (t *logTail) news(log string) []string {
	if log == "" {
		return nil
	}
	before, lines := *t, strings.Split(strings.TrimSuffix(log, "\n"), "\n")
	t.lines, t.cut = lines, 0
	if _, err := fmt.Sscanf(lines[0], "[cut: %d earlier lines]", &t.cut); err == nil {
		t.lines = lines[1:]
	}
	if t.cut == before.cut {
		// The lines are not compared, since a run's end redacts them once more.
		return t.lines[min(len(before.lines), len(t.lines)):]
	}
	for dropped := max(0, t.cut-before.cut); dropped < len(before.lines); dropped++ {
		if kept := before.lines[dropped:]; len(kept) <= len(t.lines) && slices.Equal(kept, t.lines[:len(kept)]) {
			return t.lines[len(kept):]
		}
	}
	if t.cut == before.cut+len(before.lines) {
		return t.lines
	}
	return lines // With the mark, as some were missed.
}
