package migrate

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

func reconciled(backend, spec string) string {
	return `{apiVersion: tf-reconcile.lego.com/v1alpha1, kind: Workspace, metadata: {name: iam}, status: {currentRender: x}, spec: {terraformVersion: 1.11.2, backend: {` + backend + `},
		providerSpecs: [{name: aws, source: hashicorp/aws}], module: {name: my-role, source: acme/iam/aws, version: 1.0.0, inputs: {names: [a, 1]}}, ` + spec + "}}"
}

const wrapped = `terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}
provider "aws" {
}
module "my-role" {
  source  = "acme/iam/aws"
  version = "1.0.0"
  names   = ["a", 1]
}
`

func TestReconcilerWorkspaces(t *testing.T) {
	table(t, []row{
		{
			name: "the module stays under its name, and the state in the default workspace",
			old:  []string{reconciled("type: s3, inputs: {bucket: b, key: k, assume_role: {role_arn: r}}", "preventDestroy: true, planHistoryLimit: 5, authentication: {aws: {roleARN: r}}")},
			want: []string{
				`{kind: ProviderConfig, metadata: {name: kube-tf-reconciler-iam}, spec: {backend: {type: s3, config: {bucket: b, key: k, assume_role: null}}}}`,
				fmt.Sprintf(`{spec: {managementPolicies: [Observe, Create, Update, LateInitialize],
					forProvider: {source: Inline, module: %q, engineWorkspace: default, engine: {name: Terraform, version: 1.11.2}}}}`, wrapped),
			},
			says: []string{
				"stays in the s3 backend (bucket b, key k, workspace default)", "modules with acme/iam/aws", "allowTenantCode, for an inline module",
				"spec.backend.inputs.assume_role: ", "spec.planHistoryLimit: ", "spec.authentication.aws: ", `{"spec":{"destroy":"skip"}}`,
			},
		},
		{
			name: "tokens and the CLI configuration become credentials",
			old:  []string{reconciled("type: local", "destroy: manual, terraformRC: rc, authentication: {tokens: [{secretKeyRef: {name: s, key: k}, filePathEnv: JWT_FILE}]}")},
			want: []string{
				`{kind: Secret, data: {terraformrc: ` + encoded("rc") + `}}`,
				`{spec: {credentials: [{filename: .terraformrc, source: Secret, secretRef: {name: kube-tf-reconciler-iam-cli, key: terraformrc}},
					{filename: jwt_file-token, source: Secret, secretRef: {name: s, key: k}}]}}`,
				`{spec: {managementPolicies: null, forProvider: {env: [{name: JWT_FILE, value: jwt_file-token}]}}}`,
			},
			says: []string{"only on the old pod's disk", "/workspaces/team/iam/terraform.tfstate"},
		},
		{
			name: "a state in a Secret is copied",
			old:  []string{reconciled("type: kubernetes, inputs: {secret_suffix: x, in_cluster_config: true}", "")},
			want: []string{`{spec: {backend: {type: local, config: null}}}`, "{}"}, says: []string{"Secret default/tfstate-default-x"},
		},
		{name: "no backend", old: []string{reconciled("", "")}, fails: "spec.backend.type"},
	})
}

func TestInputsStayText(t *testing.T) {
	for _, text := range []string{`${file("/etc/passwd")}`, "%{ if true }", "\"\n}\nresource \"a\" \"b\" {", "größe 日本 \\n"} {
		spec := &reconcilerSpec{}
		value, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		spec.Module.Name, spec.Module.Source, spec.Module.Inputs = "m", "a/b/c", map[string]json.RawMessage{"v": value}
		root, err := wrapper(spec)
		if err != nil {
			t.Fatal(err)
		}
		body, err := tfconfig.ParseHCL("main.tf", []byte(root))
		if err != nil {
			t.Fatal(err)
		}
		got, diags := body.Blocks[0].Body.Attributes["v"].Expr.Value(nil)
		if diags.HasErrors() || got.AsString() != text || len(body.Blocks) != 1 {
			t.Errorf("%q became:\n%s", text, root)
		}
	}
}
