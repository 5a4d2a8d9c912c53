// Package folder has the commands import and export, which turn a folder of Terraform code into a
// Workspace and back.
package folder

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/provideriac/provider-iac/internal/cli/printer"
)

// maxRows keeps a list of a large repository's files readable.
const maxRows = 200

// section prints a title and its rows. Tabs separate the columns of a row.
func section(w io.Writer, title string, rows []string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "%s\n", printer.Paint(w, printer.Bold, title))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows[:min(len(rows), maxRows)] {
		fmt.Fprintln(table, "  "+printer.Clean(strings.TrimRight(row, "\t")))
	}
	_ = table.Flush()
	if len(rows) > maxRows {
		fmt.Fprintf(w, "  and %d more\n", len(rows)-maxRows)
	}
	fmt.Fprintln(w)
}
