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

// A session is what is remembered of one generation of a planner. All of it can be
// had again from the forge and the Runs.
type session struct {
	*reconciler

	key     client.ObjectKey
	planner *v1beta1.BranchPlanner

	// ctx ends with the session.
	ctx    context.Context //nolint:containedctx // Previews outlive the reconcile that starts them.
	cancel context.CancelFunc

	// Only Reconcile touches these. pulls is nil until the Runs have been read.
	marker   string
	pulls    map[int64]*pull
	strange  map[queue.ID]time.Time // since when a Workspace has had no Track
	due      time.Time              // of the next full poll
	failures int

	// inheriting means that an earlier session may have dealt with what is open.
	inheriting bool

	// lock guards what previews and webhooks share with Reconcile.
	lock  sync.Mutex
	link  *link
	dirty map[int64]bool
}

// A link is the way to the forge that one version of the Secret gives.
type link struct {
	forge.Client

	config  forge.Config
	version string

	// The rest is known after the first answer.
	repository forge.Repository
	self       forge.User
}

// A setupError is one of the spec or the Secret.
type setupError struct{ error }

func misconfigured(format string, args ...any) error { return setupError{fmt.Errorf(format, args...)} }

func (r *reconciler) session(key client.ObjectKey) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[key]
}

// resume returns a planner's session, which is a new one after any change of its spec.
func (r *reconciler) resume(p *v1beta1.BranchPlanner) *session {
	key := client.ObjectKeyFromObject(p)
	if s := r.session(key); s != nil && s.planner.UID == p.UID && s.planner.Generation == p.Generation {
		return s
	}
	r.end(key)
	s := &session{reconciler: r, key: key, planner: p.DeepCopy(), dirty: map[int64]bool{}, inheriting: p.Status.ObservedGeneration > 0}
	s.ctx, s.cancel = context.WithCancel(r.term)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[key] = s
	return s
}

func (r *reconciler) end(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sessions[key]; s != nil {
		s.cancel()
		delete(r.sessions, key)
	}
}

func (s *session) linked() *link {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.link
}

func (s *session) setLink(l *link) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.link = l
}

// soil has a pull request looked at without waiting for the next poll.
func (s *session) soil(number int64) {
	s.lock.Lock()
	if len(s.dirty) < forge.MaxPullRequests {
		s.dirty[number] = true
	}
	s.lock.Unlock()
	s.wake(s.key)
}

func (s *session) takeDirty() (dirty map[int64]bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	dirty, s.dirty = s.dirty, map[int64]bool{}
	return dirty
}

// connect follows the Secret. A change of it makes a poll due.
func (s *session) connect(ctx context.Context) error {
	spec, secret := &s.planner.Spec, &corev1.Secret{}
	name := spec.SecretRef.Name
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return misconfigured("secretRef: %q is not a valid name", name)
	}
	err := s.Live.Get(ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: name}, secret)
	switch old := s.linked(); {
	case err != nil && !kerrors.IsNotFound(err):
		return fmt.Errorf("cannot read Secret %s: %w", name, err)
	case err == nil && old != nil && old.version == secret.ResourceVersion:
		return nil
	}
	s.setLink(nil)
	if err != nil {
		return misconfigured("Secret %s does not exist; create it in namespace %s, or correct secretRef", name, s.key.Namespace)
	}
	if secret.Type == store.SecretType {
		return misconfigured("Secret %s is part of the state store, which no reference may read", name)
	}
	l := &link{version: secret.ResourceVersion, config: forge.Config{Kind: forge.Kind(spec.Forge), Repository: spec.Repository, APIURL: spec.APIURL, Secret: secret.Data}}
	if l.Client, err = connect.New(l.config); err != nil {
		return setupError{err}
	}
	s.setLink(l)
	s.due = time.Time{}
	return nil
}

// greet asks what the repository, and the account, are called today.
func (s *session) greet(ctx context.Context) (err error) {
	l := *s.linked()
	if l.repository, err = l.Repository(ctx); err != nil {
		return err
	}
	if l.self.ID == 0 {
		if l.self, err = l.Self(ctx); err != nil {
			return err
		}
	}
	s.setLink(&l)
	return nil
}

// load picks up where an earlier session left off.
func (s *session) load(ctx context.Context) error {
	if s.pulls != nil {
		return nil
	}
	// Two clusters with the same manifests must not fight over one comment.
	home := &metav1.PartialObjectMetadata{}
	home.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	err := s.cache.Get(ctx, client.ObjectKey{Name: s.Namespace}, home)
	s.marker = comment.Marker(run.Digest([]string{string(home.UID), s.key.String()})[:16])

	runs := &v1beta1.RunList{}
	if err := errors.Join(err, s.Live.List(ctx, runs, labelsOf(s.key))); err != nil {
		return fmt.Errorf("cannot read the Runs of earlier previews: %w", err)
	}
	s.pulls = map[int64]*pull{}
	for i := range runs.Items {
		if r := &runs.Items[i]; r.Spec.Preview != nil {
			s.pull(r.Spec.Preview.PullRequest).previews[client.ObjectKeyFromObject(r)] = &preview{run: s.lighten(r), stored: true, filed: true}
		}
	}
	return nil
}
