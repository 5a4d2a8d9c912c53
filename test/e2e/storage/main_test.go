// Package storage tests, end to end, what the provider writes to etcd and to a bucket: large repositories,
// large states, the quota, and rebuilding a cluster from its bucket.
package storage

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) { os.Exit(h.Main(m)) }

// randomText returns content that does not compress.
func randomText(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// ballast returns a resource that adds about a number of KiB to a state, and three quarters of that to the store.
func ballast(kibibytes int) string {
	return fmt.Sprintf(`
resource "terraform_data" "ballast" {
  triggers_replace = join("", [for i in range(%d) : join("", [for j in range(100) : base64sha512("${i}/${j}")])])
}
output "id" { value = terraform_data.ballast.id }
`, kibibytes<<10/8800)
}

// writtenBy returns how many bytes etcd is given during some work.
func writtenBy(t *testing.T, c *h.Cluster, work func()) int {
	t.Helper()
	before, err := c.BytesWritten(t.Context())
	h.Must(t, err)
	work()
	after, err := c.BytesWritten(t.Context())
	h.Must(t, err)
	return after - before
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: %d KiB, which is over %d KiB", what, got>>10, limit>>10)
	}
}
