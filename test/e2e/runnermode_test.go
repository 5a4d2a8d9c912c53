package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

const makesNoJobs = "Set jobs.enabled in its chart, or give it --job-url"

func setRunnerMode(t *testing.T, n *h.Tenant, config string, mode v1beta1.RunnerMode) {
	t.Helper()
	c := &v1beta1.ProviderConfig{ObjectMeta: n.Meta(config)}
	before := client.MergeFrom(c.DeepCopy())
	c.Spec.Runner = &v1beta1.Runner{Mode: mode}
	h.Must(t, n.Cluster.Client.Patch(t.Context(), c, before))
}

func TestRequireJobRefusesALocalConfig(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	n.Create(&v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}, Spec: v1beta1.ModulePolicySpec{
		NamespaceSelector: metav1.LabelSelector{MatchLabels: texts{corev1.LabelMetadataName: n.Namespace}},
		Modules:           []string{"**"}, AllowTenantCode: true, RequireJob: true,
	}})
	// No other test's grant covers this module, so the refusal has to be about this test's grant.
	n.Workspace("db", h.Remote("git::"+origin.NewGit(t).URL()), n.Config("own", v1beta1.ProviderConfigSpec{}))
	n.Phase("db", v1beta1.PhaseBlocked, "runs in the provider's pod", "runner.mode: Job in ProviderConfig own")
	h.Equal(t, "runs", n.Record("db").Runs, 0)

	// Job mode satisfies the grant. This provider cannot create Jobs, and must not fall back to a local run.
	setRunnerMode(t, n, "own", v1beta1.RunnerJob)
	n.Phase("db", v1beta1.PhaseBlocked, makesNoJobs)
	h.Equal(t, "applies", n.Record("db").Epoch, 0)
}

func TestModeJobIsBlockedOnAProviderWithNoJobs(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", h.Inline(suite.Says("one")), n.Config("own", v1beta1.ProviderConfigSpec{}))
	applied(t, n, "db")

	setRunnerMode(t, n, "own", v1beta1.RunnerJob)
	n.Phase("db", v1beta1.PhaseBlocked, "ProviderConfig own has runner.mode: Job", makesNoJobs)
	setRunnerMode(t, n, "own", v1beta1.RunnerLocal)
	n.Ready("db")
	h.Equal(t, "applies", n.Record("db").Epoch, 1)
}

func TestSchemaOfTheRunner(t *testing.T) {
	t.Parallel()
	const needJob, notTheProviders, oneKind = "need mode: Job", "neither the provider's files nor its identity", "exactly one of secret"
	pod := func(fields string) string { return "mode: Job, podTemplate: {" + fields + "}" }
	n := h.Shared(t).Tenant(t)
	// An empty want means that the fields are accepted.
	for runner, want := range (texts{
		`mode: Local`: "",
		`mode: Job, serviceAccountName: a.b, accelerate: false, useProviderIdentity: false`:                                             "",
		pod(`resources: {limits: {cpu: 1, memory: 1Gi}}, volumes: [{name: v, emptyDir: {}}], volumeMounts: [{name: v, mountPath: /a}]`): "",

		`mode: job`:                            "supported values",
		`serviceAccountName: a`:                needJob,
		`mode: Local, podTemplate: {}`:         needJob,
		`mode: Job, serviceAccountName: a/b`:   "serviceAccountName",
		`mode: Job, useProviderIdentity: true`: notTheProviders,
		`mode: Job, hostPaths: [{path: /a}]`:   notTheProviders,

		pod(`volumes: [{name: v}]`):                                      oneKind,
		pod(`volumes: [{name: v, emptyDir: {}, secret: {}}]`):            oneKind,
		pod(`volumes: [{name: v, emptyDir: {}}, {name: v, secret: {}}]`): "Duplicate",
		pod(`volumes: [{name: V, emptyDir: {}}]`):                        "volumes[0].name",
		pod(`volumes: [{name: v, hostPath: {path: /}}]`):                 "unknown field",
		pod(`volumeMounts: [{name: v, mountPath: a}]`):                   "mountPath",
		pod(`resources: {limits: {memory: lots}}`):                       "limits.memory",
		pod(`securityContext: {runAsUser: 0}`):                           "unknown field",
	}) {
		for _, kind := range [][2]string{
			{v1beta1.SchemeGroupVersion.String(), v1beta1.ProviderConfigKind},
			{v1beta1.SchemeGroupVersion.String(), v1beta1.ClusterProviderConfigKind},
			{cluster.SchemeGroupVersion.String(), v1beta1.ProviderConfigKind},
		} {
			obj := &unstructured.Unstructured{}
			h.Must(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: a, namespace: %s}, spec: {runner: {%s}}}", kind[0], kind[1], n.Namespace, runner), obj))
			err := n.Cluster.Client.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation("Strict"))
			switch {
			case (err == nil) != (want == ""):
				t.Errorf("%s with %s: got %v, want %q", kind, runner, err, want)
			case err != nil:
				h.Contains(t, err.Error(), want)
			}
		}
	}
}
