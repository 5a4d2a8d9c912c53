package migrate

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

func terraform(spec string) string {
	return "{apiVersion: infra.contrib.fluxcd.io/v1alpha2, kind: Terraform, metadata: {name: net}, spec: {interval: 10m, sourceRef: {kind: GitRepository, name: repo}, " + spec + "}}"
}

func custom(configuration string) string {
	return fmt.Sprintf("backendConfig: {customConfiguration: %q}", configuration)
}

var onTofu = []string{"--engine", "opentofu"}

func TestTofuControllerObjects(t *testing.T) {
	const settings = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hush, b: hush}}"
	table(t, []row{
		{
			name: "the defaults", old: []string{terraform("path: ./envs/prod/, approvePlan: auto, writeOutputsToSecret: {name: out}")}, args: onTofu,
			want: []string{
				`{kind: ProviderConfig, metadata: {namespace: team, name: tofu-controller-net}, spec: {backend: {type: local}}}`,
				`{metadata: {annotations: {crossplane.io/poll-interval: 10m0s}}, spec: {managementPolicies: [Observe, Create, Update, LateInitialize], writeConnectionSecretToRef: {name: out},
				  forProvider: {source: Flux, module: "GitRepository::team/repo", entrypoint: envs/prod, engineWorkspace: default, approvalPolicy: Manual, requireExistingState: true}}}`,
			},
			says:   []string{"Secret team/tfstate-default-net", `"approvalPolicy":"Auto"`, "kubectl delete secret/out"},
			silent: []string{"allowTenantCode", "Not carried over", "auto.tfvars"},
		},
		{
			name: "rules and flags", args: onTofu,
			old: []string{terraform(`workspace: prod, backendConfig: {secretSuffix: x}, destroyResourcesOnDeletion: true, disableDriftDetection: true, targets: [a.b], parallelism: 2,
				tfstate: {lockTimeout: 30s}, plan: {lock: false}, dependsOn: [{name: a}, {name: b, namespace: other}]`)},
			want: []string{"{}", `{spec: {managementPolicies: null, forProvider: {engineWorkspace: prod, driftPolicy: Ignore, dependsOn: [{name: a}],
				planArgs: [-target=a.b, -lock=false, -lock-timeout=30s], applyArgs: [-parallelism=2], destroyArgs: [-target=a.b]}}}`},
			says: []string{"Secret team/tfstate-prod-x", "spec.dependsOn[1]: ", "allowTenantCode, for applyArgs, destroyArgs, planArgs"},
		},
		{name: "planOnly becomes the policy Observe", old: []string{terraform("planOnly: true")}, args: onTofu, want: []string{"{}", `{spec: {managementPolicies: [Observe]}}`}},
		{
			name: "fields with no counterpart", args: onTofu,
			old: []string{terraform(`force: false, upgradeOnInit: true, serviceAccountName: aws, webhooks: [{url: u}], shiny: 1, approvePlan: plan-main-1, values: {a: "${{ .x.y }}"},
				writeOutputsToSecret: {name: o, outputs: [a]}, runnerPodTemplate: {spec: {image: i}}, varsFrom: [{kind: Secret, name: gone}]`)},
			says: []string{
				"at their defaults: spec.force, spec.upgradeOnInit.", "spec.serviceAccountName: ", "spec.webhooks: ", "spec.shiny: this field is unknown", "spec.approvePlan: ", "spec.values: ",
				"spec.writeOutputsToSecret.outputs: ", "spec.runnerPodTemplate.spec.image: ", "spec.varsFrom[0]: Secret gone is not among the manifests",
			},
		},
		{
			name: "varsFrom beats vars, and no value is read out", args: onTofu,
			old: []string{settings, terraform(`values: {v: 1}, vars: [{name: a, value: weak}, {name: list, value: [1, {x: true}]}],
				varsFrom: [{kind: Secret, name: s}, {kind: ConfigMap, name: c, varsKeys: ["k:b"]}]`)},
			want: []string{"{}", `{spec: {forProvider: {varmap: {a: null, list: [1, {x: true}], values: {v: 1}},
				vars: [{key: a, secretKeyRef: {name: s, key: a}}, {key: b, configMapKeyRef: {name: c, key: k}}]}}}`},
			says:   []string{"sort after generated.auto.tfvars.json"},
			silent: []string{"hush"},
		},
		{
			name: "tfVarsFiles beat vars, and are given from the top of the source", args: onTofu,
			old: []string{terraform("path: envs/prod, vars: [{name: a, value: 1}], tfVarsFiles: [./common.tfvars, envs/prod/p.tfvars]")},
			want: []string{`{kind: ConfigMap, data: {vars.tfvars.json: '{"a":1}'}}`, "{}", `{spec: {forProvider: {varmap: null, varFiles: [
				{source: ConfigMapKey, configMapKeyRef: {name: tofu-controller-net-vars, key: vars.tfvars.json}}, {source: Module, path: ../../common.tfvars}, {source: Module, path: p.tfvars}]}}}`},
		},
		{
			name: "the runner's environment and files", args: onTofu,
			old: []string{settings, "{apiVersion: v1, kind: Secret, metadata: {name: rc}, stringData: {my.tfrc: x}}", terraform(`cliConfigSecretRef: {name: rc},
				fileMappings: [{secretRef: {name: s, key: a}, location: workspace, path: ./key}, {secretRef: {name: s, key: b}, location: home, path: .ssh/id}],
				runnerPodTemplate: {spec: {envFrom: [{prefix: P_, secretRef: {name: s}}], env: [{name: P_b, value: v}, {name: POD, valueFrom: {fieldRef: {fieldPath: x}}}]}}`)},
			want: []string{
				`{spec: {credentials: [{filename: key, source: Secret, secretRef: {name: s, key: a}}, {filename: .terraformrc, source: Secret, secretRef: {name: rc, key: my.tfrc}}]}}`,
				`{spec: {forProvider: {env: [{name: P_a, secretKeyRef: {name: s, key: a}}, {name: P_b, value: v}]}}}`,
			},
			says: []string{"spec.fileMappings[1]: ", "spec.runnerPodTemplate.spec.env[1]: "},
		},
		{
			name: "a custom backend stays, and beats the module's", args: onTofu,
			old:  []string{terraform(custom("backend \"s3\" {\r\n bucket = \"b\"\r\n encrypt = true\r\n endpoints = {s3 = \"e\"}\r\n}"))},
			want: []string{`{spec: {backend: {type: s3, config: {bucket: b, encrypt: true, endpoints: {s3: e}}}}}`, `{spec: {forProvider: {files: null, engineWorkspace: default}}}`},
		},
		{
			name: "a backend with expressions stays an override file", args: onTofu,
			old:  []string{terraform(custom("backend \"s3\" {\n bucket = var.b\n}"))},
			want: []string{`{spec: {backend: null}}`, `{spec: {forProvider: {files: {backend_override.tf: "terraform {\nbackend \"s3\" {\n bucket = var.b\n}\n}\n"}}}}`},
		},
		{
			name: "settings from a Secret are never printed", args: onTofu,
			old: []string{
				"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {bucket: hush}}",
				terraform(custom(`backend "s3" {}`) + ", backendConfigsFrom: [{kind: Secret, name: s}]"),
			},
			want: []string{
				`{spec: {credentials: [{filename: settings.tfbackend, source: Secret, secretRef: {name: tofu-controller-net-backend, key: settings.tfbackend}}]}}`,
				`{spec: {forProvider: {initArgs: [-backend-config=settings.tfbackend]}}}`,
			},
			says: []string{"Only --create makes it"}, silent: []string{"hush"},
		},
		{
			name: "the module's own backend", old: []string{terraform("backendConfig: {disable: true}")}, args: onTofu,
			want: []string{`{spec: {backend: null}}`, "{}"}, says: []string{"the backend that the module declares"},
		},
		{
			name: "a cloud's token goes to a Secret", old: []string{terraform("cloud: {organization: o, hostname: my-tfe.example, token: t, workspaces: {name: w}}")}, args: onTofu,
			want: []string{`{kind: Secret, data: {token: dA==}}`, `{spec: {backend: null}}`,
				`{spec: {forProvider: {env: [{name: TF_TOKEN_my__tfe_example, secretKeyRef: {name: tofu-controller-net-cloud, key: token}}]}}}`},
			says: []string{"stays in the cloud backend"},
		},
		{name: "a missing source is refused", old: []string{"{apiVersion: infra.contrib.fluxcd.io/v1alpha1, kind: Terraform, metadata: {name: a}}"}, fails: "spec.sourceRef"},
		{name: "a later version", old: []string{"{apiVersion: infra.contrib.fluxcd.io/v2, kind: Terraform, metadata: {name: a}}"}, fails: "use v1alpha2 or v1alpha1"},
	})
}

