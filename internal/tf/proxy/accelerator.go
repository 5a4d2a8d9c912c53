// Package proxy stands between an engine and its providers, and takes the
// fixed costs out of a plan.
//
// The engine finds it through TF_REATTACH_PROVIDERS. It answers schema calls from
// a cache, with only the types in use, and repeats the answers to validations that
// have passed. Every other call goes, byte for byte, to a real provider process
// that belongs to one connection of the engine's.
package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

const envReattach = "TF_REATTACH_PROVIDERS"

// Options place and bound the caches. A bound of zero means its default.
type Options struct {
	// Dir holds schemas and scratch folders. Sockets go there, so its absolute path
	// may be 70 bytes long. No box may reach it. It may be emptied between runs.
	Dir string

	// SchemaMemory (64 MiB) and SchemaDisk (512 MiB) bound the schemas, and
	// ReplyMemory (32 MiB) the replies to validations, in bytes.
	SchemaMemory, SchemaDisk, ReplyMemory int
}

// An Accelerator holds what runs share. It is safe for concurrent use.
type Accelerator struct {
	schemas *library
	replies replies
}

// replies to validations are kept apart, so that many cheap ones cannot push out a costly one.
type replies struct{ costly, others *lru[[]byte] }

// New returns an Accelerator. It does not touch the disk.
func New(o Options) *Accelerator {
	half := cmp.Or(o.ReplyMemory, 32<<20) / 2
	return &Accelerator{
		schemas: newLibrary(shelf{dir: o.Dir, limit: cmp.Or(o.SchemaDisk, 512<<20)}, cmp.Or(o.SchemaMemory, 64<<20)),
		replies: replies{costly: newLRU[[]byte](half), others: newLRU[[]byte](half)},
	}
}

// A Provider is an installed package.
type Provider struct {
	// Address is the full address, and Dir the unpacked package.
	Address, Dir string

	// Hash is a checksum that was computed from Dir. Tenants share what it keys, so
	// it must not come from a module's lock file.
	Hash string
}

// A Run describes the engine commands that a Session will serve.
type Run struct {
	Providers []Provider

	// Sandbox is the engine's, and Dir the root module. Providers start in both.
	Sandbox sandbox.Sandbox
	Dir     string

	// Sockets is the box's TMPDIR: a short path that it can write, but not replace.
	Sockets string

	// Types names every resource, data, ephemeral, action and list type in the
	// configuration and in the state. If it is empty, schemas are sent whole.
	Types []string

	// SchemaEnv is the part of the box's environment that is no secret.
	SchemaEnv map[string]string

	// Scope is a digest of the tenant and of all else that may sway a validation.
	// If it is empty, no validation is remembered.
	Scope string
}

// Open starts to serve a run's providers. The context bounds only the opening.
func (a *Accelerator) Open(ctx context.Context, r Run) (*Session, error) {
	s := newSession(r, a.replies)
	for _, p := range r.Providers {
		e, err := a.endpoint(ctx, r, p)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			s.skipped[p.Address] = err
		default:
			s.endpoints = append(s.endpoints, e)
		}
	}
	trim(s.endpoints, r.Types)
	if err := s.listen(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot listen for the engine: %w", err)
	}
	return s, nil
}

// An endpoint is one provider of a session.
type endpoint struct {
	Provider

	program string
	about

	// keep reports whether a type's schema is sent.
	keep func(name string) bool
}

func (a *Accelerator) endpoint(ctx context.Context, r Run, p Provider) (*endpoint, error) {
	switch {
	case r.Sandbox.Env[envReattach] != "":
		return nil, errors.New("the run sets " + envReattach + " itself")
	case p.Hash == "":
		return nil, errors.New("its checksum is not known")
	case slices.ContainsFunc(r.Sandbox.PathRules.Write, func(wall string) bool { return sandbox.Contains(wall, p.Dir) }):
		return nil, errors.New("the run can change its package")
	}
	program, err := executable(p)
	if err != nil {
		return nil, err
	}
	e := &endpoint{Provider: p, program: program}
	e.about, err = a.schemas.forRun(ctx, e, r)
	return e, err
}

// executable chooses the file that the engines would.
func executable(p Provider) (string, error) {
	files, err := os.ReadDir(p.Dir)
	if err != nil {
		return "", err
	}
	prefix := "terraform-provider-" + filepath.Base(p.Address)
	for _, f := range files {
		if rest, ok := strings.CutPrefix(f.Name(), prefix); ok && !f.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Abs(filepath.Join(p.Dir, f.Name()))
		}
	}
	return "", fmt.Errorf("its package has no file named %s", prefix)
}

// A reattachment is one entry of TF_REATTACH_PROVIDERS.
type reattachment struct {
	Protocol        string `json:"Protocol"`
	ProtocolVersion int    `json:"ProtocolVersion"`
	Pid             int64  `json:"Pid"`

	// Test stops the engine from killing Pid. It also leaves every connection open
	// until the engine exits.
	Test bool `json:"Test"`
	Addr struct {
		Network string `json:"Network"`
		String  string `json:"String"`
	} `json:"Addr"`

	// Token means nothing to the engines. It makes the variable impossible to guess.
	Token string `json:"Token"`
}

// listen opens a socket for each endpoint. Each lies directly in Sockets, since
// neither making nor removing it follows a link in the last place of a path.
func (s *Session) listen(ctx context.Context) error {
	if len(s.endpoints) == 0 {
		return nil
	}
	entries := map[string]reattachment{}
	for _, e := range s.endpoints {
		entry := reattachment{Protocol: "grpc", ProtocolVersion: e.protocol, Pid: watchedPID(), Test: true, Token: rand.Text()}
		entry.Addr.Network, entry.Addr.String = "unix", filepath.Join(s.run.Sockets, rand.Text()[:12])
		l, err := new(net.ListenConfig).Listen(ctx, "unix", entry.Addr.String)
		if err != nil {
			return err
		}
		s.doors = append(s.doors, door{Listener: l, session: s, endpoint: e})
		entries[e.Address] = entry
	}
	value, err := json.Marshal(entries)
	s.reattach = string(value)
	for _, d := range s.doors {
		s.work.Go(func() { _ = s.server.Serve(d) }) // It returns when the session is closed.
	}
	return err
}
