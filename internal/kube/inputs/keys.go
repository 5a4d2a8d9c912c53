package inputs

import (
	"context"
	"fmt"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// key reads from a Secret the credentials for the sources under a URL.
func (r *Resolver) key(ctx context.Context, url string, ref Reference) (address.Key, error) {
	data, err := r.object(ctx, ref)
	if err != nil {
		return address.Key{}, err
	}
	key, err := address.ParseKey(url, data)
	if err != nil {
		return key, run.Blockedf(reason.InvalidSpec, "%s cannot be used: %s.", ref, err)
	}
	return key, nil
}

func (r *Resolver) resolveSourceKey(ctx context.Context, home string, p *v1beta1.WorkspaceParameters, in *run.Inputs) error {
	ref := p.SourceSecretRef
	if ref == nil {
		return nil
	}
	key, err := r.key(ctx, "", Reference{Kind: KindSecret, Namespace: home, Name: ref.Name})
	in.SourceKey = &key
	return within("sourceSecretRef", err)
}

func (cr configReader) resolveRepositories(ctx context.Context) error {
	var keys []address.Key
	for i, repo := range cr.spec.Repositories {
		ref, err := cr.reference(KindSecret, repo.SecretRef)
		var key address.Key
		if err == nil {
			key, err = cr.resolver.key(ctx, repo.URL, ref)
		}
		if err != nil {
			return within(fmt.Sprintf("repositories[%d]", i), err)
		}
		keys = append(keys, key)
	}
	cr.config.Repositories = keys
	return nil
}
