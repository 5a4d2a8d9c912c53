// Package connect picks the client for a kind of forge.
package connect

import (
	"fmt"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/gitea"
	"github.com/provideriac/provider-iac/internal/forge/github"
	"github.com/provideriac/provider-iac/internal/forge/gitlab"
)

// New returns a client, and makes no request. An error means that cfg is wrong.
func New(cfg forge.Config) (forge.Client, error) {
	switch cfg.Kind {
	case forge.GitHub:
		return github.New(cfg)
	case forge.GitLab:
		return gitlab.New(cfg)
	case forge.Gitea:
		return gitea.New(cfg)
	}
	return nil, fmt.Errorf("the forge %q is unknown; use %s, %s or %s", cfg.Kind, forge.GitHub, forge.GitLab, forge.Gitea)
}
