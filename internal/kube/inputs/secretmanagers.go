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

// managedSecret says where a secret manager keeps a value. The value is fetched only during a run.
func managedSecret(vault *v1beta1.VaultSecret, kms *v1beta1.AWSKMSSecret) (*run.ManagedSecret, error) {
	if vault != nil {
		return &run.ManagedSecret{Vault: new(run.VaultSecret(*vault))}, nil
	}
	ciphertext, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(kms.Ciphertext), ""))
	if err != nil {
		return nil, run.Blockedf(reason.InvalidConfig, "the ciphertext is not base64. Give what aws kms encrypt prints as CiphertextBlob.")
	}
	return &run.ManagedSecret{KMS: &run.KMSSecret{Ciphertext: ciphertext, Context: kms.Context}}, nil
}

func (cr configReader) resolveVault(ctx context.Context) error {
	s := cr.spec.Vault
	if s == nil {
		return nil
	}
	v := &run.Vault{Address: s.Address, Namespace: s.Namespace}
	var err error
	if k := s.Kubernetes; k != nil {
		v.Role, v.Mount = k.Role, k.MountPath
		v.ServiceAccount, err = cr.serviceAccount(k.ServiceAccountRef)
	} else {
		v.Token, err = cr.secretText(ctx, s.TokenSecretRef)
	}
	if err == nil && s.CASecretRef != nil {
		v.CA, err = cr.secretText(ctx, s.CASecretRef)
	}
	if err == nil {
		cr.config.Vault = v
	}
	return within("vault", err)
}

func (cr configReader) resolveKMS(ctx context.Context) error {
	s := cr.spec.AWSKMS
	if s == nil {
		return nil
	}
	k := &run.KMS{Region: s.Region, Endpoint: s.Endpoint, RoleARN: s.RoleARN}
	var err error
	switch {
	case s.ServiceAccountRef != nil:
		k.ServiceAccount, err = cr.serviceAccount(*s.ServiceAccountRef)
	case s.SecretRef != nil:
		err = cr.resolveAccessKey(ctx, *s.SecretRef, k)
	}
	if err == nil {
		cr.config.KMS = k
	}
	return within("awsKMS", err)
}

func (cr configReader) resolveAccessKey(ctx context.Context, secret v1beta1.ConfigReference, k *run.KMS) error {
	ref, err := cr.reference(KindSecret, secret)
	if err != nil {
		return err
	}
	data, err := cr.resolver.object(ctx, ref)
	if err != nil {
		return err
	}
	k.KeyID, k.SecretKey, k.SessionToken = trim(data["AWS_ACCESS_KEY_ID"]), trim(data["AWS_SECRET_ACCESS_KEY"]), trim(data["AWS_SESSION_TOKEN"])
	if k.KeyID == "" || k.SecretKey == "" {
		return run.Blockedf(reason.InvalidConfig, "%s needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.", ref)
	}
	return nil
}

func (cr configReader) serviceAccount(account v1beta1.ConfigReference) (*run.ServiceAccount, error) {
	ref, err := cr.reference("ServiceAccount", account)
	return &run.ServiceAccount{Namespace: ref.Namespace, Name: ref.Name}, err
}

func (cr configReader) secretText(ctx context.Context, key *v1beta1.ConfigKeyReference) (string, error) {
	data, err := cr.secretValue(ctx, key)
	return trim(data), err
}

func trim(value []byte) string { return strings.TrimSpace(string(tfconfig.Text(value))) }
