package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
)

// The limits on the files that runs make in the source folder.
const (
	maxFileBytes = 64 << 20
	maxFiles     = 10_000
)

// baselineFile lists the source folder as it was before any run. Being written
// last, it also shows that the folder is complete.
const baselineFile = "baseline.json"

// A stamp tells whether a file has been written.
type stamp struct {
	Size int64 `json:"size"`
	Time int64 `json:"time"`
}

func stampOf(e tarball.Entry) stamp {
	return stamp{Size: e.Info.Size(), Time: e.Info.ModTime().UnixNano()}
}

// ours reports whether a path is the engine's or the runner's to write.
func (e *execution) ours(name string) bool {
	if name == path.Join(e.holds.root, ".terraform", "modules") {
		return false
	}
	dir, base := path.Split(name)
	switch path.Clean(dir) {
	case path.Join(e.holds.root, ".terraform"):
		return true
	case path.Join(e.holds.root, ".terraform", "modules"):
		return base == "modules.json"
	case e.holds.root:
		return slices.Contains([]string{lockFile, overrideFile, configurationFile, erroredFile, stateFile, stateFile + ".d"}, base) ||
			slices.ContainsFunc(e.in.Config.Credentials, func(f run.File) bool { return f.Name == base })
	}
	return false
}

func (e *execution) listFiles() ([]tarball.Entry, error) {
	entries, err := tarball.List(e.dir.source(), e.ours)
	return slices.DeleteFunc(entries, func(e tarball.Entry) bool { return e.Info.IsDir() }), err
}

// restoreFiles brings back what earlier runs made, without which a local_file
// would look deleted. They replace the source's own only if it has not changed.
func (e *execution) restoreFiles(ctx context.Context, sameSource bool) error {
	entries, err := e.listFiles()
	if err != nil {
		return err
	}
	baseline := make(map[string]stamp, len(entries))
	modules := map[string]bool{}
	for _, entry := range entries {
		baseline[entry.Path] = stampOf(entry)
		if (run.File{Name: entry.Path}).IsCode() {
			modules[path.Dir(entry.Path)] = true
		}
	}
	// Code that an earlier module wrote beside this one's is in no check, and must
	// not outlast the grant that let it be written.
	smuggled := func(name string) bool {
		return !e.trusted() && modules[path.Dir(name)] && run.File{Name: name}.IsCode()
	}
	laid := map[string]bool{}
	for name := range e.in.Files {
		laid[path.Join(e.holds.root, name)] = true
	}
	files := e.req.Files
	if e.req.Apply != nil {
		files = e.req.Apply.Files
	}
	if files != nil {
		if err := tarball.Unpack(ctx, e.opts.Blobs, files, e.dir.source(), func(name string) bool {
			if _, inSource := baseline[name]; inSource && !sameSource || laid[name] || e.ours(name) || smuggled(name) {
				return true
			}
			delete(baseline, name)
			return false
		}); err != nil {
			return err
		}
	}
	content, err := json.Marshal(baseline)
	if err != nil {
		return err
	}
	return os.WriteFile(e.dir.kept(baselineFile), content, 0o600)
}

// collectFiles packs what runs have made or changed in the source folder. Over
// the limit it keeps the newest that fit, and says so.
func (e *execution) collectFiles() (files *blob.Blob, partial bool, err error) {
	content, err := os.ReadFile(e.dir.kept(baselineFile))
	if err != nil {
		return nil, false, err
	}
	var baseline map[string]stamp
	if err := json.Unmarshal(content, &baseline); err != nil {
		return nil, false, err
	}
	entries, err := e.listFiles()
	if err != nil {
		return nil, false, err
	}
	entries = slices.DeleteFunc(entries, func(e tarball.Entry) bool { return baseline[e.Path] == stampOf(e) })
	slices.SortStableFunc(entries, func(a, b tarball.Entry) int { return b.Info.ModTime().Compare(a.Info.ModTime()) })

	var size int64
	var kept []tarball.Entry
	var left []string
	for _, entry := range entries {
		if size+entry.Info.Size() > maxFileBytes || len(kept) == maxFiles {
			left = append(left, entry.Path)
			continue
		}
		entry.Dated = true
		size, kept = size+entry.Info.Size(), append(kept, entry)
	}
	if len(left) > 0 {
		e.result.Warning = e.clean(fmt.Sprintf("The files that the module made exceed %d MiB or %d files. These are not stored, and may be made again after a restart: %s.",
			maxFileBytes>>20, maxFiles, run.Names(left)))
	}
	if len(kept) > 0 {
		files, err = tarball.Pack(e.dir.source(), kept)
	}
	return files, len(left) > 0, err
}
