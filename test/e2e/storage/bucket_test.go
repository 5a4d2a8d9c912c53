package storage

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// These are the bucket and the prefix in the docs.
const bucketName, storeURL = "acme-iac", "s3://acme-iac/prod?region=eu-west-1"

// A bucket is an encrypted bucket behind a server that can be down.
type bucket struct {
	admin *s3.Client
	env   []string

	down   atomic.Bool
	signer atomic.Value
}

func newBucket(t *testing.T) *bucket {
	t.Helper()
	moto, err := url.Parse(tools.Moto(t))
	h.Must(t, err)
	b := &bucket{admin: tools.S3(moto.String())}
	_, err = b.admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucketName)})
	h.Must(t, err)
	_, err = b.admin.PutBucketEncryption(t.Context(), &s3.PutBucketEncryptionInput{Bucket: new(bucketName), ServerSideEncryptionConfiguration: &types.ServerSideEncryptionConfiguration{
		Rules: []types.ServerSideEncryptionRule{{ApplyServerSideEncryptionByDefault: &types.ServerSideEncryptionByDefault{SSEAlgorithm: types.ServerSideEncryptionAes256}}},
	}})
	h.Must(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		b.signer.Store(regexp.MustCompile(`Credential=(\w+)`).FindString(r.Header.Get("Authorization")))
		httputil.NewSingleHostReverseProxy(moto).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	b.env = []string{"AWS_ENDPOINT_URL=" + front.URL, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=identity", "AWS_SECRET_ACCESS_KEY=test"}
	return b
}

func (b *bucket) wantAllEncrypted(t *testing.T) {
	t.Helper()
	list, err := b.admin.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new(bucketName)})
	h.Must(t, err)
	h.Equal(t, "the bucket has objects", len(list.Contents) > 0, true)
	for _, object := range list.Contents {
		head, err := b.admin.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: new(bucketName), Key: object.Key})
		h.Must(t, err)
		h.Equal(t, "the encryption of "+*object.Key, head.ServerSideEncryption, types.ServerSideEncryptionAes256)
	}
}

// runDocs runs the shell block of a page that has some text, as an administrator of a cluster.
func runDocs(t *testing.T, c *h.Cluster, env []string, page, text string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(suite.RepoFile(t, page), -1) {
		if !strings.Contains(block[1], text) {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", block[1])
		cmd.Dir = t.TempDir()
		cmd.Env = append([]string{"PATH=" + filepath.Dir(h.ProviderBinary(t)) + ":" + tools.Path(t), "KUBECONFIG=" + c.Kubeconfig(), "HOME=" + cmd.Dir}, env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v:\n%s\n%s", err, block[1], out)
		}
		return string(out)
	}
	t.Fatalf("%s has no command with %q", page, text)
	return ""
}

func TestAStoreMovesToABucketAndANewClusterIsRebuiltFromIt(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	old := h.New(t, h.Options{Env: b.env})
	n := old.Tenant(t)
	modules := map[string]string{"large": ballast(100), "small": ballast(0)}
	ids := map[string]string{}
	for name, module := range modules {
		n.Workspace(name, h.Inline(module))
		ids[name] = h.Output(n.Ready(name), "id")
	}

	runDocs(t, old, []string{"AWS_ACCESS_KEY_ID=secret", "AWS_SECRET_ACCESS_KEY=test"}, "docs/state.md", "kubectl create secret")
	old.Provider.Stop()
	old.StartProvider(t, controlplane.ProviderOptions{Args: []string{"--store-url", storeURL, "--store-secret", "iac-bucket"}})
	h.Eventually(t, "the chunks to leave the cluster", func() bool {
		chunks := &corev1.SecretList{}
		h.Must(t, old.Client.List(t.Context(), chunks, client.MatchingLabels{store.Label: "chunk"}))
		return len(chunks.Items) == 0
	})
	h.Equal(t, "the keys", b.signer.Load(), any("Credential=secret"))

	// The bucket goes away while the provisioner waits, so the apply's state has nowhere to go.
	gate := t.TempDir()
	modules["small"] += suite.Says("applied") + `
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "echo run >> ` + gate + `/runs; until [ -e ` + gate + `/open ]; do sleep 0.1; done" }
}`
	n.Edit("small", h.Inline(modules["small"]))
	h.Eventually(t, "the provisioner", func() bool { return suite.Content(gate+"/runs") != "" })
	b.down.Store(true)
	h.Must(t, os.WriteFile(gate+"/open", nil, 0o600))
	ws := n.Phase("small", v1beta1.PhaseApplying, "s3://acme-iac/prod/")
	h.Equal(t, "the reason", ws.Status.AtProvider.Reason, "WaitingForStore")
	b.down.Store(false)
	n.OutputIs("small", "says", "applied")
	old.Provider.Kill()
	old.Stop()
	b.wantAllEncrypted(t)

	// The new provider has no Secret, and one Workspace comes before the restore.
	fresh := h.New(t, h.Options{Env: b.env, Args: []string{"--store-url", storeURL}})
	n = fresh.Tenant(t)
	n.Workspace("large", h.Inline(modules["large"]))
	n.Phase("large", v1beta1.PhaseBlocked, "provider restore-store")
	h.Equal(t, "the keys", b.signer.Load(), any("Credential=identity"))
	h.Contains(t, runDocs(t, fresh, b.env, "docs/backup.md", "restore-store"), "Records restored: 2.")
	n.Workspace("small", h.Inline(modules["small"]))
	for name, id := range ids {
		h.Equal(t, "the id of "+name, h.Output(n.Ready(name), "id"), id)
	}
	h.Equal(t, "the provisioner's runs", suite.Content(gate+"/runs"), "run\n")
}
