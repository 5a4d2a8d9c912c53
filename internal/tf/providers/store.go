// Package providers installs each provider once, into a read-only store that runs use as a filesystem mirror.
//
// The real engine does the downloading and checks the signatures; this package decides
// which version is wanted, and keeps what the engine installed.
package providers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const folderMode = 0o755

// A Request asks for the providers of one run.
type Request struct {
	// Providers maps full addresses to version constraints.
	Providers map[string]string
	// Committed is the module's own lock file, if it has one. Its entries win.
	Committed []byte
	// Stored is the Lock of an earlier Result. An entry pins until its provider's constraints change.
	Stored []byte
	// Overridden lists the addresses whose committed entry is dropped, not refused, if it no longer fits.
	Overridden []string
	// Leftover lists the addresses that only the state needs. Their stored entries pin whatever their constraints were.
	Leftover []string
	// Upgrade ignores the stored lock and any remembered resolution. The committed lock would win again next time.
	Upgrade bool
	// Scope is a digest of all that decides where providers come from. Different scopes share nothing.
	Scope string
	// Init runs the engine's "init -backend=false" in dir, with the run's CLI configuration and these
	// further variables. It writes only under dir, and reads nothing else of the store.
	Init func(ctx context.Context, dir string, env map[string]string) error `json:"-"`
}

// A Result is what "init -plugin-dir" needs.
type Result struct {
	// Lock is the content of .terraform.lock.hcl.
	Lock []byte
	// Dir is an unpacked filesystem mirror. Its packages may be links into the engine's own mirrors.
	Dir string
	// Versions maps each address to the version chosen.
	Versions map[string]string
	// Packages are in the order of their addresses.
	Packages []Package
}

// A Package is one provider, unpacked.
type Package struct {
	Address, Dir string
	// ID changes with the package's files, and is never that of another scope's package.
	ID string
}

// A Store keeps providers on disk. It is safe for concurrent use, and its folder may be emptied between runs.
type Store struct {
	dir      string
	now      func() time.Time
	turns    turns
	resolved resolutions
}

// NewStore returns a Store that keeps its files under dir.
func NewStore(dir string) *Store {
	return &Store{dir: dir, now: time.Now}
}

// Ensure chooses a version of each provider, installs those that the store lacks, and locks them.
func (s *Store) Ensure(ctx context.Context, r Request) (Result, error) {
	needs, err := r.needs()
	if err != nil {
		return Result{}, err
	}
	top, err := filepath.Abs(s.dir)
	if err != nil {
		return Result{}, fmt.Errorf("cannot find the provider store: %w", err)
	}
	scope := sha256.Sum256([]byte(r.Scope))
	in := installer{
		mirror:  mirror(filepath.Join(top, hex.EncodeToString(scope[:16]))),
		staging: filepath.Join(top, "staging"),
		init:    r.Init,
	}
	if err := os.MkdirAll(string(in.mirror), folderMode); err != nil {
		return Result{}, fmt.Errorf("cannot create the provider store: %w", err)
	}
	l, versions := lock{}, map[string]string{}
	var packages []Package
	for _, n := range needs {
		p, err := s.obtain(ctx, in, n, r.Upgrade)
		if err != nil {
			return Result{}, fmt.Errorf("cannot install provider %s: %w", n.address, err)
		}
		if l[n.address], err = n.lockEntry(p); err != nil {
			return Result{}, err
		}
		versions[n.address] = p.version.String()
		dir := filepath.Join(in.mirror.folder(n.address), p.version.String(), platform)
		packages = append(packages, Package{Address: n.address, Dir: dir, ID: fmt.Sprint(dir, p.stamp, p.hashes)})
	}
	return Result{Lock: l.render(), Dir: string(in.mirror), Versions: versions, Packages: packages}, nil
}

// Installed returns the folders that each hold the Dir of one Package. Any may be
// removed while no run needs it.
func (s *Store) Installed() []string {
	records, _ := fs.Glob(os.DirFS(s.dir), "*/*/*/*/*/"+recordName) // The pattern is well formed.
	for i, name := range records {
		records[i] = filepath.Join(s.dir, filepath.Dir(name))
	}
	return records
}

// obtain has callers take turns rather than share one install, so that each
// uses its own context and Init, and one's failure is never another's.
func (s *Store) obtain(ctx context.Context, in installer, n need, upgrade bool) (installed, error) {
	question := question{mirror: in.mirror, address: n.address, constraints: n.constraints.String()}
	held := func() (installed, bool) {
		v := n.pinned
		if v == nil && !upgrade {
			v = s.resolved.get(question, s.now())
		}
		if v == nil {
			return installed{}, false
		}
		return in.mirror.find(n.address, v)
	}
	if p, ok := held(); ok {
		return p, nil
	}
	done, err := s.turns.take(ctx, in.mirror.folder(n.address))
	if err != nil {
		return installed{}, err
	}
	defer done()
	if p, ok := held(); ok {
		return p, nil
	}
	if n.pinned != nil {
		return in.install(ctx, n.address, n.pinned.String())
	}
	p, err := in.install(ctx, n.address, question.constraints)
	if err == nil {
		s.resolved.put(question, p.version, s.now())
	}
	return p, err
}
