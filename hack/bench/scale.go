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

// A population is the cost of one round of checks on some number of settled Workspaces.
type population struct {
	size  int
	check sample

	// round is the seconds from when all were due until all were checked.
	round  float64
	writes map[string]int

	// storeBytes and storeObjects are for each Workspace.
	storeBytes, storeObjects float64
}

// An edit is how one fared among due checks.
type edit struct {
	// waiting is how many checks were queued when it was made.
	waiting float64

	// delay is the seconds until its plan was seen to have started, and queued those spent in the queue.
	delay, queued float64

	// ahead is how many checks started after it was made and before its plan. Up to unsure more
	// did, between the two scrapes on either side of the plan's start.
	ahead, unsure float64
}

func member(i int) types.NamespacedName {
	return types.NamespacedName{Namespace: fmt.Sprintf("tenant-%d", i%tenants), Name: fmt.Sprintf("scale-%d", i)}
}

// scale grows one population through the sizes, with checks off except for one round at each.
func scale(ctx context.Context, s *stage, c *controller, r *results) error {
	for i := range tenants {
		if err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: member(i).Namespace}}); err != nil {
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
			if err := c.client.Create(ctx, c.workspace(smallModule, member(made), caseScale)); err != nil {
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
		r.populations = append(r.populations, p)
	}
	// An edit writes, so it has a round of its own.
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

// schedule makes all Workspaces due once, at the same minute. It returns shortly before then,
// when the writes that the change causes are over.
func (c *controller) schedule(ctx context.Context, size int) (due time.Time, err error) {
	const notice = 3 * time.Second
	lead := 15*time.Second + time.Duration(size)*100*time.Millisecond
	due = time.Now().UTC().Add(lead + time.Minute).Truncate(time.Minute)
	progressf("Making %d checks due at %s", size, due.Local().Format(time.TimeOnly))
	for i := range size {
		if err := c.patch(ctx, member(i), fmt.Sprintf(`{"spec":{"forProvider":{"schedule":"%d %d * * *"}}}`, due.Minute(), due.Hour())); err != nil {
			return due, err
		}
	}
	if err := c.rest(ctx); err != nil {
		return due, err
	}
	if time.Until(due) < notice {
		return due, errors.New("the provider was still busy when the checks were due: use a quieter machine")
	}
	return due, sleep(ctx, time.Until(due)-notice)
}

func (c *controller) checkAll(ctx context.Context, api *rest.Config, size int) (population, error) {
	p := population{size: size}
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
	if p.check.ownMemory, err = highWater(c.process.PID()); err != nil {
		return p, err
	}
	if err := c.rest(ctx); err != nil {
		return p, err
	}
	after, err := scrape(ctx, apiClient, api.Host+"/metrics")
	p.writes = writes(before, after)
	return p, err
}

func (c *controller) editAmongChecks(ctx context.Context, size int) (*edit, error) {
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
	if _, _, err := c.scrapeUntil(ctx, idle, func(p page) bool { return p.sum(waiting) >= float64(size/10) }); err != nil {
		return nil, err
	}

	if err := c.patch(ctx, member(size-1), `{"spec":{"forProvider":{"vars":[{"key":"name","value":"edited"}]}}}`); err != nil {
		return nil, err
	}
	began := time.Now()
	edited, err := c.scrape(ctx)
	if err != nil {
		return nil, err
	}
	before, after, err := c.scrapeUntil(ctx, edited, func(p page) bool { return p.since(idle, selector{"iac_queue_wait_seconds_count", edits}) > 0 })
	if err != nil {
		return nil, err
	}
	return &edit{
		waiting: edited.sum(waiting),
		delay:   time.Since(began).Seconds(),
		queued:  after.since(idle, selector{"iac_queue_wait_seconds_sum", edits}),
		ahead:   before.since(edited, started),
		unsure:  after.since(before, started),
	}, nil
}

// scrapeUntil returns the first page, from a given one on, that is done, and the one before it.
func (c *controller) scrapeUntil(ctx context.Context, from page, done func(page) bool) (before, after page, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for before, after = from, from; err == nil && !done(after); {
		if before, err = after, sleep(ctx, sampleEvery); err == nil {
			after, err = c.scrape(ctx)
		}
	}
	return before, after, err
}
