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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// The first cloudSlots slots have cloud modules: one for each engine, protocol and kind of user. The
// others have built-in modules.
const cloudSlots, slotCount = 8, 10

type stage int

const (
	editing stage = iota
	settling
	deleting
)

// A module is the code of one Workspace.
type module interface {
	edit(rng *rand.Rand)
	code() string
}

// A workload creates, edits and deletes Workspaces, as a team of users would. Its only help to an interrupted Workspace is to note
// that its plan is held, with the message, and then to approve the plan.
type workload struct {
	client    client.Client
	namespace string
	cloud     cloud
	marks     markFolder
	observer  *observer

	mu    sync.Mutex
	stage stage
	slots []*slot
	edits int

	// modules and holds are by the names of all Workspaces that there have been.
	modules map[string]module
	holds   map[string][]hold
}

// A slot holds one Workspace at a time, and gets a new Workspace once the last is deleted.
type slot struct {
	number     int
	rng        *rand.Rand
	generation int

	// The desired Workspace. Requests are repeated until the API server's copy matches.
	name    string
	module  module
	deleted bool

	// moveOnAt is when an impatient slot makes its next change, even if the Workspace is not Ready.
	moveOnAt time.Time
}

func newWorkload(c client.Client, namespace string, ledgers cloud, marks markFolder, w *observer) *workload {
	t := &workload{client: c, namespace: namespace, cloud: ledgers, marks: marks, observer: w, modules: map[string]module{}, holds: map[string][]hold{}}
	for i := range uint64(slotCount) {
		t.slots = append(t.slots, &slot{number: len(t.slots), rng: rand.New(rand.NewPCG(*seed, i+1)), deleted: true})
	}
	return t
}

func (s *slot) engine() v1beta1.EngineName {
	return []v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform}[s.number%2]
}

// impatient is true for half the cloud slots. The others wait for Ready, so that an edit cannot hide a stuck
// Workspace by getting it going again.
func (s *slot) impatient() bool { return s.number/4%2 == 1 }

// begin gives a slot a new Workspace.
func (t *workload) begin(s *slot) {
	s.generation++
	s.name, s.deleted = fmt.Sprintf("%s-%d-%d", strings.ToLower(string(s.engine())), s.number, s.generation), false
	if s.number < cloudSlots {
		s.module = &cloudModule{ledger: t.cloud.path(s.name), protocol: 5 + s.number/2%2, generations: map[string]int{}}
	} else {
		m := &builtInModule{workspace: s.name, marks: t.marks}
		for range 2 + s.rng.IntN(2) {
			m.add(s.rng)
		}
		s.module = m
	}
	t.modules[s.name] = s.module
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
		t.begin(s)
	case ws == nil, s.deleted, ws.Spec.ForProvider.Module != s.module.code():
		return
	case !settled(ws) && (!s.impatient() || time.Now().Before(s.moveOnAt)):
		return
	case s.rng.IntN(6) == 0:
		s.deleted = true
	default:
		s.module.edit(s.rng)
		t.edits++
	}
	s.moveOnAt = time.Now().Add(upTo(s.rng, time.Minute))
}

func (t *workload) send(ctx context.Context, s *slot, ws *v1beta1.Workspace) error {
	code := s.module.code()
	switch {
	case s.deleted && ws != nil && ws.DeletionTimestamp == nil:
		return client.IgnoreNotFound(t.client.Delete(ctx, ws))
	case s.deleted:
	case ws == nil:
		ws = &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: s.name}}
		h.Inline(code)(ws)
		h.Engine(s.engine())(ws)
		return t.client.Create(ctx, ws)
	case ws.Spec.ForProvider.Module != code:
		patch := client.MergeFrom(ws.DeepCopy())
		h.Inline(code)(ws)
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
	// The message ends with the plan's id. A status can outlast its Approval, and is noted only once.
	if !slices.ContainsFunc(t.holds[ws.Name], func(o hold) bool { return o.message == at.Message }) {
		t.holds[ws.Name] = append(t.holds[ws.Name], hold{seen: time.Now(), message: at.Message})
	}
	err := t.client.Create(ctx, &v1beta1.Approval{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: at.Plan.ID}, Spec: v1beta1.ApprovalSpec{PlanID: at.Plan.ID},
	})
	return client.IgnoreAlreadyExists(err)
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
