package survey

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxCalls is the provider's limit on module calls.
const maxCalls = 2000

// A folder is the parsed code of one module.
type folder struct {
	dir string

	// files are all the files that the engine loads. arguments come only from the files that are imported.
	files     []*tfconfig.File
	arguments []tfconfig.Argument

	// index maps a reference, such as local.name, to the arguments that define it.
	index map[string][]tfconfig.Argument
}

// blockOf names the top-level block that an argument is in, if that can have for_each.
func blockOf(a tfconfig.Argument) string {
	labels := map[string]int{"resource": 2, "data": 2, "ephemeral": 2, "module": 1}[a.Path[0]]
	return strings.Join(a.Path[:min(labels+1, len(a.Path))], ".")
}

func (f *folder) add(a tfconfig.Argument) {
	f.arguments = append(f.arguments, a)
	file := func(key string, a tfconfig.Argument) { f.index[key] = append(f.index[key], a) }
	path := slices.Concat(a.Path, []string{"", "", ""})
	switch block := blockOf(a); {
	case path[0] == "locals":
		file("local."+path[1], a)
	case path[0] == "variable" && path[2] == "default":
		file("var."+path[1], a)
	case path[strings.Count(block, ".")+1] == "for_each":
		file("each."+block, a)
	case path[0] == "module":
		file(block+"."+path[2], a)
	}
	_ = hclsyntax.VisitAll(a.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if loop, ok := node.(*hclsyntax.ForExpr); ok {
			over := tfconfig.Argument{Path: a.Path, Expr: loop.CollExpr}
			file("for."+loop.KeyVar, over)
			file("for."+loop.ValVar, over)
		}
		return nil
	})
}

func (r *reader) readRoot() error {
	all, err := tfconfig.ConfigFiles(r.tree.root, true)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(all, func(name string) bool { return strings.Contains(name, ".tofu") }); i >= 0 {
		r.setEngine(v1beta1.EngineOpenTofu, "there is "+all[i])
	}
	f, err := r.load(r.tree.root)
	switch {
	case err != nil:
		return err
	case len(f.files) == 0:
		return fmt.Errorf("%s has no .tf, .tf.json or .tofu file for the engine. Run this in the root module's folder, or name it with --dir", r.tree.root)
	case !slices.ContainsFunc(f.files, r.isImported):
		return fmt.Errorf("all the configuration in %s is %s. Change that, or name the files with --include", r.tree.root, r.tree.ignored(r.tree.abs(f.files[0].Name), false))
	}
	return nil
}

func (r *reader) isImported(f *tfconfig.File) bool {
	return r.tree.ignored(r.tree.abs(f.Name), false) == ""
}

// load parses a module's folder once, and adds its code to the candidates.
func (r *reader) load(dir string) (*folder, error) {
	if f := r.folders[dir]; f != nil {
		return f, nil
	}
	f := &folder{dir: dir, index: map[string][]tfconfig.Argument{}}
	r.folders[dir] = f
	loaded, err := tfconfig.ConfigFiles(dir, r.Engine != v1beta1.EngineTerraform)
	if err != nil {
		return nil, err
	}
	for _, name := range loaded {
		file, text, err := r.parse(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		f.files = append(f.files, file)
		if r.isImported(file) {
			r.note(f, file, text)
		}
	}
	// Import the other engine's files too, so that the user can change engines later.
	for _, tofu := range []bool{false, true} {
		names, _ := tfconfig.ConfigFiles(dir, tofu) // The folder was readable a moment ago.
		for _, name := range names {
			r.picks.want(filepath.Join(dir, name), true)
		}
	}
	return f, nil
}

func (r *reader) note(f *folder, file *tfconfig.File, text []byte) {
	for _, a := range file.Arguments() {
		f.add(a)
	}
	for _, labels := range slices.Concat(file.Labels("resource", 2), file.Labels("data", 2)) {
		name, _, _ := strings.Cut(labels[0], "_")
		r.Providers = append(r.Providers, name)
	}
	r.NeedsWorkspace = r.NeedsWorkspace || tfconfig.UsesWorkspace(text)
	r.Places = append(r.Places, tfconfig.Places(file.Name, text, nil)...)
	if tfconfig.UsesFolder(text) {
		r.tree.reach(r.tree.root, "..") // Keep the folder's name, so that basename(path.cwd) keeps its value.
	}
}

func (r *reader) readModules() error {
	values := &scope{reader: r, folder: &folder{dir: r.tree.root, index: map[string][]tfconfig.Argument{}}, given: func(string) []string { return nil }, known: map[string][]string{}}
	for _, v := range r.VarFiles {
		layer := map[string][]tfconfig.Argument{}
		for _, a := range v.arguments {
			layer[a.Path[0]] = append(layer[a.Path[0]], a)
		}
		maps.Copy(values.index, layer)
	}
	return r.visit(r.folders[r.tree.root], nil, values.argument)
}

// argument is like lookUp, but returns nil for a key that is not defined.
func (s *scope) argument(key string) []string {
	if s.index[key] == nil {
		return nil
	}
	return s.lookUp(key)
}

// visit finds the files that a module reads, and goes on to the modules that it calls.
func (r *reader) visit(f *folder, chain []string, given func(string) []string) error {
	s := &scope{reader: r, folder: f, given: given, known: map[string][]string{}}
	for _, a := range f.arguments {
		s.findFiles(a)
	}
	for _, key := range slices.Sorted(maps.Keys(f.index)) {
		call, ok := strings.CutSuffix(key, ".source")
		if !ok || !strings.HasPrefix(call, "module.") || call == "module" {
			continue
		}
		for _, address := range s.lookUp(key) {
			child, err := s.follow(call, strings.ReplaceAll(address, quotedSpace, " "))
			if err == nil && child != nil && !slices.Contains(chain, child.dir) {
				err = r.visit(child, append(slices.Clip(chain), child.dir), func(name string) []string { return s.argument(call + "." + name) })
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// follow loads the module that a call names. It returns nil if the module is not a local folder.
func (s *scope) follow(call, text string) (*folder, error) {
	slashed := strings.ReplaceAll(text, `\`, "/")
	s.calls++
	switch {
	case s.calls > maxCalls:
		return nil, fmt.Errorf("there are more module calls than the limit of %d: split the configuration", maxCalls)
	case strings.Contains(text, unknown):
		s.NeedsWorkspace = true
		s.warnf("the source of %s is computed. If it is a local folder, name that with --include.", call)
	case filepath.IsAbs(text) || strings.HasPrefix(text, "file:"):
		return nil, fmt.Errorf("%s has the source %s, which is only on this machine. Call it by a relative path", call, text)
	case strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../"):
		dir := filepath.Join(s.dir, filepath.FromSlash(slashed))
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s has the source %s, and there is no folder %s", call, text, s.tree.rel(dir))
		}
		s.tree.reach(s.dir, slashed)
		return s.load(dir)
	default:
		s.NeedsWorkspace = true // The remote code may read terraform.workspace.
		if parsed, err := address.Parse(text, ""); err == nil {
			s.Modules = append(s.Modules, parsed.String())
		}
	}
	return nil, nil //nolint:nilnil // The module is not local.
}
