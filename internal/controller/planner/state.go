package planner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/planner/comment"
	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/connect"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// A plannerState is what the controller remembers about one generation of a BranchPlanner. It is
// only a cache: all of it can be rebuilt from the forge and the Runs.
type plannerState struct {
	*reconciler

	key     client.ObjectKey
	planner *v1beta1.BranchPlanner

	// ctx ends when the state is dropped, which cancels the planner's previews.
	ctx    context.Context //nolint:containedctx // Previews outlive the reconcile that starts them.
	cancel context.CancelFunc

	// Only Reconcile touches these. pulls is nil until the Runs have been read.
	marker       string
	pulls        map[int64]*pullState
	untracked    map[queue.ID]time.Time // When each Workspace with no Track was first seen.
	nextFullPoll time.Time              // When all pull requests are next synced.
	failures     int

	// resumed is true until the first poll, if an earlier process or generation may already have
	// answered the open pull requests.
	resumed bool

	// lock guards the fields that previews and webhooks share with Reconcile.
	lock  sync.Mutex
	conn  *connection
	dirty map[int64]bool
}

// A connection is a forge client made from one resourceVersion of the planner's Secret. It is never
// changed once it is shared: refreshIdentity replaces it with a copy.
type connection struct {
	forge.Client

	config  forge.Config
	version string

	// These are empty until the forge has answered once.
	repository forge.Repository
	self       forge.User
}

// A setupError is a mistake in the planner's spec or in its Secret.
type setupError struct{ error }

func misconfigured(format string, args ...any) error { return setupError{fmt.Errorf(format, args...)} }

func (r *reconciler) stateOf(key client.ObjectKey) *plannerState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states[key]
}

// ensureState returns a planner's state, and starts afresh after any change to its spec.
func (r *reconciler) ensureState(p *v1beta1.BranchPlanner) *plannerState {
	key := client.ObjectKeyFromObject(p)
	if s := r.stateOf(key); s != nil && s.planner.UID == p.UID && s.planner.Generation == p.Generation {
		return s
	}
	r.dropState(key)
	s := &plannerState{reconciler: r, key: key, planner: p.DeepCopy(), dirty: map[int64]bool{}, resumed: p.Status.ObservedGeneration > 0}
	s.ctx, s.cancel = context.WithCancel(r.leaderCtx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states[key] = s
	return s
}

func (r *reconciler) dropState(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.states[key]; s != nil {
		s.cancel()
		delete(r.states, key)
	}
}

func (s *plannerState) connection() *connection {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.conn
}

func (s *plannerState) setConnection(conn *connection) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.conn = conn
}

// markDirty has a pull request synced without waiting for the next full poll.
func (s *plannerState) markDirty(number int64) {
	s.lock.Lock()
	if len(s.dirty) < forge.MaxPullRequests {
		s.dirty[number] = true
	}
	s.lock.Unlock()
	s.enqueue(s.key)
}

func (s *plannerState) takeDirty() (dirty map[int64]bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	dirty, s.dirty = s.dirty, map[int64]bool{}
	return dirty
}

// connect makes a new connection if the Secret has changed, and then makes a full poll due.
func (s *plannerState) connect(ctx context.Context) error {
	spec, secret := &s.planner.Spec, &corev1.Secret{}
	name := spec.SecretRef.Name
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return misconfigured("secretRef: %q is not a valid name", name)
	}
	err := s.Live.Get(ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: name}, secret)
	old := s.connection()
	switch {
	case err != nil && !kerrors.IsNotFound(err):
		return fmt.Errorf("cannot read Secret %s: %w", name, err)
	case err == nil && old != nil && old.version == secret.ResourceVersion:
		return nil
	}
	s.setConnection(nil)
	if err != nil {
		return misconfigured("Secret %s does not exist; create it in namespace %s, or correct secretRef", name, s.key.Namespace)
	}
	if secret.Type == store.SecretType {
		return misconfigured("Secret %s is part of the state store, which no reference may read", name)
	}
	conn := &connection{version: secret.ResourceVersion, config: forge.Config{Kind: forge.Kind(spec.Forge), Repository: spec.Repository, APIURL: spec.APIURL, Secret: secret.Data}}
	if conn.Client, err = connect.New(conn.config); err != nil {
		return setupError{err}
	}
	s.setConnection(conn)
	s.nextFullPoll = time.Time{}
	return nil
}

// refreshIdentity asks the forge for the repository's addresses, which a rename changes, and for
// the account that the credentials belong to.
func (s *plannerState) refreshIdentity(ctx context.Context) (err error) {
	conn := *s.connection()
	if conn.repository, err = conn.Repository(ctx); err != nil {
		return err
	}
	if conn.self.ID == 0 {
		if conn.self, err = conn.Self(ctx); err != nil {
			return err
		}
	}
	s.setConnection(&conn)
	return nil
}

// loadRuns rebuilds the previews from their Runs, the first time that it is called.
func (s *plannerState) loadRuns(ctx context.Context) error {
	if s.pulls != nil {
		return nil
	}
	// The marker covers the UID of the provider's namespace, so that two clusters with the same
	// manifests do not fight over one comment.
	home := &metav1.PartialObjectMetadata{}
	home.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	err := s.cache.Get(ctx, client.ObjectKey{Name: s.Namespace}, home)
	s.marker = comment.Marker(run.Digest([]string{string(home.UID), s.key.String()})[:16])

	runs := &v1beta1.RunList{}
	if err := errors.Join(err, s.Live.List(ctx, runs, labelsOf(s.key))); err != nil {
		return fmt.Errorf("cannot read the Runs of earlier previews: %w", err)
	}
	s.pulls = map[int64]*pullState{}
	for i := range runs.Items {
		if r := &runs.Items[i]; r.Spec.Preview != nil {
			s.pull(r.Spec.Preview.PullRequest).previews[client.ObjectKeyFromObject(r)] = &preview{run: s.compact(r), mayExist: true, written: true}
		}
	}
	return nil
}
