package folder

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/internal/cli/folder/layout"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
)

type exporter struct {
	*session.Session

	dir               string
	force, localState bool
	dryRun            session.DryRun
	timeout           time.Duration
}

// ExportCommand returns kubectl iac export.
func ExportCommand(s *session.Session) *cobra.Command {
	e := &exporter{Session: s}
	cmd := &cobra.Command{
		Use:   "export WORKSPACE",
		Short: "Write a folder in which the engine plans a Workspace with no flags",
		Long: `Write a folder with what a Workspace last applied: its configuration, variables, lock file
and state. A shared config's credentials are never written. The Workspace stays as it is.`,
		Example:           "  kubectl iac pause db\n  kubectl iac export db --dir db",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: s.CompleteWorkspace,
		RunE:              func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&e.dir, "dir", "", "The folder to write; the default is one named after the Workspace")
	flags.BoolVar(&e.force, "force", false, "Overwrite files that are there")
	flags.BoolVar(&e.localState, "local-state", false, "Put the state in the folder even if its backend could be kept")
	_ = cmd.MarkFlagDirname("dir")
	e.dryRun.AddFlag(cmd)
	flags.Lookup("dry-run").Usage = "List the files, and write none"
	session.AddTimeoutFlag(cmd, &e.timeout, session.DefaultTimeout)
	return cmd
}

func (e *exporter) run(ctx context.Context, arg string) error {
	t, err := e.Find(ctx, arg)
	if err != nil {
		return err
	}
	if e.dir == "" {
		e.dir = t.Key.Name
	}
	b, err := e.Requester().PullBundle(ctx, t, e.timeout)
	if err != nil {
		return err
	}
	f, err := layout.Of(ctx, b, e.localState)
	if err != nil {
		return err
	}
	leftovers, err := f.Check(e.dir, e.force)
	if err != nil {
		return err
	}
	verb := "Would write"
	if !e.dryRun.On() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := f.Write(e.dir); err != nil {
			return err
		}
		verb = "Wrote"
	}

	section(e.Out, fmt.Sprintf("%s %d files to %s:", verb, len(f.Files), e.dir), fileRows(f, b.Module))
	section(e.Out, "Left out:", leftRows(f, b.Module))
	section(e.Out, "Environment variables that runs have, and that the plan may need:", envRows(f, b.Module))
	section(e.Out, "Paths that may need adjusting:", f.Places)
	section(e.Out, "Next:", e.nextRows(f, b, t))
	if len(leftovers) > 0 {
		e.Warnf("the engine also loads these, which were there before: %s", run.Names(leftovers))
	}
	e.warn(b, t)
	return nil
}

func fileRows(f *layout.Folder, m *statebundle.Module) []string {
	var own, added []string
	fetched := 0
	for _, name := range f.Names() {
		switch file := f.Files[name]; {
		case file.About != "":
			added = append(added, name+"\t"+file.About)
		case strings.Contains("/"+name, "/.terraform/modules/"):
			fetched++
		default:
			own = append(own, name+"\t")
		}
	}
	if m.Origin != "" {
		own = []string{fmt.Sprintf("%d files\tfrom %s at %s", len(own), m.Origin, m.Revision)}
	}
	if fetched > 1 {
		added = append(added, filepath.Join(f.Root, ".terraform/modules")+"\tthe modules that it calls, as they were fetched")
	}
	return slices.Concat(added, own)
}

func leftRows(f *layout.Folder, m *statebundle.Module) []string {
	rows := slices.Clone(f.Dropped)
	for _, name := range m.Withheld.Files {
		rows = append(rows, name+", a credentials file of "+m.Config)
	}
	for _, name := range slices.Concat(m.Withheld.Settings, f.Unset) {
		rows = append(rows, "the value of "+name+" in the configuration of "+m.Config+", which is null instead")
	}
	if m.Withheld.Identity {
		rows = append(rows, "the provider's own identity, which runs have")
	}
	return rows
}

func envRows(f *layout.Folder, m *statebundle.Module) []string {
	var rows []string
	for _, v := range f.Env {
		rows = append(rows, v.Name+"="+printer.ShellQuote(v.Value))
	}
	for _, name := range m.Withheld.Env {
		rows = append(rows, name+"\tsecret, or a shared config's: set your own")
	}
	return rows
}

func (e *exporter) nextRows(f *layout.Folder, b *statebundle.Bundle, t *view.Target) []string {
	m, program := b.Module, "tofu"
	if m.Engine.Name == run.Terraform {
		program = "terraform"
	}
	plan := []string{program, "plan"}
	for _, target := range m.Targets {
		plan = append(plan, printer.ShellQuote("-target="+target))
	}
	if m.NoRefresh {
		plan = append(plan, "-refresh=false")
	}
	rows := []string{fmt.Sprintf("cd %s && %s init && %s", printer.ShellQuote(filepath.Join(e.dir, f.Root)), program, strings.Join(plan, " "))}
	if m.Engine.Version != "" {
		rows = append(rows, fmt.Sprintf("The Workspace runs %s %s.", m.Engine.Name, m.Engine.Version))
	}
	switch {
	case f.Backend != "":
		rows = append(rows, "The state stays in "+m.Backend.Description+".")
	case b.State != nil:
		rows = append(rows, "The folder's state is a copy: apply here or in the cluster, never in both.")
	}
	return append(rows, "To leave for good, take Delete out of the managementPolicies of "+t.String()+" before you delete it. Otherwise its resources are destroyed.")
}

func (e *exporter) warn(b *statebundle.Bundle, t *view.Target) {
	switch {
	case b.State == nil:
		e.Warnf("%s has no state yet, so a plan will create everything.", t)
	case b.Module.Unsettled:
		e.Warnf("%s has changes that are not applied, or has not been planned. The folder has its last apply, if there was one, and may plan changes.", t)
	}
	if !b.Module.Paused {
		e.Warnf("%s is not paused, so it may change the resources and the state again. Run kubectl iac pause %s -n %s, then export it again.", t, t, t.Namespace)
	}
}
