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
	seats        = 8
	maxResources = 6
)

type stage int

const (
	working stage = iota
	resting
	leaving
)

// A team creates, edits and deletes Workspaces. All that it does to mend one is to
// approve a held plan, after noting what the message reports.
type team struct {
	client    client.Client
	namespace string
	ledger    ledger
	witness   *witness

	mu                        sync.Mutex
	stage                     stage
	seats                     []*seat
	created, edits, approvals int
}

// A seat has one Workspace after another.
type seat struct {
	number int
	rng    *rand.Rand
	lives  int

	// What is wanted. Requests are repeated until the API server agrees.
	name      string
	resources []resource
	deleted   bool

	// hurry is when an impatient seat goes on, whatever the Workspace is doing.
	hurry time.Time
}

type resource struct {
	wish

	dependsOn string
	pause     time.Duration
}

func newTeam(c client.Client, namespace string, l ledger, w *witness) *team {
	t := &team{client: c, namespace: namespace, ledger: l, witness: w}
	for i := range uint64(seats) {
		t.seats = append(t.seats, &seat{number: len(t.seats), rng: rand.New(rand.NewPCG(*seed, i+1)), deleted: true})
	}
	return t
}

func (s *seat) engine() v1beta1.EngineName {
	return []v1beta1.EngineName{v1beta1.EngineOpenTofu, v1beta1.EngineTerraform}[s.number%2]
}

// The others wait for Ready, so that no edit gets a stuck Workspace going again.
func (s *seat) impatient() bool { return s.number >= seats/2 }

func (s *seat) begin() {
	s.lives++
	s.name = fmt.Sprintf("%s-%d-%d", strings.ToLower(string(s.engine())), s.number, s.lives)
	s.resources, s.deleted = nil, false
	for range 2 + s.rng.IntN(2) {
		s.add()
	}
}

func (s *seat) add() {
	r := resource{
		wish:  wish{workspace: s.name, address: fmt.Sprintf("terraform_data.r%d", len(s.resources)), version: 1},
		pause: upTo(s.rng, 1500*time.Millisecond),
	}
	if len(s.resources) > 0 && s.rng.IntN(3) > 0 {
		r.dependsOn = s.resources[len(s.resources)-1].address
	}
	s.resources = append(s.resources, r)
}

// edit replaces and adds. Dropping a block would drop its destroy provisioner too.
func (s *seat) edit() {
	for range 1 + s.rng.IntN(2) {
		s.resources[s.rng.IntN(len(s.resources))].version++
	}
	if s.rng.IntN(2) == 0 && len(s.resources) < maxResources {
		s.add()
	}
}

func (t *team) module(s *seat) string {
	var module strings.Builder
	for _, r := range s.resources {
		module.WriteString(t.ledger.resource(r.wish, r.dependsOn, r.pause))
	}
	return module.String()
}

// work goes on until ctx ends.
func (t *team) work(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		t.mu.Lock()
		_ = t.round(ctx) // The API server comes and goes, and the next round repeats what failed.
		t.mu.Unlock()
	}
}

// enter moves on to a stage. It returns when no edit is still to be sent.
func (t *team) enter(ctx context.Context, s stage) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stage = s
	return t.round(ctx)
}

func (t *team) round(ctx context.Context) error {
	list := &v1beta1.WorkspaceList{}
	if err := t.client.List(ctx, list, client.InNamespace(t.namespace)); err != nil {
		return err
	}
	for _, s := range t.seats {
		var ws *v1beta1.Workspace
		if i := slices.IndexFunc(list.Items, func(ws v1beta1.Workspace) bool { return ws.Name == s.name }); i >= 0 {
			ws = &list.Items[i]
			if err := t.approve(ctx, ws); err != nil {
				return err
			}
		}
		t.decide(s, ws)
		if err := t.request(ctx, s, ws); err != nil {
			return err
		}
	}
	return nil
}

func (t *team) decide(s *seat, ws *v1beta1.Workspace) {
	switch {
	case t.stage == leaving:
		s.deleted = true
		return
	case t.stage == resting:
		return
	case ws == nil && s.deleted:
		s.begin()
		t.created++
	case ws == nil, s.deleted, ws.Spec.ForProvider.Module != t.module(s):
		return
	case !settled(ws) && (!s.impatient() || time.Now().Before(s.hurry)):
		return
	case s.rng.IntN(4) == 0:
		s.deleted = true
	default:
		s.edit()
		t.edits++
	}
	s.hurry = time.Now().Add(upTo(s.rng, time.Minute))
}

func (t *team) request(ctx context.Context, s *seat, ws *v1beta1.Workspace) error {
	switch module := t.module(s); {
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

func (t *team) approve(ctx context.Context, ws *v1beta1.Workspace) error {
	at := ws.Status.AtProvider
	if at.Phase != v1beta1.PhaseAwaitingApproval && at.Phase != v1beta1.PhaseDrifted {
		return nil
	}
	t.witness.see(ws)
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

// names returns those of the seats' present Workspaces.
func (t *team) names() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for _, s := range t.seats {
		names = append(names, s.name)
	}
	return names
}

// wishes returns what a present Workspace should hold.
func (t *team) wishes(workspace string) []wish {
	t.mu.Lock()
	defer t.mu.Unlock()
	var wishes []wish
	for _, s := range t.seats {
		for _, r := range s.resources {
			if r.workspace == workspace {
				wishes = append(wishes, r.wish)
			}
		}
	}
	return wishes
}
