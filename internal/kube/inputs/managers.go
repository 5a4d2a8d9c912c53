package inputs

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// managed says where a value is. Only a run fetches it.
func managed(vault *v1beta1.VaultSecret, kms *v1beta1.AWSKMSSecret) (*run.ManagedSecret, error) {
	if vault != nil {
		return &run.ManagedSecret{Vault: new(run.VaultSecret(*vault))}, nil
	}
	ciphertext, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(kms.Ciphertext), ""))
	if err != nil {
		return nil, run.Blockedf(reason.InvalidConfig, "the ciphertext is not base64. Give what aws kms encrypt prints as CiphertextBlob.")
	}
	return &run.ManagedSecret{KMS: &run.KMSSecret{Ciphertext: ciphertext, Context: kms.Context}}, nil
}

func (r *Resolver) takeVault(ctx context.Context, c *run.Config, tenant string, spec *v1beta1.ProviderConfigSpec) error {
	s := spec.Vault
	if s == nil {
		return nil
	}
	v := &run.Vault{Address: s.Address, Namespace: s.Namespace}
	var err error
	if k := s.Kubernetes; k != nil {
		v.Role, v.Mount = k.Role, k.MountPath
		v.ServiceAccount, err = serviceAccount(c, tenant, k.ServiceAccountRef)
	} else {
		v.Token, err = r.text(ctx, c, tenant, s.TokenSecretRef)
	}
	if err == nil && s.CASecretRef != nil {
		v.CA, err = r.text(ctx, c, tenant, s.CASecretRef)
	}
	if err == nil {
		c.Vault = v
	}
	return within("vault", err)
}

func (r *Resolver) takeKMS(ctx context.Context, c *run.Config, tenant string, spec *v1beta1.ProviderConfigSpec) error {
	s := spec.AWSKMS
	if s == nil {
		return nil
	}
	k := &run.KMS{Region: s.Region, Endpoint: s.Endpoint, RoleARN: s.RoleARN}
	var err error
	switch {
	case s.ServiceAccountRef != nil:
		k.ServiceAccount, err = serviceAccount(c, tenant, *s.ServiceAccountRef)
	case s.SecretRef != nil:
		err = r.takeAccessKey(ctx, c, tenant, *s.SecretRef, k)
	}
	if err == nil {
		c.KMS = k
	}
	return within("awsKMS", err)
}

func (r *Resolver) takeAccessKey(ctx context.Context, c *run.Config, tenant string, secret v1beta1.ConfigReference, k *run.KMS) error {
	ref, err := reference(c, tenant, KindSecret, secret)
	if err != nil {
		return err
	}
	data, err := r.object(ctx, ref)
	if err != nil {
		return err
	}
	k.KeyID, k.SecretKey, k.SessionToken = trim(data["AWS_ACCESS_KEY_ID"]), trim(data["AWS_SECRET_ACCESS_KEY"]), trim(data["AWS_SESSION_TOKEN"])
	if k.KeyID == "" || k.SecretKey == "" {
		return run.Blockedf(reason.InvalidConfig, "%s needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.", ref)
	}
	return nil
}

func serviceAccount(c *run.Config, tenant string, account v1beta1.ConfigReference) (*run.ServiceAccount, error) {
	ref, err := reference(c, tenant, "ServiceAccount", account)
	return &run.ServiceAccount{Namespace: ref.Namespace, Name: ref.Name}, err
}

func (r *Resolver) text(ctx context.Context, c *run.Config, tenant string, key *v1beta1.ConfigKeyReference) (string, error) {
	data, err := r.configValue(ctx, c, tenant, key)
	return trim(data), err
}

func trim(value []byte) string { return strings.TrimSpace(string(tfconfig.Text(value))) }
