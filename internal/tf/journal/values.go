package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// landmarks returns the values by which an object is recognised, both in a plan's JSON and in a
// call: its plain attributes, and the names one level below them, as in tags.Name. Collections are
// left out, because the elements of a set change places as their values become known.
func landmarks(attributes map[string]any, action run.Action) map[string]string {
	if id, _ := attributes["id"].(string); id != "" && action != run.Create {
		return map[string]string{"id": id}
	}
	found := map[string]string{}
	for name, value := range attributes {
		if text := plainText(value); text != "" {
			found[name] = text
		}
		for _, key := range []string{"name", "Name"} {
			if text := plainText(fieldsIn(value)[key]); text != "" {
				found[name+"."+key] = text
			}
		}
	}
	return found
}

// fieldsIn returns the content of a map, or of a block that occurs once.
func fieldsIn(value any) map[string]any {
	if list, ok := value.([]any); ok && len(list) == 1 {
		value = list[0]
	}
	object, _ := value.(map[string]any)
	return object
}

// plainText returns a string, a boolean or a whole number as text, and anything else as "".
func plainText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case json.Number:
		if _, err := v.Int64(); err == nil {
			return v.String()
		}
	}
	return ""
}

func sortedNames[V any](values map[string]V) []string { return slices.Sorted(maps.Keys(values)) }

func digestOf(values map[string]string, names []string) string {
	sum := sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%q=%q\n", name, values[name])
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// treeOf converts a value to what its JSON in a plan decodes to, down to a depth. An unknown value
// becomes nil.
func treeOf(v cty.Value, depth int) any {
	switch t := v.Type(); {
	case v.IsNull() || !v.IsKnown():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		return json.Number(v.AsBigFloat().Text('f', -1))
	case depth == 0:
		return nil
	case t.IsObjectType() || t.IsMapType():
		object := map[string]any{}
		for name, item := range v.AsValueMap() {
			object[name] = treeOf(item, depth-1)
		}
		return object
	}
	var list []any
	for _, item := range v.AsValueSlice() {
		list = append(list, treeOf(item, depth-1))
	}
	return list
}

// maxHint is the longest hint, in bytes.
const maxHint = 160

// hintOf returns the names and tags by which a person can find an object in its cloud.
func hintOf(attributes map[string]any, sensitive [][]string) string {
	var names, tags []string
	for _, name := range sortedNames(attributes) {
		if slices.ContainsFunc(sensitive, func(path []string) bool { return len(path) == 0 || path[0] == name }) {
			continue
		}
		inner := fieldsIn(attributes[name])
		switch name {
		case "name", "name_prefix", "display_name", "function_name", "bucket", "bucket_prefix", "identifier", "path", "cidr_block":
			names = appendHint(names, name, attributes[name])
		case "metadata":
			names = appendHint(appendHint(names, "name", inner["name"]), "namespace", inner["namespace"])
		case "tags", "labels":
			for _, key := range sortedNames(inner) {
				if key == "Name" {
					names = appendHint(names, name+"."+key, inner[key])
				} else {
					tags = appendHint(tags, name+"."+key, inner[key])
				}
			}
		}
	}
	// A value is left out rather than cut, because a part of a secret could not be scrubbed.
	var kept []string
	size := 0
	for _, part := range slices.Concat(names, tags) {
		if size+len(part) <= maxHint {
			kept, size = append(kept, part), size+len(part)+1
		}
	}
	return strings.Join(kept, " ")
}

func appendHint(hints []string, name string, value any) []string {
	if text := plainText(value); text != "" {
		return append(hints, name+"="+strconv.Quote(text))
	}
	return hints
}

// markedPaths returns the paths that are true in one of a plan's masks, such as after_sensitive.
func markedPaths(mask any) [][]string {
	var paths [][]string
	below := func(step string, inner any) {
		for _, path := range markedPaths(inner) {
			paths = append(paths, append([]string{step}, path...))
		}
	}
	switch m := mask.(type) {
	case bool:
		if m {
			return [][]string{{}}
		}
	case map[string]any:
		for _, name := range sortedNames(m) {
			below(name, m[name])
		}
	case []any:
		for i, inner := range m {
			below(strconv.Itoa(i), inner)
		}
	}
	return paths
}

// A pathStep is one step of a sensitive path, as a state file holds it.
type pathStep struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// follow returns a path in the form of a state file, and the value at its end. A path ends at a
// set, which can be sensitive only as a whole. The steps are nil if the value has no such path.
func follow(v cty.Value, path []string) ([]pathStep, cty.Value) {
	var steps []pathStep
	for _, name := range path {
		t, key := v.Type(), cty.StringVal(name)
		if t.IsSetType() {
			break
		}
		if t.IsObjectType() && !v.IsNull() && t.HasAttribute(name) {
			steps, v = append(steps, pathStep{Type: "get_attr", Value: encode(name)}), v.GetAttr(name)
			continue
		}
		if i, err := strconv.ParseInt(name, 10, 64); err == nil && !t.IsMapType() {
			key = cty.NumberIntVal(i)
		}
		if v.IsNull() || !t.IsMapType() && !t.IsListType() && !t.IsTupleType() || v.HasIndex(key).False() {
			return nil, v
		}
		index, _ := ctyjson.Marshal(key, cty.DynamicPseudoType) // A string or a number always marshals.
		steps, v = append(steps, pathStep{Type: "index", Value: index}), v.Index(key)
	}
	return steps, v
}

// maxSecret is the size above which a sensitive string is not looked for. No message is that long.
const maxSecret = 256 << 10

// SensitiveStrings returns every string that is at or below one of the paths in a value.
func SensitiveStrings(v cty.Value, paths [][]string) []string {
	var secrets []string
	for _, path := range paths {
		steps, end := follow(v, path)
		if steps == nil {
			continue
		}
		for _, inner := range cty.DeepValues(end) {
			if inner.Type() == cty.String && !inner.IsNull() && len(inner.AsString()) <= maxSecret {
				secrets = append(secrets, inner.AsString())
			}
		}
	}
	return secrets
}

// sensitivePaths returns the paths that a value has, as a state file holds them.
func sensitivePaths(v cty.Value, paths [][]string) json.RawMessage {
	encoded := map[string]json.RawMessage{}
	for _, path := range paths {
		if steps, _ := follow(v, path); steps != nil {
			text := encode(steps)
			encoded[string(text)] = text
		}
	}
	list := []json.RawMessage{}
	for _, text := range sortedNames(encoded) {
		list = append(list, encoded[text])
	}
	return encode(list)
}

// encode returns the JSON of a value that is plain data, or that was decoded from JSON.
func encode[T any](v T) json.RawMessage {
	text, _ := json.Marshal(v) //nolint:errchkjson // Such a value always marshals.
	return text
}
