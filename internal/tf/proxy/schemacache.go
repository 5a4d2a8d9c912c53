package proxy

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// format is part of every key, and changes with the stored form of a schema.
	format = "1"

	// maxSchema is the largest reply that the engines accept.
	maxSchema = 64 << 20

	probeTimeout = 3 * time.Minute

	// retryAfter is how long a provider that gave no clean schema is not asked again.
	retryAfter = 10 * time.Minute

	// standIn takes a secret's place in a clean box.
	standIn = "true"
)

// about is what is known of a provider. With no schema, every call is forwarded.
type about struct {
	protocol int
	schema   *schema
}

// A finding is the outcome of asking a provider for its schema.
type finding struct {
	// digest names the schema. If there is none, the rest holds until expiry.
	digest   string
	protocol int
	err      error
	expiry   time.Time
}

// A library keeps schemas by their content, since most environments give the same one.
type library struct {
	shelf    shelf
	findings *lru[finding]
	schemas  *lru[*schema]
	flights  singleflight.Group
}

func newLibrary(s shelf, memory int) *library {
	return &library{shelf: s, findings: newLRU[finding](2 << 20), schemas: newLRU[*schema](memory)}
}

// forRun returns the schema that a provider would give in a run's box.
//
// No secret may reach a schema that is shared, but one can shape it: the plugin SDK
// makes a provider's argument optional if the variable that it defaults to is set.
// So secrets get stand-ins. If those change more than the provider's arguments,
// their values may matter too, and only the run's own process can tell.
func (l *library) forRun(ctx context.Context, e *endpoint, r Run) (about, error) {
	open := maps.Collect(maps.All(r.SchemaEnv))
	maps.DeleteFunc(open, func(name, _ string) bool { return isPlumbing(name) })
	masked, host := maps.Clone(open), sandbox.HostEnv()
	for name, value := range r.Sandbox.Env {
		if _, known := open[name]; !known && value != host[name] && !isPlumbing(name) {
			masked[name] = standIn
		}
	}
	with, err := l.get(ctx, e, masked)
	if err != nil || with.schema == nil || len(masked) == len(open) {
		return with, err
	}
	if without, _ := l.get(ctx, e, open); without.schema == nil || without.schema.gist != with.schema.gist {
		with.schema = nil
	}
	return with, nil
}

// isPlumbing reports whether a variable is for the engine alone, or names a run's own folder.
func isPlumbing(name string) bool {
	return strings.HasPrefix(name, "TF_VAR_") || strings.HasPrefix(name, "TF_CLI_") ||
		slices.Contains([]string{"HOME", "TMPDIR", "PATH", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION", "CHECKPOINT_DISABLE"}, name)
}

// get has all who ask together share one search, which outlives any that give up.
func (l *library) get(ctx context.Context, e *endpoint, env map[string]string) (about, error) {
	key := keyOf(format, e.Hash, filepath.Base(e.program), run.Digest(env))
	select {
	case result := <-l.flights.DoChan(key, func() (any, error) { return l.find(key, e, env) }):
		found, _ := result.Val.(about)
		return found, result.Err
	case <-ctx.Done():
		return about{}, ctx.Err()
	}
}

func (l *library) find(key string, e *endpoint, env map[string]string) (about, error) {
	f, ok := l.findings.get(key)
	if !ok {
		f.digest = l.shelf.lookUp(key)
	}
	if time.Now().Before(f.expiry) {
		return about{protocol: f.protocol}, f.err
	}
	s := l.load(f.digest)
	if s == nil {
		protocol, stored, err := l.probe(e, env)
		f.digest = keyOf(string(stored))
		if s = l.admit(f.digest, stored); s == nil {
			f = finding{protocol: protocol, err: err, expiry: time.Now().Add(retryAfter)}
			l.findings.put(key, f, maxWords)
			return about{protocol: protocol}, err
		}
		// A schema that cannot be saved is only asked for again after a restart.
		_ = l.shelf.save(key, f.digest, stored)
	}
	l.findings.put(key, finding{digest: f.digest}, 0)
	l.shelf.touch(key, f.digest)
	return about{protocol: s.protocol, schema: s}, nil
}

// load returns a schema from memory or from disk, or nil.
func (l *library) load(digest string) *schema {
	if s, ok := l.schemas.get(digest); ok {
		return s
	}
	return l.admit(digest, l.shelf.read(digest))
}

func (l *library) admit(digest string, stored []byte) *schema {
	s, err := decodeSchema(stored)
	if err != nil || len(stored) == 0 {
		return nil
	}
	l.schemas.put(digest, s, cap(stored)+(len(s.types)+len(s.identities))*128)
	return s
}

// probe starts a provider where no tenant can reach it, and returns its schema in
// stored form, if it gives a clean one. An error means that it did not even start.
func (l *library) probe(e *endpoint, env map[string]string) (protocol int, stored []byte, err error) {
	scratch, err := l.shelf.scratch()
	if err != nil {
		return 0, nil, err
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()

	box := sandbox.New().With(env).With(map[string]string{"HOME": scratch, "TMPDIR": scratch}).Reading(e.Dir).Writing(scratch)
	p, err := launch{box: box, dir: scratch, program: e.program, sockets: scratch, crashed: func(string) {}}.start(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer p.end()
	return p.protocol, p.storedSchema(ctx), nil
}

// storedSchema returns nil if there is any fault. The run's own process will show it.
func (p *process) storedSchema(ctx context.Context) []byte {
	types, err := p.ask(ctx, schemaMethod(p.protocol))
	if err != nil {
		return nil
	}
	identities, err := p.ask(ctx, service(p.protocol)+"GetResourceIdentitySchemas")
	if err != nil && status.Code(err) != codes.Unimplemented || len(types)+len(identities) > maxSchema {
		return nil
	}
	stored, _ := encodeSchema(p.protocol, types, identities, err == nil)
	return stored
}
