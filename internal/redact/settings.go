package redact

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var (
	secretName = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|secret|token|credentials?|authorization|apikey|conn_str|connection_string|` +
		`(^|[_-])(pass|pwd|auth|pat|jwt|secret_id|access_key_id|key_data)|[_-]key)(_wo|_pem)?$`)
	plainKeyName = regexp.MustCompile(`(?i)(hash|range|partition|sort|public|tag|object|s3|kms)_key$`)

	privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[nr])*[A-Za-z0-9+/:,\- ]{16}`)
	credential = regexp.MustCompile(`://[^/\s:@"$]*:[^/\s@"$]+@|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\b(gh[opsu]_|github_pat_|glpat-|xox[bp]-|hvs\.)[\w-]{20}`)

	// markedPassword matches a URL whose password holds a NUL. passwordIn uses a NUL as a marker.
	markedPassword = regexp.MustCompile(`://[^/\s:@]*:[^/\s@]*\x00[^/\s@]*@`)
)

// SecretName reports whether a setting of this name usually holds a secret.
func SecretName(name string) bool {
	return secretName.MatchString(name) && !plainKeyName.MatchString(name)
}

// HasPrivateKey reports whether text holds a private key in PEM.
func HasPrivateKey(text string) bool { return privateKey.MatchString(text) }

// HasCredential reports whether text holds a private key, a URL with a password, or a
// token of a well-known form.
func HasCredential(text string) bool { return HasPrivateKey(text) || credential.MatchString(text) }

// A Setting is a secret that is written as a literal in HCL.
type Setting struct {
	Name  string
	Value hcl.Range
}

// Settings finds the secrets in a body: settings with a secret's name, values that look like
// credentials, and values that were registered with the Scrubber. The result is in source order, and
// no setting in it is nested inside another.
func (s *Scrubber) Settings(body *hclsyntax.Body) []Setting {
	var found []Setting
	consider := func(name string, secret bool, value hclsyntax.Expression) {
		_, isObject := value.(*hclsyntax.ObjectConsExpr) // Its items are considered one by one.
		texts := literalStrings(value)
		if secret && len(texts) > 0 || !isObject && slices.ContainsFunc(texts, func(t string) bool { return HasCredential(t) || s.Finds(t) }) {
			found = append(found, Setting{Name: name, Value: value.Range()})
		}
	}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		switch n := node.(type) {
		case *hclsyntax.Attribute:
			consider(n.Name, SecretName(n.Name), n.Expr)
		case *hclsyntax.ObjectConsExpr:
			for _, item := range n.Items {
				name := keyOf(item)
				consider(name, SecretName(name), item.ValueExpr)
			}
		case *hclsyntax.Block:
			if value := n.Body.Attributes["default"]; n.Type == "variable" && len(n.Labels) == 1 && value != nil {
				consider(n.Labels[0], SecretName(n.Labels[0]) || n.Body.Attributes["sensitive"] != nil, value.Expr)
			}
		}
		return nil
	})
	return outermost(found)
}

// outermost sorts settings by position, and drops those that are nested inside another.
func outermost(found []Setting) []Setting {
	slices.SortStableFunc(found, func(a, b Setting) int { return a.Value.Start.Byte - b.Value.Start.Byte })
	end := 0
	return slices.DeleteFunc(found, func(f Setting) bool {
		inside := f.Value.Start.Byte < end
		end = max(end, f.Value.End.Byte)
		return inside
	})
}

// literalStrings returns the string literals in an expression. The path in a call to file() does not
// count.
func literalStrings(expr hclsyntax.Expression) []string {
	if isFile(expr) {
		return nil
	}
	var texts []string
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if l, ok := node.(*hclsyntax.LiteralValueExpr); ok && l.Val.Type() == cty.String && l.Val.IsKnown() && !l.Val.IsNull() && l.Val.AsString() != "" {
			texts = append(texts, l.Val.AsString())
		}
		return nil
	})
	return texts
}

func isFile(expr hclsyntax.Expression) bool {
	call, ok := expr.(*hclsyntax.FunctionCallExpr)
	return ok && call.Name == "file"
}

// Unset returns the HCL with the value of each setting replaced by null.
func Unset(text []byte, settings []Setting) []byte {
	text = slices.Clone(text)
	for _, s := range slices.Backward(settings) {
		text = slices.Replace(text, s.Value.Start.Byte, s.Value.End.Byte, []byte("null")...)
	}
	return text
}
