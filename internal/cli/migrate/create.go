package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/folder/undo"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/cli/view"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// A creator creates the new objects. It never changes an old object or its state.
type creator struct {
	session *session.Session
	client  client.Client
	shell   shell
	timeout time.Duration

	// out gets one line for each object.
	out io.Writer
}

// check looks for anything that would stop the creation halfway.
func (c *creator) check(ctx context.Context, result *conversion, withStates bool) error {
	var errs []error
	for _, config := range result.configs {
		obj, err := config.manifest()
		if err == nil {
			_, err = c.ensure(ctx, obj, client.DryRunAll)
		}
		errs = append(errs, about(config.old, err))
	}
	for _, m := range result.migrations {
		objects, err := m.manifests(true)
		for i := 0; err == nil && i < len(objects); i++ {
			_, err = c.ensure(ctx, objects[i], client.DryRunAll)
		}
		if err == nil && withStates && m.route.copies() {
			if err = c.checkState(ctx, m); err == nil {
				err = c.checkGrant(ctx, m)
			}
		}
		errs = append(errs, about(m.old, err))
	}
	return errors.Join(errs...)
}

// ensure creates an object, unless an earlier migration has.
func (c *creator) ensure(ctx context.Context, obj *unstructured.Unstructured, opts ...client.CreateOption) (made bool, err error) {
	existing, err := objectSource{cluster: c.client}.find(ctx, obj.GroupVersionKind(), client.ObjectKeyFromObject(obj))
	switch {
	case err != nil:
		return false, err
	case existing == nil:
		err = c.client.Create(ctx, obj.DeepCopy(), append(opts, client.FieldValidation("Strict"))...)
		return err == nil || ctx.Err() != nil, err // An interrupted request may have reached the API server.
	case existing.GetDeletionTimestamp() != nil:
		return false, fmt.Errorf("%s is being deleted: try again when it has gone", printer.Ref(obj))
	case !equivalent(existing, obj):
		return false, fmt.Errorf("%s exists and is not what this migration makes: delete it, or print the manifests and give them other names", printer.Ref(obj))
	}
	return false, nil
}

// equivalent reports whether an existing object can stand in for the wanted object. It allows edits such
// as added credentials, but no edit that would lead to another state.
func equivalent(existing, wanted *unstructured.Unstructured) bool {
	same := func(path ...string) bool {
		a, _, _ := unstructured.NestedFieldNoCopy(existing.Object, path...)
		b, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, path...)
		return reflect.DeepEqual(a, b)
	}
	declared := func(obj *unstructured.Unstructured) backend {
		b := newBackend("")
		text, _, _ := unstructured.NestedString(obj.Object, "spec", "configuration")
		b.partial = b.declare("configuration", text, false) != nil
		return b
	}
	return same("data") && same("metadata", "annotations", annotationFrom) && same("spec", "providerConfigRef", "name") && same("spec", "providerConfigRef", "kind") &&
		same("spec", "backend") && same("spec", "backendFile") && reflect.DeepEqual(declared(existing), declared(wanted))
}

