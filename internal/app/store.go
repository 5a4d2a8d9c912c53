package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/bucket"
	"github.com/provideriac/provider-iac/internal/kube/store"
)

// rereadKeysAfter is how soon rotated keys for the bucket take effect.
const rereadKeysAfter = time.Minute

// StoreOptions are the flags that say where the store is.
type StoreOptions struct {
	Namespace   string `help:"The provider's namespace, which holds the store." env:"POD_NAMESPACE" default:"crossplane-system"`
	StoreURL    string `help:"A bucket for the store's content, as in s3://bucket/prefix?region=eu-west-1. Without it, all is kept in Secrets." name:"store-url" placeholder:"URL"`
	StoreSecret string `help:"A Secret in the provider's namespace with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for that bucket. Without it, the provider's own identity is used." placeholder:"NAME"`
}

func (o *StoreOptions) validate() error {
	if o.StoreURL == "" && o.StoreSecret != "" {
		return errors.New("--store-secret holds the keys for --store-url, so give that too")
	}
	_, err := o.location()
	return err
}

func (o *StoreOptions) location() (at bucket.Location, err error) {
	if o.StoreURL != "" {
		if at, err = bucket.ParseLocation(o.StoreURL); err != nil {
			return at, fmt.Errorf("--store-url cannot be used: %w", err)
		}
	}
	return at, nil
}

// openStore adds any bucket to the other options. It contacts no server, so that the provider can start during an outage.
func (o *StoreOptions) openStore(ctx context.Context, c client.Client, options store.Options) (*store.Store, error) {
	at, err := o.location()
	if err == nil && o.StoreURL != "" {
		var keys aws.CredentialsProvider
		if o.StoreSecret != "" {
			keys = secretKeys{client: c, name: client.ObjectKey{Namespace: o.Namespace, Name: o.StoreSecret}}
		}
		options.Bucket, err = bucket.Open(ctx, at, keys)
	}
	if err != nil {
		return nil, err
	}
	return store.New(c, o.Namespace, options), nil
}

// secretKeys reads the bucket's keys from the API server. In the provider's environment, they would
// reach every run that has runner.useProviderIdentity.
type secretKeys struct {
	client client.Client
	name   client.ObjectKey
}

// Retrieve implements aws.CredentialsProvider.
func (k secretKeys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	secret := &corev1.Secret{}
	if err := k.client.Get(ctx, k.name, secret); kerrors.IsNotFound(err) {
		return aws.Credentials{}, bucket.KeyError{Message: fmt.Sprintf("Secret %s does not exist; create it, or correct --store-secret", k.name)}
	} else if err != nil {
		return aws.Credentials{}, bucket.KeyError{Message: fmt.Sprintf("Secret %s cannot be read: %s", k.name, err)}
	}
	// A value that was made from a file often ends in a newline.
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	keys := aws.Credentials{
		AccessKeyID: value("AWS_ACCESS_KEY_ID"), SecretAccessKey: value("AWS_SECRET_ACCESS_KEY"), SessionToken: value("AWS_SESSION_TOKEN"),
		CanExpire: true, Expires: time.Now().Add(rereadKeysAfter),
	}
	if !keys.HasKeys() {
		return aws.Credentials{}, bucket.KeyError{Message: fmt.Sprintf("Secret %s needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", k.name)}
	}
	return keys, nil
}

// RestoreCommand is the argument that makes the provider's program run RestoreStore.
const RestoreCommand = "restore-store"

// RestoreStore rebuilds the store in a cluster from its bucket, and tells out what it has done.
func RestoreStore(ctx context.Context, o StoreOptions, config *rest.Config, out io.Writer) error {
	if o.StoreURL == "" {
		return errors.New("give the bucket as --store-url, as the provider has it")
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return fmt.Errorf("cannot make a client: %w", err)
	}
	s, err := o.openStore(ctx, c, store.Options{})
	if err != nil {
		return err
	}
	done, err := s.Restore(ctx)
	for _, key := range done.Written {
		fmt.Fprintf(out, "Restored %s/%s\n", key.Tenant, key.Name)
	}
	for _, problem := range done.Problems {
		fmt.Fprintf(out, "Problem: %s\n", problem)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w; run the command again to carry on", err)
	case len(done.Written)+len(done.Present)+len(done.Problems) == 0:
		return errors.New("the bucket has no records under that prefix; check --store-url")
	}
	fmt.Fprintf(out, "Records restored: %d. Already in the cluster: %d.\n", len(done.Written), len(done.Present))
	if len(done.Problems) > 0 {
		return fmt.Errorf("%d of the records had a problem", len(done.Problems))
	}
	return nil
}
