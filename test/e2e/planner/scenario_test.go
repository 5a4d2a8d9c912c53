package planner

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge/forgetest"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

type (
	texts  = map[string]string
	params = v1beta1.WorkspaceParameters
	spec   = v1beta1.BranchPlannerSpec
)

// module has a resource for each input, named a, b and so on.
func module(inputs ...string) string {
	var b strings.Builder
	for i, input := range inputs {
		fmt.Fprintf(&b, "resource \"terraform_data\" \"%c\" {\n  input = %q\n}\n", 'a'+i, input)
	}
	return b.String()
}

func db(inputs ...string) texts { return texts{"db/main.tf": module(inputs...)} }

// A scenario is a tenant and its repository, which is the only module source that the tenant is granted. Its planners reach the
// forge through a proxy that records their requests.
type scenario struct {
	*h.Tenant

	t     *testing.T
	env   *environment
	repo  *origin.GiteaRepo
	proxy *forgetest.Front
	seen  []forgetest.Exchange
}

func (env *environment) newScenario(t *testing.T, files texts) *scenario {
	s := &scenario{Tenant: env.Stranger(t), t: t, env: env, proxy: forgetest.NewProxy(t, env.gitea.URL, env.gitea.Client)}
	s.repo = env.platform.NewRepo(s.Namespace)
	s.repo.Collaborator(env.bot, "write")
	s.repo.Commit(files)
	s.setToken(env.bot.Token)
	s.SetSecret("git", texts{"token": env.platform.Token, "ca.crt": env.gitea.CA})
	s.grant(true)
	t.Cleanup(func() {
		_ = env.Client.DeleteAllOf(context.Background(), &v1beta1.BranchPlanner{}, client.InNamespace(s.Namespace))
	})
	return s
}

func (s *scenario) setToken(token string) {
	s.SetSecret("forge", texts{"token": token + "\n", "ca.crt": s.env.gitea.CA + s.proxy.CA, "webhookSecret": "hush"})
}

func (s *scenario) grant(previews bool) {
	h.Must(s.t, s.Apply(fmt.Sprintf(`{apiVersion: iac.m.crossplane.io/v1beta1, kind: ModulePolicy, metadata: {name: %[1]s}, spec: {
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, modules: [%q], providerConfigs: ["*"], allowPreviews: %t}}`, s.Namespace, s.repo.URL(), previews)))
}

// createWorkspace creates a Workspace for a folder on the repository's main branch.
func (s *scenario) createWorkspace(name, folder string, edits ...h.Edit) {
	s.Workspace(name, append(edits, h.Remote(s.repo.URL()), h.With(func(p *params) {
		p.Entrypoint, p.SourceSecretRef = folder, &xpv2.LocalSecretReference{Name: "git"}
	}))...)
}

// readyScenario returns a scenario whose Workspace "db" is Ready.
func (env *environment) readyScenario(t *testing.T, files texts, edits ...h.Edit) *scenario {
	s := env.newScenario(t, files)
	s.createWorkspace("db", "db", edits...)
	s.Ready("db")
	return s
}

func (s *scenario) newPlanner(meta metav1.ObjectMeta, edit func(*spec)) *v1beta1.BranchPlanner {
	p := &v1beta1.BranchPlanner{ObjectMeta: meta, Spec: spec{
		Forge: "Gitea", Repository: s.repo.URL(), APIURL: s.proxy.URL + "/api/v1", SecretRef: xpv2.LocalSecretReference{Name: "forge"}, Interval: "1s",
	}}
	if edit != nil {
		edit(&p.Spec)
	}
	s.Create(p)
	return p
}

func (s *scenario) planner(edit func(*spec)) *v1beta1.BranchPlanner {
	return s.newPlanner(s.Meta("planner"), edit)
}

func (s *scenario) editPlanner(edit func(*spec)) {
	p := &v1beta1.BranchPlanner{}
	s.Read("planner", p)
	before := client.MergeFrom(p.DeepCopy())
	edit(&p.Spec)
	h.Must(s.t, s.env.Client.Patch(s.t.Context(), p, before))
}

