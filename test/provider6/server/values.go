package main

import (
	"math/big"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// An object is a block's attributes. It is nil if the block is null.
type object map[string]tftypes.Value

// check crashes the provider on an error, which fails the test that sent the bad request.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func schemaOf(attributes ...*tf.SchemaAttribute) *tf.Schema {
	return &tf.Schema{Block: &tf.SchemaBlock{Attributes: attributes}}
}

func optional(name string) *tf.SchemaAttribute {
	return &tf.SchemaAttribute{Name: name, Type: tftypes.String, Optional: true}
}

func computed(name string) *tf.SchemaAttribute {
	return &tf.SchemaAttribute{Name: name, Type: tftypes.String, Computed: true}
}

func decode(schema *tf.Schema, value *tf.DynamicValue) object {
	v := must(value.Unmarshal(schema.ValueType()))
	if v.IsNull() {
		return nil
	}
	var attributes map[string]tftypes.Value
	check(v.As(&attributes))
	return attributes
}

func encode(schema *tf.Schema, o object) *tf.DynamicValue {
	value := tftypes.NewValue(schema.ValueType(), nil)
	if o != nil {
		value = tftypes.NewValue(schema.ValueType(), map[string]tftypes.Value(o))
	}
	return new(must(tf.NewDynamicValue(schema.ValueType(), value)))
}

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }

// stringOf returns "" for a value that is null or unknown.
func stringOf(value tftypes.Value) string {
	var s string
	if value.IsKnown() {
		check(value.As(&s))
	}
	return s
}

func intOf(value tftypes.Value) int {
	var f big.Float
	check(value.As(&f))
	n, _ := f.Int64()
	return int(n)
}

func failure(summary string) []*tf.Diagnostic {
	return []*tf.Diagnostic{{Severity: tf.DiagnosticSeverityError, Summary: summary}}
}

func warning(summary string) []*tf.Diagnostic {
	return []*tf.Diagnostic{{Severity: tf.DiagnosticSeverityWarning, Summary: summary}}
}
