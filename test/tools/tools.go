// Package tools finds the pinned programs and providers that `make tools` installs into .tools.
//
// The functions that take a test skip it under -short, and otherwise fail it if a tool is missing.
// Code that is not a test calls [Find] and uses the methods of the same names.
package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// DebugBuildFlag is the flag of `go build` that turns off optimisation and inlining for a debugger. It
// covers only this module's packages, so that the dependencies need not be compiled again.
const DebugBuildFlag = "-gcflags=./...=-N -l"

// A Set is the tools of one checkout.
type Set struct {
	dir string
}

// ModuleRoot returns the nearest folder, from the working directory up, that holds a go.mod.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot find the module's root: %w", err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.EvalSymlinks(dir)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod above the working directory: run this from inside the checkout")
		}
		dir = parent
	}
}

// Find returns the tools of the checkout that holds the working directory.
func Find() (Set, error) {
	root, err := ModuleRoot()
	if err != nil {
		return Set{}, err
	}
	s := Set{dir: filepath.Join(root, ".tools")}
	if _, err := os.Stat(s.CLIConfig()); err != nil {
		return Set{}, fmt.Errorf("the tools are not installed in %s: run make tools", s.dir)
	}
	return s, nil
}

// BinDir returns the folder that holds the programs.
func (s Set) BinDir() string { return filepath.Join(s.dir, "bin") }

// Bin returns the path of a program.
func (s Set) Bin(name string) (string, error) {
	path := filepath.Join(s.BinDir(), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed in %s: run make tools", name, s.dir)
	}
	return path, nil
}

// Path returns a value for PATH that has the tools first.
func (s Set) Path() string {
	if rest := os.Getenv("PATH"); rest != "" {
		return s.BinDir() + string(os.PathListSeparator) + rest
	}
	return s.BinDir()
}

// Mirror returns a filesystem mirror that offers the providers under both engines' registry hosts.
// Its files are hard links into the conda client's cache: never write to them or change their mode.
func (s Set) Mirror() string { return filepath.Join(s.dir, "mirror") }

// CLIConfig returns the path of a CLI configuration that installs providers from the mirror alone.
func (s Set) CLIConfig() string { return filepath.Join(s.dir, "mirror.tfrc") }