func TestTheStateTellsTheEngine(t *testing.T) {
	const name, builtIn = "tfstate-default-net", "terraform.io/builtin/terraform"
	old := terraform("")
	engine := func(fields string) []string {
		return []string{"{}", "{spec: {forProvider: {engine: {" + fields + "}}}}"}
	}
	packed := blob.Of([]byte(stateText("1.9.8", "registry.terraform.io/a/b"))).Data
	table(t, []row{
		{name: "OpenTofu's registry", old: []string{old, stateSecret("1.12.1", "registry.opentofu.org/a/b")}, want: engine("name: OpenTofu, version: null")},
		{name: "Terraform's registry, in a state split over two Secrets", old: []string{old, secretOf(name, packed[:20]), secretOf(name+"-part-1", packed[20:])}, want: engine("name: Terraform, version: 1.9.8")},
		{name: "a version before OpenTofu", old: []string{old, stateSecret("1.3.9", builtIn)}, want: engine("name: Terraform, version: 1.3.9")},
		{
			name: "the flags override the state", old: []string{old, stateSecret("1.3.9", builtIn)},
			args: []string{"--engine=OpenTofu", "--engine-version=1.9.0"}, want: engine("name: OpenTofu, version: 1.9.0"),
		},
		{name: "a state that shows no engine needs --engine", old: []string{old, stateSecret("1.9.0", builtIn)}, fails: "give --engine"},
		{name: "no state", old: []string{old}, fails: "give --engine"},
		{name: "an unknown --engine is refused", old: []string{old}, args: []string{"--engine=pulumi"}, fails: "use OpenTofu or Terraform"},
		{
			name: "an operator with a fixed engine ignores --engine", old: []string{legacy(inline)}, args: onTofu,
			want: engine("name: Terraform")[1:], says: []string{"--engine is ignored"},
		},
	})
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
