package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

// findings are what a person has to know about one conversion.
type findings struct {
	// lost are the fields that were not carried over. atDefault are further such fields, which only had
	// their default values.
	lost      []loss
	atDefault []string
	notes     []string
}

type loss struct{ field, why string }

func (f *findings) losef(field, format string, args ...any) {
	f.lost = append(f.lost, loss{field, fmt.Sprintf(format, args...)})
}

func (f *findings) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// A gap explains a field of another operator that has no counterpart in this provider.
type gap struct {
	why string

	// defaultJSON is the field's default value.
	defaultJSON string
}

// An object is another operator's object. Spec has only the fields that can be carried over.
type object[Spec any] struct {
	metav1.TypeMeta `json:",inline"`

	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
	Status   json.RawMessage   `json:"status"`
}

var index = regexp.MustCompile(`\[\d+\]`)

// decode returns an object's spec, and records every field that Spec lacks.
func decode[Spec any](obj *unstructured.Unstructured, gaps map[string]gap, f *findings) (*Spec, error) {
	data, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	var typed object[Spec]
	unknown, err := strictjson.UnmarshalStrict(data, &typed, strictjson.DisallowUnknownFields)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be %s: correct it, with quotes if it is text", wrong.Field, article(wrong.Value))
	} else if err != nil {
		return nil, err
	}
	if problems := validation.IsDNS1123Subdomain(typed.Metadata.Name); len(problems) > 0 {
		return nil, errors.New("metadata.name has to be lower-case letters, digits, dashes and dots: correct it, or if it is generated migrate the live object")
	}
	// The decoder reports at most 100 unknown fields, so the list may be incomplete.
	if len(unknown) >= 100 {
		return nil, errors.New("it has 100 or more unknown fields: check its apiVersion and kind")
	}
	for _, problem := range unknown {
		field, ok := errors.AsType[strictjson.FieldError](problem)
		if !ok {
			return nil, problem
		}
		path := field.FieldPath()
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
		text, _ := json.Marshal(value) //nolint:errchkjson // The whole object was marshalled above.
		switch g, known := gaps[index.ReplaceAllString(path, "")]; {
		case !known:
			f.losef(path, "this field is unknown")
		case g.defaultJSON == string(text), string(text) == "{}":
			f.atDefault = append(f.atDefault, path)
		default:
			f.losef(path, "%s", g.why)
		}
	}
	return &typed.Spec, nil
}

func article(jsonType string) string {
	jsonType, _, _ = strings.Cut(jsonType, " ")
	if jsonType == "array" || jsonType == "object" {
		return "an " + jsonType
	}
	return "a " + jsonType
}

// Prefixes of the labels and annotations that are not copied.
var (
	// bookkeeping is written by tools, so it is dropped without a note.
	bookkeeping = []string{"kubectl.kubernetes.io/last-applied-configuration", "crossplane.io/external-create-", "crossplane.io/external-name", "crossplane.io/paused"}

	// tracking marks an object as belonging to a deployment tool. That tool would prune the new object,
	// which is not in its source.
	tracking = []string{
		"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "applyset.kubernetes.io/",
		"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name", "meta.helm.sh/",
	}

	// controls are instructions for the old object's controllers.
	controls = []string{
		"crossplane.io/composition-resource-name", "crossplane.io/reconcile-requested-at", "crossplane.io/in-use",
		"tf-reconcile.lego.com/", "infra.contrib.fluxcd.io/", "infra.weave.works/", "reconcile.fluxcd.io/", "break-the-glass.tf-controller/",
	}
)

func hasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// metadata returns the metadata that a new object takes from an old object, and records what is dropped.
func metadata(old *unstructured.Unstructured, f *findings) metav1.ObjectMeta {
	keep := func(field string, all map[string]string) map[string]string {
		kept := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			switch {
			case hasPrefix(name, bookkeeping):
			case hasPrefix(name, tracking):
				f.losef(field+"["+name+"]", "the tool that it marks could prune the new object")
			case hasPrefix(name, controls):
				f.losef(field+"["+name+"]", "it is for the old object's controller")
			default:
				kept[name] = all[name]
			}
		}
		return kept
	}
	if len(old.GetOwnerReferences()) > 0 {
		f.losef("metadata.ownerReferences", "the new object has no owner")
	}
	for _, finalizer := range old.GetFinalizers() {
		if !hasPrefix(finalizer, []string{"finalizer.managedresource.crossplane.io", "in-use.crossplane.io", "finalizers.tf.contrib.fluxcd.io", "tf.dependency.of.", "tf-reconcile.lego.com/"}) {
			f.losef("metadata.finalizers["+finalizer+"]", "its controller does not know the new object")
		}
	}
	kept := metav1.ObjectMeta{
		Namespace: old.GetNamespace(), Name: old.GetName(),
		Labels: keep("metadata.labels", old.GetLabels()), Annotations: keep("metadata.annotations", old.GetAnnotations()),
	}
	kept.Annotations[annotationFrom] = kubectlName(old)
	return kept
}
