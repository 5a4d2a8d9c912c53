//go:build e2e

package pods

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge/forgetest"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// The Workspace is Local, and its previews have a config that runs Jobs.
func testPreview(t *testing.T, n *h.Tenant) {
	fake, git := forgetest.NewGitLab(t), origin.NewGit(t)
	git.Commit(map[string]string{"main.tf": smallModule})
	fake.SetCloneURL(git.URL())
	n.Workspace("db", h.Remote("git::"+git.URL()), n.Config("local", v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: local}}))
	n.Ready("db")

	jobConfig(t, n, "podTemplate: {volumes: [{name: v, configMap: {name: marker}}], volumeMounts: [{name: v, mountPath: /mnt/v}]}")
	n.Create(&corev1.ConfigMap{ObjectMeta: n.Meta("marker"), Data: map[string]string{"name": "only-in-the-job"}})
	config := fake.Config()
	n.Create(&corev1.Secret{ObjectMeta: n.Meta("forge"), Data: config.Secret})
	n.Create(&v1beta1.BranchPlanner{ObjectMeta: n.Meta("planner"), Spec: v1beta1.BranchPlannerSpec{
		Forge: string(config.Kind), Repository: config.Repository, SecretRef: xpv2.LocalSecretReference{Name: "forge"}, Interval: "2s",
		ProviderConfigReference: &xpv2.ProviderConfigReference{Kind: v1beta1.ProviderConfigKind, Name: "own"},
	}})
	commit := git.CommitOn("change", map[string]string{"more.tf": `resource "terraform_data" "more" { for_each = toset([file("/mnt/v/name")]) }`})
	git.Run("update-ref", "refs/merge-requests/1/head", commit)
	number := fake.Open(forgetest.Pull{Head: commit, Changes: []forgetest.Change{{Path: "more.tf"}}})
	h.Eventually(t, "the comment", func() bool { return len(fake.Comments(number)) > 0 })
	h.Contains(t, fake.Comments(number)[0].Body, "| 1 | 0 | 0 | Planned |", `+ terraform_data.more["only-in-the-job"] (create)`)
}
