package sparse

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/tarball"
)

// A Selection is a part of a repository on disk that nobody changes. It includes the links that lead to what
// it holds, and the folders above that. Names that do not exist are ignored.
type Selection struct {
	dir     string
	entries map[string]fs.FileInfo
	bytes   int64

	// whole holds the folders that have been added with all that is under them.
	whole map[string]bool
}

// Select returns an empty Selection of the repository in a folder.
func Select(dir string) *Selection {
	return &Selection{dir: dir, entries: map[string]fs.FileInfo{}, whole: map[string]bool{}}
}

func (s *Selection) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// Bytes returns the size of the selected files.
func (s *Selection) Bytes() int64 { return s.bytes }

// Entries returns what is selected, each folder before its content.
func (s *Selection) Entries() []tarball.Entry {
	var entries []tarball.Entry
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		entries = append(entries, tarball.Entry{Path: name, Info: s.entries[name]})
	}
	return entries
}

// Add selects a file, or a folder without its content. It returns the name that any links lead to.
func (s *Selection) Add(name string) string {
	end, _, _ := Follow(s.dir, name, func(step string) error {
		if step == "." || s.entries[step] != nil {
			return nil
		}
		info, err := os.Lstat(s.path(step))
		if err == nil {
			s.entries[step] = info
		}
		if err == nil && info.Mode().IsRegular() {
			s.bytes += info.Size()
		}
		return err // This ends the search for a name that does not exist.
	})
	return end
}

// AddFiles selects the plain files that are directly in a folder.
func (s *Selection) AddFiles(folder string) {
	children, _ := os.ReadDir(s.path(folder)) // A folder that does not exist has none.
	for _, child := range children {
		if child.Type().IsRegular() {
			s.Add(path.Join(folder, child.Name()))
		}
	}
}

// AddAll selects a file, or a folder with all that is under it and all that the links there lead to.
func (s *Selection) AddAll(name string) {
	end := s.Add(name)
	// A link to a folder above itself would select everything.
	if end == "" || s.whole[end] || end != name && (end == "." || strings.HasPrefix(name, end+"/")) {
		return
	}
	s.whole[end] = true
	children, _ := os.ReadDir(s.path(end)) // A file has none.
	for _, child := range children {
		s.AddAll(path.Join(end, child.Name()))
	}
}

// Unselected returns the topmost files and folders under a selected folder of which nothing is selected.
func (s *Selection) Unselected(folder string) []string {
	var names []string
	children, _ := os.ReadDir(s.path(folder)) // A folder that does not exist has none.
	for _, child := range children {
		switch name := path.Join(folder, child.Name()); {
		case s.entries[name] == nil:
			names = append(names, name)
		case child.IsDir() && !s.whole[name]:
			names = append(names, s.Unselected(name)...)
		}
	}
	return names
}

// Mentioned returns the files and folders for whose names mentions returns true, and that a path from the
// top could reach through a folder's parents and other such folders.
func (s *Selection) Mentioned(folder string, mentions func(name string) bool) []string {
	var names []string
	var search func(dir string)
	search = func(dir string) {
		children, _ := os.ReadDir(s.path(dir)) // A file has none.
		for _, child := range children {
			name := path.Join(dir, child.Name())
			above := strings.HasPrefix(folder, name+"/")
			if name == folder || !above && !mentions(child.Name()) {
				continue
			}
			if !above {
				names = append(names, name)
			}
			if child.IsDir() {
				search(name)
			}
		}
	}
	search(".")
	return names
}

// AddSmallest selects as many of some files and folders as fit in a number of bytes, the smallest first.
// It takes a folder whole or not at all, and follows no links in it. It reports whether all have fitted.
func (s *Selection) AddSmallest(names []string, room int64) bool {
	sizes := map[string]int64{}
	for _, name := range names {
		if _, known := sizes[name]; !known {
			_, sizes[name] = s.unselectedUnder(name, room)
		}
	}
	bySize := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(sizes), bySize) {
		found, size := s.unselectedUnder(name, room)
		if size > room {
			return false
		}
		room -= size
		s.Add(path.Dir(name))
		for _, e := range found {
			s.entries[e.Path], s.bytes = e.Info, s.bytes+e.Info.Size()
		}
	}
	return true
}

// entryCost is what a header takes in an archive.
const entryCost = 512

// unselectedUnder lists a name and what is under it, and returns their size. It stops once that is over a limit.
func (s *Selection) unselectedUnder(name string, limit int64) (found []tarball.Entry, size int64) {
	err := filepath.Walk(s.path(name), func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		below := name + filepath.ToSlash(strings.TrimPrefix(file, s.path(name)))
		if s.entries[below] == nil {
			found, size = append(found, tarball.Entry{Path: below, Info: info}), size+entryCost
			if info.Mode().IsRegular() {
				size += info.Size()
			}
		}
		if size > limit {
			return fs.SkipAll
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, limit + 1
	}
	return found, size
}
