package survey

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

var (
	readsFile = regexp.MustCompile(`^(core::)?(templatefile|file(|exists|base64|md5|sha1|sha256|sha512|base64sha256|base64sha512))$`)

	// In an argument whose name matches namesFolder, a word without a slash can name a folder. An argument
	// in packsFolder can even name the module's own folder.
	namesFolder = regexp.MustCompile(`(^|_)(dir|directory|folder|path|chart|source|context)$`)
	packsFolder = []string{"source_dir", "context"}

	// These arguments never name a file.
	notPaths = []string{"description", "error_message", "depends_on"}

	wordPattern   = regexp.MustCompile("[^\\s'\"`;&|<>(){}\\[\\]=,:@]+")
	quotedPattern = regexp.MustCompile(`"[^"\n]+"|'[^'\n]+'`)
)

// findFiles adds the files that an argument reads or names to the candidates.
func (s *scope) findFiles(a tfconfig.Argument) {
	block, name := blockOf(a), a.Path[len(a.Path)-1]
	kind := slices.Concat(a.Path, []string{""})[1]
	switch {
	case slices.Contains(notPaths, name) && !callsFunction(a.Expr), a.Path[0] == "terraform", a.Path[0] == "module" && len(a.Path) == 3 && name == "source":
		return
	case a.Path[0] == "resource" && isLocalFile(kind) && name == "filename", kind == "archive_file" && name == "output_path":
		for _, text := range s.texts(a.Expr, block) {
			text = restoreSpaces(text)
			if !strings.Contains(text, unknown) && !isAbsolute(text) {
				s.outputs[s.tree.abs(text)] = isLocalFile(kind)
				s.tree.reach(s.tree.root, text)
			}
		}
		return
	}

	// Skip the expressions inside a path that is already resolved, since they are only fragments of it.
	var done []hcl.Range
	_ = hclsyntax.VisitAll(a.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			done = append(done, s.findInCall(e, block, name)...)
		case *hclsyntax.TemplateExpr, *hclsyntax.ScopeTraversalExpr, *hclsyntax.LiteralValueExpr:
			if at := node.Range(); !slices.ContainsFunc(done, func(d hcl.Range) bool { return d.ContainsOffset(at.Start.Byte) }) {
				s.mentionAll(e.(hclsyntax.Expression), block, name) //nolint:forcetypeassert // Each of these node types is an expression.
			}
		}
		return nil
	})
}

func isLocalFile(resourceType string) bool {
	return resourceType == "local_file" || resourceType == "local_sensitive_file"
}

func callsFunction(expr hclsyntax.Expression) bool {
	_, ok := expr.(*hclsyntax.FunctionCallExpr)
	return ok
}

// findInCall looks for files in a function call. It returns the source ranges of the paths that it has
// resolved.
func (s *scope) findInCall(e *hclsyntax.FunctionCallExpr, block, argument string) []hcl.Range {
	switch {
	case e.Name == "fileset" && len(e.Args) == 2:
		s.texts(e, block)
		return []hcl.Range{e.Range()}
	case readsFile.MatchString(e.Name) && len(e.Args) > 0:
		for _, text := range s.texts(e.Args[0], block) {
			s.read(restoreSpaces(text))
		}
		return []hcl.Range{e.Args[0].Range()}
	case e.Name == "format" || e.Name == "join":
		s.mentionAll(e, block, argument)
	}
	return nil
}

func restoreSpaces(text string) string { return strings.ReplaceAll(text, quotedSpace, " ") }

func isAbsolute(name string) bool {
	return filepath.IsAbs(name) || path.IsAbs(name) || strings.HasPrefix(name, "~")
}

