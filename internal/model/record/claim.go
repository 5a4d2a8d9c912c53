package record

// A Claim is something that at most one record may hold, like a unique index in a database.
// It has nothing to do with Crossplane's claims.
type Claim string

// WorkspaceClaim is held by the record that a Workspace owns. It leads to that record after
// the Workspace's external name has changed.
func WorkspaceClaim(uid string) Claim { return Claim("workspace-" + uid) }

// AddressClaim is held by the record whose state is at an address in another backend.
func AddressClaim(address string) Claim { return Claim("address-" + address) }

// Claims returns the claims that the record should hold. An orphaned record holds none.
func (r *Record) Claims() []Claim {
	if r.Owner == nil {
		return nil
	}
	claims := []Claim{WorkspaceClaim(r.Owner.UID)}
	if l := r.State.Location; l.Backend != "" {
		claims = append(claims, AddressClaim(l.Address))
	}
	return claims
}
