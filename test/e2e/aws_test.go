package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
	"github.com/provideriac/provider-iac/test/tools"
)

// parameterModule asks for a version that the mirror lacks, so it works only with
// an override.
const parameterModule = `
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 4.0" }
  }
}
variable "text" {}
resource "aws_ssm_parameter" "p" {
  name           = "/app/greeting"
  type           = "String"
  insecure_value = var.text
}
output "arn" { value = aws_ssm_parameter.p.arn }
`

// callSSM returns the value of the parameter in moto's answer, or "" if it has none.
func callSSM(t *testing.T, endpoint, action, body string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, strings.NewReader(body))
	h.Must(t, err)
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AmazonSSM."+action)
	// Moto takes the region and the service from here, and checks no signature.
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/ssm/aws4_request, SignedHeaders=host, Signature=0")
	res, err := http.DefaultClient.Do(req)
	h.Must(t, err)
	defer res.Body.Close()
	var answer struct {
		Parameter struct {
			Value string `json:"Value"`
		} `json:"Parameter"`
	}
	h.Must(t, json.NewDecoder(res.Body).Decode(&answer))
	return answer.Parameter.Value
}

func TestAWSCreateRepairUpdateDestroy(t *testing.T) {
	t.Parallel()
	moto := tools.Moto(t)
	parameter := func() string { return callSSM(t, moto, "GetParameter", `{"Name":"/app/greeting"}`) }
	n := h.Shared(t).Tenant(t)
	config := n.SharedConfig(v1beta1.ProviderConfigSpec{
		Credentials: []v1beta1.Credential{credentialFile(n, "aws.ini", "[deploy]\naws_access_key_id = AKIAEXAMPLE\naws_secret_access_key = made-up-key\n")},
		Env: []v1beta1.ConfigEnvVar{
			{Name: "AWS_ENDPOINT_URL", Value: moto},
			{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"},
			{Name: "AWS_REGION", Value: "eu-west-1"},
		},
		// The endpoints are also set in HCL, so that no call reaches AWS even if an environment variable is lost.
		Configuration: fmt.Sprintf(`
provider "aws" {
  shared_credentials_files = ["aws.ini"]
  profile                  = "deploy"
  skip_metadata_api_check  = true
  endpoints {
    iam = %[1]q
    ssm = %[1]q
    sts = %[1]q
  }
}`, moto),
	})
	n.Workspace("db", config, h.Inline(parameterModule), h.Var("text", "hello"), h.With(func(p *params) {
		p.Providers = []v1beta1.Provider{{Name: "aws", Source: "hashicorp/aws", Version: ">= 6.0"}}
	}))
	awaitApply(n, "db", 1)
	h.Equal(t, "the ARN", h.Output(applied(t, n, "db"), "arn"), "arn:aws:ssm:eu-west-1:123456789012:parameter/app/greeting")
	h.Equal(t, "the parameter", parameter(), "hello")

	callSSM(t, moto, "PutParameter", `{"Name":"/app/greeting","Type":"String","Value":"tampered","Overwrite":true}`)
	h.Equal(t, "the parameter", parameter(), "tampered")
	n.Replan("db")
	applied(t, n, "db")
	h.Equal(t, "the repaired parameter", parameter(), "hello")

	n.Edit("db", h.Var("text", "goodbye"))
	awaitApply(n, "db", 3)
	applied(t, n, "db")
	h.Equal(t, "the updated parameter", parameter(), "goodbye")

	n.Delete("db")
	h.Eventually(t, "the destroy to start", func() bool {
		ws := &v1beta1.Workspace{}
		return !n.Read("db", ws) || ws.Status.AtProvider.Phase == v1beta1.PhaseDestroying
	})
	n.Gone("db")
	h.Equal(t, "the destroyed parameter", parameter(), "")
}

func TestS3ArchiveIsFollowed(t *testing.T) {
	t.Parallel()
	moto, bucket := tools.Moto(t), "modules"
	api := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &moto, UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("id", "key", ""),
	})
	_, err := api.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	h.Must(t, err)

	n := h.Shared(t).Tenant(t)
	n.SetSecret("aws", texts{"key": "made-up-key"})
	checkSourceIsFollowed(t, n, func(files texts) (string, string) {
		_, err := api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("db.zip"), Body: bytes.NewReader(origin.Zip(t, files))})
		h.Must(t, err)
		return "s3::" + moto + "/modules/db.zip", "etag:"
	}, withEnv(
		v1beta1.EnvVar{Name: "AWS_ACCESS_KEY_ID", Value: "AKIAEXAMPLE"},
		v1beta1.EnvVar{Name: "AWS_SECRET_ACCESS_KEY", SecretKeyRef: keyRef("aws", "key")},
	))
}
