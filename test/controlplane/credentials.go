package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const (
	certFile  = "tls.crt"
	keyFile   = "tls.key"
	tokenFile = "tokens.csv"
)

// writeCredentials makes the server's certificate, and an administrator's token and kubeconfig.
func (c *ControlPlane) writeCredentials() error {
	// Pods call the first address of the Services' range.
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.IPv4(10, 96, 0, 1)}, nil)
	if err != nil {
		return fmt.Errorf("cannot make a certificate: %w", err)
	}
	c.config = &rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", c.apiPort),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS:             -1,
	}
	return errors.Join(
		os.WriteFile(c.file(certFile), certificate, 0o600),
		os.WriteFile(c.file(keyFile), key, 0o600),
		os.WriteFile(c.file(tokenFile), []byte(c.config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		c.writeKubeconfig(c.Kubeconfig(), c.config.BearerToken),
	)
}

func (c *ControlPlane) writeKubeconfig(path, token string) error {
	const name = "provider-iac"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.config.Host, CertificateAuthorityData: c.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
