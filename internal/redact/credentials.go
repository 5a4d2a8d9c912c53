package redact

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

var (
	// identifierName matches the settings that say where to work and as whom, and give no access.
	identifierName = regexp.MustCompile(`(?i)(region|zone|location|project|account|subscription|tenant|client_?id|org|organization|` +
		`profile|environment|domain|endpoint(_?url)?|email|user|namespace|cluster|context|name|type|kind|version|output)(_?id)?$`)

	// assignment splits a line of an INI, YAML, dotenv or HCL file into a name and a value.
	assignment = regexp.MustCompile(`^(?:export |- )?["']?([\w.-]+)["']?[ \t]*(?:=|:(?:[ \t]|$))[ \t]*["']?(.*?)["']?,?$`)

	// structure matches the lines of such a file that hold no value: sections, comments and PEM's labels.
	structure = regexp.MustCompile(`^(\[[^\]]*\]$|[#;] |-----)`)

	// inlineAssignment finds a setting in the middle of a line, as in a block of HCL on one line.
	inlineAssignment = regexp.MustCompile(`([\w.-]+)[ \t]*=[ \t]*"([^"]*)"`)
)

// IsIdentifier reports whether a setting only names a place or an identity, such as a region, an account
// or a project. Such values are part of most resources' ids, although they are often kept in a Secret.
func IsIdentifier(name, value string) bool {
	isPlain := !strings.ContainsAny(strings.TrimSpace(value), "{=?\n") // It is no document, and has no parameters.
	return identifierName.MatchString(name) && isPlain && !HasCredential(value) && !strings.Contains(strings.ToLower(name), "secret")
}

// CredentialParts returns the values in a credential that may give access: all but the identifiers. The
// credential may be JSON, lines of settings, a URL, or any other text.
func CredentialParts(content string) []string {
	var tree any
	if json.Unmarshal([]byte(content), &tree) == nil {
		return appendParts(nil, "", tree)
	}
	var parts []string
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		m := assignment.FindStringSubmatch(line)
		switch {
		case structure.MatchString(line):
		case m == nil || strings.Trim(m[2], "=") == "" && strings.HasSuffix(line, "="): // Base64 ends in "=".
			parts = appendParts(parts, "", line)
			for _, inline := range inlineAssignment.FindAllStringSubmatch(line, -1) {
				parts = appendParts(parts, inline[1], inline[2])
			}
		default:
			parts = appendParts(parts, m[1], m[2])
		}
	}
	return parts
}

func appendParts(parts []string, name string, tree any) []string {
	switch v := tree.(type) {
	case string:
		if v != "" && !IsIdentifier(name, v) {
			parts = append(append(parts, v), URLPasswords(v)...)
		}
	case []any:
		for _, item := range v {
			parts = appendParts(parts, name, item)
		}
	case map[string]any:
		for key, item := range v {
			parts = appendParts(parts, key, item)
		}
	}
	return parts
}

// URLPasswords returns the passwords of the URLs in a text.
func URLPasswords(text string) []string {
	var passwords []string
	for field := range strings.FieldsSeq(text) {
		u, err := url.Parse(field)
		if err != nil {
			continue
		}
		if password, set := u.User.Password(); set {
			passwords = append(passwords, password)
		}
	}
	return passwords
}
