//go:build e2e

package crossplane

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	h "github.com/provideriac/provider-iac/test/harness"
)

func (p *platform) s3() *s3.Client {
	return s3.New(s3.Options{
		Region: "eu-west-1", BaseEndpoint: &p.moto, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("id", "key", ""),
	})
}

// buckets returns the names of the buckets that were created for a namespace.
func (p *platform) buckets(t *testing.T, namespace string) []string {
	t.Helper()
	out, err := p.s3().ListBuckets(t.Context(), &s3.ListBucketsInput{})
	h.Must(t, err)
	var names []string
	for _, bucket := range out.Buckets {
		if strings.HasPrefix(*bucket.Name, namespace+"-") {
			names = append(names, *bucket.Name)
		}
	}
	return names
}

func (p *platform) versioned(t *testing.T, bucket string) bool {
	t.Helper()
	out, err := p.s3().GetBucketVersioning(t.Context(), &s3.GetBucketVersioningInput{Bucket: &bucket})
	h.Must(t, err)
	return out.Status == types.BucketVersioningStatusEnabled
}

func (p *platform) suspendVersioning(t *testing.T, bucket string) {
	t.Helper()
	_, err := p.s3().PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusSuspended},
	})
	h.Must(t, err)
}

// query returns moto's XML answer to a call of EC2 or IAM.
func (p *platform) query(t *testing.T, service, form string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.moto, strings.NewReader(form))
	h.Must(t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// Moto takes the region and the service from here, and checks no signature.
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	res, err := http.DefaultClient.Do(req)
	h.Must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	h.Must(t, err)
	return string(body)
}
