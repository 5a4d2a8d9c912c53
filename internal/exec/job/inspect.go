package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// maxCause bounds what Kubernetes or a pod has to say.
	maxCause = 1 << 10

	// callsWithin is how soon a running pod makes its first call, if it can.
	callsWithin = 15 * time.Second
)

// A sight is what Kubernetes shows of a run: that it is dead, or what it waits for.
type sight struct {
	fate    *run.Error
	waiting string
}

// pods returns a Job's. That of a tenant's destroy may be in the provider's namespace.
func (e *Executor) pods(ctx context.Context, namespace, job string) ([]corev1.Pod, error) {
	for _, in := range slices.Compact([]string{cmp.Or(namespace, e.Namespace), e.Namespace}) {
		list := &corev1.PodList{}
		if err := e.Client.List(ctx, list, client.InNamespace(in), client.MatchingLabels{Label: job}); err != nil || len(list.Items) > 0 {
			return list.Items, err
		}
	}
	return nil, nil
}

// Alive reports whether a tenant's Job still has a pod that may be at work.
func (e *Executor) Alive(ctx context.Context, tenant, job string) (bool, error) {
	pods, err := e.pods(ctx, tenant, job)
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return fateOf(&pod) == nil }), err
}

// inspect goes by the pod. A Job counts as failed while its deleted pod is still draining.
func (e *Executor) inspect(ctx context.Context, s *session, started bool) (sight, error) {
	pods, err := e.pods(ctx, s.namespace, s.req.Job)
	if err != nil {
		return sight{}, err
	}
	for i := range pods {
		if pod := &pods[i]; fateOf(pod) == nil {
			return sight{waiting: e.obstacle(ctx, pod)}, nil
		}
	}
	deleted := sight{fate: &run.Error{Class: run.Interrupted, Message: "The run's pod was deleted before it could report."}}
	switch {
	case len(pods) > 0:
		return sight{fate: fateOf(&pods[0])}, nil
	case started:
		return deleted, nil
	}
	job := &batchv1.Job{}
	if err := e.Client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: s.req.Job}, job); kerrors.IsNotFound(err) || job.Status.Failed > 0 {
		return deleted, nil
	} else if err != nil {
		return sight{}, err
	}
	if why := e.lastWarning(ctx, job); why != "" {
		return sight{waiting: "Its pod cannot be made: " + why}, nil
	}
	return sight{}, nil
}

func runnerOf(pod *corev1.Pod) corev1.ContainerState {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == container {
			return c.State
		}
	}
	return corev1.ContainerState{}
}

// fateOf returns why a pod has ended, or nil.
func fateOf(pod *corev1.Pod) *run.Error {
	ended := runnerOf(pod).Terminated
	switch {
	case ended != nil && ended.Reason == "OOMKilled":
		return &run.Error{Message: outOfMemory}
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return &run.Error{Class: run.Interrupted, Message: fmt.Sprintf("Its node ended the run's pod (%s): %s", pod.Status.Reason, sentence(pod.Status.Message))}
	case ended != nil && pod.DeletionTimestamp != nil:
		return &run.Error{Class: run.Interrupted, Message: "The run's pod was deleted before it could report."}
	case ended != nil:
		return &run.Error{Message: strings.TrimSpace(fmt.Sprintf("The run's pod ended with status %d (%s) before it could report. %s", ended.ExitCode, ended.Reason, sentence(ended.Message)))}
	case pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		return &run.Error{Class: run.Interrupted, Message: "The run's pod ended before it could report."}
	}
	return nil
}

// obstacle says what keeps a living pod from its first call, if anything is known to.
func (e *Executor) obstacle(ctx context.Context, pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return fmt.Sprintf("Its pod cannot be scheduled (%s): %s", c.Reason, sentence(c.Message))
		}
	}
	switch state := runnerOf(pod); {
	case state.Running != nil && time.Since(state.Running.StartedAt.Time) > callsWithin:
		return "Its pod is running, but has not reached the provider at " + e.URL + ". Check --job-url, and the NetworkPolicies of both."
	case state.Running != nil:
		return ""
	case state.Waiting != nil && strings.Contains(state.Waiting.Reason, "Image"):
		return fmt.Sprintf("Its pod cannot pull the image (%s): %s", state.Waiting.Reason, sentence(state.Waiting.Message))
	case state.Waiting != nil && state.Waiting.Message != "":
		return fmt.Sprintf("Its pod cannot start (%s): %s", state.Waiting.Reason, sentence(state.Waiting.Message))
	}
	// The kubelet may look for the token a moment before it is there.
	if why := e.lastWarning(ctx, pod); why != "" && !strings.Contains(why, tokenSecret(pod.Labels[Label])) {
		return "Its pod cannot start: " + why
	}
	return ""
}

// lastWarning returns an object's. Only events tell of a quota, or of a volume that will not mount.
func (e *Executor) lastWarning(ctx context.Context, obj client.Object) string {
	events := &corev1.EventList{}
	if e.Client.List(ctx, events, client.InNamespace(obj.GetNamespace()), client.MatchingFields{
		"involvedObject.uid": string(obj.GetUID()), "type": corev1.EventTypeWarning,
	}) != nil || len(events.Items) == 0 {
		return ""
	}
	return sentence(slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message)
}

func sentence(text string) string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return strings.TrimSuffix(run.Truncate(text, maxCause), ".") + "."
}
