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

	// An argument with such a name takes a folder by a bare name, or even the module's own.
	namesFolder = regexp.MustCompile(`(^|_)(dir|directory|folder|path|chart|source|context)$`)
	packsFolder = []string{"source_dir", "context"}

	// These arguments are prose, or name what is no file.
	notPaths = []string{"description", "error_message", "depends_on"}

	wordPattern   = regexp.MustCompile("[^\\s'\"`;&|<>(){}\\[\\]=,:@]+")
	quotedPattern = regexp.MustCompile(`"[^"\n]+"|'[^'\n]+'`)
)

// findFiles asks for those that an argument reads or names.
func (s *scope) findFiles(a tfconfig.Argument) {
	block, name := blockOf(a), a.Path[len(a.Path)-1]
	kind := slices.Concat(a.Path, []string{""})[1]
	switch {
	case slices.Contains(notPaths, name) && !callsFunction(a.Expr), a.Path[0] == "terraform", a.Path[0] == "module" && len(a.Path) == 3 && name == "source":
		return
	case a.Path[0] == "resource" && isLocalFile(kind) && name == "filename", kind == "archive_file" && name == "output_path":
		for _, text := range s.texts(a.Expr, block) {
			if text = untie(text); !strings.Contains(text, unknown) && !onMachine(text) {
				s.outputs[s.abs(text)] = isLocalFile(kind)
				s.reach(s.root, text)
			}
		}
		return
	}

	// What is part of a path that has been dealt with means nothing by itself.
	var done []hcl.Range
	_ = hclsyntax.VisitAll(a.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			done = append(done, s.findInCall(e, block, name)...)
		case *hclsyntax.TemplateExpr, *hclsyntax.ScopeTraversalExpr, *hclsyntax.LiteralValueExpr:
			if at := node.Range(); !slices.ContainsFunc(done, func(d hcl.Range) bool { return d.ContainsOffset(at.Start.Byte) }) {
				s.mentionAll(e.(hclsyntax.Expression), block, name) //nolint:forcetypeassert // Each of them is one.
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

// findInCall returns the ranges of the paths that it has dealt with.
func (s *scope) findInCall(e *hclsyntax.FunctionCallExpr, block, argument string) []hcl.Range {
	switch {
	case e.Name == "fileset" && len(e.Args) == 2:
		s.texts(e, block)
		return []hcl.Range{e.Range()}
	case readsFile.MatchString(e.Name) && len(e.Args) > 0:
		for _, text := range s.texts(e.Args[0], block) {
			s.read(untie(text))
		}
		return []hcl.Range{e.Args[0].Range()}
	case e.Name == "format" || e.Name == "join":
		s.mentionAll(e, block, argument)
	}
	return nil
}

func untie(text string) string { return strings.ReplaceAll(text, tied, " ") }

func onMachine(name string) bool {
	return filepath.IsAbs(name) || path.IsAbs(name) || strings.HasPrefix(name, "~")
}

// read asks for the file that a function reads, or for all that it may be.
func (s *scope) read(name string) {
	switch {
	case onMachine(name):
		s.Outside = append(s.Outside, strings.ReplaceAll(name, unknown, "*"))
	case strings.Contains(name, unknown):
		s.warnf("a path that %s reads cannot be worked out, so all that fits %s is taken.", s.title(), path.Clean(strings.ReplaceAll(name, unknown, "*")))
		s.sweepLike(name)
		if strings.HasPrefix(name, unknown) {
			s.sweepLike(s.rel(s.dir) + "/" + name)
		}
	case isFile(s.abs(name)):
		s.reach(s.root, name)
		s.want(s.abs(name), true)
	}
}

func (s *scope) title() string {
	if s.dir == s.root {
		return "the root module"
	}
	return s.rel(s.dir)
}

// sweepLike asks for the files that a path with unknown parts may be.
func (r *reader) sweepLike(name string) {
	known, _, _ := strings.Cut(name, unknown)
	dir, _ := path.Split(known)
	pattern := regexp.MustCompile("^(?s:" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(name[len(dir):], unknown)), unknown, ".*") + ")$")
	r.sweep(dir, name, false, pattern.MatchString)
}

// fileset asks for what the function of that name lists, and returns that.
func (s *scope) fileset(dirs, globs []string) []string {
	found := []string{}
	for _, dir := range dirs {
		for _, glob := range globs {
			dir, glob := untie(dir), untie(glob)
			if strings.Contains(dir+glob, unknown) || onMachine(dir) {
				s.read(dir + "/" + unknown)
				found = append(found, unknown)
				continue
			}
			base, rest := doublestar.SplitPattern(path.Clean(glob))
			for _, name := range s.sweep(path.Join(dir, base), "", true, func(name string) bool { return mayMatch(rest, name) }) {
				found = append(found, path.Join(base, name))
			}
		}
	}
	return found
}

// mayMatch takes a folder, which ends in a slash, to match if the pattern goes into folders.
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

// words returns all in a text that may be a path: a command has many, and a name may have spaces.
func words(text string) []string {
	text = strings.ReplaceAll(text, `\ `, tied)
	all := append(wordPattern.FindAllString(text, -1), strings.TrimSpace(text))
	for _, quoted := range quotedPattern.FindAllString(text, -1) {
		all = append(all, quoted[1:len(quoted)-1])
	}
	for i, word := range all {
		all[i] = untie(word)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(word string) bool { return word == "" || len(word) > 1024 || strings.Contains(word, "\n") })
}

// mention asks for what a word names, if there is such a file or folder.
func (s *scope) mention(word, argument string) {
	switch {
	case strings.HasPrefix(word, "~/"):
		s.Outside = append(s.Outside, strings.ReplaceAll(word, unknown, "*"))
		return
	case onMachine(word):
		return
	case strings.Contains(word, unknown):
		// A mere mention is too little to take what lies all around the folder.
		known, _, _ := strings.Cut(word, unknown)
		dir := s.abs(path.Dir(known + "x"))
		if strings.HasPrefix(word, ".") && strings.Contains(known, "/") && (dir == s.root || !within(dir, s.root)) {
			s.sweepLike(word)
		}
		return
	}
	// A command may run in the module's folder.
	for _, base := range []string{s.root, s.dir} {
		named := filepath.Join(base, filepath.FromSlash(word))
		info, err := os.Stat(named)
		if err != nil {
			continue
		}
		around := within(named, s.root) || within(named, s.dir)
		switch {
		case !info.IsDir():
			s.want(named, true)
		case around && slices.Contains(packsFolder, argument), !around && (strings.Contains(word, "/") || namesFolder.MatchString(argument)):
			s.sweep(s.rel(named), "*", true, func(string) bool { return true })
		default:
			continue
		}
		s.reach(base, word)
		return
	}
}

// scan asks for the files that a script or a template names.
func (r *reader) scan(file, text string) {
	for _, word := range words(text) {
		if _, rest, ok := strings.Cut(word, "/"); ok && strings.ContainsAny(word[:1], "$/") {
			word = rest // As in $HERE/lib.sh.
		}
		for _, base := range []string{filepath.Dir(file), r.root} {
			// Languages leave out the extension of what they import.
			for _, name := range []string{word, word + filepath.Ext(file)} {
				if named := filepath.Join(base, filepath.FromSlash(name)); isFile(named) {
					r.reach(base, name)
					r.want(named, true)
				}
			}
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
