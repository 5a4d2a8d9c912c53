package tfconfig

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	unicodetext "golang.org/x/text/encoding/unicode"
)

// Text makes a user's file what the engines expect: it strips a UTF-8 byte order mark,
// and decodes UTF-16 that has one. Line endings stay as they are.
func Text(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		decoder := unicodetext.UTF16(unicodetext.LittleEndian, unicodetext.ExpectBOM).NewDecoder()
		if decoded, err := decoder.Bytes(data); err == nil {
			return decoded
		}
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}

// quote returns text as an HCL string. It writes "$" and "%" as Unicode escapes. hclwrite doubles them
// instead, which is wrong for some sequences of them before a brace.
func quote(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '$' || r == '%' || unicode.IsControl(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
