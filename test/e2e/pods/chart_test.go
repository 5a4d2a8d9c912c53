//go:build e2e

package pods

import (
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/internal/exec/job"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// allows works out whether a policy lets a pod call an address outside the cluster. Nothing is sent.
func allows(policy *networkingv1.NetworkPolicy, target string) bool {
	to := netip.MustParseAddrPort(target)
	within := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(to.Addr()) }
	return slices.ContainsFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		address := rule.To == nil || slices.ContainsFunc(rule.To, func(p networkingv1.NetworkPolicyPeer) bool {
			return p.IPBlock != nil && within(p.IPBlock.CIDR) && !slices.ContainsFunc(p.IPBlock.Except, within)
		})
		return address && (rule.Ports == nil || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntValue() == int(to.Port()) }))
	})
}

func TestTheNetworkPolicyClosesTheMetadataServices(t *testing.T) {
	n := h.Shared(t).Tenant(t)
	installed, plain := &networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicy{}
	h.Must(t, n.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: "provider-iac-jobs"}, installed))
	h.Must(t, n.Apply(example(t, "network-policy.yaml")))
	n.Read(installed.Name, plain)
	h.Equal(t, "the example", plain.Spec, installed.Spec)

	selector, err := metav1.LabelSelectorAsSelector(&installed.Spec.PodSelector)
	h.Must(t, err)
	h.Equal(t, "it selects runs", selector.Matches(labels.Set{job.Label: "iac-any"}), true)
	h.Equal(t, "it selects the provider", selector.Matches(labels.Set(providerPod(t, n, "provider-iac").Labels)), false)
	h.Equal(t, "policyTypes", installed.Spec.PolicyTypes, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress})
	h.Equal(t, "rules for ingress", len(installed.Spec.Ingress), 0)
	for target, want := range map[string]bool{
		"169.254.169.254:80": false, "[fd00:ec2::254]:80": false, "[fd20:ce::254]:80": false, "[fe80::a9fe:a9fe]:80": false,
		"168.63.129.16:80": false, "100.100.100.200:80": false, "169.254.170.23:80": false,
		"169.254.20.10:53": true, "192.0.2.1:443": true, "[2001:db8::1]:443": true,
	} {
		h.Equal(t, "it allows "+target, allows(installed, target), want)
	}
}

func render(t *testing.T, flags string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tools.Bin(t, "helm"), strings.Fields("template provider-iac cluster/charts/provider-iac --namespace iac "+flags)...)
	cmd.Dir = repoRoot
	out, err := cmd.Output()
	h.Must(t, err)
	return string(out)
}

func TestTheChartsValuesForJobs(t *testing.T) {
	const values = "--values examples/jobs/values.yaml --set registry=registry.example.com,version=v1.2.3 "
	for mode, want := range map[string]struct{ namespace, image string }{
		"crossplane": {"crossplane-system", "registry.example.com/xpkg/provider-iac:v1.2.3"},
		"standalone": {"iac", "registry.example.com/provider-iac:v1.2.3"},
	} {
		off := render(t, "--set mode="+mode)
		for _, part := range []string{"--job-url", "apiGroups: [batch]", "kind: NetworkPolicy", "provider-iac-jobs"} {
			h.Equal(t, mode+" has by default "+part, strings.Contains(off, part), false)
		}
		h.Contains(t, render(t, values+"--set mode="+mode), "apiGroups: [batch]", "--job-image="+want.image, "image: \""+want.image,
			"--job-url=https://provider-iac-jobs."+want.namespace+".svc:8443", "--job-url=https://provider-iac-jobs-east."+want.namespace+".svc:8443",
			"--shard=east", "--max-concurrent-jobs=100", "--max-runs-per-tenant=10")
	}

	var fenced []string
	for document := range strings.SplitSeq(render(t, values+"--show-only templates/jobs.yaml"), "\n---\n") {
		policy := &networkingv1.NetworkPolicy{}
		h.Must(t, yaml.Unmarshal([]byte(document), policy))
		if policy.Kind == "NetworkPolicy" {
			fenced = append(fenced, policy.Namespace)
			h.Equal(t, "it allows Pod Identity", allows(policy, "169.254.170.23:80") && allows(policy, "[fd00:ec2::23]:80"), true)
			h.Equal(t, "it allows the node's identity", allows(policy, "169.254.169.254:80"), false)
		}
	}
	h.Equal(t, "namespaces", slices.Sorted(slices.Values(fenced)), []string{"crossplane-system", "payments"})
}