// awaitSynced waits until the planner's Synced condition has a reason, and a message that contains every part.
func awaitSynced(t *testing.T, n *h.Tenant, reason xpv2.ConditionReason, parts ...string) *v1beta1.BranchPlanner {
	t.Helper()
	p := &v1beta1.BranchPlanner{}
	h.Eventually(t, "the planner to say "+string(reason)+strings.Join(parts, ", "), func() bool {
		n.Read("planner", p)
		c := p.Status.GetCondition(xpv2.TypeSynced)
		return c.ObservedGeneration == p.Generation && c.Reason == reason && suite.ContainsAll(c.Message, parts...)
	})
	return p
}

// propose opens a pull request from a new branch.
func (s *scenario) propose(branch string, files texts) (*origin.GiteaPull, string) {
	commit := s.repo.Branch(branch, files)
	return s.repo.Propose(s.repo, branch), commit
}

func (s *scenario) botComments(pr *origin.GiteaPull) []origin.GiteaComment {
	return slices.DeleteFunc(pr.Comments(), func(c origin.GiteaComment) bool { return c.Author.Name != s.env.bot.Name })
}

// awaitComment waits until the bot's comment contains every part, and checks that the bot has made no other comment.
func (s *scenario) awaitComment(pr *origin.GiteaPull, parts ...string) origin.GiteaComment {
	s.t.Helper()
	var ours []origin.GiteaComment
	last := ""
	h.Eventually(s.t, "a comment with "+strings.Join(parts, ", "), func() bool {
		ours = s.botComments(pr)
		if len(ours) > 0 && ours[0].Body != last {
			last = ours[0].Body
			s.t.Log(last)
		}
		return len(ours) > 0 && suite.ContainsAll(last, parts...)
	})
	h.Equal(s.t, "comments", len(ours), 1)
	return ours[0]
}

// awaitStatuses waits until at least n statuses have been posted for a commit, and returns them.
func (s *scenario) awaitStatuses(commit string, n int) (all []string) {
	s.t.Helper()
	h.Eventually(s.t, fmt.Sprint(n, " statuses"), func() bool {
		all = nil
		for _, status := range s.repo.Statuses(commit) {
			all = append(all, status.State+": "+status.Description)
		}
		return len(all) >= n
	})
	return all
}

// awaitPolls waits until the planner has finished n more polls of the forge.
func (s *scenario) awaitPolls(n int) {
	s.t.Helper()
	count := func() int {
		s.seen = append(s.seen, s.proxy.Drain()...)
		return len(slices.DeleteFunc(slices.Clone(s.seen), func(e forgetest.Exchange) bool { return !strings.HasSuffix(e.Path, "/"+s.Namespace) }))
	}
	before := count()
	h.Eventually(s.t, "polls", func() bool { return count() > before+n })
}

// writes returns the write requests to the forge since the last call, each as a method and a kind of object.
func (s *scenario) writes() (writes []string) {
	for _, e := range append(s.seen, s.proxy.Drain()...) {
		for _, kind := range []string{"reactions", "comments", "statuses"} {
			if e.Method != http.MethodGet && strings.Contains(e.Path, kind) {
				writes = append(writes, e.Method+" "+kind)
				break
			}
		}
	}
	s.seen = nil
	return writes
}

// previews returns the namespace's Runs for a pull request.
func previews(t *testing.T, n *h.Tenant, number int64) []v1beta1.Run {
	t.Helper()
	runs := &v1beta1.RunList{}
	h.Must(t, n.Cluster.Client.List(t.Context(), runs, client.InNamespace(n.Namespace), client.MatchingLabels{v1beta1.LabelPullRequest: strconv.FormatInt(number, 10)}))
	return runs.Items
}

func (s *scenario) run(pr *origin.GiteaPull) *v1beta1.Run {
	s.t.Helper()
	runs := previews(s.t, s.Tenant, pr.Number)
	if len(runs) != 1 {
		s.t.Fatalf("pull request %d has %d Runs", pr.Number, len(runs))
	}
	return &runs[0]
}

func (s *scenario) awaitNoRuns(pr *origin.GiteaPull) {
	s.t.Helper()
	h.Eventually(s.t, "the Runs to go", func() bool { return len(previews(s.t, s.Tenant, pr.Number)) == 0 })
}
