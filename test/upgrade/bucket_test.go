//go:build e2e

package upgrade

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// A bucket is in moto, and holds the state of one Workspace.
type bucket struct {
	t              *testing.T
	client         *s3.Client
	endpoint, name string
}

func newBucket(t *testing.T, endpoint string) *bucket {
	t.Helper()
	b := &bucket{t: t, endpoint: endpoint, name: strings.ToLower(rand.Text()), client: s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", ""),
	})}
	_, err := b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.name})
	h.Must(t, err)
	return b
}

func (b *bucket) config() v1beta1.ProviderConfigSpec {
	settings := fmt.Appendf(nil, `{"bucket": %q, "key": "iac.tfstate", "region": "us-east-1", "use_lockfile": true, "use_path_style": true,
		"skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true}`, b.name)
	return v1beta1.ProviderConfigSpec{
		Backend: &v1beta1.Backend{Type: "s3", Config: &runtime.RawExtension{Raw: settings}},
		Env: []v1beta1.ConfigEnvVar{
			{Name: "AWS_ENDPOINT_URL", Value: b.endpoint},
			{Name: "AWS_ENDPOINT_URL_S3", Value: b.endpoint},
			{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"},
			{Name: "AWS_ACCESS_KEY_ID", Value: "id-for-moto-alone"},
			{Name: "AWS_SECRET_ACCESS_KEY", Value: "key-for-moto-alone"},
		},
	}
}

// objects returns the checksum of each state in the bucket, by key. A new serial changes the checksum.
func (b *bucket) objects() map[string]string {
	list, err := b.client.ListObjectsV2(b.t.Context(), &s3.ListObjectsV2Input{Bucket: &b.name})
	h.Must(b.t, err)
	checksums := map[string]string{}
	for _, object := range list.Contents {
		if strings.HasSuffix(*object.Key, ".tfstate") {
			checksums[*object.Key] = *object.ETag
		}
	}
	return checksums
}
