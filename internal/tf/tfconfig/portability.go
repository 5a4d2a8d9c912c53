package tfconfig

import (
	"bytes"
	"fmt"
	"regexp"
)

var (
	workspacePattern = regexp.MustCompile(`\b(terraform|tofu)\s*(\.|\[\s*\\?")\s*(workspace|env)\b`)
	folderPattern    = regexp.MustCompile(`\bpath\.cwd\b|\babspath\(`)
	machinePattern   = regexp.MustCompile(`"(~[/\\]|[A-Za-z]:(\\\\|/[^/])|/(Users|data|etc|home|mnt|opt|private|root|run|srv|tmp|usr|var)/)`)
	commentPattern   = regexp.MustCompile(`^\s*(#|//)`)
)

// UsesWorkspace reports whether configuration may depend on the name of the engine's workspace.
func UsesWorkspace(text []byte) bool { return workspacePattern.Match(text) }

// UsesFolder reports whether configuration may depend on where its folder is.
func UsesFolder(text []byte) bool { return folderPattern.Match(text) }

// Places describes each line of a file that may mean something else on another machine, such as a line
// with an absolute path. It does not quote the lines. roots are more paths to look for, which exist on
// only one machine.
func Places(name string, text []byte, roots []string) []string {
	var found []string
	number := 0
	for line := range bytes.Lines(text) {
		number++
		what := ""
		if machinePattern.Match(line) {
			what = "an absolute path"
		}
		for _, root := range roots {
			if bytes.Contains(line, []byte(root)) {
				what = "a path under " + root
			}
		}
		if use := folderPattern.Find(line); use != nil {
			what = string(bytes.TrimSuffix(use, []byte("("))) + ", which gives the folder's own path"
		}
		if what != "" && !commentPattern.Match(line) {
			found = append(found, fmt.Sprintf("%s:%d: %s", name, number, what))
		}
	}
	return found
}
