package tfconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// BackendSettings holds the HCL of each attribute or block, by its name.
type BackendSettings map[string]string

// A BackendBlock is a backend as configuration declares it.
type BackendBlock struct {
	// Type is "cloud" for a cloud block, and empty for none.
	Type     string
	File     string
	Settings BackendSettings
}

// BackendOf returns the backend block that takes effect. files must be in the order in which the
// engine merges them.
func BackendOf(files []*File) (BackendBlock, error) {
	found := BackendBlock{Settings: BackendSettings{}}
	for _, f := range files {
		for _, outer := range blocks(f.body, "terraform", 0) {
			if len(blocks(outer.Body, "cloud", 0)) > 0 {
				found = BackendBlock{Type: "cloud", File: f.Name, Settings: BackendSettings{}}
			}
			for _, b := range blocks(outer.Body, "backend", 1) {
				found = BackendBlock{Type: b.Labels[0], File: f.Name, Settings: BackendSettings{}}
				if native, ok := b.Body.(*hclsyntax.Body); ok {
					found.Settings.add(f.text, native)
					continue
				}
				attributes, _ := b.Body.JustAttributes() // A JSON body has only attributes.
				values := map[string]json.RawMessage{}
				for name, a := range attributes {
					values[name] = a.Expr.Range().SliceBytes(f.text)
				}
				if err := found.Settings.AddValues(found.Type, values); err != nil {
					return found, fmt.Errorf("%s: %w", f.Name, err)
				}
			}
		}
	}
	return found, nil
}

func (s BackendSettings) add(text []byte, body *hclsyntax.Body) {
	for name, a := range body.Attributes {
		s[name] = string(a.SrcRange.SliceBytes(text)) + "\n"
	}
	for _, b := range body.Blocks {
		delete(s, b.Type)
	}
	for _, b := range body.Blocks {
		s[b.Type] += string(b.Range().SliceBytes(text)) + "\n"
	}
}

// AddFile merges a file for -backend-config into the settings. Its values replace existing ones.
func (s BackendSettings) AddFile(name string, data []byte) error {
	text := append(slices.Clip(Text(data)), '\n')
	body, err := ParseHCL(name, text)
	if err != nil {
		return errors.New(name + " is not a file of backend settings in HCL") // The parser's message could quote a secret.
	}
	s.add(text, body)
	return nil
}

// AddValues merges JSON values into the settings.
func (s BackendSettings) AddValues(backendType string, values map[string]json.RawMessage) error {
	text, err := renderSettings(values, backendBlocks[backendType])
	if err != nil {
		return err
	}
	return s.AddFile("the backend's config", []byte(text))
}

// AddArg merges the value of a -backend-config flag into the settings. The value is either key=value,
// or the name of a file, which AddArg gets from read.
func (s BackendSettings) AddArg(arg string, read func(name string) ([]byte, error)) error {
	if key, value, ok := strings.Cut(arg, "="); ok {
		return s.AddFile("-backend-config "+key, []byte(key+" = "+quote(value)))
	}
	data, err := read(arg)
	if err != nil {
		return err
	}
	return s.AddFile(arg, data)
}

// HCL returns the settings as a file for -backend-config.
func (s BackendSettings) HCL() []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(s)) {
		text = append(text, s[name]...)
	}
	return hclwrite.Format(text)
}

// Text returns the value of a setting, if that value is a literal.
func (s BackendSettings) Text(name string) (string, bool) {
	body, err := ParseHCL(name, []byte(s[name]))
	if err != nil || body.Attributes[name] == nil {
		return "", false
	}
	return literal(body.Attributes[name].Expr)
}

// HCL returns a terraform block that declares the backend.
func (b BackendBlock) HCL() []byte {
	return hclwrite.Format(fmt.Appendf(nil, "terraform {\nbackend %s {\n%s}\n}\n", quote(b.Type), b.Settings.HCL()))
}
