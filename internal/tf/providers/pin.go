package providers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/constraint"
)

const (
	tofuHost      = address.OpenTofuRegistry + "/"
	terraformHost = address.TerraformRegistry + "/"
)

// A need is one provider of a Request, with what the locks say about it.
type need struct {
	address     string
	constraints constraint.Set
	pinned      *version.Version // nil: resolve the constraints
	committed   entry            // under this very address, so its hashes apply
	stored      entry            // likewise
}

// needs decides every pin before anything is installed.
func (r Request) needs() ([]need, error) {
	committed, stored, err := r.locks()
	if err != nil {
		return nil, err
	}
	var needs []need
	for _, address := range slices.Sorted(maps.Keys(r.Providers)) {
		provider, err := tfaddr.ParseProviderSource(address)
		if err != nil || !provider.HasKnownNamespace() || provider.String() != address || strings.HasPrefix(address, ".") {
			return nil, fmt.Errorf("%q is not a provider's full address: write host/namespace/type in lower case", address)
		}
		if provider.IsBuiltIn() {
			continue
		}
		n := need{address: address, committed: committed[address], stored: stored[address]}
		if n.constraints, err = constraint.Parse(r.Providers[address]); err != nil {
			return nil, fmt.Errorf("cannot choose a version of provider %s: %w", address, err)
		}
		if n.pinned, err = r.pin(n, committed, stored); err != nil {
			return nil, err
		}
		needs = append(needs, n)
	}
	return needs, nil
}

// locks returns the committed lock and the stored one.
func (r Request) locks() (lock, lock, error) {
	committed, err := parseLock(lockName, r.Committed)
	if err != nil || r.Upgrade {
		return committed, lock{}, err
	}
	stored, err := parseLock(lockName, r.Stored)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the stored provider lock: %w", err)
	}
	return committed, stored, nil
}

// pin returns nil where neither lock fixes the version.
func (r Request) pin(n need, committed, stored lock) (*version.Version, error) {
	if e, ok := r.find(committed, n.address); ok {
		if n.constraints.Allows(e.version) {
			return e.version, nil
		}
		if !slices.Contains(r.Overridden, n.address) {
			return nil, fmt.Errorf("the module's %s locks provider %s at %s, which does not fit the constraint %q: "+
				"run init -upgrade and commit the lock file, or change the constraint", lockName, n.address, e.version, n.constraints)
		}
	}
	if e, ok := r.find(stored, n.address); ok && r.stillPins(e, n) && n.constraints.Allows(e.version) {
		return e.version, nil
	}
	return nil, nil //nolint:nilnil // Having no pin is no error.
}

func (r Request) stillPins(stored entry, n need) bool {
	return stored.constraints == n.constraints.String() || slices.Contains(r.Leftover, n.address)
}

// find also accepts the entry that the other engine would have written, unless that provider is needed too.
func (r Request) find(l lock, address string) (entry, bool) {
	if e, ok := l[address]; ok {
		return e, true
	}
	var twin string
	if name, ok := strings.CutPrefix(address, tofuHost); ok {
		twin = terraformHost + name
	} else if name, ok := strings.CutPrefix(address, terraformHost); ok {
		twin = tofuHost + name
	}
	_, needed := r.Providers[twin]
	e, ok := l[twin]
	return e, ok && !needed
}

// lockEntry checks an installed package against the hashes locked for its version, and joins the two sets.
func (n need) lockEntry(p installed) (entry, error) {
	locked, where := n.committed.hashesFor(p.version), "the module's "+lockName
	fix := "if you trust the package, add its checksum with providers lock -platform=" + platform + " and commit the lock file"
	if len(locked) == 0 {
		locked, where = n.stored.hashesFor(p.version), "the lock of the last run"
		fix = "if you trust the package, upgrade the Workspace's providers"
	}
	if len(locked) > 0 && !slices.ContainsFunc(locked, func(hash string) bool { return slices.Contains(p.hashes, hash) }) {
		return entry{}, fmt.Errorf("provider %s %s matches no checksum in %s: %s", n.address, p.version, where, fix)
	}
	return entry{version: p.version, constraints: n.constraints.String(), hashes: slices.Concat(locked, p.hashes)}, nil
}

func (e entry) hashesFor(v *version.Version) []string {
	if e.version == nil || e.version.String() != v.String() {
		return nil
	}
	return e.hashes
}
