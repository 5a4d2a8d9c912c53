package layout

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxLinks limits the length of a chain of symlinks.
const maxLinks = 40

var parentPath = regexp.MustCompile(`(^|[^.])\.\.([/\\"'\s]|$)`)

// Names returns the files' paths in order.
func (f *Folder) Names() []string { return slices.Sorted(maps.Keys(f.Files)) }

func (f *Folder) namesIn(dir string) []string {
	var names []string
	for name := range f.Files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	return names
}

// resolve follows the links in a path.
func (f *Folder) resolve(name string) string {
	for range maxLinks {
		link := name
		for link != "." && link != "/" && f.Files[link].Link == "" {
			link = path.Dir(link)
		}
		target := f.Files[link].Link
		if target == "" {
			break
		}
		name = path.Join(path.Dir(link), target, strings.TrimPrefix(name, link))
	}
	return name
}

func (f *Folder) content(name string) []byte { return f.Files[f.resolve(name)].Content }

func (f *Folder) readFromRoot(name string) ([]byte, error) {
	file, ok := f.Files[f.resolve(path.Join(f.Root, name))]
	if !ok {
		return nil, fmt.Errorf("the module has no file %s", name)
	}
	return file.Content, nil
}

func (f *Folder) anyCode(holds func(text []byte) bool) bool {
	for name := range f.Files {
		if (run.File{Name: name}).IsCode() && holds(f.content(name)) {
			return true
		}
	}
	return false
}

// trimToRoot makes the root module the top of the export, and drops everything around it. It does nothing
// if the module may refer to anything outside its own folder.
func (f *Folder) trimToRoot() {
	if f.Root == "." {
		return
	}
	for name := range f.module.Files {
		if strings.HasPrefix(name, "../") {
			return
		}
	}
	inside := map[string]File{}
	for name, file := range f.Files {
		rest, ok := strings.CutPrefix(name, f.Root+"/")
		switch fetched := strings.HasPrefix(rest, ".terraform/"); {
		case !ok && file.About != "":
			return
		case !ok:
			continue
		case (run.File{Name: name}).IsCode() && !fetched && tfconfig.UsesFolder(file.Content):
			return
		case !fetched && path.Ext(name) != ".md" && (parentPath.Match(file.Content) || parentPath.MatchString(file.Link)):
			return
		}
		inside[rest] = file
	}
	if !slices.ContainsFunc(f.Env, func(v run.Value) bool { return parentPath.MatchString(v.Value) }) {
		f.Files, f.Root = inside, "."
	}
}

func (f *Folder) findPlaces() {
	for _, dir := range f.modules {
		dir = f.resolve(path.Join(f.Root, dir))
		for _, base := range slices.Sorted(slices.Values(f.namesIn(dir))) {
			if name := path.Join(dir, base); (run.File{Name: base}).IsCode() {
				f.Places = append(f.Places, tfconfig.Places(name, f.content(name), f.module.HostPaths)...)
			}
		}
	}
}
