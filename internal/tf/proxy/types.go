package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
)

// Fields of the messages that describe a type. Only protocol 6 has nested attributes, and their
// field has another meaning in protocol 5.
const (
	mapValue = 2

	schemaVersion, schemaBlock         = 1, 2
	blockAttributes, blockBlocks       = 2, 3
	attributeName, attributeType       = 1, 2
	attributeSensitive                 = 7
	attributeNested                    = 10
	nestedAttributes, nestedMode       = 1, 3
	innerBlockName, innerBlock         = 1, 2
	identityVersion, identityAttribute = 1, 2
	valueMsgpack, valueJSON            = 1, 2
)

// The ways in which a block or a nested attribute can repeat.
const (
	nestingList = 2
	nestingSet  = 3
	nestingMap  = 4
)

// maxNesting bounds the depth of a schema.
const maxNesting = 100

// A shape describes a block or an attribute.
type shape struct {
	valueType cty.Type
	sensitive bool

	// inner is nil for a plain attribute. repeats means that the value is a collection of objects.
	inner   map[string]*shape
	repeats bool
}

// A resourceType is the schema of a resource, a data source or an ephemeral resource.
type resourceType struct {
	*shape

	version int64

	// identity is nil if the type has none.
	identity        *shape
	identityVersion int64
}

type typeKey struct {
	field protowire.Number
	name  string
}

// typeOf returns the schema of a type, which is in one of the maps of the provider's schema.
func (c *connection) typeOf(ctx context.Context, key typeKey) (*resourceType, error) {
	e := c.endpoint
	e.typesMu.Lock()
	defer e.typesMu.Unlock()
	if t := e.types[key]; t != nil {
		return t, nil
	}
	if e.typeSource == nil {
		e.typeSource, e.types = e.schema, map[typeKey]*resourceType{}
	}
	if e.typeSource == nil {
		var err error
		if e.typeSource, err = c.askForSchema(ctx); err != nil {
			return nil, err
		}
	}
	described := e.typeSource.types.find(key)
	if described == nil {
		return nil, fmt.Errorf("the provider has no type %q", key.name)
	}
	reader := &shapeReader{protocol: e.protocol}
	t := &resourceType{shape: reader.block(valueOf(described, schemaBlock), 0), version: numberOf(described, schemaVersion)}
	if identity := e.typeSource.identities.find(typeKey{fieldIdentities, key.name}); identity != nil && key.field == fieldResources {
		t.identity, t.identityVersion = objectOf(reader.attributes(identity, identityAttribute, 0)), numberOf(identity, identityVersion)
	}
	if reader.err != nil {
		return nil, reader.err
	}
	e.types[key] = t
	return t, nil
}

// askForSchema gets the schema of a provider that the cache cannot serve, warnings or not.
func (c *connection) askForSchema(ctx context.Context) (*schema, error) {
	p, err := c.acquire(getSchema)
	if err != nil {
		return nil, err
	}
	defer c.release(getSchema)
	types, err := p.ask(ctx, schemaMethod(p.protocol))
	if err != nil {
		return nil, err
	}
	identities, err := p.ask(ctx, service(p.protocol)+"GetResourceIdentitySchemas")
	if err != nil && status.Code(err) != codes.Unimplemented {
		return nil, err
	}
	const noField = 0
	s := &schema{protocol: p.protocol}
	var typesErr, identitiesErr error
	s.types, typesErr = indexOf(types, noField, fieldResources, fieldDataSources, fieldEphemerals)
	s.identities, identitiesErr = indexOf(identities, noField, fieldIdentities)
	return s, errors.Join(typesErr, identitiesErr)
}

// find returns the description of a type, or nil.
func (x index) find(key typeKey) []byte {
	for _, p := range x {
		if p.number == key.field && p.name == key.name {
			return valueOf(p.value, mapValue)
		}
	}
	return nil
}

func numberOf(message []byte, number protowire.Number) int64 {
	n, _ := protowire.ConsumeVarint(valueOf(message, number))
	return int64(n) //nolint:gosec // This is how protobuf encodes an int64.
}

