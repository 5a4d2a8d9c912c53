package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// terraformSpec is the spec of tofu-controller's kind Terraform.
type terraformSpec struct {
	SourceRef struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Namespace  string `json:"namespace"`
		Name       string `json:"name"`
	} `json:"sourceRef"`
	Path      string `json:"path"`
	Workspace string `json:"workspace"`

	BackendConfig      *terraformBackend `json:"backendConfig"`
	BackendConfigsFrom []struct {
		terraformReference

		Keys []string `json:"keys"`
	} `json:"backendConfigsFrom"`
	Cloud *terraformCloud `json:"cloud"`

	Vars []struct {
		Name  string          `json:"name"`
		Value json.RawMessage `json:"value"`
	} `json:"vars"`
	VarsFrom []struct {
		terraformReference

		Keys []string `json:"varsKeys"`
	} `json:"varsFrom"`
	Values       json.RawMessage `json:"values"`
	TfVarsFiles  []string        `json:"tfVarsFiles"`
	FileMappings []struct {
		SecretRef struct {
			Name string `json:"name"`
			Key  string `json:"key"`
		} `json:"secretRef"`
		Location string `json:"location"`
		Path     string `json:"path"`
	} `json:"fileMappings"`
	CLIConfig *corev1.SecretReference `json:"cliConfigSecretRef"`
	RunnerPod struct {
		Spec struct {
			Env     []corev1.EnvVar        `json:"env"`
			EnvFrom []corev1.EnvFromSource `json:"envFrom"`
		} `json:"spec"`
	} `json:"runnerPodTemplate"`
	Outputs *xpv2.LocalSecretReference `json:"writeOutputsToSecret"`

	ApprovePlan           string                   `json:"approvePlan"`
	PlanOnly              bool                     `json:"planOnly"`
	Suspend               bool                     `json:"suspend"`
	Interval              metav1.Duration          `json:"interval"`
	DisableDriftDetection bool                     `json:"disableDriftDetection"`
	DestroyOnDeletion     bool                     `json:"destroyResourcesOnDeletion"`
	DependsOn             []corev1.SecretReference `json:"dependsOn"`
	Targets               []string                 `json:"targets"`
	Parallelism           int                      `json:"parallelism"`
	Plan                  struct {
		Lock *bool `json:"lock"`
	} `json:"plan"`
	State struct {
		LockTimeout metav1.Duration `json:"lockTimeout"`
	} `json:"tfstate"`
}

// A terraformReference names a Secret or a ConfigMap.
type terraformReference struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

const (
	noRunnerPod = "runs have no pod of their own"
	ownRetries  = "a failed run is tried again after 5 seconds, doubling up to 15 minutes"
)

