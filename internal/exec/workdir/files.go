package workdir

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
)

// Modules write files beside their code, such as a local_file or an archive. Those files are
// stored and restored, or else they would look deleted whenever the folder is made anew.

// The limits on the files that are stored.
const (
	maxFileBytes = 64 << 20
	maxFiles     = 10_000
)

// baselineFile lists the source as it was before any run. It is written last, so it also shows
// that the folder is complete.
const baselineFile = "baseline.json"

// A stamp changes when its file is written.
type stamp struct {
	Size int64 `json:"size"`
	Time int64 `json:"time"`
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{Size: info.Size(), Time: info.ModTime().UnixNano()}
}

// Complete reports whether the folder has been filled, and not been swept since.
func (f Folder) Complete() bool {
	_, err := os.Stat(f.Metadata(baselineFile))
	return err == nil
}

// reserved reports whether a path in the source is one that the engine or the runner writes.
// Such a file is never stored or restored.
func (m RootModule) reserved(name string, credentials []run.File) bool {
	modules := path.Join(m.Subdir, ModulesDir)
	dir, base := path.Split(name)
	switch path.Clean(dir) {
	case path.Dir(modules):
		return name != modules
	case modules:
		return base == "modules.json"
	case m.Subdir:
		return slices.Contains([]string{LockFile, OverrideFile, ConfigurationFile, ErroredStateFile, StateFile, StateFile + ".d"}, base) ||
			slices.ContainsFunc(credentials, func(f run.File) bool { return f.Name == base })
	}
	return false
}

// RestoreOptions say which stored files are restored.
type RestoreOptions struct {
	// Inputs name the Workspace's files and the config's credentials, which are never replaced.
	Inputs *run.Inputs

	// SameSource lets a stored file replace a file of the source, which has not changed since.
	SameSource bool

	// AllowCode restores code files into folders that hold a module. No grant is checked for
	// such code, so it must not outlast the grant that let a module write it.
	AllowCode bool
}

// RestoreFiles records the source as it is, and then unpacks the files that earlier runs made.
// Files may be nil.
func (m RootModule) RestoreFiles(ctx context.Context, blobs blob.Loader, files *blob.Blob, o RestoreOptions) error {
	reserved := func(name string) bool { return m.reserved(name, o.Inputs.Config.Credentials) }
	isCode := func(name string) bool { return run.File{Name: name}.IsCode() }
	entries, err := tarball.List(m.Folder.Source(), reserved)
	if err != nil {
		return err
	}
	baseline, holdsModule := make(map[string]stamp, len(entries)), map[string]bool{}
	for _, entry := range entries {
		if entry.Info.IsDir() {
			continue
		}
		baseline[entry.Path] = stampOf(entry.Info)
		if isCode(entry.Path) {
			holdsModule[path.Dir(entry.Path)] = true
		}
	}
	fromWorkspace := map[string]bool{}
	for name := range o.Inputs.Files {
		fromWorkspace[path.Join(m.Subdir, name)] = true
	}
	skip := func(name string) bool {
		_, inSource := baseline[name]
		uncheckedCode := !o.AllowCode && holdsModule[path.Dir(name)] && isCode(name)
		if inSource && !o.SameSource || fromWorkspace[name] || reserved(name) || uncheckedCode {
			return true
		}
		delete(baseline, name) // A restored file has to be collected again.
		return false
	}
	if files != nil {
		if err := tarball.Unpack(ctx, blobs, files, m.Folder.Source(), skip); err != nil {
			return err
		}
	}
	content, err := json.Marshal(baseline)
	if err != nil {
		return err
	}
	return os.WriteFile(m.Folder.Metadata(baselineFile), content, 0o600)
}

// Collected describes the files that runs have made or changed in the source.
type Collected struct {
	// Files is nil if there is nothing to store.
	Files *blob.Blob

	// OverLimit and Unreadable list the paths that Files lacks.
	OverLimit, Unreadable []string
}

// Warning tells the user which files are not stored. It is empty if all are.
func (c Collected) Warning() string {
	var warnings []string
	if len(c.OverLimit) > 0 {
		warnings = append(warnings, fmt.Sprintf("The files that the module made exceed %d MiB or %d files. These are not stored, and may be made again after a restart: %s.",
			maxFileBytes>>20, maxFiles, run.Names(c.OverLimit)))
	}
	if len(c.Unreadable) > 0 {
		warnings = append(warnings, "Some files or folders that the module made cannot be read. These are not stored, and may be made again after a restart: "+run.Names(c.Unreadable)+".")
	}
	return strings.Join(warnings, " ")
}

// CollectFiles packs the files that runs have made or changed since RestoreFiles. If they are
// over the limits, it keeps the newest that fit. It leaves out any that cannot be read.
func (m RootModule) CollectFiles(credentials []run.File) (Collected, error) {
	source, err := os.OpenRoot(m.Folder.Source())
	if err != nil {
		return Collected{}, err
	}
	defer source.Close()
	return m.collect(credentials, source.OpenFile)
}

func (m RootModule) collect(credentials []run.File, open func(string, int, fs.FileMode) (*os.File, error)) (Collected, error) {
	changed, unreadable, err := m.changedFiles(credentials)
	if err != nil {
		return Collected{}, err
	}
	slices.SortStableFunc(changed, func(a, b tarball.Entry) int { return b.Info.ModTime().Compare(a.Info.ModTime()) })

	c := Collected{Unreadable: unreadable}
	var size int64
	var kept []tarball.Entry
	for _, entry := range changed {
		if size+entry.Info.Size() > maxFileBytes || len(kept) == maxFiles {
			c.OverLimit = append(c.OverLimit, entry.Path)
			continue
		}
		if entry.Info.Mode().IsRegular() {
			file, err := open(entry.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				c.Unreadable = append(c.Unreadable, entry.Path)
				continue
			}
			file.Close()
		}
		size, kept = size+entry.Info.Size(), append(kept, entry)
	}
	if len(kept) > 0 {
		c.Files, err = tarball.Pack(m.Folder.Source(), kept)
	}
	return c, err
}

// changedFiles lists the files and symbolic links that differ from the baseline, and the paths
// that cannot be examined.
func (m RootModule) changedFiles(credentials []run.File) (changed []tarball.Entry, unreadable []string, err error) {
	content, err := os.ReadFile(m.Folder.Metadata(baselineFile))
	if err != nil {
		return nil, nil, err
	}
	var baseline map[string]stamp
	if err := json.Unmarshal(content, &baseline); err != nil {
		return nil, nil, err
	}
	err = fs.WalkDir(os.DirFS(m.Folder.Source()), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil:
			unreadable = append(unreadable, name)
		case m.reserved(name, credentials):
			if d.IsDir() {
				return fs.SkipDir
			}
		case d.Type().IsRegular() || d.Type() == fs.ModeSymlink:
			info, err := d.Info()
			if err != nil {
				unreadable = append(unreadable, name)
			} else if baseline[name] != stampOf(info) {
				changed = append(changed, tarball.Entry{Path: name, Info: info, Dated: true})
			}
		}
		return nil
	})
	return changed, unreadable, err
}
