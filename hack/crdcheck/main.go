// Command crdcheck fails if package/crds could break a manifest, a stored object or a command that
// worked with an earlier version. `make check-crds` runs it from the repository's root.
//
//	crdcheck EARLIER_CHECKOUT
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

//go:embed accepted.txt
var accepted string

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: crdcheck EARLIER_CHECKOUT")
		os.Exit(2)
	}
	if err := check(filepath.Join(os.Args[1], "package", "crds"), filepath.Join("package", "crds"), accepted); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Fprintln(os.Stdout, "The CRDs are compatible.")
}

// check compares two folders of CRDs. It ignores each problem that is a line of accepted.
func check(beforeDir, afterDir, accepted string) error {
	before, beforeErr := load(beforeDir)
	after, afterErr := load(afterDir)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	ignored := strings.Split(accepted, "\n")
	problems := slices.DeleteFunc(compare(before, after), func(problem string) bool { return slices.Contains(ignored, problem) })
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("these changes to the CRDs can break users:\n\n%s\n\nIf a change cannot, copy its line to hack/crdcheck/accepted.txt and say why", strings.Join(problems, "\n"))
}

// load returns the CRDs in a folder, by name.
func load(dir string) (map[string]*extv1.CustomResourceDefinition, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no CRDs", dir)
	}
	crds := map[string]*extv1.CustomResourceDefinition{}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		crd := &extv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(content, crd); err != nil {
			return nil, fmt.Errorf("cannot read %s in %s: %w", file.Name(), dir, err)
		}
		crds[crd.Name] = crd
	}
	return crds, nil
}
