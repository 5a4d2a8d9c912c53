package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/test/controlplane"
)

// A storageResult is what one workload has cost. Sizes are in MiB.
type storageResult struct {
	work string

	written, fetched, disk, memory float64
	fetches                        int

	// These are the targets, or zero where there is none.
	maxWritten, maxMemory float64
	maxFetches            int
}

// A storageBench runs the store's workloads at one multiple of their usual size.
type storageBench struct {
	*testbed

	factor  int
	results *results
}

// storage gives each workload a new provider and an empty work folder, so that its memory and disk are its own.
func storage(ctx context.Context, s *testbed, r *results) error {
	for _, factor := range s.storeFactors {
		b := &storageBench{testbed: s, factor: factor, results: r}
		for _, workload := range []func(context.Context, *controller) error{b.monorepo, b.manyCalls, b.largeState, b.largeOutput} {
			err := errors.Join(controlplane.RemoveAll(s.workDir()), s.withOurs(ctx, func(ctx context.Context, c *controller) error {
				if err := workload(ctx, c); err != nil {
					return err
				}
				return c.deleteAll(ctx)
			}, "--source-poll=2s"))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// measure fills in a result with what some work costs. The repository may be nil.
func (b *storageBench) measure(ctx context.Context, c *controller, repo *repository, result storageResult, work func() error) error {
	progressf("%s", result.work)
	before, err := b.plane.BytesWritten(ctx)
	if err != nil {
		return err
	}
	meter := startMeter(c.process.PID(), false)
	if err = work(); err == nil {
		err = c.awaitIdle(ctx)
	}
	result.memory = meter.stop().ownMemory
	after, writtenErr := b.plane.BytesWritten(ctx)
	if err := errors.Join(err, writtenErr); err != nil {
		return err
	}
	result.written = float64(after-before) / mib
	result.disk = float64(workdir.DiskMeter(b.workDir()).Used(b.workDir(), nil).Bytes) / mib
	if repo != nil {
		result.fetches, result.fetched = int(repo.fetches.Swap(0)), float64(repo.bytes.Swap(0))/mib
	}
	b.results.storage = append(b.results.storage, result)
	return nil
}

func stack(text string) string {
	return `variable "name" {}` + "\n" + `resource "terraform_data" "a" { input = "${var.name}: ` + text + `" }` + "\n" + `output "done" { value = "` + text + `" }`
}

func (b *storageBench) monorepo(ctx context.Context, c *controller) (err error) {
	count, size, files := 30*b.factor, 50*b.factor, map[string]string{}
	for n := range count {
		files[fmt.Sprintf("stacks/%d/main.tf", n)] = stack("stack " + strconv.Itoa(n))
	}
	repo, err := b.newRepository(ctx, "monorepo", size, files)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, repo.close()) }()

	create := storageResult{work: fmt.Sprintf("%d Workspaces on one repository of %d MiB", count, size), maxWritten: 10 * float64(b.factor), maxMemory: 250, maxFetches: 1}
	if err := b.measure(ctx, c, repo, create, func() error {
		for n := range count {
			ws := c.workspace(module{}, inDefault(fmt.Sprint("stack-", n)), "stacks")
			ws.Spec.ForProvider.Source, ws.Spec.ForProvider.Module = v1beta1.ModuleSourceRemote, fmt.Sprintf("%s//stacks/%d", repo.url(), n)
			if err := c.client.Create(ctx, ws); err != nil {
				return err
			}
		}
		return c.awaitReady(ctx, "stacks", count)
	}); err != nil {
		return err
	}
	return b.measure(ctx, c, repo, storageResult{work: fmt.Sprintf("a commit of one line to that repository of %d MiB", size), maxWritten: 0.25, maxFetches: 1}, func() error {
		if err := repo.commit(ctx, map[string]string{"stacks/0/main.tf": stack("edited")}); err != nil {
			return err
		}
		if err := c.awaitDone(ctx, "stack-0", "edited"); err != nil {
			return err
		}
		return c.awaitEmptyQueue(ctx)
	})
}

func (b *storageBench) manyCalls(ctx context.Context, c *controller) (err error) {
	count, size, files := 10*b.factor, 38*b.factor, map[string]string{}
	for n := range count {
		files[fmt.Sprintf("modules/%d/main.tf", n)] = stack("module " + strconv.Itoa(n))
	}
	repo, err := b.newRepository(ctx, "calls", size, files)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, repo.close()) }()
	var root strings.Builder
	root.WriteString(stack("called"))
	for n := range count {
		fmt.Fprintf(&root, "\nmodule \"m%d\" {\n source = \"%s//modules/%[1]d\"\n name = var.name\n}", n, repo.url())
	}
	result := storageResult{work: fmt.Sprintf("%d calls of one repository of %d MiB", count, size), maxWritten: float64(size), maxFetches: 1}
	return b.measure(ctx, c, repo, result, func() error { return c.createAndWait(ctx, "calls", root.String()) })
}

// noise is an expression for about a number of KiB of text, which compresses to three quarters of that.
func noise(kibibytes int) string {
	const perRow = 1000 * 88 // 1,000 digests in base64.
	return fmt.Sprintf(`join("", [for i in range(%d) : join("", [for j in range(1000) : base64sha512("${i}/${j}")])])`, kibibytes<<10/perRow)
}

