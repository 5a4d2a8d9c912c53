package cli

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A table is rows of cells. text/tabwriter would count a colour's bytes as width.
type table [][]cell

type cell struct {
	text  string
	color kube.Color
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

// write prints each row as one line, from a column on.
func (t table) write(w io.Writer, first int) {
	widths := map[int]int{}
	for _, row := range t {
		for i := range row {
			row[i].text = kube.Clean(strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(row[i].text))
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	for _, row := range t {
		var line strings.Builder
		for i := first; i < len(row); i++ {
			line.WriteString(kube.Paint(w, row[i].color, row[i].text) + strings.Repeat(" ", 3+widths[i]-utf8.RuneCountInString(row[i].text)))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// firstColumn leaves out the namespace, unless the table is of all.
func firstColumn(allNamespaces bool) int {
	if allNamespaces {
		return 0
	}
	return 1
}

// brief fits a message into a row.
func brief(message string) string { return run.Truncate(message, 400) }

func age(t metav1.Time) string { return duration.HumanDuration(max(0, time.Since(t.Time))) }

func phaseColor(phase v1beta1.Phase) kube.Color {
	switch code := exitCode(phase); {
	case code == kube.ExitFailed:
		return kube.Red
	case code == kube.ExitWaiting:
		return kube.Yellow
	case phase == v1beta1.PhaseReady:
		return kube.Green
	}
	return kube.Cyan
}

func noneFound(s *kube.Session, what, namespace string) {
	if namespace == "" {
		s.Notef("No %s found.", what)
	} else {
		s.Notef("No %s found in namespace %s.", what, namespace)
	}
}
