package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

var (
	errNoHandshake = errors.New("it ended before its handshake")
	errNoSocket    = errors.New("it does not listen on a Unix socket in its temporary folder")
)

// A handshake is the line that a provider prints when it is ready.
type handshake struct {
	protocol    int
	socket      string
	certificate string
}

// parseHandshake accepts only a socket that is directly in the sockets folder. The proxy runs
// outside the sandbox, so a provider must not be able to point it at a socket that the provider
// itself cannot reach.
func parseHandshake(line, sockets string) (handshake, error) {
	if line == "" {
		return handshake{}, errNoHandshake
	}
	parts := strings.Split(strings.TrimSpace(line), "|")
	if len(parts) < 5 || parts[0] != "1" || parts[4] != "grpc" {
		return handshake{}, errors.New("its first line of output is not a plugin's handshake")
	}
	protocol, _ := strconv.Atoi(parts[1]) // What is not a number is refused below.
	h := handshake{protocol: protocol, socket: filepath.Clean(parts[3])}
	if h.protocol != 5 && h.protocol != 6 {
		return handshake{}, errors.New("it speaks neither plugin protocol 5 nor 6")
	}
	if parts[2] != "unix" || filepath.Dir(h.socket) != filepath.Clean(sockets) {
		return handshake{}, errNoSocket
	}
	if len(parts) > 5 {
		h.certificate = parts[5]
	}
	return h, nil
}

func (h handshake) credentials(secure bool) (credentials.TransportCredentials, error) {
	if !secure {
		return insecure.NewCredentials(), nil
	}
	der, err := base64.RawStdEncoding.DecodeString(h.certificate)
	if err != nil {
		return nil, fmt.Errorf("cannot decode its certificate: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("cannot read its certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	id, err := ownIdentity()
	return credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{id.certificate}, RootCAs: roots, ServerName: "localhost", MinVersion: tls.VersionTLS12,
	}), err
}

// An identity is the proxy's client certificate. A provider accepts no other client.
type identity struct {
	certificate tls.Certificate
	pem         string
}

// ownIdentity is used with every provider, which is safe because its key never leaves this process.
var ownIdentity = sync.OnceValues(func() (identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "localhost"},
		DNSNames:              []string{"localhost"},
		NotBefore:             time.Now().AddDate(0, 0, -1),
		NotAfter:              time.Now().AddDate(30, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return identity{
		certificate: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
		pem:         string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
	}, err
})
