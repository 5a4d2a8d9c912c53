package runner

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// backendFiles writes the backend's settings, since they may hold secrets.
func (e *execution) backendFiles() ([]string, error) {
	config := &e.in.Config
	var contents [][]byte
	switch {
	case e.builtIn():
		settings, err := json.Marshal(e.builtInSettings())
		if err != nil {
			return nil, err
		}
		content, err := tfconfig.BackendConfig("local", settings)
		if err != nil {
			return nil, err
		}
		file, err := e.writePrivate("state.tfbackend", "", content)
		return []string{file}, err
	case config.BackendConfig != nil:
		content, err := tfconfig.BackendConfig(config.BackendType, config.BackendConfig)
		if err != nil {
			return nil, run.Blockedf(reason.InvalidBackend, "The config's backend.config is not valid: %s", err)
		}
		contents = append(contents, content)
	case config.BackendFile != "":
		contents = append(contents, tfconfig.Text([]byte(config.BackendFile)))
	}
	for _, arg := range e.in.Init.BackendConfig {
		content, err := e.backendArg(arg)
		if err != nil {
			return nil, run.Blockedf(reason.InvalidBackend, "initArgs: -backend-config: %s", err)
		}
		contents = append(contents, content)
	}

	files := make([]string, len(contents))
	for i, content := range contents {
		var err error
		if files[i], err = e.writePrivate(fmt.Sprintf("settings-%d.tfbackend", i), "the backend's settings", content); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (e *execution) backendArg(arg string) ([]byte, error) {
	key, value, ok := strings.Cut(arg, "=")
	if !ok {
		content, err := e.readFromModule(arg)
		return tfconfig.Text(content), err
	}
	setting, err := json.Marshal(map[string]string{strings.TrimSpace(key): value})
	if err != nil {
		return nil, err
	}
	return tfconfig.BackendConfig(e.holds.backend, setting)
}

func (e *execution) readBackend() (engine.Backend, error) {
	content, _ := e.dir.read(filepath.Join(e.rootDir(), engine.BackendFile)) // Without it there is nothing to parse.
	return engine.ParseBackend(content)
}

// locate asks the engine where the state is, since an override file of the
// module's can have moved it.
func (e *execution) locate() (run.Location, error) {
	b, err := e.readBackend()
	if err != nil {
		return run.Location{}, err
	}
	expected := b.Type == e.holds.backend
	if e.builtIn() {
		settings := e.builtInSettings()
		expected = b.Type == "local" && b.Setting("path") == settings["path"] && b.Setting("workspace_dir") == settings["workspace_dir"]
	}
	switch {
	case !expected:
		return run.Location{}, run.Blockedf(reason.InvalidBackend, "An override file of the module's moves the state to a %s backend. Remove that backend block, or give the file a name that sorts before %s.", b.Type, overrideFile)
	case e.builtIn():
		return e.in.BuiltInLocation(), nil
	}
	return b.Locate(e.workspace(), e.box.Env), nil
}
