package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/runlog"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// writeVariables puts each layer of variables into a file, so that no value is on a command line.
func (l *Loader) writeVariables() error {
	if err := l.module.checkManagedSecrets(l.in.Config.Env); err != nil {
		return err
	}
	layers := l.in.Variables
	if l.opts.Destroy {
		layers = slices.Concat(layers, l.in.Destroy.Variables)
	}
	for i, layer := range layers {
		content, err := l.module.varFile(layer, l.cfg.Redactor)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("layer-%d.tfvars", i)
		if layer.JSON {
			name += ".json"
		}
		l.cfg.Redactor.NameFile(name, layer.Origin)
		file, err := l.cfg.Folder.WritePrivate(name, content)
		if err != nil {
			return err
		}
		l.varFiles = append(l.varFiles, file)
	}
	l.sandbox = l.sandbox.With(l.module.Engine.EarlyVariables(l.varFiles))
	return nil
}

// checkManagedSecrets refuses a value from a secret manager that would end up in the saved plan.
func (m *Module) checkManagedSecrets(env []run.Value) error {
	for _, v := range env {
		name, isVariable := strings.CutPrefix(v.Name, "TF_VAR_")
		variable, declared := m.config.Variables[name]
		if isVariable && declared && v.From != nil && !variable.Ephemeral {
			return run.Blockedf(reason.InvalidConfig, "env %s comes from a secret manager, whose values are never stored, but the engine would save it in its plan. Declare the variable with ephemeral = true, or take it from a Secret.", v.Name)
		}
	}
	return nil
}

// varFile returns the content of the file for one layer of variables. It teaches the redactor the
// values that the module declares as sensitive.
func (m *Module) varFile(layer run.Variables, redactor *runlog.Redactor) ([]byte, error) {
	if layer.Values != nil {
		vars := make([]tfconfig.Var, len(layer.Values))
		for i, v := range layer.Values {
			vars[i] = tfconfig.Var{Name: v.Name, Value: v.Value, JSON: v.JSON}
			if m.config.Variables[v.Name].Sensitive {
				redactor.Add(v.Value)
			}
		}
		content, err := m.config.VarsFile(vars)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layer.Origin, err)
		}
		return content, nil
	}

	content := layer.Data
	if layer.Path != "" {
		var err error
		if content, err = m.Root.ReadUserFile(layer.Path); err != nil {
			return nil, run.Rewordf(err, "A file of variables cannot be read: %s. Correct its path in varFiles or -var-file.", err)
		}
	}
	// A heredoc at the end of the file needs the last newline, which YAML's |- takes away.
	content = slices.Concat(tfconfig.Text(content), []byte("\n"))
	_, err := tfconfig.CheckVarFile(layer.Origin, content, layer.JSON)
	if layer.JSON && strings.TrimSpace(string(content)) == "" {
		content = []byte("{}")
	}
	return content, err
}
