package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// maxMessage bounds the text that is quoted from a Flux status, in bytes.
const maxMessage = 1024

// A Source is what the provider needs to know about a Flux object.
type Source struct {
	// Upstream is where Flux fetches from.
	Upstream address.Address
	Artifact run.Artifact

	// Waiting explains to people why Artifact has no URL. It is empty if Artifact has a URL.
	Waiting string
}

// An object holds the fields that the provider reads, for all three kinds and every API version.
type object struct {
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec   spec `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         []metav1.Condition `json:"conditions"`
		Artifact           *artifact          `json:"artifact"`
	} `json:"status"`
}

type spec struct {
	URL string `json:"url"`
	Ref struct {
		Branch       string `json:"branch"`
		Tag          string `json:"tag"`
		SemVer       string `json:"semver"`
		SemVerFilter string `json:"semverFilter"`
		Name         string `json:"name"`
		Commit       string `json:"commit"`
		Digest       string `json:"digest"`
	} `json:"ref"`

	Provider   string `json:"provider"`
	Endpoint   string `json:"endpoint"`
	BucketName string `json:"bucketName"`
	Region     string `json:"region"`
	Prefix     string `json:"prefix"`

	Suspend        bool              `json:"suspend"`
	Insecure       bool              `json:"insecure"`
	Ignore         string            `json:"ignore"`
	Include        []json.RawMessage `json:"include"`
	SparseCheckout []string          `json:"sparseCheckout"`
	ProxySecretRef *struct{}         `json:"proxySecretRef"`
	LayerSelector  struct {
		MediaType string `json:"mediaType"`
	} `json:"layerSelector"`
}

// source converts the object. The root module is in the folder entrypoint.
func (o *object) source(ref Reference, entrypoint string, storage Storage) (Source, error) {
	s := Source{Artifact: run.Artifact{
		Object:     ref.String(),
		Range:      o.Spec.versionRange(ref.Kind),
		TenantCode: o.Spec.tenantCode(ref.Kind, entrypoint),
		Includes:   len(o.Spec.Include) > 0,
	}}
	if a := o.Status.Artifact; a == nil || !o.current() {
		s.Waiting = o.waiting(ref)
	} else if err := a.check(ref, storage); err != nil {
		return Source{}, run.Blockedf(reason.FluxSourceUnusable, "The artifact of %s cannot be used: %s.", ref, err)
	} else {
		s.Artifact.URL, s.Artifact.Digest, s.Artifact.Revision = a.URL, a.Digest, cmp.Or(a.Revision, a.Digest)
	}
	var err error
	if s.Upstream, err = o.Spec.upstream(ref.Kind, s.Artifact.Revision); err != nil {
		return Source{}, run.Blockedf(reason.FluxSourceUnusable, "%s cannot be used: %s.", ref, err)
	}
	return s, nil
}

// current reports whether the artifact was made from the current spec.
//
// It trusts ArtifactInStorage, which Flux renews only after a fetch and keeps through an outage.
// Flux renews Ready for each generation of a suspended source without fetching, so Ready counts
// only in a status that has no ArtifactInStorage, which Flux did not write.
func (o *object) current() bool {
	observed := o.Status.ObservedGeneration
	if c := cmp.Or(o.condition("ArtifactInStorage"), o.condition("Ready")); c != nil {
		if c.Status != metav1.ConditionTrue {
			return false
		}
		observed = cmp.Or(c.ObservedGeneration, observed)
	}
	return observed <= 0 || observed == o.Metadata.Generation // The schema's default is -1.
}

func (o *object) condition(name string) *metav1.Condition {
	return meta.FindStatusCondition(o.Status.Conditions, name)
}

func (o *object) waiting(ref Reference) string {
	text := fmt.Sprintf("Waiting for %s to have an artifact of its present spec.", ref)
	switch ready := o.condition("Ready"); {
	case o.Spec.Suspend:
		return text + " It is suspended: resume it."
	case ready != nil && ready.Status != metav1.ConditionTrue && ready.Message != "":
		return text + " Flux says: " + run.Truncate(strings.Join(strings.Fields(ready.Message), " "), maxMessage)
	}
	return text
}

// tenantCode names the fields that add files to the upstream code, remove files, or let another
// server answer for the upstream. Removing a file counts because it can remove a safeguard.
func (s *spec) tenantCode(kind, entrypoint string) []string {
	var found []string
	note := func(field string, set bool) {
		if set {
			found = append(found, "the "+kind+"'s spec."+field)
		}
	}
	note("ignore", strings.TrimSpace(s.Ignore) != "")
	note("include", len(s.Include) > 0)
	note("insecure", s.Insecure && kind == OCIRepository) // An insecure Bucket has http:// in its address.
	note("layerSelector", s.LayerSelector.MediaType != "")
	note("prefix", !strings.HasPrefix(strings.TrimPrefix(entrypoint+"/", "./"), s.Prefix))
	note("proxySecretRef", s.ProxySecretRef != nil)
	note("sparseCheckout", len(s.SparseCheckout) > 0)
	return found
}
