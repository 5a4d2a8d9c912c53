package sparse

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/internal/tarball"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// repository writes files into a new folder. A content that starts with "-> " makes a link.
func repository(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, file))
		} else {
			must(t, os.WriteFile(file, []byte(content), 0o644))
		}
	}
	return dir
}

func mounted(t *testing.T, origin string) *Tree {
	t.Helper()
	tree, err := New(t.TempDir())
	must(t, err)
	must(t, tree.Mount(".", origin))
	return tree
}

func copies(t *testing.T, tree *Tree) string {
	t.Helper()
	entries, err := tarball.List(tree.top, nil)
	must(t, err)
	return regularNames(entries)
}

func regularNames(entries []tarball.Entry) string {
	var names []string
	for _, e := range entries {
		if e.Info.Mode().IsRegular() {
			names = append(names, e.Path)
		}
	}
	return strings.Join(names, " ")
}

func digest(t *testing.T, dir string) string {
	t.Helper()
	entries, err := tarball.List(dir, nil)
	must(t, err)
	sum, err := tarball.Digest(dir, entries)
	must(t, err)
	return sum
}

func TestOnlyWhatIsFilledIsCopied(t *testing.T) {
	tree := mounted(t, repository(t, map[string]string{
		"a/main.tf": "", "a/data": "-> ../shared/link", "a/other": "", "shared/link": "-> real", "shared/real": "", "shared/rest": "", "big/file": "",
		"site.tf/index.html": "",
	}))
	for _, name := range []string{"a/main.tf", "a/data", "a/missing/file", "../outside"} {
		must(t, tree.Fill(name))
	}
	same(t, "the copies", "a/main.tf shared/real", copies(t, tree))
	same(t, "the links on the way", []string{"a/data", "shared/link"}, tree.Followed())
	info, err := os.Lstat(tree.path("site.tf"))
	must(t, err)
	same(t, "a folder with the name of a configuration file", true, info.IsDir())
}

func TestALinkToAnywhereElseIsNeverCopied(t *testing.T) {
	origin, other := repository(t, map[string]string{"a/up": "-> .."}), repository(t, map[string]string{"key": "secret"})
	tree := mounted(t, origin)
	escape := "/../" + filepath.Base(other) + "/key"
	for name, target := range map[string]string{"plain": filepath.Join(other, "key"), "dots": origin + escape, "through": origin + "/a/up" + escape} {
		must(t, os.Symlink(target, tree.path(name)))
		_ = tree.Fill(name) // It may fail, as long as it copies nothing.
	}
	same(t, "the copies", "", copies(t, tree))
}

func TestEveryPathReadsAsInTheRepositoryWhateverIsFilled(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		randomName := func() string {
			name := fmt.Sprint("f", random.IntN(4))
			for range random.IntN(3) {
				name = fmt.Sprint("d", random.IntN(3), "/", name)
			}
			return name
		}
		files := map[string]string{}
		for range 30 {
			name := randomName()
			files[name] = name
			if target, _ := filepath.Rel(path.Dir(name), randomName()); random.IntN(4) == 0 {
				files[name] = "-> " + target
			}
		}
		origin := repository(t, files)
		before, tree := digest(t, origin), mounted(t, origin)
		for range 5 {
			must(t, tree.Fill(randomName()))
			for name := range files {
				want, _ := fs.ReadFile(os.DirFS(origin), name)
				got, _ := fs.ReadFile(os.DirFS(tree.top), name)
				same(t, fmt.Sprint("seed ", seed, ": ", name), want, got)
			}
		}
		must(t, tree.FillAll(t.Context(), ".", nil))
		same(t, "the whole copy", before, digest(t, tree.top))
		same(t, "the repository", before, digest(t, origin))
	}
}

func TestASelectionHoldsWhatItsLinksLeadTo(t *testing.T) {
	s := Select(repository(t, map[string]string{
		"charts/a": "", "charts/common": "-> ../lib", "charts/top": "-> ..", "charts/loop": "-> loop", "lib/b": "", "rest/c": "",
	}))
	s.AddAll("charts")
	s.AddAll("missing")
	same(t, "the files", "charts/a lib/b", regularNames(s.Entries()))
	same(t, "the rest", []string{"rest"}, s.Unselected("."))
}

func TestGuessesAreTakenSmallestFirstAndWhole(t *testing.T) {
	large := strings.Repeat("x", 10_000)
	s := Select(repository(t, map[string]string{
		"stacks/a/main.tf": "", "stacks/b/main.tf": "", "stacks/common.yaml": "", "data/large": large, "data/prod.json": "", "docs/a": "", "lib/a": "", "lib/b": large,
	}))
	mentioned := s.Mentioned("stacks/a", func(name string) bool {
		return slices.Contains([]string{"data", "prod.json", "common.yaml", "lib"}, name)
	})
	s.AddSmallest(mentioned, 5000)
	same(t, "the files", "data/prod.json stacks/common.yaml", regularNames(s.Entries()))
}
