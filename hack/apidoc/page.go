package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const header = `<!-- Generated from apis/ by "make generate". Do not edit. -->

# API reference

A required field is required only where its parent is set. ` + "`[]`" + ` in a name stands for each item of a list.

`

// minShared is how many fields a repeated object needs before the page links to its first listing instead of listing it again.
const minShared = 8

// A kind is one version of a CRD.
type kind struct {
	title      string
	name       string
	apiVersion string
	scope      extv1.ResourceScope
	schema     schema
}

func (k kind) link() string {
	anchor := strings.NewReplacer(" ", "-", "(", "", ")", "", ".", "", "/", "").Replace(strings.ToLower(k.title))
	return fmt.Sprintf("[%s](#%s)", k.title, anchor)
}

// kinds returns Workspaces first, since that is what readers come for, then the rest by name.
func kinds(crds []extv1.CustomResourceDefinition) []kind {
	var all []kind
	uses := map[string]int{}
	for _, crd := range crds {
		for _, v := range crd.Spec.Versions {
			name := crd.Spec.Names.Kind
			uses[name]++
			all = append(all, kind{title: name, name: name, apiVersion: crd.Spec.Group + "/" + v.Name, scope: crd.Spec.Scope, schema: *v.Schema.OpenAPIV3Schema})
		}
	}
	for i, k := range all {
		if uses[k.name] > 1 {
			all[i].title += " (" + k.apiVersion + ")"
		}
	}
	rank := map[string]int{"Workspace": -3, "ProviderConfig": -2, "ClusterProviderConfig": -1}
	slices.SortStableFunc(all, func(a, b kind) int {
		return cmp.Or(cmp.Compare(rank[a.name], rank[b.name]), cmp.Compare(a.name, b.name), cmp.Compare(b.scope, a.scope))
	})
	return all
}

// A listed object already has its fields on the page.
type listed struct {
	where  string
	schema schema
}

type page struct {
	text   strings.Builder
	listed []listed

	kind  kind
	rules []string // the validation rules of the current kind
}

func render(crds []extv1.CustomResourceDefinition) string {
	p, all := &page{}, kinds(crds)
	p.printf("%s| Kind | API version | Scope |\n|---|---|---|\n", header)
	for _, k := range all {
		p.printf("| %s | `%s` | %s |\n", k.link(), k.apiVersion, k.scope)
	}
	for _, k := range all {
		p.section(k)
	}
	return p.text.String()
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(&p.text, format, args...) }

func (p *page) section(k kind) {
	p.kind, p.rules = k, nil
	p.printf("\n## %s\n\n%s\n\n", k.title, prose(k.schema.Description))
	p.printf("| Field | Type | Required | Default | Description |\n|---|---|---|---|---|\n")

	root := k.schema
	root.Properties = maps.Clone(root.Properties)
	for _, everywhere := range []string{"apiVersion", "kind", "metadata"} {
		delete(root.Properties, everywhere)
	}
	p.noteRules(k.name, root)
	p.fields("", root)

	if len(p.rules) > 0 {
		p.printf("\nThe API server also enforces these rules:\n\n%s", strings.Join(p.rules, ""))
	}
}

func (p *page) fields(prefix string, object schema) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		p.field(prefix+name, object.Properties[name], slices.Contains(object.Required, name))
	}
}

func (p *page) field(path string, s schema, required bool) {
	suffix, inner := element(s)
	description := describe(s)
	earlier := p.listedAt(path+suffix, inner)
	if earlier != "" {
		description = strings.TrimSpace(description + " Same fields and rules as " + earlier + ".")
	}
	var need string
	if required {
		need = "yes"
	}
	p.printf("| `%s` | %s | %s | %s | %s |\n", path, typeName(s), need, cell(literal(s.Default)), cell(description))

	if suffix != "" {
		p.noteRules(path, s)
	}
	if earlier == "" {
		p.noteRules(path+suffix, inner)
		p.fields(path+suffix+".", inner)
	}
}

// listedAt returns where the page has already listed a large object. If the object is new, listedAt records that
// it is listed at path, and returns "".
func (p *page) listedAt(path string, s schema) string {
	if countFields(s) < minShared {
		return ""
	}
	s.Description, s.Default = "", nil // The field's own row shows these, so they may differ.
	for _, l := range p.listed {
		if reflect.DeepEqual(l.schema, s) {
			return l.where
		}
	}
	p.listed = append(p.listed, listed{where: fmt.Sprintf("`%s` of %s", path, p.kind.link()), schema: s})
	return ""
}

func (p *page) noteRules(path string, s schema) {
	for _, rule := range s.XValidations {
		p.rules = append(p.rules, fmt.Sprintf("- `%s`: %s\n", path, prose(cmp.Or(rule.Message, "`"+rule.Rule+"`"))))
	}
}
