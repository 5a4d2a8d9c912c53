package image

import (
	"bytes"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// Crossplane reads package.yaml from the layer with this annotation, and fetches no other.
const layerKey, layerBase = "io.crossplane.xpkg", "base"

func packageImage(runtime v1.Image, root, scratch string) (v1.Image, error) {
	stream, err := os.ReadFile(filepath.Join(root, "crossplane.yaml"))
	if err != nil {
		return nil, err
	}
	crds := filepath.Join(root, "package", "crds")
	entries, err := os.ReadDir(crds)
	if err != nil {
		return nil, err
	}
	const separator = "---\n"
	for _, e := range entries {
		crd, err := os.ReadFile(filepath.Join(crds, e.Name()))
		if err != nil {
			return nil, err
		}
		stream = append(append(stream, separator...), bytes.TrimPrefix(crd, []byte(separator))...)
	}
	layer, err := tree{"package.yaml": {content: stream, mode: 0o644}}.layer(filepath.Join(scratch, "package.tar.gz"))
	if err != nil {
		return nil, err
	}

	// A tarball has no place for annotations, so `crossplane xpkg push` restores them from this label.
	file, err := runtime.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := file.Config.DeepCopy()
	config.Labels[layerKey+":"+layer.Hash.String()] = layerBase
	labelled, err := mutate.Config(runtime, *config)
	if err != nil {
		return nil, err
	}
	return mutate.Append(labelled, mutate.Addendum{Layer: layer, Annotations: map[string]string{layerKey: layerBase}})
}
