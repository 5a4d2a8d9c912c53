package main

import (
	"fmt"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = extv1.JSONSchemaProps

// element unwraps nested lists and maps. It returns the schema of the innermost items, and their suffix in a field path, such as
// "[]". Any other schema is returned unchanged.
func element(s schema) (suffix string, inner schema) {
	switch {
	case s.Items != nil && s.Items.Schema != nil:
		suffix, inner = element(*s.Items.Schema)
		return "[]" + suffix, inner
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		suffix, inner = element(*s.AdditionalProperties.Schema)
		return ".*" + suffix, inner
	}
	return "", s
}

func typeName(s schema) string {
	switch {
	case s.Items != nil && s.Items.Schema != nil:
		return "list of " + typeName(*s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return "map of " + typeName(*s.AdditionalProperties.Schema)
	case s.XIntOrString:
		return "integer or string"
	case s.Format == "date-time":
		return "time"
	case s.Type == "":
		return "any"
	}
	return s.Type
}

func countFields(s schema) int {
	_, object := element(s)
	n := len(object.Properties)
	for _, field := range object.Properties {
		n += countFields(field)
	}
	return n
}

// describe returns a field's description, followed by its allowed values and its limits.
func describe(s schema) string {
	sentences := []string{prose(s.Description)}
	if _, inner := element(s); len(inner.Enum) > 0 {
		values := make([]string, len(inner.Enum))
		for i := range inner.Enum {
			values[i] = literal(&inner.Enum[i])
		}
		sentences = append(sentences, "Values: "+strings.Join(values, ", ")+".")
	}
	for _, limit := range []struct {
		most *int64
		unit string
	}{{s.MaxLength, "characters"}, {s.MaxItems, "items"}, {s.MaxProperties, "entries"}} {
		if limit.most != nil {
			sentences = append(sentences, fmt.Sprintf("At most %d %s.", *limit.most, limit.unit))
		}
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// literal returns a value as it would be written in a manifest.
func literal(value *extv1.JSON) string {
	if value == nil {
		return ""
	}
	text := string(value.Raw)
	if bare := strings.Trim(text, `"`); bare != "" {
		text = bare
	}
	return "`" + text + "`"
}

// prose puts a comment on one line, and keeps Markdown from reading <name> as a tag or * as emphasis.
func prose(comment string) string {
	spans := strings.Split(strings.Join(strings.Fields(comment), " "), "`")
	for i := 0; i < len(spans); i += 2 { // The spans with odd indexes are code.
		spans[i] = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(spans[i])
	}
	return strings.Join(spans, "`")
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
