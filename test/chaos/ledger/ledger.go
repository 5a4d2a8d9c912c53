// Package ledger is a cloud for tests: a file in which a Terraform provider records each call, so
// that objects can be counted outside the state.
//
//	resource "ledger_object"   ledger, the file; name; generation, whose change replaces the object;
//	                           parent, the id of another object, which changes in place; id
//
// Like many real objects, these get a random id, and nothing stops one from being made twice.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// An Event is a thing that happened to an object.
type Event string

// The events. A create leaves the first four, in this order.
const (
	// Planned is a create that the engine has planned. During an apply, the engine plans each create
	// once more, just before it makes the call.
	Planned Event = "planned"

	// Began means that the call has reached the provider, Made that the object exists, and Answered
	// that the reply is leaving the provider.
	Began    Event = "began"
	Made     Event = "made"
	Answered Event = "answered"

	// Provisioned is written by a provisioner, and has only an ID.
	Provisioned Event = "provisioned"

	Updated Event = "updated"
	Deleted Event = "deleted"
)

// An Entry is one line of a ledger.
type Entry struct {
	Event Event     `json:"event"`
	Time  time.Time `json:"time"`

	// Process tells the provider's processes, and so the runs, apart.
	Process string `json:"process"`

	ID         string `json:"id"`
	Name       string `json:"name"`
	Generation string `json:"generation"`
	Parent     string `json:"parent"`
}

// Append adds an entry with one write, which a kill cannot cut in two.
func Append(path string, e Entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// Read returns a ledger's entries, oldest first. A ledger that does not exist is empty.
func Read(path string) ([]Entry, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	// A line that is being written may not be whole yet.
	for line := range bytes.Lines(content[:bytes.LastIndexByte(content, '\n')+1]) {
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// Source returns the address of the provider that speaks a plugin protocol, which is 5 or 6.
func Source(protocol int) string { return fmt.Sprintf("example.com/test/ledger%d", protocol) }

// Build puts the providers of both protocols into a filesystem mirror. They are one program, which
// goes by its own name.
func Build(ctx context.Context, mirror string) error {
	path := func(protocol int) string {
		return filepath.Join(mirror, Source(protocol), "1.0.0", runtime.GOOS+"_"+runtime.GOARCH, fmt.Sprintf("terraform-provider-ledger%d_v1.0.0", protocol))
	}
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", path(6),
		"github.com/provideriac/provider-iac/test/chaos/ledger/provider").CombinedOutput()
	if err != nil {
		return fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path(5)), 0o700), os.Link(path(6), path(5)))
}
