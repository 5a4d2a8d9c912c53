package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
)

const unknownValue = "(known after apply)"

var symbols = map[run.Action]string{
	run.Create: "+", run.Update: "~", run.Delete: "-", run.Replace: "-/+", run.Forget: ".", run.Import: "<=", run.Move: "->",
}

// Diff renders the changes attribute by attribute. The engine's own rendering
// would cost another process, which loads every provider again.
//
// Besides what the plan marks as sensitive, it hides what secret marks. That function is given a
// change's address and its old or new value, and returns a mask in the form of after_sensitive.
func (a *Analysis) Diff(secret func(address string, value any) any) string {
	var out strings.Builder
	for i, c := range a.Changes {
		fmt.Fprintf(&out, "%s %s (%s)\n", symbols[c.Action], c.Address, c.Action)
		if detail := a.details[i]; detail != nil && c.Action != run.Delete && c.Action != run.Forget {
			writeAttributes(&out, detail, marks(secret(c.Address, detail.Before), secret(c.Address, detail.After)))
		}
	}
	return out.String()
}

// Sensitive returns the strings that the plan marks as sensitive. They have to be hidden
// everywhere, because providers copy them into attributes that are not marked.
func (a *Analysis) Sensitive() []string {
	var secrets []string
	for _, c := range a.details {
		if c == nil {
			continue
		}
		hidden := marks(c.BeforeSensitive, c.AfterSensitive)
		if len(hidden) == 0 {
			continue
		}
		for _, side := range []values{leaves(c.Before), leaves(c.After)} {
			for path, value := range side {
				var text string
				if hidden.covers(path) && json.Unmarshal([]byte(value), &text) == nil {
					secrets = append(secrets, text)
				}
			}
		}
	}
	return secrets
}

func writeAttributes(out *strings.Builder, c *tfjson.Change, secret paths) {
	before, after := leaves(c.Before), leaves(c.After)
	unknown, hidden, forcing := marks(c.AfterUnknown), marks(c.BeforeSensitive, c.AfterSensitive), replacePaths(c)
	for _, path := range unknown {
		after[path] = unknownValue
	}

	all := maps.Clone(before)
	maps.Copy(all, after)
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		was, will := before[path], after[path]
		// An attribute that only the provider fills in says nothing about the change.
		if was == will || unknown.covers(path) && (will == "" || was == "" && strings.Count(path, ".") == 1 && c.Before != nil) {
			continue
		}
		line := describe(path, was, will, hidden, secret)
		if forcing.covers(path) {
			line += "  # forces replacement"
		}
		lines = append(lines, line)
	}
	for _, line := range slices.Compact(lines) {
		out.WriteString("    " + line + "\n")
	}
}

func describe(path, was, will string, hidden, secret paths) string {
	// The keys inside a sensitive value are as secret as its values.
	if root, ok := hidden.root(path); ok {
		return "~ " + label(root) + " = (sensitive)"
	}
	if root, ok := secret.root(path); ok {
		path = root
		if was != "" {
			was = redact.Mask
		}
		if will != "" && will != unknownValue {
			will = redact.Mask
		}
	}
	if path == ".id" && was != "" {
		was = "(not shown)"
	}
	switch {
	case was == "":
		return "+ " + label(path) + " = " + will
	case will == "":
		return "- " + label(path) + " = " + was
	}
	return "~ " + label(path) + " = " + was + " -> " + will
}

func label(path string) string {
	if path == "" {
		return "value"
	}
	return strings.TrimPrefix(path, ".")
}

// values maps paths such as .tags.Name and .rule[0] to the JSON of what is there.
type values map[string]string

// leaves flattens a value from a plan, which has no fixed type. Nulls and empty
// collections are left out, since providers use them interchangeably.
func leaves(value any) values {
	flat := values{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case nil:
		case map[string]any:
			for key, child := range v {
				walk(path+step(key), child)
			}
		case []any:
			for i, child := range v {
				walk(path+"["+strconv.Itoa(i)+"]", child)
			}
		default:
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if err := encoder.Encode(v); err == nil {
				flat[path] = strings.TrimSpace(text.String())
			}
		}
	}
	walk("", value)
	return flat
}

func step(key string) string {
	if hclsyntax.ValidIdentifier(key) {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

// paths lists places in a value. Each path also covers all that is under it.
type paths []string

// marks returns the paths that are true in any of a plan's masks, such as after_sensitive.
func marks(masks ...any) paths {
	var marked paths
	for _, mask := range masks {
		for path, value := range leaves(mask) {
			if value == "true" {
				marked = append(marked, path)
			}
		}
	}
	slices.Sort(marked)
	return marked
}

func replacePaths(c *tfjson.Change) paths {
	var forcing paths
	for _, p := range c.ReplacePaths {
		steps, _ := p.([]any)
		var path strings.Builder
		for _, s := range steps {
			if key, ok := s.(string); ok {
				path.WriteString(step(key))
			} else {
				fmt.Fprintf(&path, "[%v]", s)
			}
		}
		forcing = append(forcing, path.String())
	}
	return forcing
}

// root returns the first of the paths that covers path.
func (ps paths) root(path string) (string, bool) {
	for _, p := range ps {
		if rest, ok := strings.CutPrefix(path, p); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return p, true
		}
	}
	return "", false
}

func (ps paths) covers(path string) bool {
	_, ok := ps.root(path)
	return ok
}
