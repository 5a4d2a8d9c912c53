// Package job carries a run to a Kubernetes Job, and back.
//
// An Executor, in the provider, makes the Job and serves the link. Work, in the
// Job's pod, calls that link for its request, its engine and its providers, runs
// the same runner, and posts the events and the result.
//
// Only the pod makes calls, and it repeats each until it is answered. The token is
// derived from the Job's name. So the provider keeps nothing that a successor would
// need, beyond the lease that names the Job.
//
// A pod in a tenant's namespace is the tenant's. It is sent nothing of the
// platform's, and what it sends back is checked.
package job
