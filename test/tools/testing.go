package tools

import "context"

// TB is the part of testing.TB that this package uses, so that the demo does not link package testing.
type TB interface {
	Helper()
	Fatal(args ...any)
	Cleanup(f func())
	Context() context.Context
}

// Bin returns the path of a program.
func Bin(t TB, name string) string {
	t.Helper()
	path, err := find(t).Bin(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Path returns a value for PATH that has the tools first.
func Path(t TB) string {
	t.Helper()
	return find(t).Path()
}

// Mirror returns the filesystem mirror of providers.
func Mirror(t TB) string {
	t.Helper()
	return find(t).Mirror()
}

// CLIConfig returns the path of a CLI configuration that installs providers from the mirror alone.
func CLIConfig(t TB) string {
	t.Helper()
	return find(t).CLIConfig()
}

// Moto runs an empty local AWS until the test ends, and returns its URL.
func Moto(t TB) string {
	t.Helper()
	endpoint, stop, err := find(t).Moto(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return endpoint
}

func find(t TB) Set {
	t.Helper()
	s, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	return s
}
