package runner

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// previewGrace is short because an edit may be waiting for the folder, and a
// preview has no lock to release.
const previewGrace = 100 * time.Millisecond

var (
	errUntouched = errors.New("the pull request changes nothing that is loaded")
	errMoved     = run.Blockedf(reason.PreviewImpossible, "The backend of this branch, or of the config for previews, does not lead to the Workspace's state, so there is nothing to compare with.")
)

// preview plans a pull request's code. It uses the state's own folder, or
// path.cwd would show changes that are none, and leaves nothing of itself there.
func (e *execution) preview(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err // A run that took its place may have had the folder first.
	}
	if _, err := os.Stat(e.dir.path(markerFile)); err == nil && e.req.Journal != nil {
		return run.Stalef("The Workspace has yet to recover from an interrupted apply.")
	}
	e.holds = nil
	defer func() {
		e.decelerate()
		e.holds = nil
		err = errors.Join(err, removeAll(e.dir.kept("")), removeAll(e.dir.source()), removeAll(e.dir.state()))
	}()
	if err := e.prepare(ctx); err != nil {
		if e.result.Skipped = errors.Is(err, errUntouched); e.result.Skipped {
			return nil
		}
		return err
	}
	e.result.Identity, e.box.Grace = e.holds.code.Identity, previewGrace
	if _, err := e.open(ctx); err != nil {
		return err
	}
	if changes, err := e.makePlan(ctx); err != nil || !changes {
		return err
	}
	plan, err := e.holds.cli.Show(ctx, e.box, e.dir.private(planFile))
	if err != nil {
		return err
	}
	analysis := engine.Analyse(plan)
	e.scrubber.Add(analysis.Sensitive()...)
	e.describe(analysis)
	return nil
}

// fetchPreview is the one fetch that no pattern is asked about. The grant is for
// the base branch, and allows its previews.
func (e *execution) fetchPreview(ctx context.Context) error {
	p, access := e.req.Preview, e.access()
	if access.AnyCommit = true; p.Key != nil {
		e.scrubber.Add(p.Key.Secrets()...)
		access.Keys = slices.Concat([]address.Key{*p.Key}, access.Keys)
	}
	return e.withScratch(func(dir string) error {
		got, err := fetch.Fetch(ctx, p.Source, access, e.dir.source(), dir)
		e.holds.code.Revision, e.holds.code.Subdir = got.Revision, got.Subdir
		if err == nil && !strings.HasSuffix(got.Revision, ":"+p.Commit) {
			return run.Stalef("%s is no longer, or not yet, at commit %s.", p.Source.Ref, p.Commit)
		}
		return err
	})
}

// touches reports whether the pull request changes a file that is loaded, or
// deletes one that may have been.
func (e *execution) touches(loaded tfconfig.Loaded) bool {
	changed := e.req.Preview.Changed
	return changed == nil || slices.ContainsFunc(changed, func(name string) bool {
		if _, err := os.Lstat(e.dir.path("src", name)); err == nil || path.Ext(name) == ".md" {
			// A submodule is one path to the forge, and a folder here.
			return loaded.Files[name] || holdsAny(name, loaded.Files)
		}
		return run.LoadablePaths(loaded.Reach).Covers(name) || e.req.Code != nil && e.req.Code.LoadablePaths.Covers(name)
	})
}

func holdsAny(folder string, files map[string]bool) bool {
	for name := range files {
		if strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}
