//go:build linux && e2e

package install

import (
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/provideriac/provider-iac/test/delve"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// The pod runs as the image's user, with no capabilities and a read-only root.
func TestTheChartRunsTheDebugImageUnderDelve(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	images, err := debugImage.built()
	h.Must(t, err)
	config, err := images.Runtime.ConfigFile()
	h.Must(t, err)
	h.Equal(t, "the tag is not a release's", strings.HasSuffix(config.Config.Labels["org.opencontainers.image.version"], "-debug"), true)

	port, err := daemon.FreePort(t.Context())
	h.Must(t, err)
	values := fmt.Sprintf(" --set debug.enabled=true,debug.port=%d,image=registry.example.com/provider-iac:v1-debug", port)
	c.run(t, "helm install --create-namespace"+standalone+values, release, chart)
	d := c.deployment(t, "iac")
	c.admitsAsRestricted(t, d)
	provider := d.Spec.Template.Spec.Containers[0]
	h.Equal(t, "a liveness probe could end a provider that is at a breakpoint", provider.LivenessProbe != nil, false)
	h.Contains(t, strings.Join(provider.Args, " "), "--lease-duration=10m")

	stop := c.startPod(t, debugImage, d)
	delve.StopsInAReconcile(t, fmt.Sprint("127.0.0.1:", port), c.grantedTenant(t))

	// Only a provider that got SIGTERM gives up the lead. Delve by itself would kill the provider.
	stop()
	lease := &coordinationv1.Lease{}
	h.Equal(t, "there is a lease", c.has(t, "iac", release, lease), true)
	h.Equal(t, "the leader", *lease.Spec.HolderIdentity, "")
}
