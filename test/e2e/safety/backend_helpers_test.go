package safety

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// A backend is a real state backend that a test can inspect without going through the provider.
type backend interface {
	config(n *h.Tenant) v1beta1.ProviderConfigSpec

	// state returns the state of an engine workspace, or "" if there is none.
	state(workspace string) string

	// lock takes a workspace's lock as another engine would.
	lock(workspace, id, info string)
	locked(workspace string) bool
}

// One moto serves every test, each with a bucket of its own.
var (
	stopMoto = func() {}
	moto     = sync.OnceValues(func() (string, error) {
		set, err := tools.Find()
		if err != nil {
			return "", err
		}
		endpoint, stop, err := set.Moto(context.Background())
		if err == nil {
			stopMoto = stop
		}
		return endpoint, err
	})
)

// A bucket is the s3 backend with one key.
type bucket struct {
	t                   *testing.T
	client              *s3.Client
	endpoint, name, key string
}

func newBucket(t *testing.T, n *h.Tenant) bucket {
	t.Helper()
	endpoint, err := moto()
	h.Must(t, err)
	b := bucket{t: t, endpoint: endpoint, name: n.Namespace, key: "iac.tfstate", client: s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", ""),
	})}
	_, err = b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.name})
	h.Must(t, err)
	return b
}

func (b bucket) settings() string {
	return fmt.Sprintf(`{"bucket": %q, "key": %q, "region": "us-east-1", "use_lockfile": true, "use_path_style": true,
		"skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true}`, b.name, b.key)
}

func (b bucket) config(n *h.Tenant) v1beta1.ProviderConfigSpec {
	n.SetSecret("aws", map[string]string{"secret": "key-for-moto-alone"})
	return v1beta1.ProviderConfigSpec{
		Backend: &v1beta1.Backend{Type: "s3", Config: &runtime.RawExtension{Raw: []byte(b.settings())}},
		Env: []v1beta1.ConfigEnvVar{
			{Name: "AWS_ENDPOINT_URL", Value: b.endpoint},
			{Name: "AWS_ENDPOINT_URL_S3", Value: b.endpoint},
			{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"},
			{Name: "AWS_ACCESS_KEY_ID", Value: "id-for-moto-alone"},
			{Name: "AWS_SECRET_ACCESS_KEY", SecretKeyRef: secretKey(n, "aws", "secret")},
		},
	}
}

// block returns the backend as a module declares it.
func (b bucket) block() string {
	var settings map[string]json.RawMessage
	h.Must(b.t, json.Unmarshal([]byte(b.settings()), &settings))
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&lines, "    %s = %s\n", name, settings[name])
	}
	return "terraform {\n  backend \"s3\" {\n" + lines.String() + "  }\n}\n"
}

func (b bucket) object(workspace string) string {
	if workspace == "default" {
		return b.key
	}
	return "env:/" + workspace + "/" + b.key
}

func (b bucket) get(key string) string {
	b.t.Helper()
	out, err := b.client.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if missing := new(types.NoSuchKey); errors.As(err, &missing) {
		return ""
	}
	h.Must(b.t, err)
	defer out.Body.Close()
	content, err := io.ReadAll(out.Body)
	h.Must(b.t, err)
	return string(content)
}

func (b bucket) put(key, content string) {
	b.t.Helper()
	_, err := b.client.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: strings.NewReader(content)})
	h.Must(b.t, err)
}

func (b bucket) state(workspace string) string    { return b.get(b.object(workspace)) }
func (b bucket) setState(workspace, state string) { b.put(b.object(workspace), state) }
func (b bucket) lock(workspace, _, info string)   { b.put(b.object(workspace)+".tflock", info) }
func (b bucket) locked(workspace string) bool     { return b.get(b.object(workspace)+".tflock") != "" }

func (b bucket) removeState(workspace string) {
	b.t.Helper()
	_, err := b.client.DeleteObject(b.t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.object(workspace))})
	h.Must(b.t, err)
}

// kubernetesBackend keeps states in Secrets, in a tenant's namespace of the test's cluster.
type kubernetesBackend struct {
	t *testing.T
	n *h.Tenant
}

func (s kubernetesBackend) config(n *h.Tenant) v1beta1.ProviderConfigSpec {
	kubeconfig, err := os.ReadFile(n.Cluster.Kubeconfig())
	h.Must(s.t, err)
	n.SetSecret("cluster", map[string]string{"kubeconfig": string(kubeconfig)})
	settings := fmt.Sprintf(`{"namespace": %q, "secret_suffix": "iac", "config_path": "kubeconfig"}`, s.n.Namespace)
	return v1beta1.ProviderConfigSpec{
		Backend:     &v1beta1.Backend{Type: "kubernetes", Config: &runtime.RawExtension{Raw: []byte(settings)}},
		Credentials: []v1beta1.Credential{{Filename: "kubeconfig", Source: xpv2.CredentialsSourceSecret, SecretRef: secretKey(n, "cluster", "kubeconfig")}},
	}
}

func (s kubernetesBackend) state(workspace string) string {
	s.t.Helper()
	data := s.n.Secret("tfstate-" + workspace + "-iac")
	if data == nil {
		return ""
	}
	r, err := gzip.NewReader(bytes.NewBufferString(data["tfstate"]))
	h.Must(s.t, err)
	content, err := io.ReadAll(r)
	h.Must(s.t, err)
	return string(content)
}

func (s kubernetesBackend) lease(workspace string) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{}
	s.n.Read("lock-tfstate-"+workspace+"-iac", lease)
	return lease
}

func (s kubernetesBackend) lock(workspace, id, info string) {
	s.t.Helper()
	lease := s.lease(workspace)
	lease.Annotations, lease.Spec.HolderIdentity = map[string]string{"app.terraform.io/lock-info": info}, &id
	h.Must(s.t, s.n.Cluster.Client.Update(s.t.Context(), lease))
}

func (s kubernetesBackend) locked(workspace string) bool {
	return s.lease(workspace).Spec.HolderIdentity != nil
}

// Resources for stateOf, as Terraform writes them.
const (
	// thing is what ledgerModule makes.
	thing = `{"mode": "managed", "type": "terraform_data", "name": "thing", "provider": "provider[\"terraform.io/builtin/terraform\"]",
		"instances": [{"schema_version": 0, "attributes": {"id": "by-hand", "input": null, "output": null, "triggers_replace": {"value": "a", "type": "string"}}}]}`

	leftover = `{"mode": "managed", "type": "null_resource", "name": "leftover", "provider": "provider[\"registry.terraform.io/hashicorp/null\"]",
		"instances": [{"schema_version": 0, "attributes": {"id": "1", "triggers": null}}]}`
)

// stateOf returns a state that was made without the provider.
func stateOf(lineage string, serial int, resources ...string) string {
	return fmt.Sprintf(`{"version": 4, "terraform_version": "1.5.7", "lineage": %q, "serial": %d,
		"outputs": {"id": {"value": "by-hand", "type": "string"}}, "resources": [%s]}`, lineage, serial, strings.Join(resources, ","))
}
