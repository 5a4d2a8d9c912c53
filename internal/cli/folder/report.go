// Package folder has the commands that move a Workspace in from a folder of
// configuration, and out to one.
package folder

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/provideriac/provider-iac/internal/cli/kube"
)

// maxRows keeps a list of a large repository's files readable.
const maxRows = 200

// section prints a title and its rows, whose columns are parted by tabs.
func section(w io.Writer, title string, rows []string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "%s\n", kube.Paint(w, kube.Bold, title))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows[:min(len(rows), maxRows)] {
		fmt.Fprintln(table, "  "+kube.Clean(strings.TrimRight(row, "\t")))
	}
	_ = table.Flush()
	if len(rows) > maxRows {
		fmt.Fprintf(w, "  and %d more\n", len(rows)-maxRows)
	}
	fmt.Fprintln(w)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that is to be pasted.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