// checkState reads the state that is to be copied. It fails if the old operator could still change that
// state.
func (c *creator) checkState(ctx context.Context, m *migration) error {
	cluster := objectSource{cluster: c.client}
	live, err := cluster.find(ctx, m.old.GroupVersionKind(), m.key())
	switch {
	case err != nil:
		return err
	case m.route == fromFile && m.state == nil:
		return fmt.Errorf("its state is %s: give it with --state FILE. Without --create, the steps say how", m.whyFile())
	case live != nil && !m.kind.stopped(live) && m.route == fromFile:
		return fmt.Errorf("it can still apply, which %s would miss. Stop it first, and then fetch the state again:\n  %s", m.state.file, runbook{m, c.shell}.stopCommand())
	case live != nil && !m.kind.stopped(live):
		return fmt.Errorf("it can still apply, which the copy of its state would miss. Stop it first:\n  %s", runbook{m, c.shell}.stopCommand())
	case m.route == fromFile:
		return nil
	}
	key := client.ObjectKey{Namespace: m.stateSecret.Namespace, Name: "lock-" + m.stateSecret.Name}
	switch lease, err := cluster.find(ctx, schema.GroupVersionKind{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, key); {
	case kerrors.IsForbidden(err):
		c.session.Warnf("you may not read Lease %s, so make sure yourself that no run of %s is under way", key, kubectlName(m.old))
	case err != nil:
		return err
	case lease != nil:
		if holder, _, _ := unstructured.NestedString(lease.Object, "spec", "holderIdentity"); holder != "" {
			return fmt.Errorf("its state is locked by %s: wait for that run to end, or if it is dead delete Lease %s", holder, key)
		}
	}
	if m.state, err = readSecret(ctx, cluster, m.stateSecret); err != nil {
		return fmt.Errorf("cannot read its state from Secret %s: %w. If it is elsewhere, give it with --state FILE", m.stateSecret, err)
	}
	return nil
}

// create creates the objects. It stops at the first migration that fails, and undoes that migration.
func (c *creator) create(ctx context.Context, result *conversion) (done *conversion, err error) {
	done = &conversion{skipped: result.skipped}
	for _, config := range result.configs {
		obj, err := config.manifest()
		if err == nil {
			err = c.createAll(ctx, []*unstructured.Unstructured{obj}, nil)
		}
		if err != nil {
			return done, about(config.old, err)
		}
		done.configs = append(done.configs, config)
	}
	for _, m := range result.migrations {
		objects, err := m.manifests(true)
		if err == nil {
			err = c.createAll(ctx, objects, m)
		}
		if err != nil {
			return done, about(m.old, err)
		}
		done.migrations = append(done.migrations, m)
	}
	return done, nil
}

// createAll creates objects and copies the state of m, which may be nil. If a step fails, it undoes the
// earlier steps.
func (c *creator) createAll(ctx context.Context, objects []*unstructured.Unstructured, m *migration) (err error) {
	var made []*unstructured.Unstructured
	var lines []string
	defer func() {
		if err != nil {
			c.undo(ctx, made)
		}
	}()
	for _, obj := range objects {
		created, err := c.ensure(ctx, obj)
		if created {
			made, lines = append(made, obj), append(lines, printer.Ref(obj)+" created")
		} else {
			lines = append(lines, printer.Ref(obj)+" unchanged")
		}
		if err != nil {
			return err
		}
	}
	if m != nil && m.route.copies() {
		message, err := c.copyState(ctx, m)
		if err != nil {
			return fmt.Errorf("cannot copy its state: %w\nThat takes its source, all that it refers to, and a grant: %s", err, m.grantText())
		}
		lines = append(lines, printer.Ref(m.workspace())+": "+message)
	}
	for _, line := range lines {
		fmt.Fprintln(c.out, printer.Clean(line))
	}
	return nil
}

// copyState pushes the old state, unless the Workspace has been resumed and has a state. The push is not
// forced, so the provider never replaces a newer state either.
func (c *creator) copyState(ctx context.Context, m *migration) (string, error) {
	ws, err := scope.Get(ctx, c.client, m.key())
	if err != nil {
		return "", err
	}
	if !meta.IsPaused(ws) && len(ws.GetStatus().AtProvider.StateVersions) > 0 {
		return "It has its state already.", nil
	}
	return c.session.Requester().PushState(ctx, view.TargetOf(ws, c.session.ProviderNamespace), m.state.content, false, c.timeout)
}

// undo deletes objects, even after an interrupt. It waits until they are gone, so that the user can try
// again at once.
func (c *creator) undo(ctx context.Context, made []*unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undo.Timeout)
	defer cancel()
	for _, obj := range slices.Backward(made) {
		if err := c.remove(ctx, obj); client.IgnoreNotFound(err) != nil {
			c.session.Warnf("%s is left: %v", describe(obj), err)
		}
	}
}

func (c *creator) remove(ctx context.Context, obj *unstructured.Unstructured) error {
	key := client.ObjectKeyFromObject(obj)
	if obj.GetKind() == v1beta1.WorkspaceKind {
		ws, err := scope.Get(ctx, c.client, key)
		if err != nil {
			return err
		}
		return undo.Release(ctx, c.session, c.client, ws)
	}
	if err := c.client.Delete(ctx, obj); err != nil {
		return err
	}
	return c.session.Poll(ctx, 0, func(ctx context.Context) (bool, error) { return false, c.client.Get(ctx, key, obj) })
}
