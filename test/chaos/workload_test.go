package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

const (
	slotCount    = 8
	maxResources = 6
)

type stage int

const (
	editing stage = iota
	settling
	deleting
)

// A workload creates, edits and deletes Workspaces, as a team of users would. Its only help to an interrupted Workspace is to record
// the status message and approve the waiting plan.
type workload struct {
	client    client.Client
	namespace string
	ledger    ledger
	observer  *observer

	mu                        sync.Mutex
	stage                     stage
	slots                     []*slot
	created, edits, approvals int
}

// A slot holds one Workspace at a time, and gets a new Workspace once the last is deleted.
type slot struct {
	number     int
	rng        *rand.Rand
	generation int

	// The desired Workspace. Requests are repeated until the API server's copy matches.
	name      string
	resources []resource
	deleted   bool

	// moveOnAt is when an impatient slot makes its next change, even if the Workspace is not Ready.
	moveOnAt time.Time
}

type resource struct {
	desiredResource

	dependsOn string
	pause     time.Duration
}

func newWorkload(c client.Client, namespace string, l ledger, w *observer) *workload {
	t := &workload{client: c, namespace: namespace, ledger: l, observer: w}
	for i := range uint64(slotCount) {
		t.slots = append(t.slots, &slot{number: len(t.slots), rng: rand.New(rand.NewPCG(*seed, i+1)), deleted: true})
	}
	return t
}

func (s *slot) engine() v1beta1.EngineName {
	return []v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform}[s.number%2]
}

// impatient is true for half the slots. The other half wait for Ready, so that an edit cannot hide a stuck
// Workspace by getting it going again.
func (s *slot) impatient() bool { return s.number >= slotCount/2 }

func (s *slot) begin() {
	s.generation++
	s.name = fmt.Sprintf("%s-%d-%d", strings.ToLower(string(s.engine())), s.number, s.generation)
	s.resources, s.deleted = nil, false
	for range 2 + s.rng.IntN(2) {
		s.add()
	}
}

func (s *slot) add() {
	r := resource{
		desiredResource: desiredResource{workspace: s.name, address: fmt.Sprintf("terraform_data.r%d", len(s.resources)), version: 1},
		pause:           upTo(s.rng, 1500*time.Millisecond),
	}
	if len(s.resources) > 0 && s.rng.IntN(3) > 0 {
		r.dependsOn = s.resources[len(s.resources)-1].address
	}
	s.resources = append(s.resources, r)
}

// edit replaces and adds resources. It removes none, because removing a block would remove its destroy provisioner too.
func (s *slot) edit() {
	for range 1 + s.rng.IntN(2) {
		s.resources[s.rng.IntN(len(s.resources))].version++
	}
	if s.rng.IntN(2) == 0 && len(s.resources) < maxResources {
		s.add()
	}
}

func (t *workload) module(s *slot) string {
	var module strings.Builder
	for _, r := range s.resources {
		module.WriteString(t.ledger.resource(r.desiredResource, r.dependsOn, r.pause))
	}
	return module.String()
}

// run drives the Workspaces until ctx ends.
func (t *workload) run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		t.mu.Lock()
		_ = t.round(ctx) // The API server comes and goes, and the next round repeats what failed.
		t.mu.Unlock()
	}
}

// enter switches to a stage. It returns once every outstanding edit has been sent.
func (t *workload) enter(ctx context.Context, s stage) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stage = s
	return t.round(ctx)
}

func (t *workload) round(ctx context.Context) error {
	list := &v1beta1.WorkspaceList{}
	if err := t.client.List(ctx, list, client.InNamespace(t.namespace)); err != nil {
		return err
	}
	for _, s := range t.slots {
		var ws *v1beta1.Workspace
		if i := slices.IndexFunc(list.Items, func(ws v1beta1.Workspace) bool { return ws.Name == s.name }); i >= 0 {
			ws = &list.Items[i]
			if err := t.approve(ctx, ws); err != nil {
				return err
			}
		}
		t.chooseNext(s, ws)
		if err := t.send(ctx, s, ws); err != nil {
			return err
		}
	}
	return nil
}

func (t *workload) chooseNext(s *slot, ws *v1beta1.Workspace) {
	switch {
	case t.stage == deleting:
		s.deleted = true
		return
	case t.stage == settling:
		return
	case ws == nil && s.deleted:
		s.begin()
		t.created++
	case ws == nil, s.deleted, ws.Spec.ForProvider.Module != t.module(s):
		return
	case !settled(ws) && (!s.impatient() || time.Now().Before(s.moveOnAt)):
		return
	case s.rng.IntN(4) == 0:
		s.deleted = true
	default:
		s.edit()
		t.edits++
	}
	s.moveOnAt = time.Now().Add(upTo(s.rng, time.Minute))
}

func (t *workload) send(ctx context.Context, s *slot, ws *v1beta1.Workspace) error {
	module := t.module(s)
	switch {
	case s.deleted && ws != nil && ws.DeletionTimestamp == nil:
		return client.IgnoreNotFound(t.client.Delete(ctx, ws))
	case s.deleted:
	case ws == nil:
		ws = &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: s.name}}
		h.Inline(module)(ws)
		h.Engine(s.engine())(ws)
		return t.client.Create(ctx, ws)
	case ws.Spec.ForProvider.Module != module:
		patch := client.MergeFrom(ws.DeepCopy())
		h.Inline(module)(ws)
		return t.client.Patch(ctx, ws, patch)
	}
	return nil
}

func (t *workload) approve(ctx context.Context, ws *v1beta1.Workspace) error {
	at := ws.Status.AtProvider
	if at.Phase != v1beta1.PhaseAwaitingApproval && at.Phase != v1beta1.PhaseDrifted {
		return nil
	}
	t.observer.record(ws)
	err := t.client.Create(ctx, &v1beta1.Approval{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: at.Plan.ID}, Spec: v1beta1.ApprovalSpec{PlanID: at.Plan.ID},
	})
	if kerrors.IsAlreadyExists(err) {
		return nil
	}
	if err == nil {
		t.approvals++
	}
	return err
}

func settled(ws *v1beta1.Workspace) bool {
	return ws.DeletionTimestamp == nil && ws.Status.ObservedGeneration == ws.Generation &&
		ws.Status.AtProvider.Phase == v1beta1.PhaseReady && h.Is(ws, xpv2.TypeReady) && h.Is(ws, xpv2.TypeSynced)
}

// names returns the name of each slot's current Workspace.
func (t *workload) names() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for _, s := range t.slots {
		names = append(names, s.name)
	}
	return names
}

// desiredResources returns the resources that a current Workspace should have.
func (t *workload) desiredResources(workspace string) []desiredResource {
	t.mu.Lock()
	defer t.mu.Unlock()
	var desired []desiredResource
	for _, s := range t.slots {
		for _, r := range s.resources {
			if r.workspace == workspace {
				desired = append(desired, r.desiredResource)
			}
		}
	}
	return desired
}
