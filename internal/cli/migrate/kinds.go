package migrate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// An operator is another project whose objects can be converted.
type operator string

const (
	providerTerraform operator = "provider-terraform"
	providerOpenTofu  operator = "provider-opentofu"
	tofuController    operator = "tofu-controller"
	reconciler        operator = "kube-tf-reconciler"
)

// A kind is another operator's counterpart of the Workspace.
type kind struct {
	schema.GroupKind

	operator   operator
	namespaced bool

	// versions are the API versions whose fields the converter knows.
	versions []string
	aliases  []string
}

var kinds = []kind{
	{GroupKind: workspaceOf("tf.upbound.io"), operator: providerTerraform, versions: []string{"v1beta1"}},
	{GroupKind: workspaceOf("tf.m.upbound.io"), operator: providerTerraform, namespaced: true, versions: []string{"v1beta1"}},
	{GroupKind: workspaceOf("opentofu.upbound.io"), operator: providerOpenTofu, versions: []string{"v1beta1"}},
	{GroupKind: workspaceOf("opentofu.m.upbound.io"), operator: providerOpenTofu, namespaced: true, versions: []string{"v1beta1"}},
	{
		GroupKind: schema.GroupKind{Group: "infra.contrib.fluxcd.io", Kind: "Terraform"}, operator: tofuController, namespaced: true,
		versions: []string{"v1alpha2", "v1alpha1"}, aliases: []string{"terraform", "terraforms", "tf"},
	},
	{GroupKind: workspaceOf("tf-reconcile.lego.com"), operator: reconciler, namespaced: true, versions: []string{"v1alpha1"}, aliases: []string{"tfws"}},
}

func workspaceOf(group string) schema.GroupKind {
	return schema.GroupKind{Group: group, Kind: v1beta1.WorkspaceKind}
}

// resource is the kind as kubectl takes it.
func (k kind) resource() string { return strings.ToLower(k.String()) }

func (k kind) hasConfigs() bool {
	return k.operator == providerTerraform || k.operator == providerOpenTofu
}

func resources() []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.resource())
	}
	return names
}

// parseKind accepts any of kubectl's spellings of a kind, as long as it names only one operator.
func parseKind(text string) (kind, error) {
	lower := strings.ToLower(text)
	name, group, _ := strings.Cut(lower, ".")
	for _, k := range kinds {
		inGroup := group == k.Group || slices.ContainsFunc(k.versions, func(v string) bool { return group == v+"."+k.Group })
		if slices.Contains(k.aliases, lower) || inGroup && strings.TrimSuffix(name, "s") == strings.ToLower(k.Kind) {
			return k, nil
		}
	}
	return kind{}, fmt.Errorf("%q is not a kind that can be migrated: give KIND or KIND/NAME, with one of %s", text, strings.Join(resources(), ", "))
}

// kindOf returns the Workspace-like kind of an object's API group. The object may be of that kind, or a
// provider config.
func kindOf(obj *unstructured.Unstructured) (kind, bool) {
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.Group == obj.GroupVersionKind().Group })
	if i < 0 {
		return kind{}, false
	}
	return kinds[i], true
}

// kubectlName names an object for kubectl. It includes the group, since many groups have a kind Workspace.
func kubectlName(obj *unstructured.Unstructured) string {
	return strings.ToLower(obj.GroupVersionKind().GroupKind().String()) + "/" + obj.GetName()
}

// describe names an object for people.
func describe(obj *unstructured.Unstructured) string {
	if obj.GetKind() == "" {
		return "a document with no kind"
	}
	name := obj.GetName()
	if obj.GetNamespace() != "" {
		name = obj.GetNamespace() + "/" + name
	}
	return strings.TrimSpace(obj.GroupVersionKind().GroupKind().String() + " " + name)
}
