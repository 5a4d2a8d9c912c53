// Package survey reads a folder of configuration as the engine would, and sorts what is
// in it into code, variables, state, and what has to stay behind.
package survey

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// Options say how the folder is run. Their paths are from Dir.
type Options struct {
	Dir       string
	Engine    v1beta1.EngineName
	Workspace string

	// VarFiles and BackendConfig are as the engine's flags of those names.
	VarFiles, BackendConfig []string

	// Include names files and folders to take even if they are ignored or look secret.
	Include []string

	// Remote means that the code will come from a source, so that only Include is taken.
	Remote bool

	// Getenv reads the user's environment.
	Getenv func(string) string
}

// A Survey is what a folder holds. Its paths have slashes, and are from the root module.
type Survey struct {
	Engine v1beta1.EngineName

	// EngineReason says what tells the engine.
	EngineReason string

	// EngineVersion is Terraform's, if that is the engine and wrote the local state.
	EngineVersion string

	// Files are for the Workspace's field. Entrypoint is the root's path from the top
	// of all that the module reaches.
	Files      map[string]string
	Entrypoint string
	Left       []Left

	VarFiles []VarFile

	// Unset are the variables that need a value and have none, and InShell those that
	// the user's environment sets.
	Unset, InShell []string

	// Workspace is the engine's. NeedsWorkspace means that the code may read its name.
	Workspace      string
	NeedsWorkspace bool

	// Backend is the type of one that is not local. BackendFile is the one in Files that
	// completes its block, and BackendSecrets are the settings that this leaves out.
	Backend        string
	BackendFile    string
	BackendSecrets []string

	// State is nil if there is no local one.
	State *State

	// Made are the files that runs made, such as a local_file's.
	Made map[string]statebundle.File

	// Modules are the remote ones that are called, and Providers the local names in use.
	Modules, Providers []string

	// Outside are files that are read by a path of this machine, and Places the lines
	// that may mean something else on another.
	Outside, Places []string

	Warnings []string
}

// A Left file or folder is not taken.
type Left struct {
	Path, Reason string

	// Needed means that the module is known to use it.
	Needed bool

	// Secret means that a config's credentials are the place for it.
	Secret bool
}

// A reader makes a Survey. Its own paths are absolute.
type reader struct {
	*Survey

	opts    Options
	root    string
	top     string
	ignores *ignores

	folders map[string]*folder
	calls   int

	// wanted has each file that is to be considered, and whether it is known to be used.
	// queue has those that have not been.
	wanted map[string]bool
	queue  []string
	swept  map[string]bool

	// outputs are the files that the configuration writes, and whether they have to stay.
	outputs map[string]bool

	left map[string]Left

	// handled are the files that go another way than Files.
	handled map[string]bool
	sizes   map[string]int
	size    int
}

// Read surveys a folder.
func Read(o Options) (*Survey, error) {
	root, err := filepath.Abs(o.Dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the folder: %w", err)
	}
	r := &reader{
		Survey: &Survey{Files: map[string]string{}, Made: map[string]statebundle.File{}},
		opts:   o, root: root, top: root, ignores: newIgnores(root, o.Getenv),
		folders: map[string]*folder{}, wanted: map[string]bool{}, swept: map[string]bool{}, outputs: map[string]bool{},
		left: map[string]Left{}, handled: map[string]bool{}, sizes: map[string]int{},
	}
	for _, step := range []func() error{r.readLock, r.readRoot, r.readState, r.readVariables, r.readModules, r.readMade, r.takeFiles} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.finish()
	return r.Survey, nil
}

// abs returns a path that is given from the root module.
func (r *reader) abs(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(r.root, filepath.FromSlash(name))
}

func (r *reader) rel(path string) string { return relative(r.root, path) }

func relative(from, path string) string {
	rel, err := filepath.Rel(from, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(rel)
}

func within(dir, path string) bool {
	return filepath.IsLocal(relative(dir, path))
}

// reach moves the top up as far as a path from a folder climbs, even if it comes down again.
func (r *reader) reach(from, name string) {
	for segment := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(name)), "/") {
		if segment == ".." {
			from = filepath.Dir(from)
		}
	}
	for !within(r.top, from) && r.top != filepath.Dir(r.top) {
		r.top = filepath.Dir(r.top)
	}
}

func (r *reader) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func (r *reader) leave(path string, l Left) {
	l.Path, l.Needed = r.rel(path), l.Needed || r.left[path].Needed
	r.left[path] = l
}

func (r *reader) finish() {
	if r.top != r.root {
		r.Entrypoint = relative(r.top, r.root)
	}
	if !r.opts.Remote {
		r.noteUnused(r.root)
	}
	r.Left = slices.SortedFunc(maps.Values(r.left), func(a, b Left) int { return cmp.Compare(a.Path, b.Path) })
	for _, list := range []*[]string{&r.Modules, &r.Providers, &r.Outside} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
}

// noteUnused lists what nothing has asked for. A folder with nothing used is one entry.
func (r *reader) noteUnused(dir string) {
	entries, _ := os.ReadDir(dir) // Nothing in it is needed.
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		_, wanted := r.wanted[path]
		_, left := r.left[path]
		switch {
		case wanted || left || r.handled[path] || strings.HasPrefix(e.Name(), ".git") || strings.HasPrefix(e.Name(), ".terraform"):
		case e.IsDir() && r.uses(path):
			r.noteUnused(path)
		default:
			r.leave(path, Left{Reason: cmp.Or(r.barred(path), "nothing is seen to use it")})
		}
	}
}

func (r *reader) uses(dir string) bool {
	inside := func(path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(r.wanted)), slices.Collect(maps.Keys(r.handled)), slices.Collect(maps.Keys(r.left))), inside)
}

func (r *reader) parse(path string) (*tfconfig.File, []byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := tfconfig.ParseFile(r.rel(path), data)
	return file, tfconfig.Text(data), err
}
