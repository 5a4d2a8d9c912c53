// Package flux reads and watches the sources of Flux's source-controller, which need not be
// installed. An error that a person has to fix has the class run.Blocked, and a reason.
package flux

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const group = "source.toolkit.fluxcd.io"

// The kinds of source.
const (
	GitRepository = "GitRepository"
	OCIRepository = "OCIRepository"
	Bucket        = "Bucket"
)

// resources maps each kind to its resource name.
var resources = map[string]string{GitRepository: "gitrepositories", OCIRepository: "ocirepositories", Bucket: "buckets"}

// A Reference names a source. With only a Kind, it stands for all of that kind.
type Reference struct {
	Kind, Namespace, Name string
}

func (r Reference) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// Parse parses KIND::[NAMESPACE/]NAME. The namespace defaults to home.
func Parse(module, home string) (Reference, error) {
	kind, name, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(module, "\ufeff")), "::")
	ref := Reference{Namespace: home, Name: name}
	if namespace, name, given := strings.Cut(name, "/"); given {
		ref.Namespace, ref.Name = namespace, name
	}
	for known := range resources {
		if strings.EqualFold(kind, known) {
			ref.Kind = known
		}
	}
	if ref.Kind == "" || len(validation.IsDNS1123Label(ref.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		// The message does not quote module, which may be an address with a password.
		return Reference{}, run.Blockedf(reason.InvalidSpec, "module does not name a Flux source. Write KIND::NAME or KIND::NAMESPACE/NAME, where KIND is GitRepository, OCIRepository or Bucket.")
	}
	return ref, nil
}
