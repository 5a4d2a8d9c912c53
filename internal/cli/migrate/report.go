package migrate

import (
	"fmt"
	"strings"

	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// A page is the text for standard error.
type page struct{ strings.Builder }

func (p *page) linef(depth int, format string, args ...any) {
	// Escape newlines, so that a value cannot fake a line with a command to paste.
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`)
	p.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

// report says what became of each object, and what is left to do.
func (c *conversion) report(s shell, created bool) string {
	p := &page{}
	for _, obj := range c.skipped {
		switch obj.GetKind() {
		case "Secret", "ConfigMap":
		case "Composition":
			p.linef(0, "Skipped %s. Workspaces in a Composition are not converted: change them there.", describe(obj))
		default:
			p.linef(0, "Skipped %s.", describe(obj))
		}
	}
	told := map[string]bool{}
	tell := func(config *config) {
		name := config.gvk.GroupKind().String() + " " + scope.Name(config.key())
		if config.old != nil && !told[name] {
			p.headingf("%s becomes %s", describe(config.old), name)
			p.findings(&config.findings)
		}
		told[name] = true
	}
	for _, config := range c.configs {
		tell(config)
	}
	for _, m := range c.migrations {
		book := runbook{m, s}
		tell(m.config)
		p.headingf("%s becomes %s %s, paused", describe(m.old), scope.Kind(m.meta.Namespace).GroupKind(), scope.Name(m.key()))
		p.linef(1, "Engine: %s", strings.TrimSpace(string(m.params.Engine.Name)+" "+m.params.Engine.Version))
		p.linef(1, "State: %s", book.stateText())
		p.linef(1, "Grant: %s", m.grantText())
		p.findings(&m.findings)
		p.linef(1, "Retire the old object in this order. Deleting it sooner can destroy its resources.")
		for i, step := range book.steps(created) {
			p.linef(2, "%d. %s", i+1, step.text)
			for _, command := range step.commands {
				p.linef(4, "%s", command)
			}
		}
	}
	return printer.Clean(p.String())
}

func (p *page) headingf(format string, args ...any) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	p.linef(0, format, args...)
}

func (p *page) findings(f *findings) {
	if len(f.lost)+len(f.atDefault) > 0 {
		p.linef(1, "Not carried over:")
	}
	for _, l := range f.lost {
		p.linef(2, "%s: %s.", l.field, strings.TrimSuffix(l.why, "."))
	}
	if len(f.atDefault) > 0 {
		p.linef(2, "at their defaults: %s.", strings.Join(f.atDefault, ", "))
	}
	for _, note := range f.notes {
		p.linef(1, "Note: %s", note)
	}
}

func (b runbook) stateText() string {
	m := b.m
	switch {
	case m.route == inPlace && m.backend.partial:
		return fmt.Sprintf("stays in the %s backend, workspace %s.", m.backend.Type, m.engineWorkspace)
	case m.route == inPlace:
		return "stays in " + m.backend.Locate(m.engineWorkspace, nil).Description + "."
	case m.route == inModule:
		text := "stays in the backend that the module declares, workspace " + m.engineWorkspace + ". If that is a Secret reached with in_cluster_config, give the state with --state."
		if m.stateFile != "" {
			text += " Do so too if there is no backend, for then it is only on the old pod's disk: " + b.fetchCommand()
		}
		return text
	case m.route == fromSecret:
		text := "copied from Secret " + m.stateSecret.String() + " into the built-in store by --create. The Secret is left as it is."
		if m.stateErr != nil {
			text += " It cannot be read: " + m.stateErr.Error() + "."
		}
		return text
	case m.state != nil:
		return "copied from the file of --state into the built-in store by --create."
	}
	return m.whyFile() + ". Give it with --state FILE."
}

func (m *migration) whyFile() string {
	if m.backend.Type == backendLocal {
		return "only on the old pod's disk"
	}
	return "in a Secret that cannot be named, since some of the backend's settings are out of reach"
}
