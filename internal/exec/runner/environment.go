package runner

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// How long an interrupted engine has to stop. An apply has a state to save.
const (
	planGrace  = 15 * time.Second
	applyGrace = 2 * time.Minute
)

// writeCredentials writes the config's files beside the root module: those that
// are code, or the others.
func (e *execution) writeCredentials(code bool) error {
	for _, f := range e.in.Config.Credentials {
		if f.ForModule() && f.IsCode() == code {
			if err := e.lay(f.Name, f.Data, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeVariables puts each layer of variables in a file, so that none is in argv.
func (e *execution) writeVariables() error {
	if err := e.checkManaged(); err != nil {
		return err
	}
	layers := e.in.Variables
	if e.req.Destroy {
		layers = slices.Concat(layers, e.in.Destroy.Variables)
	}
	for i, layer := range layers {
		content, err := e.variables(layer)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("layer-%d.tfvars", i)
		if layer.JSON {
			name += ".json"
		}
		file, err := e.writePrivate(name, layer.Origin, content)
		if err != nil {
			return err
		}
		e.varFiles = append(e.varFiles, file)
	}
	e.box = e.box.With(e.holds.cli.EarlyVariables(e.varFiles))
	return nil
}

// checkManaged keeps a secret manager's values out of the saved plan.
func (e *execution) checkManaged() error {
	for _, v := range e.in.Config.Env {
		name, isVariable := strings.CutPrefix(v.Name, "TF_VAR_")
		if declared, ok := e.holds.config.Variables[name]; ok && isVariable && v.From != nil && !declared.Ephemeral {
			return run.Blockedf(reason.InvalidConfig, "env %s comes from a secret manager, whose values are never stored, but the engine would save it in its plan. Declare the variable with ephemeral = true, or take it from a Secret.", v.Name)
		}
	}
	return nil
}

func (e *execution) variables(layer run.Variables) ([]byte, error) {
	if layer.Values != nil {
		vars := make([]tfconfig.Var, len(layer.Values))
		for i, v := range layer.Values {
			vars[i] = tfconfig.Var{Name: v.Name, Value: v.Value, JSON: v.JSON}
			if e.holds.config.Variables[v.Name].Sensitive {
				e.scrubber.Add(v.Value)
			}
		}
		content, err := e.holds.config.VarsFile(vars)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layer.Origin, err)
		}
		return content, nil
	}

	content := layer.Data
	if layer.Path != "" {
		var err error
		if content, err = e.readFromModule(layer.Path); err != nil {
			return nil, run.Rewordf(err, "A file of variables cannot be read: %s. Correct its path in varFiles or -var-file.", err)
		}
	}
	content = varText(content)
	_, err := tfconfig.CheckVarFile(layer.Origin, content, layer.JSON)
	if layer.JSON && strings.TrimSpace(string(content)) == "" {
		content = []byte("{}")
	}
	return content, err
}

// varText ends a file of variables with the newline that a last heredoc needs,
// and that YAML's |- takes away.
func varText(content []byte) []byte {
	return slices.Concat(tfconfig.Text(content), []byte("\n"))
}

// readFromModule reads a file by its path from the root module.
func (e *execution) readFromModule(name string) ([]byte, error) {
	inside, err := address.CleanRelativePath(path.Join(e.holds.root, name))
	if err != nil || path.IsAbs(name) {
		return nil, run.Blockedf(reason.InvalidSpec, "the path %s leaves the source", name)
	}
	content, err := e.dir.read(filepath.Join(e.dir.source(), inside))
	if err != nil {
		return nil, fmt.Errorf("the module has no file %s", name)
	}
	return content, nil
}
