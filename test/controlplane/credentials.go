package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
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
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return fmt.Errorf("cannot make a certificate: %w", err)
	}
	c.config = &rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", c.apiPort),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS:             -1,
	}

	const name = "provider-iac"
	kubeconfig := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.config.Host, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: c.config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	return errors.Join(
		os.WriteFile(c.file(certFile), certificate, 0o600),
		os.WriteFile(c.file(keyFile), key, 0o600),
		os.WriteFile(c.file(tokenFile), []byte(c.config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		clientcmd.WriteToFile(kubeconfig, c.Kubeconfig()),
	)
}
