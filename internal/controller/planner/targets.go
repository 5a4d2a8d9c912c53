package planner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/workspace"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// trackPatience is how long one Workspace that is not reconciled can hold up a planner.
const trackPatience = 2 * time.Minute

// A target is a Workspace that follows a ref of some git repository.
type target struct {
	workspace.Track

	id     queue.ID
	uid    types.UID
	tenant v1beta1.Tenant
}

// workspaces returns the targets within the planner's reach.
func (s *session) workspaces(ctx context.Context) ([]target, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(s.planner.Spec.WorkspaceSelector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, misconfigured("workspaceSelector: %w", err)
	}
	tenant := s.key.Namespace
	if tenant == s.Namespace {
		tenant = metav1.NamespaceAll
	}
	selected := client.MatchingLabelsSelector{Selector: selector}
	own, err := scope.List(ctx, s.cache, v1beta1.ScopeNamespaced, selected, client.InNamespace(tenant), client.UnsafeDisableDeepCopy)
	claimed, other := scope.List(ctx, s.cache, v1beta1.ScopeCluster, selected, client.UnsafeDisableDeepCopy)
	if err := cmp.Or(err, other); err != nil {
		return nil, fmt.Errorf("cannot list the Workspaces: %w", err)
	}

	var targets []target
	strange := map[queue.ID]time.Time{}
	for _, ws := range slices.Concat(own, claimed) {
		t := target{id: client.ObjectKeyFromObject(ws), uid: ws.GetUID(), tenant: scope.Tenant(ws)}
		if tenant != metav1.NamespaceAll && t.tenant.Namespace != tenant || ws.GetLabels()[v1beta1.LabelShard] != s.Shard ||
			ws.GetDeletionTimestamp() != nil || ws.GetParameters().Source == v1beta1.ModuleSourceInline {
			continue
		}
		var known bool
		if t.Track, known = s.Previews.Track(t.id); t.Source != nil {
			targets = append(targets, t)
		} else if !known {
			if strange[t.id] = cmp.Or(s.strange[t.id], time.Now()); time.Since(strange[t.id]) < trackPatience {
				err = errUnsettled
			}
		}
	}
	s.strange = strange
	return targets, err
}

// follows reports whether an address is of a branch.
func follows(a address.Address, branch string, repository forge.Repository) bool {
	if a.Ref == "" || a.Ref == "HEAD" {
		return branch == repository.DefaultBranch
	}
	return strings.TrimPrefix(a.Ref, "refs/heads/") == branch
}

// reaches reports whether a Workspace's code can load any of some files.
func (t target) reaches(files forge.Files) bool {
	return files.Truncated || slices.ContainsFunc(files.Paths, t.Reach.Covers)
}

// reachesOnlyProse reports whether all such files are Markdown.
func (t target) reachesOnlyProse(files forge.Files) bool {
	files.Paths = slices.DeleteFunc(slices.Clone(files.Paths), func(name string) bool { return path.Ext(name) == ".md" })
	return !t.reaches(files)
}

// addresses returns the repository's, the forge's own for HTTP first.
func (l *link) addresses() (all []address.Address) {
	configured := l.config.Repository
	if a, err := forge.ParseAddress(configured); err == nil {
		configured = a.Scheme + "://" + a.Host + "/" + strings.Join(a.Path, "/")
	}
	for _, text := range []string{l.repository.HTTPURL, configured, l.repository.SSHURL} {
		if a, err := address.Parse("git::"+text, ""); err == nil {
			all = append(all, a.WithoutLogin())
		}
	}
	return all
}

// among returns the one of a repository's addresses that another leads to.
func among(addresses []address.Address, a address.Address) (address.Address, bool) {
	for _, own := range addresses {
		if policy.SameRepository(own, a) {
			return own, true
		}
	}
	return address.Address{}, false
}

// gitKey returns the planner's credentials as a key to one of the repository's addresses.
func (l *link) gitKey(ctx context.Context, a address.Address) (*address.Key, error) {
	token := l.config.Value(forge.KeyToken)
	if app, ok := l.Client.(forge.TokenSource); ok && token == "" {
		var err error
		if token, err = app.Token(ctx); err != nil {
			return nil, err
		}
	}
	return &address.Key{URL: a.Location, Token: token, CA: l.config.Value(forge.KeyCA)}, nil
}