// repeated returns every value of a field.
func repeated(message []byte, number protowire.Number) [][]byte {
	fields, _ := fieldsOf(message)
	var values [][]byte
	for _, f := range fields {
		if f.number == number {
			values = append(values, f.value)
		}
	}
	return values
}

// A shapeReader decodes a schema, and keeps the first error.
type shapeReader struct {
	protocol int
	err      error
}

func (r *shapeReader) block(block []byte, depth int) *shape {
	inner := r.attributes(block, blockAttributes, depth)
	for _, b := range repeated(block, blockBlocks) {
		if r.err == nil {
			inner[string(valueOf(b, innerBlockName))] = nest(r.block(valueOf(b, innerBlock), depth+1), numberOf(b, nestedMode), true)
		}
	}
	return objectOf(inner)
}

func (r *shapeReader) attributes(message []byte, number protowire.Number, depth int) map[string]*shape {
	inner := map[string]*shape{}
	if depth > maxNesting {
		r.err = errMalformed
		return inner
	}
	for _, a := range repeated(message, number) {
		s := &shape{}
		if nested := valueOf(a, attributeNested); nested != nil && r.protocol == 6 {
			s = nest(objectOf(r.attributes(nested, nestedAttributes, depth+1)), numberOf(nested, nestedMode), false)
		} else {
			s.valueType, r.err = ctyjson.UnmarshalType(valueOf(a, attributeType))
		}
		if r.err != nil {
			break
		}
		s.sensitive = numberOf(a, attributeSensitive) != 0
		inner[string(valueOf(a, attributeName))] = s
	}
	return inner
}

func objectOf(inner map[string]*shape) *shape {
	types := map[string]cty.Type{}
	for name, s := range inner {
		types[name] = s.valueType
	}
	return &shape{valueType: cty.Object(types), inner: inner}
}

// nest turns the shape of one object into the shape of all its repetitions, by the engines' rules.
func nest(s *shape, mode int64, isBlock bool) *shape {
	s.repeats = true
	switch {
	case isBlock && (mode == nestingList || mode == nestingMap) && s.valueType.HasDynamicTypes():
		s.valueType = cty.DynamicPseudoType
	case mode == nestingList:
		s.valueType = cty.List(s.valueType)
	case mode == nestingSet:
		s.valueType = cty.Set(s.valueType)
	case mode == nestingMap:
		s.valueType = cty.Map(s.valueType)
	default:
		s.repeats = false
	}
	return s
}

// decode reads a DynamicValue. A missing value is null.
func (s *shape) decode(value []byte) (cty.Value, error) {
	if packed := valueOf(value, valueMsgpack); len(packed) > 0 {
		if err := checkPacked(packed); err != nil {
			return cty.NilVal, err
		}
		return msgpack.Unmarshal(packed, s.valueType)
	}
	if text := valueOf(value, valueJSON); len(text) > 0 {
		if len(text) > maxElements || !json.Valid(text) {
			return cty.NilVal, errTooLarge
		}
		return ctyjson.Unmarshal(text, s.valueType)
	}
	return cty.NullVal(s.valueType), nil
}

// sensitivePaths returns the paths in a value that the schema marks as sensitive.
func (s *shape) sensitivePaths(v cty.Value, at []string) [][]string {
	switch {
	case s.sensitive:
		return [][]string{slices.Clone(at)}
	case s.inner == nil || v.IsNull() || !v.IsKnown() || !v.CanIterateElements():
		return nil
	}
	var paths [][]string
	i := 0
	for key, item := range v.Elements() {
		name := strconv.Itoa(i)
		if v.Type().IsObjectType() || v.Type().IsMapType() {
			name = key.AsString()
		}
		i++
		inner := s.inner[name]
		if s.repeats {
			inner = &shape{inner: s.inner}
		}
		if inner != nil {
			paths = append(paths, inner.sensitivePaths(item, append(at, name))...)
		}
	}
	return paths
}
