// Package planner tests plans on pull requests, through the built provider, on a real
// Gitea and on stand-ins for GitHub and GitLab.
package planner

import (
	"fmt"
	"os"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

func TestMain(m *testing.M) { os.Exit(h.Main(m)) }

// A world is a cluster and a forge. The platform owns every repository, and the bot writes to them.
type world struct {
	*h.Cluster

	gitea                 *origin.Gitea
	platform, bot, reader *origin.GiteaUser
	hooks                 string
}

func TestPlanner(t *testing.T) {
	port, err := daemon.FreePort(t.Context())
	h.Must(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	// Only a webhook or a request makes a Workspace look at its source.
	w := &world{hooks: "http://" + address + "/hooks/", gitea: origin.NewGitea(t), Cluster: h.New(t, h.Options{
		GarbageCollector: true, Args: []string{"--max-concurrent-runs=8", "--source-poll=1h", "--webhook-bind-address=" + address},
	})}
	w.gitea.NewUser("root")
	w.platform, w.bot, w.reader = w.gitea.NewUser("platform"), w.gitea.NewUser("bot"), w.gitea.NewUser("reader")

	t.Run("together", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"one change, polls, a push and a close": w.life,
			"the guide's example":                   w.guide,
			"commands and a deleted comment":        w.commands,
			"a fork":                                w.fork,
			"failures, secrets and hostile text":    w.hostile,
			"a webhook, and a merge":                w.merge,
			"siblings, Flux and claims":             w.reach,
			"grants and a weaker config":            w.grants,
			"a plan that waits, and a pause":        w.waiting,
			"a push cancels":                        w.supersede,
			"bad tokens and outages":                w.troubles,
			"GitHub":                                w.github,
			"GitLab":                                w.gitlab,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("a restart", w.restart)
}
