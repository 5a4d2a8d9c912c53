package tfconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// backendBlocks maps a backend type to its one setting that has to be written as a block.
var backendBlocks = map[string]string{
	"cos":        "assume_role",
	"kubernetes": "exec",
	"oss":        "assume_role",
	"remote":     "workspaces",
}

// BackendConfig renders a JSON object as an HCL file for -backend-config. Errors never hold a value.
func BackendConfig(backendType string, config json.RawMessage) ([]byte, error) {
	if len(bytes.TrimSpace(config)) == 0 {
		return nil, nil
	}
	if problem := checkLimits(config, true); problem != nil {
		return nil, fmt.Errorf("cannot read the backend's config: %s", problem.Summary)
	}
	var settings map[string]json.RawMessage
	if json.Unmarshal(config, &settings) != nil {
		return nil, errors.New("the backend's config must be an object of settings")
	}
	body, err := renderSettings(settings, backendBlocks[backendType])
	if err != nil {
		return nil, err
	}
	return hclwrite.Format([]byte(body)), nil
}

func renderSettings(settings map[string]json.RawMessage, block string) (string, error) {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !hclsyntax.ValidIdentifier(name) {
			return "", fmt.Errorf("%q is not the name of a backend setting: use letters, digits and underscores", name)
		}
		if name != block {
			fmt.Fprintf(&b, "%s = %s\n", name, renderValue(settings[name]))
			continue
		}
		text, err := renderBlocks(name, settings[name])
		if err != nil {
			return "", err
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// renderBlocks renders a JSON object, or a list of objects, as blocks. HCL's JSON syntax accepts the
// same two forms.
func renderBlocks(name string, value json.RawMessage) (string, error) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	var b strings.Builder
	for _, item := range items {
		var settings map[string]json.RawMessage
		if json.Unmarshal(item, &settings) != nil {
			return "", fmt.Errorf("the backend setting %q must be an object", name)
		}
		body, err := renderSettings(settings, "")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&b, "%s {\n%s}\n", name, body)
	}
	return b.String(), nil
}

// renderValue turns valid JSON into HCL. Only the strings need rewriting, because HCL has different
// escapes and would interpret templates.
func renderValue(value json.RawMessage) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // The caller has checked that the JSON is valid.
	return jsonString.ReplaceAllStringFunc(compact.String(), func(quoted string) string {
		var text string
		_ = json.Unmarshal([]byte(quoted), &text)
		return quote(text)
	})
}
