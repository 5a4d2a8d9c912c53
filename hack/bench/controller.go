package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

const (
	// batchLabel marks the Workspaces that are waited for together.
	batchLabel = "bench"

	// never is a poll interval that keeps checks off, and shortPoll leaves a gap that tells one from the next.
	never     = "87600h"
	shortPoll = "2s"

	// patience bounds the wait for one Workspace, and perWorkspace adds to it for each of many.
	patience     = 10 * time.Minute
	perWorkspace = 10 * time.Second

	// glance is how long a tree has to be still before it counts as idle.
	glance = 250 * time.Millisecond
)

// A controller is a running Crossplane provider: this one or provider-terraform.
type controller struct {
	process *daemon.Process
	client  client.WithWatch
	metrics string

	// env goes into each Workspace.
	env []v1beta1.EnvVar

	// leading appears once it reconciles. Of all its runs, checks counts the routine ones that
	// went well, and checkTime adds up their seconds.
	leading, runs, checks, checkTime selector
}

// use calls f once the controller works, and then stops the controller.
func (c *controller) use(ctx context.Context, f func(context.Context, *controller) error) error {
	defer c.process.Stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		<-c.process.Done()
		cancel(errors.New("the controller exited"))
	}()

	err := c.process.Await(ctx, func(ctx context.Context) error {
		p, err := c.scrape(ctx)
		if err == nil && !p.has(c.leading) {
			return errors.New("its Workspace controller has not started")
		}
		return err
	})
	if err != nil {
		return err
	}
	if err = c.rest(ctx); err == nil {
		err = f(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe end of the controller's log:\n%s", err, c.process.Tail())
	}
	return nil
}

func (c *controller) scrape(ctx context.Context) (page, error) {
	return scrape(ctx, http.DefaultClient, "http://"+c.metrics+"/metrics")
}

func (c *controller) workspace(m module, id types.NamespacedName, batch string) *v1beta1.Workspace {
	ws := &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Labels: map[string]string{batchLabel: batch}}}
	ws.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: id.Name}
	ws.Spec.ForProvider = v1beta1.WorkspaceParameters{
		Source: v1beta1.ModuleSourceInline, Module: m.text, Env: c.env,
		Vars: []v1beta1.Var{{Key: "name", Value: &id.Name}},
	}
	return ws
}

func (c *controller) patch(ctx context.Context, id types.NamespacedName, patch string) error {
	ws := &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}}
	return c.client.Patch(ctx, ws, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func inDefault(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: name}
}

func (c *controller) create(ctx context.Context, m module, name string, profile bool) (sample, error) {
	meter, began := startMeter(c.process.PID(), profile), time.Now()
	err := c.client.Create(ctx, c.workspace(m, inDefault(name), name))
	if err == nil {
		err = c.awaitReady(ctx, name, 1)
	}
	wall := time.Since(began)
	s := meter.stop()
	if s.wall = wall.Seconds(); err != nil {
		return s, err
	}
	return s, c.rest(ctx)
}

// awaitReady returns when n Workspaces of a batch are Ready.
func (c *controller) awaitReady(ctx context.Context, batch string, n int) error {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(n)*perWorkspace)
	defer cancel()
	ready := map[types.UID]bool{}
	for len(ready) < n { // The API server may end a watch.
		if err := c.watchReady(ctx, batch, n, ready); err != nil {
			return fmt.Errorf("%d of %d Workspaces are Ready: %w", len(ready), n, err)
		}
	}
	return nil
}

func (c *controller) watchReady(ctx context.Context, batch string, n int, ready map[types.UID]bool) error {
	w, err := c.client.Watch(ctx, &v1beta1.WorkspaceList{}, client.MatchingLabels{batchLabel: batch})
	if err != nil {
		return err
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		ws, ok := event.Object.(*v1beta1.Workspace)
		if !ok || ready[ws.UID] {
			continue
		}
		status, synced := ws.Status.AtProvider, ws.GetCondition(xpv2.TypeSynced)
		switch {
		case status.Phase == v1beta1.PhaseFailed || status.Phase == v1beta1.PhaseBlocked:
			return fmt.Errorf("%s is %s: %s", ws.Name, status.Phase, status.Message)
		case synced.Status == corev1.ConditionFalse:
			progressf("%s is not synced: %s", ws.Name, synced.Message)
		case ws.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue:
			if ready[ws.UID] = true; len(ready) == n {
				return nil
			}
			if len(ready)%100 == 0 {
				progressf("%d of %d are Ready", len(ready), n)
			}
		}
	}
	return context.Cause(ctx)
}

func (c *controller) watch(ctx context.Context, name string, on bool) error {
	if on {
		return c.patch(ctx, inDefault(name), `{"metadata":{"annotations":{"crossplane.io/poll-interval":"`+shortPoll+`"}}}`)
	}
	if err := c.patch(ctx, inDefault(name), `{"metadata":{"annotations":{"crossplane.io/paused":"true"}}}`); err != nil {
		return err
	}
	return c.rest(ctx)
}

func (c *controller) check(ctx context.Context, _ string, profile bool) (sample, error) {
	return c.awaitChecks(ctx, 1, profile)
}

// awaitChecks returns the mean cost of the next n routine checks, with all that the controller spends
// around them. A scrape costs the controller CPU, so it waits until commands have run and ended.
func (c *controller) awaitChecks(ctx context.Context, n int, profile bool) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(n)*perWorkspace)
	defer cancel()
	before, err := c.scrape(ctx)
	if err != nil {
		return sample{}, err
	}
	t := newTree(c.process.PID())
	meter := startMeter(t.root, profile)
	var after page
	var first, last usage
	for first = total(t.read()); err == nil && after.since(before, c.checks) < float64(n); {
		if last, err = awaitLull(ctx, t); err == nil {
			after, err = c.scrape(ctx)
		}
		if err == nil && after.since(before, c.runs) != after.since(before, c.checks) {
			err = errors.New("a check failed, or something other than a check ran")
		}
	}
	s := meter.stop()
	if err != nil {
		return s, err
	}
	s.wall, s.cpu, s.ownCPU = after.since(before, c.checkTime), last.cpu-first.cpu, last.ownCPU-first.ownCPU
	return s.each(after.since(before, c.checks)), nil
}

// awaitLull returns when a tree is still, after its commands have done some work or have long done none.
func awaitLull(ctx context.Context, t *tree) (usage, error) {
	first, began := total(t.read()), time.Now()
	for last := first; ; {
		if err := sleep(ctx, glance); err != nil {
			return last, err
		}
		now := total(t.read())
		worked := (now.cpu-now.ownCPU)-(first.cpu-first.ownCPU) > tick/2
		if still(last, now) && (worked || time.Since(began) > 10*time.Second) {
			return now, nil
		}
		last = now
	}
}

// still allows for the one tick that an idle controller may spend.
func still(before, after usage) bool { return after.cpu-before.cpu < 1.5*tick }

// rest waits until the controller has been idle for a second, so that no work spills into the next sample.
func (c *controller) rest(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the controller never came to rest"))
	defer cancel()
	t := newTree(c.process.PID())
	for last, idle := total(t.read()), time.Duration(0); idle < time.Second; {
		if err := sleep(ctx, glance); err != nil {
			return err
		}
		now := total(t.read())
		if idle += glance; !still(last, now) {
			idle = 0
		}
		last = now
	}
	return nil
}
