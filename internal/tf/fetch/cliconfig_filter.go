package fetch

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	jsonparser "github.com/hashicorp/hcl/json/parser"
)

// credentialBlock matches the names of blocks that hold credentials. The engines accept these names in
// upper or lower case, quoted or not.
var credentialBlock = regexp.MustCompile(`(?i)^(?:credentials|credentials_helper|oci_\w*credentials)$`)

// WithoutCredentials returns a CLI configuration without its credentials, so that module code may read
// it. The result keeps the syntax, HCL or JSON. It is empty if the input does not parse.
func WithoutCredentials(cliConfig []byte) []byte {
	defer func() { _ = recover() }() // HCL 1 panics on some malformed strings.
	text := tidyText(cliConfig) + "\n"
	if isJSON(text) {
		return jsonWithoutCredentials(text)
	}
	var kept []byte
	for _, item := range topLevel(text).Items {
		if name, _ := item.Keys[0].Token.Value().(string); !credentialBlock.MatchString(name) {
			kept = append(kept, text[item.Pos().Offset:endOf(item.Val)]+"\n"...)
		}
	}
	return kept
}

func jsonWithoutCredentials(text string) []byte {
	var blocks map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &blocks) != nil {
		return nil
	}
	maps.DeleteFunc(blocks, func(name string, _ json.RawMessage) bool { return credentialBlock.MatchString(name) })
	kept, err := json.Marshal(blocks)
	if err != nil {
		return nil
	}
	return kept
}

// Mirrors returns the absolute paths of a CLI configuration's filesystem mirrors.
func Mirrors(cliConfig []byte) []string {
	defer func() { _ = recover() }() // HCL 1 panics on some malformed strings.
	var paths []string
	installation := topLevel(tidyText(cliConfig) + "\n").Filter("provider_installation")
	for _, item := range below(below(installation, "filesystem_mirror"), "path").Items {
		if literal, ok := item.Val.(*ast.LiteralType); ok {
			if path, _ := literal.Token.Value().(string); filepath.IsAbs(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// below returns the items of that name inside any of the blocks. It looks at labels too, because the
// JSON parser turns some nested blocks into labels.
func below(blocks *ast.ObjectList, name string) *ast.ObjectList {
	found := blocks.Filter(name)
	for _, block := range blocks.Elem().Items {
		if body, ok := block.Val.(*ast.ObjectType); ok {
			found.Items = append(found.Items, body.List.Filter(name).Items...)
		}
	}
	return found
}

const byteOrderMark = "\ufeff"

// tidyText removes a byte order mark, CRLF line endings and surrounding white space.
func tidyText(text []byte) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(text), byteOrderMark), "\r\n", "\n"))
}

func isJSON(text string) bool { return strings.HasPrefix(text, "{") }

// topLevel returns the top-level items of a CLI configuration, or none if it does not parse.
func topLevel(text string) *ast.ObjectList {
	parse := parser.ParseDontErrorOnDuplicateKeys
	if isJSON(text) {
		parse = jsonparser.Parse
	}
	// The parser drops one CR before each LF, which would shift its offsets.
	if file, err := parse([]byte(text)); err == nil && !strings.Contains(text, "\r\n") {
		if list, ok := file.Node.(*ast.ObjectList); ok {
			return list
		}
	}
	return &ast.ObjectList{}
}

// endOf returns the offset after a value.
func endOf(value ast.Node) int {
	switch v := value.(type) {
	case *ast.ObjectType:
		return v.Rbrace.Offset + 1
	case *ast.ListType:
		return v.Rbrack.Offset + 1
	case *ast.LiteralType:
		return v.Token.Pos.Offset + len(v.Token.Text)
	}
	return value.Pos().Offset
}
