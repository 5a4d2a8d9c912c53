package proxy

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

var errMalformed = errors.New("the message is malformed")

// A frame carries any protobuf message. It declares no fields, so it keeps all of them unchanged as
// unknown fields.
type frame = emptypb.Empty

func frameOf(message []byte) *frame {
	f := new(frame)
	f.ProtoReflect().SetUnknown(message)
	return f
}

func bytesOf(f *frame) []byte { return f.ProtoReflect().GetUnknown() }

// A field is one field of a message, with no bytes copied.
type field struct {
	number protowire.Number

	// raw is the whole field, with its tag. value has neither the tag nor a length prefix.
	raw, value []byte
}

func fieldsOf(message []byte) ([]field, error) {
	var fields []field
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, errMalformed
		}
		_, _, tag := protowire.ConsumeTag(message)
		f := field{number: number, raw: message[:size], value: message[tag:size]}
		if kind == protowire.BytesType {
			f.value, _ = protowire.ConsumeBytes(f.value)
		}
		fields, message = append(fields, f), message[size:]
	}
	return fields, nil
}

// valueOf returns a field's value, or nil if there is none.
func valueOf(message []byte, number protowire.Number) []byte {
	fields, _ := fieldsOf(message)
	for _, f := range slices.Backward(fields) {
		if f.number == number {
			return f.value
		}
	}
	return nil
}

// lacks reports whether a message is well formed, and is without a field.
func lacks(message []byte, number protowire.Number) bool {
	fields, err := fieldsOf(message)
	return err == nil && !slices.ContainsFunc(fields, func(f field) bool { return f.number == number })
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}
