package proxy

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Fields of the replies to GetProviderSchema and GetResourceIdentitySchemas. They
// are the same in both protocols.
const (
	fieldProvider     = 1
	fieldResources    = 2
	fieldDataSources  = 3
	fieldDiagnostics  = 4
	fieldCapabilities = 6
	fieldFunctions    = 7
	fieldEphemerals   = 8
	fieldLists        = 9
	fieldStateStores  = 10
	fieldActions      = 11

	fieldIdentities          = 1
	fieldIdentityDiagnostics = 2

	capabilitySchemaOptional = 2
	mapKey                   = 1
)

// Fields of a stored schema.
const (
	storedProtocol = iota + 1
	storedTypes
	storedIdentities
)

var errDiagnostics = errors.New("the schema comes with diagnostics")

// A part is a field of a reply. Its name is set if it describes one type.
type part struct {
	field

	name string
}

// An index is a reply, split so that types can be left out.
type index []part

// indexOf splits a reply. The entries of the fields in byType are named.
func indexOf(reply []byte, diagnostics protowire.Number, byType ...protowire.Number) (index, error) {
	fields, err := fieldsOf(reply)
	parts := make(index, len(fields))
	for i, f := range fields {
		if f.number == diagnostics {
			return nil, errDiagnostics
		}
		parts[i].field = f
		if slices.Contains(byType, f.number) {
			parts[i].name = string(valueOf(f.value, mapKey))
		}
	}
	return parts, err
}

// render encodes the reply again, without the types that keep rejects.
func (x index) render(keep func(name string) bool) []byte {
	var parts [][]byte
	for _, p := range x {
		if p.name == "" || keep(p.name) {
			parts = append(parts, p.raw)
		}
	}
	return slices.Concat(parts...)
}

func everything(string) bool { return true }

// sorted returns a reply with its maps in order, so that equal schemas are equal bytes.
func sorted(reply []byte, diagnostics protowire.Number, maps ...protowire.Number) ([]byte, error) {
	x, err := indexOf(reply, diagnostics, maps...)
	slices.SortStableFunc(x, func(a, b part) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.name, b.name)) })
	return x.render(everything), err
}

// A schema is all that a provider says about itself.
type schema struct {
	protocol          int
	types, identities index
	hasIdentities     bool

	// optional means that a provider process works without first being asked for its schema.
	optional bool

	// typesDigest is a digest of everything but the provider's own arguments: the types, functions
	// and capabilities.
	typesDigest [sha256.Size]byte
}

// encodeSchema returns the stored form of a provider's replies.
func encodeSchema(protocol int, types, identities []byte, hasIdentities bool) ([]byte, error) {
	types, err := sorted(types, fieldDiagnostics,
		fieldResources, fieldDataSources, fieldFunctions, fieldEphemerals, fieldLists, fieldStateStores, fieldActions)
	if err != nil {
		return nil, err
	}
	stored := appendField(nil, storedProtocol, []byte(service(protocol)))
	if hasIdentities {
		if identities, err = sorted(identities, fieldIdentityDiagnostics, fieldIdentities); err != nil {
			return nil, err
		}
		stored = appendField(stored, storedIdentities, identities)
	}
	return appendField(stored, storedTypes, types), nil
}

func decodeSchema(stored []byte) (*schema, error) {
	s := &schema{protocol: 6, hasIdentities: !lacks(stored, storedIdentities)}
	if string(valueOf(stored, storedProtocol)) == service(5) {
		s.protocol = 5
	}
	types := valueOf(stored, storedTypes)
	var err error
	if s.types, err = indexOf(types, fieldDiagnostics, fieldResources, fieldDataSources, fieldEphemerals, fieldLists, fieldActions); err != nil {
		return nil, err
	}
	if s.identities, err = indexOf(valueOf(stored, storedIdentities), fieldIdentityDiagnostics, fieldIdentities); err != nil {
		return nil, err
	}
	optional, _ := protowire.ConsumeVarint(valueOf(valueOf(types, fieldCapabilities), capabilitySchemaOptional))
	s.optional = optional != 0

	sum := sha256.New()
	for _, p := range s.types {
		if p.number != fieldProvider {
			sum.Write(p.raw)
		}
	}
	sum.Sum(s.typesDigest[:0])
	return s, nil
}
