package tfconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A manifest is the apiVersion and kind of a Kubernetes object.
type manifest struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind"       yaml:"kind"`
}

func (m manifest) isApproval() bool {
	return m.Kind == "Approval" && strings.HasPrefix(m.APIVersion, "iac.m.crossplane.io/")
}

// manifests returns the documents of a file if all are Kubernetes objects.
// For a file that cannot be read it returns none, so that the file counts as code.
func (s source) manifests(path string) []manifest {
	ext := strings.ToLower(filepath.Ext(path))
	if ext != ".yaml" && ext != ".yml" && ext != ".json" || strings.HasSuffix(path, ".tfvars.json") {
		return nil
	}
	data, err := s.read(path)
	if err != nil {
		return nil
	}
	decode := yaml.NewDecoder(bytes.NewReader(Text(data))).Decode
	if ext == ".json" {
		decode = json.NewDecoder(bytes.NewReader(Text(data))).Decode
	}
	var all []manifest
	for {
		var m *manifest
		err := decode(&m)
		switch {
		case errors.Is(err, io.EOF):
			return all
		case err != nil:
			return nil
		case m == nil: // An empty document, as after a last "---".
		case m.APIVersion == "" || m.Kind == "":
			return nil
		default:
			all = append(all, *m)
		}
	}
}
