package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// fakeNodeRole serves an EC2 instance's role on loopback, and counts the requests.
func fakeNodeRole(t *testing.T) (url string, requests *atomic.Int64) {
	t.Helper()
	requests = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch path.Base(r.URL.Path) {
		case "token":
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "session")
		case "security-credentials":
			fmt.Fprint(w, "node")
		case "node":
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "ASIANODE", "SecretAccessKey": "made-up", "Token": "made-up", "Expiration": %q}`,
				time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// regionModule makes the AWS provider look for credentials, and calls no API with them.
const regionModule = `
provider "aws" {
  region                      = "eu-west-1"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
data "aws_region" "this" {}
output "region" { value = data.aws_region.this.region }`

// mockedAWS returns a config's env that sends every request of the AWS SDK to url.
func mockedAWS(url string) []v1beta1.ConfigEnvVar {
	return []v1beta1.ConfigEnvVar{{Name: "AWS_EC2_METADATA_SERVICE_ENDPOINT", Value: url}, {Name: "AWS_ENDPOINT_URL", Value: url}}
}

func TestTheAWSProviderGetsTheNodesRoleOnlyIfTheConfigAsks(t *testing.T) {
	t.Parallel()
	url, requests := fakeNodeRole(t)
	n, env := h.Shared(t).Tenant(t), mockedAWS(url)
	silent := n.Config("silent", v1beta1.ProviderConfigSpec{Env: env})

	n.Workspace("default", silent, h.Inline(regionModule))
	n.Phase("default", v1beta1.PhaseFailed, "No valid credential sources", "useProviderIdentity")
	n.Workspace("own-env", silent, h.Inline(regionModule), withEnv(v1beta1.EnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "false"}))
	n.Phase("own-env", v1beta1.PhaseBlocked, "only a config can give runs the node's cloud identity", "ProviderConfig silent")
	h.Equal(t, "requests for the node's role", requests.Load(), 0)

	for name, config := range map[string]h.Edit{
		"identity": n.SharedConfig(v1beta1.ProviderConfigSpec{Env: env, Runner: &v1beta1.Runner{UseProviderIdentity: true}}),
		"variable": n.Config("asks", v1beta1.ProviderConfigSpec{Env: append(mockedAWS(url), v1beta1.ConfigEnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "false"})}),
	} {
		before := requests.Load()
		n.Workspace(name, config, h.Inline(regionModule))
		n.OutputIs(name, "region", "eu-west-1")
		h.Equal(t, name+" asked for the node's role", requests.Load() > before, true)
	}
}

func TestTheS3BackendDoesNotFallBackOnTheNodesRole(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		url, requests := fakeNodeRole(t)
		n := h.Shared(t).Tenant(t)
		n.Workspace("db", h.Engine(engine), h.Inline(`output "a" { value = 1 }`), n.Config("own", v1beta1.ProviderConfigSpec{
			Env: mockedAWS(url),
			Configuration: `
terraform {
  backend "s3" {
    bucket = "states"
    key    = "db"
    region = "eu-west-1"
  }
}`,
		}))
		n.Phase("db", v1beta1.PhaseFailed, "No valid credential sources")
		h.Equal(t, "requests for the node's role", requests.Load(), 0)
	})
}
