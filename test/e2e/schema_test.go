package e2e

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestSchemaRefusesContradictions(t *testing.T) {
	t.Parallel()
	const (
		workspace, own, shared = v1beta1.WorkspaceKind, v1beta1.ProviderConfigKind, v1beta1.ClusterProviderConfigKind

		inline = "source: Inline, module: x, "
		ref    = "{name: a, key: b}"
	)
	n := h.Shared(t).Tenant(t)
	// An empty want means that the fields are accepted.
	for _, tc := range []struct{ kind, fields, want string }{
		{workspace, `source: Remote, module: ""`, "needs its address"},
		{workspace, `source: Inline, module: ""`, "needs its text"},
		{workspace, `source: Inline, files: {a.tf: x}`, ""},
		{workspace, `source: Remote`, "needs its address"},
		{workspace, `source: Elsewhere, module: x`, "supported values"},
		{workspace, inline + `moduleVersion: "1.0.0"`, "moduleVersion needs source: Remote"},
		{workspace, inline + `schedule: "0 6 * * *", driftPolicy: Ignore`, "which driftPolicy: Ignore turns off"},
		{workspace, inline + `schedule: "0 6 * * *", driftPolicy: Report`, ""},
		{workspace, inline + `vars: [{key: a}]`, "exactly one of value"},
		{workspace, inline + `vars: [{key: a, value: "", secretKeyRef: ` + ref + `}]`, "exactly one of value"},
		{workspace, inline + `vars: [{key: a, configMapKeyRef: ` + ref + `, outputRef: ` + ref + `}]`, "exactly one of value"},
		{workspace, inline + `vars: [{key: a, value: ""}]`, ""},
		{workspace, inline + `varFiles: [{source: ConfigMapKey, secretKeyRef: ` + ref + `}]`, "needs configMapKeyRef"},
		{workspace, inline + `varFiles: [{source: SecretKey}]`, "needs secretKeyRef"},
		{workspace, inline + `varFiles: [{source: Module}]`, "Module and path go together"},
		{workspace, inline + `varFiles: [{source: SecretKey, secretKeyRef: ` + ref + `, path: a}]`, "Module and path go together"},
		{workspace, inline + `varmap: [a]`, "varmap"},
		{workspace, inline + `providers: [{name: aws}]`, "a source, a version or both"},
		{workspace, inline + `providers: [{name: aws, version: "1"}, {name: aws, version: "2"}]`, "Duplicate"},
		{workspace, inline + `engine: {version: latest}`, "engine.version"},
		{workspace, inline + `engineWorkspace: ../a`, "engineWorkspace"},
		{workspace, inline + `env: [{name: "A=B"}]`, "env[0].name"},
		{workspace, inline + `timeout: soon`, "timeout"},

		{own, `backend: {type: s3}, backendFile: x`, "backend or backendFile, not both"},
		{own, `credentials: [{filename: a, source: Secret}]`, "needs secretRef"},
		{own, `credentials: [{filename: a, source: Environment, env: {name: A}}]`, "only a ClusterProviderConfig"},
		{own, `credentials: [{filename: a, source: Filesystem, fs: {path: a}}]`, "only a ClusterProviderConfig"},
		{own, `runner: {useProviderIdentity: true}`, "only a ClusterProviderConfig"},
		{own, `runner: {useProviderIdentity: false}, credentials: [{filename: a, source: Secret, secretRef: ` + ref + `}]`, ""},

		{shared, `backend: {type: s3}, backendFile: x`, "backend or backendFile, not both"},
		{shared, `credentials: [{filename: a, source: Environment}]`, "needs env"},
		{shared, `credentials: [{filename: a, source: Filesystem}]`, "needs fs"},
		{shared, `credentials: [{filename: a, source: Secret, secretRef: ` + ref + `}]`, "needs a namespace"},
		{shared, `env: [{name: A, secretKeyRef: ` + ref + `}]`, "need a namespace"},
		{shared, `env: [{name: A, configMapKeyRef: ` + ref + `}]`, "need a namespace"},
		{shared, `runner: {useProviderIdentity: true}, env: [{name: A, secretKeyRef: {namespace: a, name: a, key: b}}]`, ""},
	} {
		spec := "{" + tc.fields + "}"
		if tc.kind == workspace {
			spec = "{forProvider: " + spec + "}"
		}
		obj := &unstructured.Unstructured{}
		h.Must(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: a, namespace: %s}, spec: %s}",
			v1beta1.SchemeGroupVersion, tc.kind, n.Namespace, spec), obj))
		err := n.Cluster.Client.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation("Strict"))
		switch {
		case (err == nil) != (tc.want == ""):
			t.Errorf("%s %s: got %v, want %q", tc.kind, spec, err, tc.want)
		case err != nil:
			h.Contains(t, err.Error(), tc.want)
		}
	}
}
