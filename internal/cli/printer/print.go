package printer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/internal/cli/view"
)

// Print writes a value as JSON, or else as YAML.
func Print[T any](w io.Writer, f Format, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := escapeControls(encoded.Bytes())
	if f != JSON {
		var err error
		if out, err = toYAML(out); err != nil {
			return err
		}
	}
	_, err := w.Write(out)
	return err
}

// escapeControls escapes the characters that a terminal acts on, since the JSON and YAML encoders escape
// only some of them. Every such character in text must be inside double quotes.
func escapeControls(text []byte) []byte {
	var out []byte
	for _, r := range string(text) {
		if isControl(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	return out
}

func toYAML(encoded []byte) ([]byte, error) {
	out, err := yaml.JSONToYAML(encoded)
	if err != nil || !bytes.ContainsFunc(out, isControl) {
		return out, err
	}
	var document yamlv3.Node
	if err := yamlv3.Unmarshal(out, &document); err != nil {
		return nil, err
	}
	quoteControls(&document)
	var quoted bytes.Buffer
	encoder := yamlv3.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(&document), encoder.Close())
	return escapeControls(quoted.Bytes()), err
}

func quoteControls(node *yamlv3.Node) {
	if strings.ContainsFunc(node.Value, isControl) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteControls(child)
	}
}

// PrintManifests writes objects in the form that belongs in Git: with their kinds, and without anything
// that the API server or a controller adds. Several objects become YAML documents, or a List in JSON.
func PrintManifests(w io.Writer, f Format, objects ...client.Object) error {
	manifests := make([]*unstructured.Unstructured, len(objects))
	for i, obj := range objects {
		var err error
		if manifests[i], err = Manifest(obj); err != nil {
			return err
		}
	}
	if f == JSON && len(manifests) != 1 {
		return PrintList(w, f, manifests)
	}
	for i, m := range manifests {
		if i > 0 {
			fmt.Fprintln(w, "---")
		}
		if err := Print(w, f, m); err != nil {
			return err
		}
	}
	return nil
}

// PrintList writes objects as a List.
func PrintList[T any](w io.Writer, f Format, items []T) error {
	return Print(w, f, struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Items      []T    `json:"items"`
	}{"v1", "List", append([]T{}, items...)})
}

// Manifest returns a copy of an object as PrintManifests writes it.
func Manifest(obj client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(obj, view.Scheme())
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	for _, field := range []string{"creationTimestamp", "finalizers", "generation", "managedFields", "resourceVersion", "uid"} {
		unstructured.RemoveNestedField(content, "metadata", field)
	}
	m := &unstructured.Unstructured{Object: content}
	m.SetGroupVersionKind(kind)
	return m, nil
}

// Ref names an object as kubectl does in "secret/db created".
func Ref(obj client.Object) string {
	kind, _ := apiutil.GVKForObject(obj, view.Scheme())
	return strings.ToLower(kind.GroupKind().String()) + "/" + obj.GetName()
}
