package crossplane

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/test/tools/daemon"
)

const function = "function-patch-and-transform"

// Crossplane finds a function through its active revision. This revision is paused, so that its image is never pulled.
const revision = `
apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata:
  name: ` + function + `
  labels: {pkg.crossplane.io/package: ` + function + `}
  annotations: {crossplane.io/paused: "true"}
spec:
  desiredState: Active
  image: registry.invalid/` + function + `:local
  revision: 1
`

func (x *Crossplane) startFunction(ctx context.Context) error {
	port, err := daemon.FreePort(ctx)
	if err != nil {
		return err
	}
	address := fmt.Sprintf("127.0.0.1:%d", port)
	listens := func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if err := x.run(ctx, listens, function, "--address", address, "--tls-certs-dir", x.certificates()); err != nil {
		return err
	}

	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(revision), obj); err != nil {
		return err
	}
	if err := x.kube.Create(ctx, obj); err != nil {
		return fmt.Errorf("cannot create the function's revision: %w", err)
	}
	status := fmt.Appendf(nil, `{"status": {"endpoint": %q, "capabilities": ["composition"]}}`, address)
	return x.kube.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, status))
}

// writeCertificate writes one self-signed certificate that serves as the CA, server and client certificate. Crossplane talks to a
// function only over mutual TLS.
func writeCertificate(dir string) error {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "crossplane"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "ca.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	)
}