var terraformGaps = map[string]gap{
	"spec.alwaysCleanupRunnerPod":                   {noRunnerPod, "true"},
	"spec.branchPlanner":                            {why: "create a BranchPlanner"},
	"spec.breakTheGlass":                            {"there is no shell. Use kubectl iac export", "false"},
	"spec.destroy":                                  {"resources are destroyed by deleting the Workspace", "false"},
	"spec.enableInventory":                          {"use kubectl iac state list", "false"},
	"spec.enterprise":                               {why: "it is for another product"},
	"spec.force":                                    {"every plan passes the gate", "false"},
	"spec.healthChecks":                             {why: "use postconditions in the module"},
	"spec.maxRetryInterval":                         {why: ownRetries},
	"spec.readInputsFromSecrets":                    {why: "use vars with secretKeyRef or outputRef"},
	"spec.refreshBeforeApply":                       {"the saved plan is applied as it is", "false"},
	"spec.remediation":                              {why: ownRetries},
	"spec.retryInterval":                            {why: ownRetries},
	"spec.retryStrategy":                            {ownRetries, `"StaticInterval"`},
	"spec.runnerPodTemplate.metadata":               {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.affinity":          {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.hostAliases":       {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.image":             {why: noRunnerPod + ". Programs that the module calls have to be in the provider's image"},
	"spec.runnerPodTemplate.spec.initContainers":    {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.nodeSelector":      {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.priorityClassName": {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.resources":         {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.securityContext":   {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.tolerations":       {why: noRunnerPod},
	"spec.runnerPodTemplate.spec.volumeMounts":      {why: noRunnerPod + ". Give files as the config's credentials"},
	"spec.runnerPodTemplate.spec.volumes":           {why: noRunnerPod + ". Give files as the config's credentials"},
	"spec.runnerTerminationGracePeriodSeconds":      {noRunnerPod, "30"},
	"spec.serviceAccountName":                       {"runs have no ServiceAccount. Give the config keys for whatever it gave access to", `"tf-runner"`},
	"spec.storeReadablePlan":                        {"a readable plan is always kept", `"none"`},
	"spec.tfstate.forceUnlock":                      {"use kubectl iac unlock", `"no"`},
	"spec.tfstate.lockIdentifier":                   {why: "use kubectl iac unlock"},
	"spec.upgradeOnInit":                            {"versions always stay until kubectl iac upgrade", "true"},
	"spec.vars.valueFrom":                           {why: "tofu-controller never read it, and passed null. Use vars with secretKeyRef or configMapKeyRef"},
	"spec.webhooks":                                 {why: "nothing calls out with a plan. Keep approvalPolicy: Manual, and let that service create the Approval"},
	"spec.writeOutputsToSecret.annotations":         {why: "the connection Secret takes none"},
	"spec.writeOutputsToSecret.labels":              {why: "the connection Secret takes none"},
	"spec.writeOutputsToSecret.outputs":             {why: "the connection Secret has every output, under its own name"},
}

func (c *converter) fromTofuController(ctx context.Context, m *migration) error {
	spec, err := decode[terraformSpec](m.old, terraformGaps, &m.findings)
	if err != nil {
		return err
	}
	m.ownConfig()
	m.engineWorkspace = cmp.Or(spec.Workspace, defaultWorkspace)
	m.params.EngineWorkspace = m.engineWorkspace
	m.params.Entrypoint = path.Clean("/" + spec.Path)[1:]
	ref := spec.SourceRef
	if err := m.setFluxSource("spec.sourceRef", ref.Kind, cmp.Or(ref.Namespace, m.meta.Namespace), ref.Name); err != nil {
		return err
	}
	m.takeRules(spec)
	m.takeFlags(spec)
	for _, take := range []func(context.Context, *migration, *terraformSpec) error{c.takeVariables, c.takeEnv, c.takeFiles, c.takeBackend} {
		if err := take(ctx, m, spec); err != nil {
			return err
		}
	}
	return c.chooseEngine(m, "", "")
}

func (m *migration) takeRules(spec *terraformSpec) {
	switch {
	case spec.PlanOnly || spec.ApprovePlan == "disable":
		m.policies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	case !spec.DestroyOnDeletion:
		m.policies = orphaning
	}
	m.automatic = spec.ApprovePlan == "auto" && !spec.PlanOnly
	if spec.ApprovePlan != "" && spec.ApprovePlan != "auto" && spec.ApprovePlan != "disable" {
		m.losef("spec.approvePlan", "it names a plan of the old controller's. Use kubectl iac approve")
	}
	if spec.DisableDriftDetection {
		m.params.DriftPolicy = v1beta1.DriftIgnore
	}
	if spec.Interval.Duration > 0 {
		m.meta.Annotations[meta.AnnotationKeyPollInterval] = max(spec.Interval.Duration, time.Second).String()
	}
	if spec.Outputs != nil && spec.Outputs.Name != "" {
		m.outputs = &xpv2.SecretReference{Namespace: m.meta.Namespace, Name: spec.Outputs.Name}
	}
	for i, d := range spec.DependsOn {
		if d.Namespace != "" && d.Namespace != m.meta.Namespace {
			m.losef(fmt.Sprintf("spec.dependsOn[%d]", i), "a dependency has to be in the Workspace's namespace")
			continue
		}
		m.params.DependsOn = append(m.params.DependsOn, v1beta1.WorkspaceReference{Name: d.Name})
		m.notef("It plans only once %s has been migrated and is Ready. Delete the old %s after this one.", d.Name, d.Name)
	}
}

func (m *migration) takeFlags(spec *terraformSpec) {
	p := &m.params
	for _, target := range spec.Targets {
		p.PlanArgs, p.DestroyArgs = append(p.PlanArgs, "-target="+target), append(p.DestroyArgs, "-target="+target)
	}
	if lock := spec.Plan.Lock; lock != nil && !*lock {
		p.PlanArgs = append(p.PlanArgs, "-lock=false")
	}
	if timeout := spec.State.LockTimeout.Duration; timeout > 0 {
		p.PlanArgs = append(p.PlanArgs, "-lock-timeout="+timeout.String())
	}
	if spec.Parallelism > 0 {
		p.ApplyArgs = append(p.ApplyArgs, "-parallelism="+strconv.Itoa(spec.Parallelism))
	}
}
