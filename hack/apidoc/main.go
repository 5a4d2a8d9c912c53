// Apidoc prints the API reference, in Markdown, for a folder of CRDs.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: apidoc CRD-FOLDER")
	}
	crds, err := load(os.DirFS(args[0]))
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(render(crds))
	return err
}

func load(dir fs.FS) ([]extv1.CustomResourceDefinition, error) {
	names, err := fs.Glob(dir, "*.yaml")
	if err != nil || len(names) == 0 {
		return nil, errors.New("the folder holds no CRDs")
	}
	crds := make([]extv1.CustomResourceDefinition, len(names))
	for i, name := range names {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		if err := yaml.UnmarshalStrict(text, &crds[i]); err != nil {
			return nil, fmt.Errorf("cannot parse %s: %w", name, err)
		}
	}
	return crds, nil
}
