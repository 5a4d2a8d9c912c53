package inputs

import (
	"context"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/flux"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A FluxReader reads a Flux source whose root module is in the folder entrypoint.
type FluxReader interface {
	Read(ctx context.Context, ref flux.Reference, entrypoint string) (flux.Source, error)
}

// resolveFlux sets the source and the artifact of a Workspace with source: Flux.
func (r *Resolver) resolveFlux(ctx context.Context, ws scope.Workspace, home string, in *Resolved) error {
	p := ws.GetParameters()
	if p.Source != v1beta1.ModuleSourceFlux {
		return nil
	}
	ref, err := flux.Parse(p.Module, home)
	tenant := scope.Tenant(ws).Namespace
	switch {
	case err != nil:
		return err
	case p.ModuleVersion != "":
		return run.Blockedf(reason.InvalidSpec, "moduleVersion applies only to registry modules. Remove it, and name the version in the Flux source's spec.ref.")
	case tenant != "" && ref.Namespace != tenant:
		return run.Blockedf(reason.ReferenceNotAllowed, "%s is in another namespace, and a Workspace reads only its tenant's Flux sources. Create one in namespace %s, and set module to %s::%s.", ref, tenant, ref.Kind, ref.Name)
	case r.Flux == nil:
		return nil
	}
	r.OnRead(Reference(ref))
	r.OnRead(Reference{Kind: ref.Kind}) // A kind that cannot be watched is reported as a whole.
	s, err := r.Flux.Read(ctx, ref, in.Entrypoint)
	if err != nil {
		return err
	}
	in.Source, in.Artifact, in.Waiting = &s.Upstream, &s.Artifact, s.Waiting
	in.Pinned = p.RemotePullPolicy == v1beta1.RemotePullIfNotPresent
	return nil
}
