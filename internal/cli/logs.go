package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

type logsOptions struct {
	waitFlags

	run  string
	tail int
}

func logsCommand(s *session.Session) *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use:   "logs WORKSPACE",
		Short: "Print the engine's log of the last Run",
		Args:  arguments(1, 1), ValidArgsFunction: s.CompleteWorkspace,
		RunE: func(cmd *cobra.Command, args []string) error { return o.print(cmd.Context(), s, args[0]) },
	}
	cmd.Flags().BoolVarP(&o.wait, "follow", "f", false, "Go on with this Run and the next, until the Workspace rests")
	cmd.Flags().IntVar(&o.tail, "tail", -1, "Start with only this many lines")
	session.AddTimeoutFlag(cmd, &o.timeout, 0)
	addRunFlag(s, cmd, &o.run)
	return cmd
}

func (o *logsOptions) print(ctx context.Context, s *session.Session, arg string) error {
	v, err := findView(ctx, s, arg)
	if err != nil {
		return err
	}
	r := v.Runs.Last()
	if o.run != "" {
		if r, err = v.FindRun(o.run); err != nil {
			return err
		}
	}
	f := newFollower(s, v, &o.waitFlags)
	f.log = s.Out
	if r != nil {
		f.logs[r.Spec.Number] = &logTail{}
		lines := f.logs[r.Spec.Number].newLines(r.Status.Log)
		if o.tail >= 0 {
			lines = lines[max(0, len(lines)-o.tail):]
		}
		printLog(s.Out, lines)
	}
	if o.wait && (o.run == "" || r.Status.Result == v1beta1.RunRunning) {
		v, err = f.until(ctx, o.ended)
		if err != nil || v.Gone {
			return err
		}
		r = v.Runs.Last()
		if o.run != "" {
			r, _ = v.FindRun(o.run)
		}
	}
	switch {
	case r == nil:
		return fmt.Errorf("%s has no Runs yet. %s", &v.Target, v.Summary())
	case r.Status.Log == "" || view.RunFailed(r):
		s.Notef("Run %s: %s. %s", r.Name, r.Status.Result, r.Status.Message)
	}
	return nil
}

func (o *logsOptions) ended(v *view.View) view.Verdict {
	if o.run == "" {
		return v.Settled()
	}
	if r, _ := v.FindRun(o.run); view.Running(r) {
		return view.NotYet
	}
	return view.Done
}

func printLog(w io.Writer, lines []string) {
	for _, line := range lines {
		color := printer.Plain
		if strings.HasPrefix(line, engine.ErrorPrefix) {
			color = printer.Red
		}
		fmt.Fprintln(w, printer.Paint(w, color, line))
	}
}

// A logTail finds the new lines in a Run's log. The provider cuts off the start of a log that grows too
// long, so an offset is not enough.
type logTail struct {
	lines []string

	// cut is the number of log messages that were cut off before lines. A message can have several lines.
	cut int
}

func (t *logTail) newLines(log string) []string {
	if log == "" {
		return nil
	}
	before, lines := *t, strings.Split(strings.TrimSuffix(log, "\n"), "\n")
	t.lines, t.cut = lines, run.LinesCut(lines[0])
	if t.cut > 0 {
		t.lines = lines[1:]
	}
	if t.cut == before.cut {
		// Only count the lines. The provider redacts the log again when the run ends, which can change
		// them.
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
	return lines // Some lines were missed, so keep the marker that says so.
}
