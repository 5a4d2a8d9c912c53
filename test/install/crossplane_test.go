//go:build linux && e2e

package install

import (
	"context"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/hack/package/image"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/crossplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// publish pushes the images, and returns their names.
func publish(t *testing.T, images *image.Images, registry, version string) image.Names {
	t.Helper()
	names, err := image.NewNames(registry, version)
	h.Must(t, err)
	_, err = image.Push(t.Context(), names, images)
	h.Must(t, err)
	return names
}

func TestCrossplaneInstallsAndUpgradesThePackage(t *testing.T) {
	t.Parallel()
	registry := origin.NewOCI(t).Host() + "/platform"
	images, err := releaseImage.built()
	h.Must(t, err)
	first := publish(t, images, registry, "v1.0.0")

	c := newCluster(t)
	x, err := crossplane.Start(t.Context(), crossplane.Options{
		Kubeconfig: c.Kubeconfig(), Dir: t.TempDir(), Packages: true, RBAC: true,
	})
	h.Must(t, err)
	t.Cleanup(func() {
		x.Stop()
		if t.Failed() {
			t.Log(x.Log())
			events := &corev1.EventList{}
			_ = c.Client.List(context.Background(), events)
			for _, e := range events.Items {
				t.Log(e.InvolvedObject.Name, e.Message)
			}
		}
	})

	c.run(t, "helm install --values examples/install/values.yaml --set version=v1.0.0 --set registry="+registry, release, chart)
	d := c.healthyRevision(t, first)
	c.servesTheCRDs(t)
	c.admitsAsRestricted(t, d)
	h.Equal(t, "the pod's grace", *d.Spec.Template.Spec.TerminationGracePeriodSeconds, 1950)
	account := &corev1.ServiceAccount{}
	c.has(t, d.Namespace, d.Spec.Template.Spec.ServiceAccountName, account)
	h.Equal(t, "ServiceAccount", account.Name, controlplane.ServiceAccount)
	h.Contains(t, account.Annotations["eks.amazonaws.com/role-arn"], "role/provider-iac")
	c.grantsAllThatStandaloneHas(t)

	n := c.grantedTenant(t)
	n.Workspace("hello", h.Inline(`output "hello" { value = "world" }`))

	// Another label makes another digest, and so another revision.
	next := *images
	next.Package = relabel(t, images.Package)
	second := publish(t, &next, registry, "v1.1.0")
	c.run(t, "helm upgrade --reset-then-reuse-values --set version=v1.1.0", release, chart)
	upgraded := c.healthyRevision(t, second)
	h.Eventually(t, "the old Deployment to go", func() bool { return !c.has(t, d.Namespace, d.Name, &appsv1.Deployment{}) })

	// Deleting the Provider would delete every Workspace, so it stays, and goes on working.
	c.run(t, "helm uninstall", release)
	h.Equal(t, "the Provider's deletion", c.run(t, "kubectl get provider.pkg.crossplane.io/provider-iac -o jsonpath={.metadata.deletionTimestamp}"), "")
	c.run(t, "kubectl get deploymentruntimeconfig/provider-iac")
	c.servesTheCRDs(t)
	c.grantsAllThatStandaloneHas(t)
	c.fences(t, upgraded)
	c.guards(t, controlplane.Namespace)
	stop := c.startPod(t, releaseImage, upgraded)
	c.defaultConfigs(t, v1beta1.ApprovalNonDestructive)
	n.OutputIs("hello", "hello", "world")
	stop()

	c.keepsAllWithoutTheProvider(t, n, upgraded, func() *appsv1.Deployment {
		c.run(t, "helm install --values examples/install/values.yaml --set version=v1.1.0 --set registry="+registry, release, chart)
		return c.healthyRevision(t, second)
	})
}

func relabel(t *testing.T, of v1.Image) v1.Image {
	t.Helper()
	file, err := of.ConfigFile()
	h.Must(t, err)
	config := file.Config.DeepCopy()
	config.Labels["org.opencontainers.image.version"] += "-next"
	relabelled, err := mutate.Config(of, *config)
	h.Must(t, err)
	return relabelled
}

// healthyRevision waits for Crossplane's Deployment of a package, reports it available as its
// controller would, and waits for the Provider.
func (c cluster) healthyRevision(t *testing.T, names image.Names) (d *appsv1.Deployment) {
	t.Helper()
	h.Eventually(t, "a Deployment of "+names.Package.String(), func() bool {
		list := &appsv1.DeploymentList{}
		h.Must(t, c.Client.List(t.Context(), list, client.InNamespace(controlplane.Namespace)))
		for i := range list.Items {
			if list.Items[i].Spec.Template.Spec.Containers[0].Image == names.Package.String() {
				d = &list.Items[i]
			}
		}
		return d != nil
	})
	before := client.MergeFrom(d.DeepCopy())
	d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}
	h.Must(t, c.Client.Status().Patch(t.Context(), d, before))
	c.run(t, "kubectl wait --timeout=8m --for=condition=RevisionHealthy --for=condition=RuntimeHealthy providerrevision/"+d.Name)
	c.run(t, "kubectl wait --timeout=8m --for=condition=Installed --for=condition=Healthy provider.pkg.crossplane.io/provider-iac")
	return d
}

// grantsAllThatStandaloneHas waits for every right under which the end-to-end tests run.
func (c cluster) grantsAllThatStandaloneHas(t *testing.T) {
	t.Helper()
	var requests []authorizationv1.ResourceAttributes
	for document := range strings.SplitSeq(content(t, "cluster/kustomize/rbac.yaml"), "\n---\n") {
		var role rbacv1.Role
		h.Must(t, yaml.Unmarshal([]byte(document), &role))
		if role.Name != controlplane.ServiceAccount {
			continue
		}
		for _, rule := range role.Rules {
			requests = append(requests, requestsOf(rule, role.Namespace)...)
		}
	}
	if len(requests) == 0 {
		t.Fatal("the standalone roles have no rules")
	}
	for _, request := range requests {
		h.Eventually(t, "the right to "+request.Verb+" "+request.Resource+"."+request.Group, func() bool {
			return c.may(t, "system:serviceaccount:"+controlplane.Namespace+":"+controlplane.ServiceAccount, request)
		})
	}
}

func requestsOf(rule rbacv1.PolicyRule, namespace string) (all []authorizationv1.ResourceAttributes) {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				for _, name := range names {
					all = append(all, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Name: name})
				}
			}
		}
	}
	return all
}
