package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/record"
)

// SecretType is the type of the store's Secrets.
const SecretType corev1.SecretType = "iac.crossplane.io/store"

// Every Secret of the store has a name that starts with NamePrefix, and the label Label.
const (
	NamePrefix = "iac-store-"
	Label      = "iac.crossplane.io/store"
)

// The values of Label.
const (
	kindHead   = "head"
	kindChunk  = "chunk"
	kindClaim  = "claim"
	kindShared = "shared"
)

const (
	dataKey = "data"

	// pageSize is how many Secrets are listed at a time. A page of heads is held in memory.
	pageSize = 200
)

// secrets reads and writes the store's Secrets, and keeps the ledger of their sizes.
type secrets struct {
	client    client.Client
	namespace string
	ledger    *ledger
}

func (s *secrets) newSecret(name, kind string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{Label: kind}},
		Type:       SecretType,
		Data:       map[string][]byte{dataKey: data},
	}
}

// metadataOf returns an object with which a Secret can be read or patched without its data.
func (s *secrets) metadataOf(name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return object
}

func (s *secrets) read(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, secret)
	return secret, err
}

// create creates a Secret, and charges it to a record.
func (s *secrets) create(ctx context.Context, secret *corev1.Secret, owner record.Key) error {
	err := s.client.Create(ctx, secret)
	if err == nil {
		s.ledger.set(secret.Name, charge{owner: owner, size: len(secret.Data[dataKey])})
	}
	return err
}

// delete deletes a Secret. If resourceVersion is not empty, the Secret has to have it.
func (s *secrets) delete(ctx context.Context, name, resourceVersion string) error {
	var precondition client.Preconditions
	if resourceVersion != "" {
		precondition.ResourceVersion = &resourceVersion
	}
	err := s.client.Delete(ctx, s.newSecret(name, "", nil), precondition)
	if err == nil || kerrors.IsNotFound(err) {
		s.ledger.set(name, charge{})
	}
	return err
}

// listMetadata returns the Secrets of one kind without their data.
func (s *secrets) listMetadata(ctx context.Context, kind string) ([]metav1.PartialObjectMetadata, error) {
	var all []metav1.PartialObjectMetadata
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		if err := s.listPage(ctx, page, kind, next); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			item.ManagedFields = nil
			all = append(all, item)
		}
		if page.Continue == "" {
			return all, nil
		}
		next = page.Continue
	}
}

// each calls visit with every Secret of one kind.
func (s *secrets) each(ctx context.Context, kind string, visit func(*corev1.Secret)) error {
	for next := ""; ; {
		page := &corev1.SecretList{}
		if err := s.listPage(ctx, page, kind, next); err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if page.Continue == "" {
			return nil
		}
		next = page.Continue
	}
}

func (s *secrets) listPage(ctx context.Context, page client.ObjectList, kind, next string) error {
	if err := s.client.List(ctx, page, client.InNamespace(s.namespace), client.MatchingLabels{Label: kind}, client.Limit(pageSize), client.Continue(next)); err != nil {
		return fmt.Errorf("cannot list the store: %w", err)
	}
	return nil
}
