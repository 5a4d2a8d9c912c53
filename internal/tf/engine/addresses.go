package engine

// Addresses returns that of each instance of a resource or a data source, in the state's order.
func (s *State) Addresses() []string {
	var addresses []string
	for _, r := range s.resources {
		for _, i := range r.Instances {
			addresses = append(addresses, r.address(i.Key))
		}
	}
	return addresses
}
