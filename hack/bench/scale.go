package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/controlplane"
)

const tenants = 10

// A scaleResult is the cost of one round of checks on some number of settled Workspaces.
type scaleResult struct {
	size  int
	check sample

	// round is the seconds from when all checks became due until the last check ended.
	round  float64
	writes map[string]int

	// storeBytes and storeObjects are averages per Workspace.
	storeBytes, storeObjects float64
}

// An editResult says how long an edit had to wait while many routine checks were due.
type editResult struct {
	// waiting is how many checks were queued when the edit was made.
	waiting float64

	// delay is the seconds until the edit's plan was seen to have started. queued is how many of those seconds it spent in the queue.
	delay, queued float64

	// ahead counts the checks that started after the edit and before its plan. unsure counts the checks that started between the same
	// two scrapes as the plan, so their order is unknown.
	ahead, unsure float64
}

func scaleWorkspace(i int) types.NamespacedName {
	return types.NamespacedName{Namespace: fmt.Sprintf("tenant-%d", i%tenants), Name: fmt.Sprintf("scale-%d", i)}
}

// scale adds Workspaces until it reaches each size in turn. Checks are off, except for one measured round at each size.
func scale(ctx context.Context, s *testbed, c *controller, r *results) error {
	for i := range tenants {
		if err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scaleWorkspace(i).Namespace}}); err != nil {
			return err
		}
	}
	otherBytes, otherObjects, err := c.storeSize(ctx)
	if err != nil {
		return err
	}
	made := 0
	for _, size := range s.sizes {
		progressf("Growing to %d Workspaces", size)
		for ; made < size; made++ {
			if err := c.client.Create(ctx, c.workspace(smallModule, scaleWorkspace(made), caseScale)); err != nil {
				return err
			}
		}
		if err := c.awaitReady(ctx, caseScale, size); err != nil {
			return err
		}
		p, err := c.checkAll(ctx, s.plane.Config(), size)
		if err != nil {
			return err
		}
		bytes, objects, err := c.storeSize(ctx)
		if err != nil {
			return err
		}
		p.storeBytes, p.storeObjects = float64(bytes-otherBytes)/float64(size), float64(objects-otherObjects)/float64(size)
		r.scaleResults = append(r.scaleResults, p)
	}
	// An edit causes API writes, which would spoil the counts above, so it gets a separate round.
	r.edit, err = c.editAmongChecks(ctx, made)
	return err
}

func (c *controller) storeSize(ctx context.Context) (bytes, objects int, err error) {
	var secrets corev1.SecretList
	err = c.client.List(ctx, &secrets, client.InNamespace(controlplane.Namespace), client.HasLabels{store.Label})
	for _, secret := range secrets.Items {
		bytes += secret.Size()
	}
	return bytes, len(secrets.Items), err
}

// schedule makes a check of every Workspace due at the same minute. It returns shortly before that minute, once the writes caused by
// changing the schedules are over.
func (c *controller) schedule(ctx context.Context, size int) (due time.Time, err error) {
	const notice = 3 * time.Second
	lead := 15*time.Second + time.Duration(size)*100*time.Millisecond
	due = time.Now().UTC().Add(lead + time.Minute).Truncate(time.Minute)
	progressf("Making %d checks due at %s", size, due.Local().Format(time.TimeOnly))
	for i := range size {
		if err := c.patch(ctx, scaleWorkspace(i), fmt.Sprintf(`{"spec":{"forProvider":{"schedule":"%d %d * * *"}}}`, due.Minute(), due.Hour())); err != nil {
			return due, err
		}
	}
	if err := c.awaitIdle(ctx); err != nil {
		return due, err
	}
	if time.Until(due) < notice {
		return due, errors.New("the provider was still busy when the checks were due: use a quieter machine")
	}
	return due, sleep(ctx, time.Until(due)-notice)
}

func (c *controller) checkAll(ctx context.Context, api *rest.Config, size int) (scaleResult, error) {
	p := scaleResult{size: size}
	apiClient, err := rest.HTTPClientFor(api)
	if err != nil {
		return p, err
	}
	due, err := c.schedule(ctx, size)
	if err != nil {
		return p, err
	}
	before, err := scrape(ctx, apiClient, api.Host+"/metrics")
	if err != nil {
		return p, err
	}
	if p.check, err = c.awaitChecks(ctx, size, false); err != nil {
		return p, err
	}
	p.round = time.Since(due).Seconds()
	if p.check.ownMemory, err = peakResident(c.process.PID()); err != nil {
		return p, err
	}
	if err := c.awaitIdle(ctx); err != nil {
		return p, err
	}
	after, err := scrape(ctx, apiClient, api.Host+"/metrics")
	p.writes = writes(before, after)
	return p, err
}

func (c *controller) editAmongChecks(ctx context.Context, size int) (*editResult, error) {
	routine, edits := model.LabelSet{"priority": "routine"}, model.LabelSet{"priority": "edit"}
	waiting, started := selector{"iac_queue_depth", routine}, selector{"iac_queue_wait_seconds_count", routine}

	if _, err := c.schedule(ctx, size); err != nil {
		return nil, err
	}
	idle, err := c.scrape(ctx)
	if err != nil {
		return nil, err
	}
	// The hardest moment is while the controller is still queueing the checks.
	if _, _, err := c.scrapeUntil(ctx, idle, func(p metricsPage) bool { return p.sum(waiting) >= float64(size/10) }); err != nil {
		return nil, err
	}

	if err := c.patch(ctx, scaleWorkspace(size-1), `{"spec":{"forProvider":{"vars":[{"key":"name","value":"edited"}]}}}`); err != nil {
		return nil, err
	}
	began := time.Now()
	edited, err := c.scrape(ctx)
	if err != nil {
		return nil, err
	}
	before, after, err := c.scrapeUntil(ctx, edited, func(p metricsPage) bool { return p.since(idle, selector{"iac_queue_wait_seconds_count", edits}) > 0 })
	if err != nil {
		return nil, err
	}
	return &editResult{
		waiting: edited.sum(waiting),
		delay:   time.Since(began).Seconds(),
		queued:  after.since(idle, selector{"iac_queue_wait_seconds_sum", edits}),
		ahead:   before.since(edited, started),
		unsure:  after.since(before, started),
	}, nil
}

// scrapeUntil scrapes until done accepts a page, starting with from. It returns that page and the page before it.
func (c *controller) scrapeUntil(ctx context.Context, from metricsPage, done func(metricsPage) bool) (before, after metricsPage, err error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	before, after = from, from
	for err == nil && !done(after) {
		before = after
		err = sleep(ctx, sampleEvery)
		if err == nil {
			after, err = c.scrape(ctx)
		}
	}
	return before, after, err
}
