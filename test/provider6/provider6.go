// Package provider6 builds a provider for tests, which speaks plugin protocol 6 and misbehaves on request.
//
//	provider "six"        label; token, which is required unless SIX_TOKEN is set; needs, a file that must say "ok"
//	resource "six_file"   path, content, needs and label, which is the provider's. The path is its identity and its import id
//	resource "six_note"   the same, and a six_file can be moved to it
//	data "six_text"       size, and a text of that many x
//	ephemeral "six_text"  the same
//	function upper
//
// Applying the content "crash" panics, "hang" waits to be stopped, "print" prints a MiB, and "warn" is
// valid with a warning.
//
//	SIX_EXTRA=true    adds the resource six_extra
//	SIX_STRICT=true   refuses to be configured in a process that has not been asked for its schema
//	SIX_NONCE=true    gives another schema in each process
//	SIX_WARN=true     gives its schema with a warning
//	SIX_BROKEN=true   exits at once
package provider6

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	// Address is the provider's source, for both engines.
	Address = "example.com/test/six"

	// Journal is a file in the working folder. Each process adds lines of "pid event" to it.
	Journal = "six.log"
)

// Build puts the provider into a filesystem mirror, and returns its package's folder.
func Build(ctx context.Context, mirror string) (string, error) {
	dir := filepath.Join(mirror, Address, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH)
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", filepath.Join(dir, "terraform-provider-six_v1.0.0"),
		"github.com/provideriac/provider-iac/test/provider6/server").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	return dir, nil
}
