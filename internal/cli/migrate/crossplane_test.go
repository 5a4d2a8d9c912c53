package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const (
	inClusterBackend = "terraform {\n  backend \"kubernetes\" {\n    secret_suffix = \"pc\"\n    namespace = \"states\"\n    in_cluster_config = true\n  }\n}\n"
	s3Backend        = "terraform {\n  backend \"s3\" {\n    bucket = \"b\"\n    key = \"k\"\n  }\n}\n"
	awsProvider      = "provider \"aws\" {}\n"

	inline = `source: Inline, module: "locals {}"`
	remote = `source: Remote, module: "git::https://git.example.com/m.git?ref=v1"`
)

func workspace(group, metadata, forProvider, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1beta1, kind: Workspace, metadata: {%s}, spec: {forProvider: {%s}, %s}}", group, metadata, forProvider, spec)
}

func providerConfig(group, kind, configuration, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1beta1, kind: %s, metadata: {name: default}, spec: {configuration: %q, %s}}", group, kind, configuration, spec)
}

// legacy and legacyConfig return objects of provider-terraform's cluster-scoped kinds.
func legacy(forProvider string) string {
	return workspace("tf.upbound.io", "name: db", forProvider, "")
}

func legacyConfig(configuration string) string {
	return providerConfig("tf.upbound.io", "ProviderConfig", configuration, "")
}

