package runner

import (
	"os"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

const cliConfigFile = "cli.tfrc"

// access returns what fetching may use.
func (e *execution) access() fetch.Access {
	return fetch.AccessFor(e.in, e.opts.CLIConfig, e.trusted())
}

// engineBox gives an engine some variables, a home that holds its CLI
// configuration, and a temporary folder.
func engineBox(env map[string]string, home, tmp string) sandbox.Sandbox {
	box := sandbox.New().Writing(home, tmp).
		With(map[string]string{"HOME": home}).
		With(env).
		With(map[string]string{"TMPDIR": tmp, "TF_CLI_CONFIG_FILE": home + "/" + cliConfigFile, "CHECKPOINT_DISABLE": "1"})
	box.Grace = planGrace
	return box
}

// moduleBox is for the commands that load the module. They can write the parts of
// the folder one by one, so that they cannot put a link in the place of a part.
func (e *execution) moduleBox(env map[string]string) sandbox.Sandbox {
	box := engineBox(env, e.dir.private(), e.dir.tmp()).Writing(e.dir.source(), e.dir.state()).Reading(sandbox.ReadablePaths(&e.in.Config)...)
	for _, p := range e.in.Config.HostPaths {
		if p.Writable {
			box = box.Writing(p.Path)
		}
	}
	return box
}

// setUp makes what lasts for one run, before the module is known.
func (e *execution) setUp() error {
	if err := e.checkHostPaths(); err != nil {
		return err
	}
	if err := renew(e.dir.private(), e.dir.tmp()); err != nil {
		return err
	}
	e.box = e.moduleBox(sandbox.CommandEnv(&e.in.Config, e.in.Config.Env, e.in.Env))
	_, err := e.writePrivate(cliConfigFile, "the CLI configuration", e.in.Config.AfterCLIConfig(e.publicCLIConfig))
	return err
}

func (e *execution) checkHostPaths() error {
	c := &e.in.Config
	for _, p := range c.HostPaths {
		if _, err := os.Stat(p.Path); err != nil {
			return run.Blockedf(reason.InvalidConfig, "%s %s: hostPaths: the provider has no %s. Create or mount it.", c.Kind, c.Name, p.Path)
		}
		if sandbox.Contains(p.Path, e.opts.WorkDir) || sandbox.Contains(e.opts.WorkDir, p.Path) {
			return run.Blockedf(reason.InvalidConfig, "%s %s: hostPaths: %s overlaps the provider's work folder, which holds other tenants' runs. Name a narrower path.", c.Kind, c.Name, p.Path)
		}
	}
	return nil
}

// advise adds the way out to a failure that the sandbox may have caused.
func (e *execution) advise(message string) string {
	says := func(phrase string) bool { return strings.Contains(strings.ToLower(message), phrase) }
	c, where := &e.in.Config, "a shared config"
	if c.Shared {
		where = c.Kind + " " + c.Name
	}
	ended := strings.TrimRight(message, ". ") + "."
	switch {
	case !c.ProviderIdentity && (says("in-cluster config") || says(run.TokenDir) || says("no valid credential sources")):
		return ended + " Runs do not get the provider's own identity, unless " + where + " sets runner.useProviderIdentity."
	case c.Job != nil && (says(": permission denied") || says(": read-only file system")):
		return ended + " A run can reach only its own folder, and the volumeMounts of the config's podTemplate."
	case e.box.Confined && says(": permission denied"):
		return ended + " A run can reach only its own folder, and the runner.hostPaths of " + where + "."
	}
	return message
}
