//go:build linux && e2e

package install

import (
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// These tests read the rules of the NetworkPolicies. They connect to none of the addresses.

var (
	metadataServices = []string{
		"169.254.169.254:80", "169.254.169.254:8080", "169.254.169.252:988", "[fd00:ec2::254]:80", "[fd20:ce::254]:80", "[fe80::a9fe:a9fe]:80",
		"168.63.129.16:80", "168.63.129.16:32526", "100.100.100.200:80",
	}
	podIdentity = []string{"169.254.170.23:80", "[fd00:ec2::23]:80"}

	// A node's DNS cache, a cloud's API, a git server and Vault.
	ordinaryServices = []string{"169.254.20.10:53", "192.0.2.1:443", "[2001:db8::1]:443", "192.0.2.1:22", "10.0.0.1:8200"}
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

func checkEgress(t *testing.T, policy *networkingv1.NetworkPolicy, want bool, targets ...[]string) {
	t.Helper()
	for _, target := range slices.Concat(targets...) {
		h.Equal(t, policy.Name+" allows "+target, allows(policy, target), want)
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

// policiesIn returns the NetworkPolicies of a given name among manifests.
func policiesIn(t *testing.T, manifests, name string) (policies []*networkingv1.NetworkPolicy) {
	t.Helper()
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: NetworkPolicy\n") {
			policy := &networkingv1.NetworkPolicy{}
			h.Must(t, yaml.UnmarshalStrict([]byte(document), policy))
			if policy.Name == name {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}

// fences checks that the provider's NetworkPolicy applies to a Deployment's pods, and returns the policy.
func (c cluster) fences(t *testing.T, d *appsv1.Deployment) *networkingv1.NetworkPolicy {
	t.Helper()
	policy := &networkingv1.NetworkPolicy{}
	h.Equal(t, "there is a NetworkPolicy", c.has(t, d.Namespace, release, policy), true)
	selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
	h.Must(t, err)
	h.Equal(t, "it selects the pods of "+d.Name, selector.Matches(labels.Set(d.Spec.Template.Labels)), true)
	checkEgress(t, policy, false, metadataServices)
	return policy
}

func TestTheProvidersPodsReachAllButTheMetadataServices(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	// The tests' API server does not publish its own endpoint.
	h.Must(t, c.Client.Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "default", Name: "kubernetes"},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(7443))}},
	}))
	c.run(t, "helm install --create-namespace --set shards={east}"+standalone, release, chart)
	shard := &appsv1.Deployment{}
	c.has(t, "iac", release+"-east", shard)
	c.fences(t, shard)
	policy := c.fences(t, c.deployment(t, "iac"))
	checkEgress(t, policy, true, ordinaryServices, podIdentity)

	// Jobs, webhooks, probes and metrics all call the provider.
	h.Equal(t, "policyTypes", policy.Spec.PolicyTypes, []networkingv1.PolicyType{networkingv1.PolicyTypeEgress})

	// Under Cilium no ipBlock matches the API server.
	policy.Spec.Egress = slices.DeleteFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool { return rule.To != nil })
	checkEgress(t, policy, true, []string{"10.0.0.1:443", "10.0.0.1:6443", "10.0.0.1:7443"})
}

func TestTheValuesOfTheProvidersNetworkPolicy(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]int{"": 1, "--set networkPolicy=null": 1, "--set networkPolicy.create=false": 0} {
		h.Equal(t, "policies with "+flags, len(policiesIn(t, render(t, flags), release)), want)
	}
	policy := policiesIn(t, render(t, "--set networkPolicy.extraEgress[0].ports[0].port=988"), release)[0]
	checkEgress(t, policy, true, []string{"169.254.169.252:988"})
}

func TestTheJobsPodsReachAllButTheMetadataServices(t *testing.T) {
	t.Parallel()
	const name = "provider-iac-jobs"
	policy := policiesIn(t, render(t, "--set jobs.enabled=true"), name)[0]
	h.Equal(t, "the example", policiesIn(t, content(t, "examples/jobs/network-policy.yaml"), name)[0].Spec, policy.Spec)
	h.Equal(t, "policyTypes", policy.Spec.PolicyTypes, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress})
	h.Equal(t, "rules for ingress", len(policy.Spec.Ingress), 0)
	checkEgress(t, policy, false, metadataServices, podIdentity)
	checkEgress(t, policy, true, ordinaryServices)
}

func TestTheChartsValuesForJobs(t *testing.T) {
	t.Parallel()
	const values = "--values examples/jobs/values.yaml --set registry=registry.example.com,version=v1.2.3 "
	for mode, want := range map[string]struct{ namespace, image string }{
		"crossplane": {"crossplane-system", "registry.example.com/xpkg/provider-iac:v1.2.3"},
		"standalone": {"iac", "registry.example.com/provider-iac:v1.2.3"},
	} {
		off := render(t, "--set mode="+mode)
		for _, part := range []string{"--job-url", "--max-concurrent-runs", "apiGroups: [batch]", "provider-iac-jobs"} {
			h.Equal(t, mode+" has by default "+part, strings.Contains(off, part), false)
		}
		h.Contains(t, render(t, values+"--set mode="+mode), "apiGroups: [batch]", "--job-image="+want.image, "image: \""+want.image,
			"--job-url=https://provider-iac-jobs."+want.namespace+".svc:8443", "--job-url=https://provider-iac-jobs-east."+want.namespace+".svc:8443",
			"--shard=east", "--max-concurrent-jobs=100", "--max-runs-per-tenant=10")
	}

	var fenced []string
	for _, policy := range policiesIn(t, render(t, values), "provider-iac-jobs") {
		fenced = append(fenced, policy.Namespace)
		checkEgress(t, policy, true, podIdentity)
		checkEgress(t, policy, false, metadataServices)
	}
	h.Equal(t, "namespaces", slices.Sorted(slices.Values(fenced)), []string{"crossplane-system", "payments"})
}

func TestTheStoreValuesBecomeFlags(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"crossplane", "standalone"} {
		h.Equal(t, mode+" has flags for the store by default", strings.Contains(render(t, "--set mode="+mode), "--store-"), false)
		h.Contains(t, render(t, "--set store.quota=1Gi,store.secretName=iac-bucket --set-literal store.url=s3://acme-iac/prod?region=eu-west-1 --set mode="+mode),
			"--store-quota=1Gi", "--store-secret=iac-bucket", "--store-url=s3://acme-iac/prod?region=eu-west-1")
	}
}
