package app

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

// checkSandbox sets noSandbox if nothing may run in this pod. It fails if a folder that every
// run can read holds the provider's own secrets.
func (p *provider) checkSandbox() error {
	switch {
	case sandbox.ABI() == 0 && p.AllowUnsandboxed:
		p.log.Info("Runs are not sandboxed, since this system has no Landlock: modules can do all that the provider can")
		return nil
	case sandbox.ABI() == 0:
		p.log.Info("Nothing will run in this pod, since this system has no Landlock; see --allow-unsandboxed")
		p.noSandbox = run.Blockedf(reason.SandboxUnavailable, "The provider's node has no Landlock, so runs cannot be sandboxed. Use Linux 5.13 or later with Landlock on, or start the provider with --allow-unsandboxed.")
		return nil
	}
	p.log.Info("Runs are sandboxed", "landlockABI", sandbox.ABI())

	home, _ := os.UserHomeDir()
	everyRun := sandbox.New().Reading(fetch.Mirrors(p.cliConfig)...)
	for _, private := range slices.Concat([]string{p.WorkDir, run.TokenDir, filepath.Join(home, ".kube")}, filepath.SplitList(os.Getenv("KUBECONFIG"))) {
		private, _ = filepath.Abs(private)
		if everyRun.RuleFor(private) != "" {
			return fmt.Errorf("every run can read %s, which holds %s; move that, or take the folder out of PATH and the provider mirrors", everyRun.RuleFor(private), private)
		}
	}
	return nil
}
