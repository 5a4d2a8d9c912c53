//go:build linux && e2e

package install

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

const workspaceCRD = "workspaces.iac.m.crossplane.io"

// keepsAllWithoutTheProvider deletes the Provider under its running pod, installs it again, and has
// a new Workspace adopt the state. reinstall returns the new Provider's Deployment.
func (c cluster) keepsAllWithoutTheProvider(t *testing.T, n *h.Tenant, d *appsv1.Deployment, reinstall func() *appsv1.Deployment) {
	t.Helper()
	var destroys atomic.Int64
	cloud := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { destroys.Add(1) }))
	t.Cleanup(cloud.Close)
	create := func() (id string) {
		// Under the default config a destroy would wait for an Approval, which would prove nothing.
		n.Workspace("db", n.Config("own", v1beta1.ProviderConfigSpec{}), h.Inline(fmt.Sprintf(`
resource "terraform_data" "db" {
  provisioner "local-exec" {
    when    = destroy
    command = "curl -fsS %s"
  }
}
output "id" { value = terraform_data.db.id }`, cloud.URL)))
		return h.Output(n.Ready("db"), "id")
	}
	c.losesRights = true
	stopPod := c.startPod(t, releaseImage, d)
	id := create()

	c.run(t, "kubectl delete provider.pkg.crossplane.io/provider-iac")
	// The pod loses its rights at about the same time, so it may or may not release the Workspace.
	h.Eventually(t, "the Deployment to go, and the Workspace to be deleted", func() bool {
		ws := &v1beta1.Workspace{}
		return !c.has(t, d.Namespace, d.Name, &appsv1.Deployment{}) && (!n.Read("db", ws) || ws.DeletionTimestamp != nil)
	})
	stopPod()

	d = reinstall()
	c.awaitCRDs(t, workspaceCRD)
	c.startPod(t, releaseImage, d)
	n.Gone("db")
	c.awaitCRDs(t)
	h.Eventually(t, "the old config to go", func() bool { return !n.Read("own", &v1beta1.ProviderConfig{}) })
	h.Must(t, n.Apply(content(t, "examples/demo/policy.yaml")))
	h.Equal(t, "the resource's id after the reinstall", create(), id)
	h.Equal(t, "destroys", destroys.Load(), 0)

	n.Delete("db")
	n.Gone("db")
	h.Equal(t, "destroys after an ordinary deletion", destroys.Load(), 1)
}

// awaitCRDs waits until the package's CRDs are served, and only those that are named may be terminating.
func (c cluster) awaitCRDs(t *testing.T, mayTerminate ...string) {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(repoRoot, "package/crds"))
	h.Must(t, err)
	for _, file := range files {
		group, plural, _ := strings.Cut(strings.TrimSuffix(file.Name(), ".yaml"), "_")
		name := plural + "." + group
		h.Eventually(t, name, func() bool {
			crd := &extv1.CustomResourceDefinition{}
			return c.has(t, "", name, crd) && apihelpers.IsCRDConditionTrue(crd, extv1.Established) &&
				(crd.DeletionTimestamp == nil || slices.Contains(mayTerminate, name))
		})
	}
}
