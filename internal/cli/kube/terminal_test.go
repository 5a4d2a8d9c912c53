package kube

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"größe\t大きさ 👩‍💻\n":          "größe\t大きさ 👩‍💻\n",
		"one\r\ntwo":                "one\ntwo",
		"destroy\rcreate":           `destroy\rcreate`,
		"\x1b[2J\x1b]0;title\a":     `\x1b[2J\x1b]0;title\a`,
		"\u009b2J \x9b2J \x7f\b":    `\u009b2J \x9b2J \x7f\b`,
		"\u202egnp.exe\u2066\u2028": `\u202egnp.exe\u2066\u2028`,
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzNothingPrintedDrivesATerminal(f *testing.F) {
	for _, seed := range []string{"plain <&>", "\x1b[2J", "\u009b\u0085\x7f", "\u202e\r\n\u2028", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		safe := func(printed string, unwanted func(rune) bool) {
			if !utf8.ValidString(printed) || strings.ContainsFunc(printed, unwanted) {
				t.Errorf("%q was printed as %q", text, printed)
			}
		}
		safe(Clean(text), isControl)
		for _, format := range []Format{JSON, YAML} {
			var out bytes.Buffer
			if err := Print(&out, format, []string{"v" + text}); err != nil {
				t.Fatal(err)
			}
			// YAML keeps the marks for the direction of text.
			safe(out.String(), func(r rune) bool { return isControl(r) && (format == JSON || !unicode.Is(unicode.Bidi_Control, r)) })
			var read []string
			if err := yaml.Unmarshal(out.Bytes(), &read); err != nil || utf8.ValidString(text) && read[0] != "v"+text {
				t.Errorf("%q came back from %s as %q, %v", text, format, read, err)
			}
		}
	})
}
