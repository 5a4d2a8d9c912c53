package printer

import (
	"bytes"
	"strings"
	"testing"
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

func TestYAMLQuotesOnlyWhatWouldReorderText(t *testing.T) {
	var out bytes.Buffer
	if err := Print(&out, YAML, map[string][]string{"k\u202e": {"\u202egnp.exe", "größe", "yes", "a\nb"}}); err != nil {
		t.Fatal(err)
	}
	const want = `"k\u202e":
- "\u202egnp.exe"
- größe
- "yes"
- |-
  a
  b
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

func FuzzNothingPrintedDrivesATerminal(f *testing.F) {
	for _, seed := range []string{"plain <&>", "\x1b[2J", "\u009b\u0085\x7f", "\u202e\r\n\u2028", "\xff", "\u202egnp.exe", "two\nlines \\\u2066\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		safe := func(printed string) {
			if !utf8.ValidString(printed) || strings.ContainsFunc(printed, isControl) {
				t.Errorf("%q was printed as %q", text, printed)
			}
		}
		safe(Clean(text))
		for _, format := range []Format{JSON, YAML} {
			var out bytes.Buffer
			if err := Print(&out, format, []string{"v" + text}); err != nil {
				t.Fatal(err)
			}
			safe(out.String())
			var read []string
			if err := yaml.Unmarshal(out.Bytes(), &read); err != nil || utf8.ValidString(text) && read[0] != "v"+text {
				t.Errorf("%q came back from %s as %q, %v", text, format, read, err)
			}
		}
	})
}
