package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A report collects incompatible changes, one line each.
type report []string

func (r *report) addf(path, format string, args ...any) {
	*r = append(*r, path+": "+fmt.Sprintf(format, args...))
}

// compare returns the incompatible changes between two sets of CRDs, sorted.
func compare(before, after map[string]*extv1.CustomResourceDefinition) []string {
	var r report
	for name, old := range before {
		if after[name] == nil {
			r.addf(name, "the CRD was removed")
			continue
		}
		r.compareCRD(name, old.Spec, after[name].Spec)
	}
	slices.Sort(r)
	return r
}

func (r *report) compareCRD(name string, before, after extv1.CustomResourceDefinitionSpec) {
	if before.Scope != after.Scope || before.Names.Kind != after.Names.Kind {
		r.addf(name, "the scope or the kind changed")
	}
	for _, alias := range missing(kubectlNames(before.Names), kubectlNames(after.Names)) {
		r.addf(name, "kubectl no longer knows it as %s", alias)
	}
	for _, old := range before.Versions {
		path := name + "/" + old.Name
		i := slices.IndexFunc(after.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Name == old.Name })
		if i < 0 || old.Served && !after.Versions[i].Served {
			r.addf(path, "the version is no longer served")
			continue
		}
		version := after.Versions[i]
		if hasStatus(old) != hasStatus(version) {
			r.addf(path, "the status subresource was added or removed")
		}
		for _, field := range missing(old.SelectableFields, version.SelectableFields) {
			r.addf(path, "%s is no longer a field selector", field.JSONPath)
		}
		r.compareSchema(path+" ", *old.Schema.OpenAPIV3Schema, *version.Schema.OpenAPIV3Schema)
	}
}

func kubectlNames(n extv1.CustomResourceDefinitionNames) []string {
	return slices.Concat([]string{n.Singular}, n.ShortNames, n.Categories)
}

func hasStatus(v extv1.CustomResourceDefinitionVersion) bool {
	return v.Subresources != nil && v.Subresources.Status != nil
}

// compareSchema reports a change to any keyword, unless the change is known to be safe. So a keyword
// that nobody thought of here fails the check, and does not slip through.
func (r *report) compareSchema(path string, before, after extv1.JSONSchemaProps) {
	at := strings.TrimSpace(path)
	r.compareChildren(path, &before, &after)
	r.compareLists(at, &before, &after)

	for field := range reflect.TypeFor[extv1.JSONSchemaProps]().Fields() {
		was, is := reflect.ValueOf(before).FieldByIndex(field.Index), reflect.ValueOf(after).FieldByIndex(field.Index)
		keyword, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !reflect.DeepEqual(was.Interface(), is.Interface()) && !isSafe(keyword, was, is) {
			r.addf(at, "%s changed from %s to %s", keyword, show(was), show(is))
		}
	}
}

// compareChildren compares the schemas of fields, list items and map values. It clears what it has compared.
func (r *report) compareChildren(path string, before, after *extv1.JSONSchemaProps) {
	for name, old := range before.Properties {
		field, found := after.Properties[name]
		if found {
			r.compareSchema(path+"."+name, old, field)
		} else {
			r.addf(path+"."+name, "the field was removed")
		}
	}
	before.Properties, after.Properties = nil, nil

	if before.Items != nil && before.Items.Schema != nil && after.Items != nil && after.Items.Schema != nil {
		r.compareSchema(path+"[*]", *before.Items.Schema, *after.Items.Schema)
		before.Items, after.Items = nil, nil
	}
	was, is := before.AdditionalProperties, after.AdditionalProperties
	if was != nil && was.Schema != nil && is != nil && is.Schema != nil {
		r.compareSchema(path+".*", *was.Schema, *is.Schema)
		before.AdditionalProperties, after.AdditionalProperties = nil, nil
	}
}

// compareLists compares the keywords whose order means nothing. It clears what it has compared.
func (r *report) compareLists(path string, before, after *extv1.JSONSchemaProps) {
	for _, name := range missing(after.Required, before.Required) {
		r.addf(path, "%s became required", name)
	}
	before.Required, after.Required = nil, nil

	if before.Enum != nil && after.Enum != nil {
		for _, value := range missing(before.Enum, after.Enum) {
			r.addf(path, "the enum lost %s", value.Raw)
		}
		before.Enum, after.Enum = nil, nil
	}

	// Nothing here can tell whether a rewritten rule is looser, so it counts as a new rule.
	for _, rule := range missing(expressions(after.XValidations), expressions(before.XValidations)) {
		r.addf(path, "new validation rule %q", rule)
	}
	before.XValidations, after.XValidations = nil, nil
}

// isSafe reports whether a changed keyword still accepts every value that it accepted before.
func isSafe(keyword string, before, after reflect.Value) bool {
	switch keyword {
	case "description", "title", "example", "externalDocs":
		return true
	case "enum", "pattern", "format":
		return after.IsZero()
	case "maximum", "maxLength", "maxItems", "maxProperties":
		return after.IsNil() || !before.IsNil() && compareLimits(after, before) > 0
	case "minimum", "minLength", "minItems", "minProperties":
		return after.IsNil() || !before.IsNil() && compareLimits(after, before) < 0
	default:
		return false
	}
}

// compareLimits orders two values that are both *int64 or both *float64.
func compareLimits(a, b reflect.Value) int {
	if a.Elem().CanInt() {
		return cmp.Compare(a.Elem().Int(), b.Elem().Int())
	}
	return cmp.Compare(a.Elem().Float(), b.Elem().Float())
}

func show(v reflect.Value) string {
	if v.IsZero() {
		return "nothing"
	}
	text, err := json.Marshal(v.Interface())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func expressions(rules extv1.ValidationRules) []string {
	var all []string
	for _, rule := range rules {
		all = append(all, rule.Rule)
	}
	return all
}

// missing returns the items of want that are not in have.
func missing[T any](want, have []T) []T {
	return slices.DeleteFunc(slices.Clone(want), func(w T) bool {
		return slices.ContainsFunc(have, func(h T) bool { return reflect.DeepEqual(w, h) })
	})
}