func TestCrossplaneWorkspaces(t *testing.T) {
	table(t, []row{
		{
			name: "a cluster-scoped Workspace keeps its fields, tenant and Terraform workspace",
			old: []string{legacyConfig(s3Backend), workspace("tf.upbound.io",
				`name: db-x7, uid: u, resourceVersion: "4", labels: {crossplane.io/claim-namespace: shop, tier: gold}, annotations: {crossplane.io/external-name: orders}`,
				remote+`, entrypoint: ../a/../b, remotePullPolicy: IfNotPresent, vars: [{key: a, value: ""}], varmap: {size: 1}, planArgs: [-target, a.b],
				varFiles: [{source: SecretKey, secretKeyRef: {namespace: x, name: s, key: v.json}}], env: [{name: A, value: b}], enableTerraformCLILogging: true`,
				"deletionPolicy: Orphan, writeConnectionSecretToRef: {namespace: shop, name: out}")},
			want: []string{
				fmt.Sprintf(`{apiVersion: iac.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: provider-terraform-default}, spec: {configuration: %q, backend: null, runner: null}}`, s3Backend),
				`{apiVersion: iac.crossplane.io/v1beta1, kind: Workspace, status: null,
				  metadata: {name: db-x7, namespace: null, uid: null, resourceVersion: null, labels: {crossplane.io/claim-namespace: shop, tier: gold},
				    annotations: {crossplane.io/external-name: orders, crossplane.io/paused: "true"}},
				  spec: {deletionPolicy: Orphan, providerConfigRef: {name: provider-terraform-default}, writeConnectionSecretToRef: {namespace: shop, name: out},
				    forProvider: {approvalPolicy: Manual, requireExistingState: true, engine: {name: Terraform, version: 1.5.7}, engineWorkspace: null,
				      entrypoint: a/b, remotePullPolicy: IfNotPresent, vars: [{key: a, value: ""}], varmap: {size: 1}, ignoreUndeclaredVariables: true,
				      planArgs: [-target, a.b], enableTerraformCLILogging: true,
				      varFiles: [{source: SecretKey, format: HCL, secretKeyRef: {namespace: x, name: s, key: v.json}}], env: [{name: A, value: b}]}}}`,
			},
			says: []string{
				"stays in the s3 backend (bucket b, key k, workspace orders)", "for namespace shop needs modules with git::https://git.example.com/m.git?ref=v1",
				"providerConfigs with provider-terraform-default; allowTenantCode", `kubectl patch secret/out --type=merge -p '{"metadata":{"ownerReferences":null}}' -n shop`,
			},
			silent: []string{"Not carried over"},
		},
		{
			name: "a namespaced Workspace of provider-opentofu keeps its own config",
			old: []string{
				providerConfig("opentofu.m.upbound.io", "ProviderConfig", s3Backend, `credentials: [
					{filename: a, source: Secret, secretRef: {namespace: elsewhere, name: s, key: k}}, {filename: b, source: Environment, env: {name: B}}]`),
				workspace("opentofu.m.upbound.io", "name: db", remote, "providerConfigRef: {kind: ProviderConfig, name: default}, managementPolicies: [Observe]"),
			},
			want: []string{
				`{apiVersion: iac.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {namespace: team, name: provider-opentofu-default},
				  spec: {credentials: [{filename: a, source: Secret, secretRef: {name: s, key: k}}]}}`,
				`{apiVersion: iac.m.crossplane.io/v1beta1, metadata: {namespace: team}, spec: {managementPolicies: [Observe],
				  providerConfigRef: {kind: ProviderConfig, name: provider-opentofu-default}, forProvider: {engine: {name: OpenTofu, version: null}}}}`,
			},
			says: []string{"spec.credentials[1]: only a shared config"}, silent: []string{"allowTenantCode", "deletionPolicy"},
		},
		{
			name: "unknown fields are named at any depth",
			old: []string{
				providerConfig("tf.upbound.io", "ProviderConfig", s3Backend, "cache: 1"),
				workspace("tf.upbound.io", "name: db, lables: {a: b}", inline+", varMap: {a: 1}, vars: [{key: a, value: b, kind: c}]", "publishConnectionDetailsTo: {name: a}"),
			},
			says: []string{"spec.cache: ", "metadata.lables: ", "spec.forProvider.varMap: ", "spec.forProvider.vars[0].kind: ", "spec.publishConnectionDetailsTo: "},
		},
		{
			name:   "what the provider would refuse is named and left out",
			old:    []string{legacy(inline + ", initArgs: [-upgrade, -plugin-dir, /hush, -lockfile=readonly], env: [{name: TF_CLI_ARGS, value: hush}, {name: A, value: b}]")},
			want:   []string{`{spec: {forProvider: {initArgs: [-upgrade], env: [{name: A, value: b}]}}}`},
			says:   []string{"-plugin-dir is not supported", "-lockfile is not supported", "env TF_CLI_ARGS: ", "ProviderConfig default is not among the manifests"},
			silent: []string{"hush"},
		},
		{
			name: "marks of other tools stay behind, and their owner is stopped first",
			old: []string{workspace("tf.upbound.io", `name: db, labels: {app.kubernetes.io/instance: app}, annotations: {kubectl.kubernetes.io/last-applied-configuration: x},
				ownerReferences: [{apiVersion: acme.example/v1, kind: XDB, name: x, uid: u, controller: true}]`, inline, "")},
			args: []string{"--context", "my prod"},
			want: []string{`{metadata: {labels: null, ownerReferences: null, annotations: {kubectl.kubernetes.io/last-applied-configuration: null}}}`},
			says: []string{"metadata.labels[app.kubernetes.io/instance]", "1. A deployment tool manages", "2. XDB x would undo", "xdb.acme.example/x crossplane.io/paused=true '--context=my prod'"},
		},
		{
			name: "a Flux source is spelled as here, in the tenant's namespace",
			old:  []string{workspace("tf.m.upbound.io", "name: db", `source: Flux, module: "ocirepository::flux-system/m"`, "")},
			want: []string{`{spec: {forProvider: {module: "OCIRepository::team/m"}}}`}, says: []string{"Create OCIRepository m in team"},
		},
		{
			name: "Workspaces with the same external name get separate records",
			old: []string{
				workspace("tf.upbound.io", "name: a, annotations: {crossplane.io/external-name: w}", remote, ""),
				workspace("tf.upbound.io", "name: b, annotations: {crossplane.io/external-name: w}", remote, ""),
				workspace("tf.upbound.io", "name: c, annotations: {crossplane.io/external-name: default}", remote, ""),
			},
			want: []string{
				`{metadata: {annotations: {crossplane.io/external-name: w}}}`,
				`{metadata: {annotations: {crossplane.io/external-name: null}}, spec: {forProvider: {engineWorkspace: w}}}`,
				`{metadata: {annotations: {crossplane.io/external-name: null}}, spec: {forProvider: {engineWorkspace: default}}}`,
			},
			says: []string{"/a --create\n", "/b --create --own-name\n", "/c --create\n"},
		},
		{
			name: "--own-name gives a separate record",
			old:  []string{workspace("tf.upbound.io", "name: b, annotations: {crossplane.io/external-name: w}", remote, "")}, args: []string{"--own-name"},
			want: []string{`{metadata: {annotations: {crossplane.io/external-name: null}}, spec: {forProvider: {engineWorkspace: w}}}`},
			says: []string{"/b --create --own-name\n"},
		},
		{
			name: "an unlabelled manifest may be synced, so the orphan patch is repeated", old: []string{legacy(inline)},
			says: []string{"1. If Argo CD, Flux or another tool", `"managementPolicies":["Observe"]}}'` + "\n        kubectl delete workspace.tf.upbound.io/db"},
		},
		{
			name: "two Workspaces with the same state are refused",
			old: []string{
				providerConfig("tf.m.upbound.io", "ClusterProviderConfig", s3Backend, ""),
				workspace("tf.m.upbound.io", "name: db, namespace: a", inline, ""), workspace("tf.m.upbound.io", "name: db, namespace: b", inline, ""),
			},
			fails: "it has the same one as Workspace.tf.m.upbound.io a/db",
		},
		{name: "two Workspaces with the same name are refused", old: []string{legacy(inline), workspace("opentofu.upbound.io", "name: db", inline, "")}, fails: "same name"},
		{name: "a duplicate is refused", old: []string{legacy(inline), legacy(inline)}, fails: "given twice"},
		{name: "a number for text", old: []string{legacy(inline + ", vars: [{key: a, value: 1}]")}, fails: "value cannot be a number"},
		{name: "no name", old: []string{workspace("tf.upbound.io", "generateName: db-", inline, "")}, fails: "metadata.name"},
		{name: "a Workspace that is being deleted is refused", old: []string{workspace("tf.upbound.io", `name: db, deletionTimestamp: "2026-01-01T00:00:00Z"`, inline, "")}, fails: "being deleted"},
		{name: "an address that cannot be fetched", old: []string{legacy(`source: Remote, module: "hg::https://example.com/m"`)}, fails: "cannot be fetched"},
		{name: "input with no known kind is refused", old: []string{"{apiVersion: v1, kind: Service, metadata: {name: a}}"}, fails: "nothing to convert"},
	})
}

