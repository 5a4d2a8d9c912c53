package job

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/store"
)

// keysSecret has the store's prefix and type, so that no reference can read it.
const keysSecret = store.NamePrefix + "link"

const fileSeed = "seed"

// keys secure the link. All replicas share them, and they survive a restart.
type keys struct {
	certificate tls.Certificate
	ca, seed    []byte
}

// A keyStore loads the keys when they are first needed, and keeps them.
type keyStore struct {
	client    client.Client
	namespace string
	loaded    atomic.Pointer[keys]
}

func (s *keyStore) get(ctx context.Context) (*keys, error) {
	if k := s.loaded.Load(); k != nil {
		return k, nil
	}
	k, err := loadKeys(ctx, s.client, s.namespace)
	if err == nil {
		s.loaded.Store(k)
	}
	return k, err
}

// loadKeys reads the keys from their Secret. It creates the Secret if no replica has done so yet.
func loadKeys(ctx context.Context, c client.Client, namespace string) (*keys, error) {
	secret := &corev1.Secret{}
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: keysSecret}, secret)
	if kerrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: keysSecret}, Type: store.SecretType, Immutable: new(true)}
		if secret.Data, err = newKeys(); err != nil {
			return nil, err
		}
		err = c.Create(ctx, secret)
		if kerrors.IsAlreadyExists(err) {
			return loadKeys(ctx, c, namespace)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the keys of the link to Jobs: %w", err)
	}
	k := &keys{ca: secret.Data[corev1.TLSCertKey], seed: secret.Data[fileSeed]}
	k.certificate, err = tls.X509KeyPair(k.ca, secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || len(k.seed) == 0 {
		return nil, fmt.Errorf("the Secret %s/%s is damaged: delete it while no Job is running", namespace, keysSecret)
	}
	return k, nil
}

// newKeys makes the Secret's data. The certificate does not expire, because each pod trusts exactly
// this certificate and no CA.
func newKeys() (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		DNSNames: []string{serverName}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	template.Subject.CommonName = serverName
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string][]byte{
		corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		fileSeed:                []byte(rand.Text() + rand.Text()),
	}, err
}

// token returns a Job's token, which is of use only while the Job's run has a session.
func (k *keys) token(job string) string {
	mac := hmac.New(sha256.New, k.seed)
	mac.Write([]byte(job))
	return job + "." + hex.EncodeToString(mac.Sum(nil))
}

// verify checks a token, and returns the name of its Job.
func (k *keys) verify(token string) (job string, ok bool) {
	job, _, _ = strings.Cut(token, ".")
	return job, hmac.Equal([]byte(token), []byte(k.token(job)))
}
