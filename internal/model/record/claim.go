package record

// A Claim is something that at most one record holds. Its Secret only points at
// a record, and counts for as long as that record agrees.
type Claim string

// WorkspaceClaim is held by the record that a Workspace owns. It finds that
// record when the external name has changed.
func WorkspaceClaim(uid string) Claim { return Claim("workspace-" + uid) }

// AddressClaim is held by the record whose state is at a backend's address.
func AddressClaim(address string) Claim { return Claim("address-" + address) }

// Claims returns those that the record stands by.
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
