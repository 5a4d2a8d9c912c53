package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// overlay adds the Workspace's and the config's code to the root module, and records any of it
// that needs a grant for tenant code.
func (m *Module) overlay(in *run.Inputs, fill tfconfig.Option) error {
	root, config := m.Root, &in.Config
	for _, name := range slices.Sorted(maps.Keys(in.Files)) {
		if _, err := address.CleanRelativePath(path.Join(root.Subdir, name)); err != nil {
			return run.Blockedf(reason.InvalidSpec, "files: the path %s leaves the source. Use a path inside it.", name)
		}
		if err := root.Write(name, []byte(in.Files[name]), fileMode(in.Files[name])); err != nil {
			return err
		}
	}
	// The module is read before the config's files are added, because Load refuses an empty
	// folder, for which the engine would plan to destroy everything.
	own, err := tfconfig.Load(root.Folder.Source(), root.Subdir, isTofu(in), fill)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the source has no folder %q: check entrypoint, and any //folder in the address", root.Subdir)
	}
	if err != nil {
		return err
	}
	replaced := replacedFiles(root, config)
	if config.Configuration != "" {
		if err := root.Write(workdir.ConfigurationFile, []byte(config.Configuration), 0o644); err != nil {
			return err
		}
	}
	if err := writeCredentials(root, config, true); err != nil {
		return err
	}
	if m.config, err = tfconfig.Load(root.Folder.Source(), root.Subdir, isTofu(in), fill); err != nil {
		return err
	}
	m.Code.Requirements.TenantCode = slices.Concat(replaced, changedProviderSources(in, own, m.config))
	m.OwnBackend = config.BackendType == "" && own.Backend != ""
	return m.writeOverride(in)
}

// fileMode makes scripts executable, since spec.forProvider.files has no way to give a mode.
func fileMode(content string) os.FileMode {
	if strings.HasPrefix(content, "#!") {
		return 0o755
	}
	return 0o644
}

// writeCredentials writes the config's credential files beside the root module: either the files
// that the engine loads as code, or all the others.
func writeCredentials(root workdir.RootModule, config *run.Config, code bool) error {
	for _, f := range config.Credentials {
		if f.ForModule() && f.IsCode() == code {
			if err := root.Write(f.Name, f.Data, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// replacedFiles describes each credential file in a tenant's config that would replace a file of
// the module, such as a script.
func replacedFiles(root workdir.RootModule, config *run.Config) []string {
	var replaced []string
	for _, f := range config.Credentials {
		_, err := os.Lstat(root.Path(f.Name))
		if err == nil && f.ForModule() && !config.Shared {
			replaced = append(replaced, "a credential in the place of the module's "+f.Name)
		}
	}
	return replaced
}

// changedProviderSources describes each provider whose source the tenant has changed. Own is the
// module by itself, and merged is the module with the config's files.
func changedProviderSources(in *run.Inputs, own, merged *tfconfig.Config) []string {
	tofu, changed := isTofu(in), map[string]bool{}
	for _, p := range in.Providers {
		changed[p.Name] = merged.ProviderAddress(p.Name, p.Source, tofu) != merged.ProviderAddress(p.Name, "", tofu)
	}
	for name := range merged.ProviderSources {
		if !in.Config.Shared && merged.ProviderAddress(name, "", tofu) != own.ProviderAddress(name, "", tofu) {
			changed[name] = true
		}
	}
	var descriptions []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if changed[name] {
			descriptions = append(descriptions, "a changed source for provider "+name)
		}
	}
	return descriptions
}

// writeOverride chooses the backend, and writes it and the Workspace's providers into an override
// file. The config's backend wins over the module's backend, and a local backend means built-in state.
func (m *Module) writeOverride(in *run.Inputs) error {
	block := in.Config.BackendType
	m.BackendType = cmp.Or(block, m.config.Backend)
	if m.BackendType == "" && (in.Config.BackendFile != "" || len(in.Init.BackendConfig) > 0) {
		return run.Blockedf(reason.InvalidBackend, "Backend settings are given, by backendFile or -backend-config, but nothing declares a backend. Add a backend block, or use the config's backend field.")
	}
	if m.BackendType == "" || m.BackendType == "local" {
		m.BackendType, block = "", "local"
	}
	overrides := make([]tfconfig.ProviderOverride, len(in.Providers))
	for i, p := range in.Providers {
		overrides[i] = tfconfig.ProviderOverride(p)
	}
	content, err := m.config.Override(block, overrides)
	if err != nil {
		return err
	}
	return m.Root.Write(workdir.OverrideFile, content, 0o644)
}
