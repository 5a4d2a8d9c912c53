package job

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/exec/runner"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// The accelerator's schemas are kept for this many tenants and configs, up to this size each.
	schemaSets = 64
	maxSchemas = 4 << 20

	// callTime bounds a call to the API server that has to be made even for an interrupted run.
	callTime = 15 * time.Second

	// remembered is how long a pod whose run is over is told so.
	remembered = 5 * time.Minute
)

// Options configure an Executor.
type Options struct {
	// Client must not read from a cache.
	Client client.Client
	Blobs  blob.Loader
	Log    logr.Logger

	// Local carries out the runs that are no Jobs, and supplies those that are.
	Local *runner.Runner

	// Namespace, Shard, WorkDir, CLIConfig, Grace and AllowUnsandboxed are the provider's.
	Namespace, Shard, WorkDir string
	CLIConfig                 []byte
	Grace                     time.Duration
	AllowUnsandboxed          bool

	// URL is where pods reach the link, and Image what they run. With no URL there are no Jobs.
	URL, Image string

	// StartTimeout is how long a pod may take to make its first call.
	StartTimeout time.Duration
}

// An Executor implements run.Executor, and hands on the runs that are no Jobs.
type Executor struct {
	Options

	keys    atomic.Pointer[keys]
	schemas *lru.Cache

	mu       sync.Mutex
	sessions map[string]*session
}

// New returns an Executor.
func New(o Options) *Executor {
	return &Executor{Options: o, schemas: lru.New(schemaSets), sessions: map[string]*session{}}
}

// Execute implements run.Executor. An apply's Job stays until Release.
func (e *Executor) Execute(ctx context.Context, req run.Request, emit func(run.Event) error) (run.Result, error) {
	c := &req.Inputs.Config
	switch {
	case c.Job == nil:
		return e.Local.Execute(ctx, req, emit)
	case e.URL == "" && !req.Resume:
		return run.Result{}, run.Blockedf(reason.JobsDisabled, "%s %s has runner.mode: Job, but this provider makes no Jobs. Set jobs.enabled in its chart, or give it --job-url and --job-image.", c.Kind, c.Name)
	}
	req.Job = cmp.Or(req.Job, run.NewJobName())
	s := newSession(ctx, req, emit)
	if s.namespace = e.Namespace; !c.Shared {
		s.namespace = req.Tenant
	}
	e.mu.Lock()
	e.sessions[req.Job] = s
	e.mu.Unlock()
	if req.Kind != run.KindApply {
		defer e.Release(req.Job, true)
	}

	if !req.Resume {
		if err := e.launch(ctx, s); err != nil {
			return run.Result{}, err
		}
	}
	return e.await(ctx, s)
}

// launch makes the Job, and then its token, which goes with it.
func (e *Executor) launch(ctx context.Context, s *session) error {
	k, err := e.loadedKeys(ctx)
	if err != nil {
		return err
	}
	if err := e.assign(ctx, s); err != nil {
		return err
	}
	job, err := e.create(ctx, &s.req, s.namespace)
	if gone := kerrors.IsNotFound(err) || kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause); gone && s.namespace != e.Namespace {
		job, err = e.createElsewhere(ctx, s)
	}
	if err == nil {
		err = e.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: job.Namespace, Name: tokenSecret(job.Name), Labels: job.Labels,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: job.Name, UID: job.UID}},
			},
			Type: store.SecretType, Immutable: new(true),
			Data: map[string][]byte{fileToken: []byte(k.token(job.Name)), fileCA: k.ca},
		})
	}
	if _, explained := errors.AsType[*run.Error](err); err != nil && !explained {
		return run.Failedf(reason.JobFailed, "The run's Job cannot be made in namespace %s: %s", s.namespace, run.Truncate(err.Error(), maxCause))
	}
	return err
}

func (e *Executor) create(ctx context.Context, req *run.Request, namespace string) (*batchv1.Job, error) {
	job, err := e.manifest(req, namespace)
	if err != nil {
		return nil, err
	}
	return job, e.Client.Create(ctx, job)
}

// createElsewhere lets a destroy go on although its namespace takes no more pods.
func (e *Executor) createElsewhere(ctx context.Context, s *session) (*batchv1.Job, error) {
	req, c := s.req, &s.req.Inputs.Config
	var ok bool
	if req.Inputs.Config.Job, ok = bare(c.Job); !ok || !req.Destroy {
		return nil, run.Blockedf(reason.NamespaceTerminating, "Namespace %s is being deleted, and takes no more Jobs. A destroy can run in the provider's namespace, but not with this one's ServiceAccount, image or volumes. "+
			"If it can do without them, take serviceAccountName and podTemplate out of %s %s. Otherwise take Delete out of managementPolicies, which keeps the resources and their state; "+
			"to destroy them, then make the namespace and the Workspace again, and delete the Workspace first.", s.namespace, c.Kind, c.Name)
	}
	s.namespace = e.Namespace
	return e.create(ctx, &req, s.namespace)
}

func (e *Executor) loadedKeys(ctx context.Context) (*keys, error) {
	if k := e.keys.Load(); k != nil {
		return k, nil
	}
	k, err := loadKeys(ctx, e.Client, e.Namespace)
	if err == nil {
		e.keys.Store(k)
	}
	return k, err
}

func (e *Executor) session(job string) *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[job]
}

// Release ends this process's part in a run. Unless its result is committed, the Job
// stays, and offers that to whoever resumes it.
func (e *Executor) Release(job string, committed bool) {
	s := e.session(job)
	if s == nil || s.over {
		return
	}
	forget := func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.sessions[job] == s {
			delete(e.sessions, job)
		}
	}
	if s.release(committed); !committed {
		forget()
		return
	}
	// Only a marker stays: the session holds the run's credentials.
	e.mu.Lock()
	namespace := s.namespace
	s = &session{over: true}
	e.sessions[job] = s
	e.mu.Unlock()
	time.AfterFunc(remembered, forget)

	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	defer cancel()
	if err := e.remove(ctx, namespace, job); err != nil {
		e.Log.Error(err, "Cannot delete a Job; the next sweep will", "namespace", namespace, "job", job)
	}
}

// remove deletes a Job. Its pod and its token follow.
func (e *Executor) remove(ctx context.Context, namespace, name string) error {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	return client.IgnoreNotFound(e.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