// read adds the file that a function such as file() reads. If part of the path is unknown, it adds every
// file that could match.
func (s *scope) read(name string) {
	switch {
	case isAbsolute(name):
		s.Outside = append(s.Outside, strings.ReplaceAll(name, unknown, "*"))
	case strings.Contains(name, unknown):
		s.warnf("a path that %s reads cannot be worked out, so all that fits %s is taken.", s.title(), path.Clean(strings.ReplaceAll(name, unknown, "*")))
		s.picks.wantLike(name)
		if strings.HasPrefix(name, unknown) {
			s.picks.wantLike(s.tree.rel(s.dir) + "/" + name)
		}
	case isFile(s.tree.abs(name)):
		s.tree.reach(s.tree.root, name)
		s.picks.want(s.tree.abs(name), true)
	}
}

func (s *scope) title() string {
	if s.dir == s.tree.root {
		return "the root module"
	}
	return s.tree.rel(s.dir)
}

// fileset adds the files that the function fileset() would list, and returns their names.
func (s *scope) fileset(dirs, globs []string) []string {
	found := []string{}
	for _, dir := range dirs {
		for _, glob := range globs {
			dir, glob := restoreSpaces(dir), restoreSpaces(glob)
			if strings.Contains(dir+glob, unknown) || isAbsolute(dir) {
				s.read(dir + "/" + unknown)
				found = append(found, unknown)
				continue
			}
			base, rest := doublestar.SplitPattern(path.Clean(glob))
			for _, name := range s.picks.wantUnder(path.Join(dir, base), "", true, func(name string) bool { return mayMatch(rest, name) }) {
				found = append(found, path.Join(base, name))
			}
		}
	}
	return found
}

// mayMatch reports whether a glob matches a file, or could match something in a folder. A folder's name
// ends in a slash.
func mayMatch(glob, name string) bool {
	if strings.HasSuffix(name, "/") {
		return strings.Contains(glob, "/") || strings.Contains(glob, "**")
	}
	matched, _ := doublestar.Match(glob, name) // The engine reports a bad pattern.
	return matched
}

func (s *scope) mentionAll(expr hclsyntax.Expression, block, argument string) {
	for _, text := range s.texts(expr, block) {
		for _, word := range words(text) {
			s.mention(word, argument)
		}
	}
}

// words splits a text into everything that could be a path. A command holds many paths, and a quoted path
// may have spaces.
func words(text string) []string {
	text = strings.ReplaceAll(text, `\ `, quotedSpace)
	all := append(wordPattern.FindAllString(text, -1), strings.TrimSpace(text))
	for _, quoted := range quotedPattern.FindAllString(text, -1) {
		all = append(all, quoted[1:len(quoted)-1])
	}
	for i, word := range all {
		all[i] = restoreSpaces(word)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(word string) bool { return word == "" || len(word) > 1024 || strings.Contains(word, "\n") })
}

// mention adds the file or folder that a word names, if it exists.
func (s *scope) mention(word, argument string) {
	switch {
	case strings.HasPrefix(word, "~/"):
		s.Outside = append(s.Outside, strings.ReplaceAll(word, unknown, "*"))
		return
	case isAbsolute(word):
		return
	case strings.Contains(word, unknown):
		// The word may not be a path at all, so never add a whole parent folder of the root module because
		// of it.
		known, _, _ := strings.Cut(word, unknown)
		dir := s.tree.abs(path.Dir(known + "x"))
		if strings.HasPrefix(word, ".") && strings.Contains(known, "/") && (dir == s.tree.root || !within(dir, s.tree.root)) {
			s.picks.wantLike(word)
		}
		return
	}
	// A command may run in the module's folder.
	for _, base := range []string{s.tree.root, s.dir} {
		named := filepath.Join(base, filepath.FromSlash(word))
		info, err := os.Stat(named)
		if err != nil {
			continue
		}
		around := within(named, s.tree.root) || within(named, s.dir)
		switch {
		case !info.IsDir():
			s.picks.want(named, true)
		case around && slices.Contains(packsFolder, argument), !around && (strings.Contains(word, "/") || namesFolder.MatchString(argument)):
			s.picks.wantUnder(s.tree.rel(named), "*", true, func(string) bool { return true })
		default:
			continue
		}
		s.tree.reach(base, word)
		return
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
