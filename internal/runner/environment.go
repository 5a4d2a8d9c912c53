package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/run"
	"github.com/provideriac/provider-iac/internal/sandbox"
	"github.com/provideriac/provider-iac/internal/source"
)

// How long an interrupted engine has to stop. An apply has a state to save.
const (
	planGrace  = 15 * time.Second
	applyGrace = 2 * time.Minute
)

func (e *execution) cliConfig() []byte { return e.in.Access(e.opts.CLIConfig).CLIConfig }

// newBox gives a command the run's scratch folders and some variables.
func (e *execution) newBox(env map[string]string) sandbox.Box {
	return sandbox.Box{Env: sandbox.HostEnv(), Grace: planGrace}.
		With(map[string]string{"HOME": e.dir.private("home")}).
		With(env).
		With(map[string]string{"TMPDIR": e.dir.tmp(), "TF_CLI_CONFIG_FILE": e.dir.private("cli.tfrc"), "CHECKPOINT_DISABLE": "1"})
}

// setUp makes what lasts for one run, before the module is known.
func (e *execution) setUp() error {
	if err := renew(e.dir.private(), e.dir.private("home"), e.dir.tmp()); err != nil {
		return err
	}
	e.box = e.newBox(e.in.Environment())
	_, err := e.writePrivate("cli.tfrc", "the CLI configuration", e.cliConfig())
	return err
}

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

func (e *execution) variables(layer run.Variables) ([]byte, error) {
	if layer.Values != nil {
		vars := make([]module.Var, len(layer.Values))
		for i, v := range layer.Values {
			vars[i] = module.Var{Name: v.Name, Value: v.Value, JSON: v.JSON}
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
			return nil, run.Errorf(run.ClassOf(err), "A file of variables cannot be read: %s. Correct its path in varFiles or -var-file.", err)
		}
	}
	content = varText(content)
	_, err := module.CheckVarFile(layer.Origin, content, layer.JSON)
	if layer.JSON && strings.TrimSpace(string(content)) == "" {
		content = []byte("{}")
	}
	return content, err
}

// varText ends a file of variables with the newline that a last heredoc needs,
// and that YAML's |- takes away.
func varText(content []byte) []byte {
	return slices.Concat(module.Text(content), []byte("\n"))
}

// readFromModule reads a file by its path from the root module.
func (e *execution) readFromModule(name string) ([]byte, error) {
	inside, err := source.Within(path.Join(e.holds.root, name))
	if err != nil || path.IsAbs(name) {
		return nil, run.Blockedf("the path %s leaves the source", name)
	}
	root, err := os.OpenRoot(e.dir.source())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	content, err := root.ReadFile(inside)
	if err != nil {
		return nil, fmt.Errorf("the module has no file %s", name)
	}
	return content, nil
}

// pluginEnv returns the variables that decide where providers come from. The
// installer gets no others, so that no tenant can steer what others will run.
func (e *execution) pluginEnv() map[string]string {
	env := e.in.Environment()
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !strings.HasPrefix(name, "TF_TOKEN_") && !strings.HasPrefix(name, "SSL_CERT_") && !strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	})
	return env
}

// get installs nested modules. Only for as long as that takes does git have the
// credentials of the root.
func (e *execution) get(ctx context.Context) error {
	dir := e.dir.private("git")
	if err := renew(dir); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	access := e.in.Access(e.opts.CLIConfig)
	if e.in.Source != nil {
		access = access.With(*e.in.Source)
	}
	env, err := source.GitEnv(access, dir)
	if err != nil {
		return err
	}
	return e.holds.cli.Get(ctx, e.box.With(env))
}
