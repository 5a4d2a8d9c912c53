package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// byDependency indexes Workspaces by the names of those that they depend on.
const byDependency = "dependency"

// errNoOutput means that a dependency is not Ready, and has yet to give an output.
var errNoOutput = errors.New("an output has yet to come")

func indexDependencies(obj client.Object) []string {
	if ws, ok := obj.(scope.Workspace); ok {
		return dependencies(ws)
	}
	return nil
}

func dependencies(ws scope.Workspace) []string {
	var names []string
	for _, d := range ws.GetParameters().DependsOn {
		names = append(names, d.Name)
	}
	for _, v := range ws.GetParameters().Vars {
		if v.OutputRef != nil {
			names = append(names, v.OutputRef.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sibling returns a Workspace of this one's tenant and scope, or nil.
func (p *pass) sibling(ctx context.Context, name string) (scope.Workspace, error) {
	p.touch(inputs.Reference{Kind: v1beta1.WorkspaceKind, Namespace: p.id.Namespace, Name: name})
	ws, err := scope.Get(ctx, p.cache, client.ObjectKey{Namespace: p.id.Namespace, Name: name})
	if kerrors.IsNotFound(err) || err == nil && scope.Tenant(ws).Namespace != p.tenant.Namespace {
		return nil, nil //nolint:nilnil // It may yet come.
	}
	return ws, err
}

func ready(ws scope.Workspace) bool {
	return ws != nil && !meta.WasDeleted(ws) && ws.GetStatus().ObservedGeneration == ws.GetGeneration() &&
		ws.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue && ws.GetStatus().AtProvider.Phase != v1beta1.PhaseApplying
}

// awaitDependencies says which are not Ready, and refuses a cycle.
func (p *pass) awaitDependencies(ctx context.Context) (string, error) {
	cycle, err := p.pathTo(ctx, p.ws, p.id.Name, map[string]bool{})
	if err != nil {
		return "", err
	}
	if cycle != nil {
		return "", run.Blockedf(reason.DependencyCycle, "These Workspaces depend on one another in a cycle: %s -> %s. Remove one dependsOn or outputRef.", p.id.Name, strings.Join(cycle, " -> "))
	}
	var waiting []string
	for _, name := range dependencies(p.ws) {
		switch ws, err := p.sibling(ctx, name); {
		case err != nil:
			return "", err
		case ws == nil:
			waiting = append(waiting, name+" (which does not exist)")
		case !ready(ws):
			waiting = append(waiting, name)
		}
	}
	if waiting == nil {
		return "", nil
	}
	return fmt.Sprintf("Waiting for Workspace %s to be Ready.", run.Names(waiting)), nil
}

// pathTo returns a chain of dependencies from one Workspace to another, or nil.
func (p *pass) pathTo(ctx context.Context, from scope.Workspace, to string, seen map[string]bool) ([]string, error) {
	for _, name := range dependencies(from) {
		if name == to {
			return []string{name}, nil
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		next, err := p.sibling(ctx, name)
		if err != nil {
			return nil, err
		}
		if next == nil {
			continue
		}
		if rest, err := p.pathTo(ctx, next, to, seen); rest != nil || err != nil {
			return append([]string{name}, rest...), err
		}
	}
	return nil, nil
}

// awaitDependents says which Workspaces have to go before this one is destroyed.
// Those in a cycle with it do not count, or none of them could ever go.
func (p *pass) awaitDependents(ctx context.Context) (string, error) {
	list, err := scope.List(ctx, p.cache, scope.Of(p.id.Namespace), client.InNamespace(p.id.Namespace), client.MatchingFields{byDependency: p.id.Name})
	if err != nil {
		return "", err
	}
	var waiting []string
	for _, listed := range list {
		// Read again, now that its going would wake this one.
		dependent, err := p.sibling(ctx, listed.GetName())
		if err != nil {
			return "", err
		}
		cycle, err := p.pathTo(ctx, p.ws, listed.GetName(), map[string]bool{})
		if err != nil {
			return "", err
		}
		if dependent != nil && cycle == nil {
			waiting = append(waiting, listed.GetName())
		}
	}
	if waiting == nil {
		return "", nil
	}
	slices.Sort(waiting)
	return fmt.Sprintf("Waiting for Workspace %s to be deleted, or to stop depending on this one.", run.Names(waiting)), nil
}

// output reads a dependency's from the store, which has sensitive ones too.
func (p *pass) output(ctx context.Context, ref v1beta1.KeyReference) (run.Output, error) {
	ws, err := p.sibling(ctx, ref.Name)
	if err != nil {
		return run.Output{}, err
	}
	var outputs run.Outputs
	if ws != nil {
		r, _, err := p.lookUp(ctx, ws)
		if err == nil && r != nil {
			outputs, err = blob.ReadJSON[run.Outputs](ctx, p.Store, r.Outputs)
		}
		if err != nil {
			return run.Output{}, err
		}
	}
	output, ok := outputs[ref.Key]
	switch {
	case ok:
		return output, nil
	case p.facts.Waiting != "":
		return run.Output{}, errNoOutput
	}
	return run.Output{}, run.Blockedf(reason.OutputNotFound, "Workspace %s has no output %q, or it is null. Add it, or correct outputRef.", ref.Name, ref.Key)
}
