//go:build e2e

package pods

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/exec/job"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/node"
	"github.com/provideriac/provider-iac/test/tools"
)

// These are the modules that `make bench` uses. awsModule sets its endpoints, so that no call can reach AWS.
const (
	petModule = `
variable "name" {}
resource "random_pet" "this" { prefix = var.name }`

	awsModule = `
variable "name" {}
provider "aws" {
  region                  = "eu-west-1"
  access_key              = "test"
  secret_key              = "test"
  skip_metadata_api_check = true
  endpoints {
    iam = %[1]q
    ssm = %[1]q
    sts = %[1]q
  }
}
resource "aws_ssm_parameter" "this" {
  name  = "/bench/${var.name}"
  type  = "String"
  value = "hello"
}`
)

// BenchmarkOverhead measures a requested check, which is one run, and a create, which is two.
// Use `make bench-pods`.
func BenchmarkOverhead(b *testing.B) {
	c, moto := h.Shared(b), tools.Moto(b)
	for _, module := range []struct{ name, text string }{{"small", petModule}, {"aws", fmt.Sprintf(awsModule, moto)}} {
		for _, mode := range []v1beta1.RunnerMode{local, inJob} {
			n, made := c.Tenant(b), 0
			config := n.Config("own", v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: mode}})
			create := func() {
				made++
				name := "w" + strconv.Itoa(made)
				n.Workspace(name, config, h.Inline(module.text), h.Var("name", n.Namespace+name), h.Annotate("crossplane.io/poll-interval", "24h"))
				n.Ready(name)
			}
			create() // It fills the caches.
			b.Run(module.name+"/check/"+string(mode), func(b *testing.B) { measure(b, n, func() { n.Replan("w1") }) })
			b.Run(module.name+"/create/"+string(mode), func(b *testing.B) { measure(b, n, create) })
		}
	}
}

// measure reports the wall time of some work, and the CPU that it takes in the provider's pod,
// in all pods, and in the whole cluster. CPU counts until the pods have gone.
func measure(b *testing.B, n *h.Tenant, work func()) {
	used := func() (cpu [3]time.Duration) {
		h.Eventually(b, "the pods to go", func() bool {
			pods := &corev1.PodList{}
			h.Must(b, n.Cluster.Client.List(b.Context(), pods, client.HasLabels{job.Label}))
			return len(pods.Items) == 0
		})
		var err error
		provider := providerPod(b, n, "provider-iac")
		for i, cgroup := range []string{node.CgroupOf(provider), node.Containers, node.Everything} {
			cpu[i], err = node.CPU(cgroup)
			h.Must(b, err)
		}
		return cpu
	}
	before := used()
	for b.Loop() {
		work()
	}
	after := used()
	for i, unit := range []string{"provider", "pods", "cluster"} {
		b.ReportMetric((after[i]-before[i]).Seconds()/float64(b.N), unit+"-cpu-s/op")
	}
}
