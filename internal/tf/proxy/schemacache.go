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

	// retryAfter is how long to wait before probing a provider again that gave no usable schema.
	retryAfter = 10 * time.Minute

	// placeholder replaces a secret's value in the environment of a probe.
	placeholder = "true"
)

// providerInfo is what is known of a provider. If schema is nil, every call is forwarded.
type providerInfo struct {
	protocol int
	schema   *schema
}

// A probeResult is the outcome of asking a provider for its schema.
type probeResult struct {
	// digest identifies the schema. If the probe gave no schema, the other fields are valid until
	// expiry.
	digest   string
	protocol int
	err      error
	expiry   time.Time
}

// A schemaCache stores schemas by a digest of their content, because a provider gives the same
// schema in most environments.
type schemaCache struct {
	disk    diskCache
	probes  *lru[probeResult]
	schemas *lru[*schema]
	lookups singleflight.Group
}

func newSchemaCache(disk diskCache, memory int) *schemaCache {
	return &schemaCache{disk: disk, probes: newLRU[probeResult](2 << 20), schemas: newLRU[*schema](memory)}
}

// forRun returns the schema that a provider would give in a run's sandbox.
//
// Tenants share schemas, so no secret may reach a probe. But a secret can shape a schema: the
// plugin SDK makes a provider's argument optional if the variable that it defaults to is set. So
// the probe gets a placeholder for each secret. If the placeholders change more than the provider's
// arguments, the real values may matter too, and the run's own provider process has to give the
// schema.
func (c *schemaCache) forRun(ctx context.Context, e *endpoint, r Run) (providerInfo, error) {
	public := maps.Collect(maps.All(r.SchemaEnv))
	maps.DeleteFunc(public, func(name, _ string) bool { return isEngineOnly(name) })
	masked, host := maps.Clone(public), sandbox.HostEnv()
	for name, value := range r.Sandbox.Env {
		if _, known := public[name]; !known && value != host[name] && !isEngineOnly(name) {
			masked[name] = placeholder
		}
	}
	with, err := c.get(ctx, e, masked)
	if err != nil || with.schema == nil || len(masked) == len(public) {
		return with, err
	}
	if without, _ := c.get(ctx, e, public); without.schema == nil || without.schema.typesDigest != with.schema.typesDigest {
		with.schema = nil
	}
	return with, nil
}

// isEngineOnly reports whether a variable is meant for the engine alone, or names a folder of the
// run.
func isEngineOnly(name string) bool {
	return strings.HasPrefix(name, "TF_VAR_") || strings.HasPrefix(name, "TF_CLI_") ||
		slices.Contains([]string{"HOME", "TMPDIR", "PATH", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION", "CHECKPOINT_DISABLE"}, name)
}

// get returns a provider's schema for an environment. Concurrent callers share one lookup, which
// goes on even if some of them give up.
func (c *schemaCache) get(ctx context.Context, e *endpoint, env map[string]string) (providerInfo, error) {
	key := keyOf(format, e.Hash, filepath.Base(e.program), run.Digest(env))
	results := c.lookups.DoChan(key, func() (_ any, err error) {
		defer onPanic(func(cause error) { err = cause })
		return c.find(key, e, env)
	})
	select {
	case result := <-results:
		found, _ := result.Val.(providerInfo)
		return found, result.Err
	case <-ctx.Done():
		return providerInfo{}, ctx.Err()
	}
}

func (c *schemaCache) find(key string, e *endpoint, env map[string]string) (providerInfo, error) {
	f, ok := c.probes.get(key)
	if !ok {
		f.digest = c.disk.lookUp(key)
	}
	if time.Now().Before(f.expiry) {
		return providerInfo{protocol: f.protocol}, f.err
	}
	s := c.load(f.digest)
	if s == nil {
		protocol, stored, err := c.probe(e, env)
		f.digest = keyOf(string(stored))
		s = c.decodeAndKeep(f.digest, stored)
		if s == nil {
			f = probeResult{protocol: protocol, err: err, expiry: time.Now().Add(retryAfter)}
			c.probes.put(key, f, maxCrashOutput)
			return providerInfo{protocol: protocol}, err
		}
		// If the save fails, the only cost is another probe after a restart.
		_ = c.disk.save(key, f.digest, stored)
	}
	c.probes.put(key, probeResult{digest: f.digest}, 0)
	c.disk.touch(key, f.digest)
	return providerInfo{protocol: s.protocol, schema: s}, nil
}

// load returns a schema from memory or from disk, or nil.
func (c *schemaCache) load(digest string) *schema {
	if s, ok := c.schemas.get(digest); ok {
		return s
	}
	return c.decodeAndKeep(digest, c.disk.read(digest))
}

// decodeAndKeep puts a stored schema in memory. It returns nil if the schema cannot be decoded.
func (c *schemaCache) decodeAndKeep(digest string, stored []byte) *schema {
	s, err := decodeSchema(stored)
	if err != nil || len(stored) == 0 {
		return nil
	}
	c.schemas.put(digest, s, cap(stored)+(len(s.types)+len(s.identities))*128)
	return s
}

// probe starts a provider in a sandbox that no tenant can reach, and returns its schema in stored
// form. The schema is nil if it came with diagnostics. An error means that the provider did not
// start.
func (c *schemaCache) probe(e *endpoint, env map[string]string) (protocol int, stored []byte, err error) {
	scratch, err := c.disk.scratch()
	if err != nil {
		return 0, nil, err
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()

	sb := sandbox.New().With(env).With(map[string]string{"HOME": scratch, "TMPDIR": scratch}).Reading(e.Dir).Writing(scratch)
	p, err := processSpec{sandbox: sb, dir: scratch, program: e.program, sockets: scratch, crashed: func(string) {}}.start(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer p.end()
	return p.protocol, p.storedSchema(ctx), nil
}

// storedSchema asks the provider for its schema. It returns nil after any fault, which the run's
// own provider process then reports to the engine.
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
