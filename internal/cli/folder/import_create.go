package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/folder/undo"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// requestTime limits a request that an interrupt must not cancel.
const requestTime = 30 * time.Second

// create creates the objects, of which the Workspace is the last, and stores the state. It returns the
// provider's message. If a step fails, it undoes the earlier steps.
func (i *importer) create(ctx context.Context, c client.Client, objects []client.Object, state *statebundle.Bundle) (message string, err error) {
	if err := i.check(ctx, c, objects); err != nil || i.dryRun.On() {
		return "", err
	}
	var made []client.Object
	pushed := false
	defer func() {
		if err != nil && len(made) > 0 {
			i.undo(context.WithoutCancel(ctx), c, made, pushed)
		}
	}()
	for _, obj := range objects {
		// Wait for the reply even after an interrupt. Only the reply proves that this import created the
		// object, and so may delete it.
		request, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTime)
		err := c.Create(request, obj)
		cancel()
		if _, answered := errors.AsType[*kerrors.StatusError](err); err != nil && !answered {
			return "", fmt.Errorf("there was no reply, so check whether %s exists: %w", printer.Ref(obj), err)
		}
		if err != nil {
			return "", err
		}
		made = append(made, obj)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
	}
	if state == nil {
		return "", nil
	}
	pushed = true
	i.Notef("Waiting for the provider to load the module and store the state.")
	return i.Requester().PushBundle(ctx, &view.Target{Key: i.key, Namespace: i.key.Namespace}, state, i.timeout)
}

// check looks for problems before anything is created.
func (i *importer) check(ctx context.Context, c client.Client, objects []client.Object) error {
	for _, obj := range slices.Backward(objects) {
		err := c.Create(ctx, obj.DeepCopyObject().(client.Object), client.DryRunAll) //nolint:forcetypeassert // A copy is of the same type.
		if kerrors.IsAlreadyExists(err) {
			return fmt.Errorf("%s already exists in namespace %s, and an import changes nothing that is there. Choose another name", printer.Ref(obj), i.key.Namespace)
		}
		if err != nil {
			return err
		}
	}

	own, shared := &v1beta1.ProviderConfig{}, &v1beta1.ClusterProviderConfig{}
	obj, spec := client.Object(own), &own.Spec
	if i.configRef.Kind != v1beta1.ProviderConfigKind {
		obj, spec = shared, &shared.Spec
	}
	err := c.Get(ctx, client.ObjectKey{Namespace: i.key.Namespace, Name: i.configRef.Name}, obj)
	return i.checkConfig(spec, err)
}

// checkConfig checks that the provider config would not send the state somewhere unexpected. err is the
// error from reading the config.
func (i *importer) checkConfig(spec *v1beta1.ProviderConfigSpec, err error) error {
	found, config, backend := i.found, i.configName(), backendOf(spec)
	switch {
	case kerrors.IsNotFound(err):
		i.Warnf("%s does not exist. Create it, or name another with --provider-config.", config)
	case kerrors.IsForbidden(err) && found.Backend != "":
		i.Warnf("you may not read %s. Before you resume, make sure that it has no backend, which would take the place of the folder's.", config)
	case kerrors.IsForbidden(err) && found.State != nil:
		i.Notef("If %s has a backend, the state goes there; you may not read it.", config)
	case kerrors.IsForbidden(err):
	case err != nil:
		return err
	case found.Backend != "" && backend != "":
		return fmt.Errorf("%s has a backend, which would take the place of the folder's. Name a config that has none with --provider-config", config)
	case found.Backend != "" && spec.BackendFile != "":
		i.Warnf("the backendFile of %s beats the settings in the folder's %s block. Before you resume, make sure that it leads to the same state.", config, found.Backend)
	case backend != "" && backend != "local":
		if found.State != nil {
			i.Notef("The state goes to the %s backend of %s.", backend, config)
		}
		if kept := i.keptWorkspace(); kept != "" && i.engineWorkspace == "" {
			i.Warnf("only one Workspace can have the workspace %s in the backend of %s. --engine-workspace names another.", kept, config)
		}
	}
	return nil
}

// backendOf returns the type of a config's backend, if it has one.
func backendOf(spec *v1beta1.ProviderConfigSpec) string {
	if spec.Backend != nil {
		return spec.Backend.Type
	}
	file, err := tfconfig.ParseFile("configuration", []byte(spec.Configuration))
	if err != nil {
		return "" // The provider reports an invalid configuration itself.
	}
	block, _ := tfconfig.BackendOf([]*tfconfig.File{file}) // BackendOf fails only for JSON files.
	return block.Type
}

// undo deletes the objects that the import created. pushed means that the provider may have stored a
// state.
func (i *importer) undo(ctx context.Context, c client.Client, made []client.Object, pushed bool) {
	ctx, cancel := context.WithTimeout(ctx, undo.Timeout)
	defer cancel()
	clean := true
	for _, obj := range slices.Backward(made) {
		var err error
		if ws, ok := obj.(*v1beta1.Workspace); ok && pushed {
			err = undo.Release(ctx, i.Session, c, ws)
		} else {
			err = undo.Remove(ctx, c, obj)
		}
		if client.IgnoreNotFound(err) != nil {
			clean = false
			i.Warnf("%s is left in namespace %s: %v", printer.Ref(obj), obj.GetNamespace(), err)
		}
	}
	if clean {
		i.Notef("The import is undone.")
	}
}