func TestCrossplaneStates(t *testing.T) {
	file := filepath.Join(t.TempDir(), "état 1.tfstate")
	if err := os.WriteFile(file, []byte("\ufeff"+stateText("1.4.6", "p")), 0o600); err != nil {
		t.Fatal(err)
	}
	table(t, []row{
		{
			name: "a state in a Secret is copied, and the config loses its backend",
			old:  []string{legacyConfig(awsProvider + inClusterBackend), legacy(remote)},
			want: []string{fmt.Sprintf(`{metadata: {name: provider-terraform-default}, spec: {configuration: %q, backend: {type: local}, runner: null}}`, awsProvider), "{}"},
			says: []string{"copied from Secret states/tfstate-db-pc"},
		},
		{
			name: "a config without Workspaces also loses its backend",
			old:  []string{legacyConfig(inClusterBackend)},
			want: []string{`{metadata: {name: provider-terraform-default}, spec: {configuration: null, backend: {type: local}}}`},
		},
		{
			name: "the backend's settings come from the module, backendFile, initArgs and env",
			old: []string{
				providerConfig("tf.upbound.io", "ProviderConfig", "", `backendFile: "secret_suffix = \"file\"\r\nin_cluster_config = true"`),
				legacy(`source: Inline, inlineFormat: JSON, module: '{"terraform": {"backend": {"kubernetes": {"secret_suffix": "module"}}}}',
					initArgs: [-backend-config, secret_suffix=arg, -upgrade], env: [{name: KUBE_NAMESPACE, value: env}]`),
			},
			want: []string{
				`{metadata: {name: provider-terraform-default-built-in}, spec: {backend: {type: local}, backendFile: null}}`,
				`{spec: {providerConfigRef: {name: provider-terraform-default-built-in}, forProvider: {initArgs: [-upgrade]}}}`,
			},
			says: []string{"Secret env/tfstate-db-arg", "spec.backendFile: "},
		},
		{
			name: "a file of settings could name another Secret",
			old:  []string{legacyConfig(inClusterBackend), legacy(remote + ", initArgs: [-backend-config=prod.tfbackend]")},
			says: []string{"in a Secret that cannot be named", "--create --state db.tfstate"},
		},
		{
			name: "--keep-backend leaves the state in its Secret, with the provider's identity",
			old:  []string{legacyConfig(inClusterBackend), legacy(remote)}, args: []string{"--keep-backend"},
			want: []string{fmt.Sprintf(`{spec: {configuration: %q, backend: null, runner: {useProviderIdentity: true}}}`, inClusterBackend), "{}"},
			says: []string{"stays in the kubernetes backend", "has the provider's rights"},
		},
		{
			name: "--keep-backend is refused for a namespace's own config",
			old: []string{
				providerConfig("tf.m.upbound.io", "ProviderConfig", inClusterBackend, ""),
				workspace("tf.m.upbound.io", "name: db", remote, "providerConfigRef: {kind: ProviderConfig, name: default}"),
			},
			args: []string{"--keep-backend"}, fails: "only a shared config",
		},
		{
			name: "with no backend the state is in the old pod",
			old:  []string{legacyConfig(""), workspace("tf.upbound.io", "name: db, uid: u1", inline, "")},
			says: []string{"only on the old pod's disk", "-- cat /tf/u1/terraform.tfstate.d/db/terraform.tfstate > db.tfstate"},
		},
		{
			name: "--state is never written to a backend of the module's, and tells the version",
			old:  []string{legacyConfig(""), legacy(remote)}, args: []string{"--state", file},
			want: []string{`{spec: {backend: {type: local}}}`, `{spec: {forProvider: {engine: {version: 1.4.6}}}}`}, says: []string{"'--state=" + file + "'"},
		},
		{
			name: "--state is fetched again once the old controller has stopped",
			old:  []string{legacyConfig(""), legacy(inline)}, args: []string{"--state", file},
			says: []string{"2. Stop the old controller", "3. Fetch the state again", ".new' && mv '" + file + ".new' '" + file + "'", "4. Create the Workspace with that state"},
		},
		{
			name: "a backend that cannot create workspaces gets engineWorkspace",
			old:  []string{legacyConfig("terraform {\n cloud {\n workspaces {\n tags = [\"a\"]\n }\n }\n}"), legacy(remote)},
			want: []string{"{}", `{spec: {forProvider: {engineWorkspace: db}}}`},
		},
		{name: "--state is refused if the state stays in its backend", old: []string{legacyConfig(s3Backend), legacy(remote)}, args: []string{"--state", file}, fails: "leave --state out"},
		{name: "--state is refused for two Workspaces", old: []string{legacy(remote), workspace("tf.upbound.io", "name: b", remote, "")}, args: []string{"--state", file}, fails: "is for one object"},
		{name: "--state must be a state", old: []string{legacy(remote)}, args: []string{"--state", os.DevNull}, fails: "not a whole state file"},
		{name: "a configuration that is not HCL", old: []string{legacyConfig("terraform {"), legacy(remote)}, fails: "spec.configuration"},
	})
}