func (b *storageBench) largeState(ctx context.Context, c *controller) error {
	size := 2.6 * float64(b.factor)
	large := `resource "terraform_data" "large" { triggers_replace = ` + noise(int(size*1024)) + " }\n"
	ws := c.workspace(module{text: large + stack("large")}, inDefault("state"), "state")
	ws.Spec.ForProvider.Engine = &v1beta1.Engine{Name: v1beta1.EngineTerraform} // It saves its state after each resource.
	if err := c.client.Create(ctx, ws); err != nil {
		return err
	}
	if err := c.awaitReady(ctx, "state", 1); err != nil {
		return err
	}
	result := storageResult{work: fmt.Sprintf("100 small resources added to a state of %.1f MiB", size), maxWritten: 10 * size}
	return b.measure(ctx, c, nil, result, func() error {
		more := large + stack("more") + "\n" + `resource "terraform_data" "small" {` + "\n count = 100\n input = count.index\n}"
		if err := c.patch(ctx, inDefault("state"), fmt.Sprintf(`{"spec":{"forProvider":{"module":%q}}}`, more)); err != nil {
			return err
		}
		return c.awaitDone(ctx, "state", "more")
	})
}

func (b *storageBench) largeOutput(ctx context.Context, c *controller) error {
	if b.factor != 1 {
		return nil
	}
	return b.measure(ctx, c, nil, storageResult{work: "an output of 20 MiB"}, func() error {
		ws := c.workspace(module{text: stack("output") + "\n" + `output "large" { value = ` + noise(20<<10) + " }"}, inDefault("output"), "output")
		ws.Spec.WriteConnectionSecretToReference = nil
		if err := c.client.Create(ctx, ws); err != nil {
			return err
		}
		return c.awaitReady(ctx, "output", 1)
	})
}

func (c *controller) createAndWait(ctx context.Context, name, text string) error {
	if err := c.client.Create(ctx, c.workspace(module{text: text}, inDefault(name), name)); err != nil {
		return err
	}
	return c.awaitReady(ctx, name, 1)
}

// poll waits until done returns true or an error.
func poll(ctx context.Context, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		if ok, err := done(ctx); ok || err != nil {
			return err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// awaitDone waits until a Workspace's output "done" has a value.
func (c *controller) awaitDone(ctx context.Context, name, value string) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		ws := &v1beta1.Workspace{}
		err := c.client.Get(ctx, inDefault(name), ws)
		if status := ws.Status.AtProvider; status.Phase == v1beta1.PhaseFailed || status.Phase == v1beta1.PhaseBlocked {
			return false, fmt.Errorf("%s is %s: %s", name, status.Phase, status.Message)
		}
		return string(ws.Status.AtProvider.Outputs["done"].Raw) == strconv.Quote(value), err
	})
}

func (c *controller) awaitEmptyQueue(ctx context.Context) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		page, err := c.scrape(ctx)
		return page.sum(selector{name: "iac_queue_depth"})+page.sum(selector{name: "iac_runs_active"}) == 0, err
	})
}

// deleteAll removes the Workspaces of the store's workloads, so that the next provider has nothing of them to read.
func (c *controller) deleteAll(ctx context.Context) error {
	batches := client.MatchingLabelsSelector{Selector: storageBatches}
	if err := c.client.DeleteAllOf(ctx, &v1beta1.Workspace{}, client.InNamespace(inDefault("").Namespace), batches); err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		list := &v1beta1.WorkspaceList{}
		err := c.client.List(ctx, list, batches)
		return len(list.Items) == 0, err
	})
}

var storageBatches, _ = labels.Parse(batchLabel + " in (stacks, calls, state, output)")

func (s *testbed) workDir() string { return filepath.Join(s.dir, "work") }

func (r *results) printStorage(out io.Writer) {
	fmt.Fprint(out, "\n## The store\n\nAll that etcd was given, events and statuses included. Disk is the work folder afterwards, and memory the provider's own peak.\n\n")
	header(out, "Work", "Written to etcd", "Fetches", "Fetched", "Disk", "Memory")
	for _, s := range r.storage {
		row(out, s.work, fineMebibytes(s.written), strconv.Itoa(s.fetches), mebibytes(s.fetched), mebibytes(s.disk), mebibytes(s.memory))
	}
}

func fineMebibytes(v float64) string { return fmt.Sprintf("%.2f MiB", v) }

func (r *results) storageTargets() []target {
	var all []target
	for _, s := range r.storage {
		if s.maxWritten > 0 {
			all = append(all, target{s.work + ": under " + fineMebibytes(s.maxWritten) + " written", fineMebibytes(s.written), atMost(s.written, s.maxWritten)})
		}
		if s.maxFetches > 0 {
			all = append(all, target{s.work + ": one fetch", strconv.Itoa(s.fetches), none(max(s.fetches-s.maxFetches, 0))})
		}
		if s.maxMemory > 0 {
			all = append(all, target{s.work + ": memory under " + mebibytes(s.maxMemory), mebibytes(s.memory), atMost(s.memory, s.maxMemory)})
		}
	}
	return all
}
