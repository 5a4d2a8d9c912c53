package workspace

import (
	"cmp"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/provideriac/provider-iac/internal/kube/flux"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// errNoArtifact means that Flux has yet to fetch the source.
var errNoArtifact = errors.New("an artifact has yet to come")

// watchFlux has a change to a Flux source wake the Workspaces that read it.
func (r *Reconciler) watchFlux(mgr ctrl.Manager) error {
	storage, err := flux.ParseStorage(r.FluxStorageURL)
	if err != nil {
		return err
	}
	r.flux, err = flux.New(mgr.GetConfig(), flux.Options{Storage: storage, Poll: r.SourcePoll, Log: r.log, Changed: func(ref flux.Reference) {
		for _, reader := range r.watches.of(inputs.Reference(ref)) {
			r.wake(reader.NamespacedName)
		}
	}})
	if err != nil {
		return err
	}
	return mgr.Add(r.flux)
}

// awaitArtifact holds up a Workspace whose Flux source has no artifact, unless the
// code that it last fetched from the same address will do. So neither a suspended
// source nor a restart of source-controller takes Ready away.
func (p *pass) awaitArtifact(in *inputs.Resolved) error {
	if in.Waiting == "" {
		return nil
	}
	f := &p.facts
	code, failure := f.Record.Code, f.Record.Failure
	if code == nil || code.Address != in.CodeAddress() || failure != nil && failure.NewCode {
		f.Waiting = cmp.Or(f.Waiting, in.Waiting)
		return errNoArtifact
	}
	if in.Artifact.Range != "" {
		in.Source.Ref = run.TagRef(in.Source.Kind, code.Revision)
	}
	return nil
}
