package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestScrub(t *testing.T) {
	for name, c := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"no secrets":            {nil, "hunter22", "hunter22"},
		"every time":            {[]string{"hunter22"}, "hunter22, é hunter22", "[redacted], é [redacted]"},
		"too short to look for": {[]string{"", "true", "12345"}, "true 12345", "true 12345"},
		"one within another":    {[]string{"hunter", "a hunter22"}, "<a hunter22>", "<[redacted]>"},
		"two that overlap":      {[]string{"abcdefgh", "efghijkl"}, "<abcdefghijkl>", "<[redacted]>"},
		"overlapping itself":    {[]string{"ababab"}, "<abababab>", "<[redacted]>"},
		"part of the mask":      {[]string{"redacted", "hunter22"}, "hunter22", "[redacted]"},
		"a trailing newline":    {[]string{"hunter22\n"}, "<hunter22>", "<[redacted]>"},
		"one line of many":      {[]string{"first line\r\n  second line\r\n"}, "<second line>", "<[redacted]>"},
		"in a query":            {[]string{"p@ss w/rd"}, "?k=p%40ss+w%2Frd&", "?k=[redacted]&"},
		"in a path":             {[]string{"p@ss w/rd"}, "/p@ss%20w%2Frd/", "/[redacted]/"},
		"in JSON":               {[]string{`a<b>"c"`}, `"a\u003cb\u003e\"c\"" "a<b>\"c\""`, `"[redacted]" "[redacted]"`},
		"in wrapped base64":     {[]string{"hunter22"}, "<aHVud\r\n  GVyMjI>", "<[redacted]>"},
		"in base64":             {[]string{"hunter22"}, "aHVudGVyMjI=", "[redacted]="},
	} {
		var s Scrubber
		s.Add(c.secrets...)
		if got := s.Scrub(c.text); got != c.want || s.Finds(c.text) != (c.text != c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheValuesInAFileAreSecret(t *testing.T) {
	for name, content := range map[string]string{
		"bare":            "hunter22\n",
		"INI with CRLF":   "[default]\r\naws_secret_access_key = hunter22\r\n",
		"shell":           "export TOKEN='hunter22'\n",
		"YAML":            "users:\n  - token: hunter22\n",
		"HCL":             "credentials \"example.com\" {\n  token = \"hunter22\"\n}\n",
		"JSON":            `{"a":[{"b":1,"token":"hunter\u00322"}]}`,
		"git credentials": "https://ana:hunter%322@example.com\nhttps://other.example.com\n",
		"a token as user": "https://hunter22@example.com",
		"deep JSON":       strings.Repeat("[", 9000) + `1e999,"hunter\u00322"` + strings.Repeat("]", 9000),
		"HCL on one line": `credentials "example.com" { token = "hunter22" }`,
		"with a comment":  "token = \"hunter22\" # rotated in May\n",
		"JSON with a BOM": "\ufeff" + `{"user":"ana","token":"hunter22"}`,
	} {
		var s Scrubber
		s.AddFile([]byte(content))
		if got := s.Scrub("the token hunter22 was refused"); got != "the token [redacted] was refused" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestNoEncodingOfASecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The fixed first and last characters keep the secret from occurring in the mask or the text
		// around it.
		secret := "§" + rapid.StringN(6, 40, -1).Draw(t, "secret") + "§"
		around := rapid.StringMatching(`[a-z:]{0,7}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		var s Scrubber
		s.Add(secret)

		asJSON, err := json.Marshal(secret)
		if err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(asJSON), strconv.Quote(secret)} {
			if got := strings.ReplaceAll(s.Scrub(" "+form+" "), `"`, ""); strings.TrimSpace(got) != Mask {
				t.Fatalf("%q became %q", form, got)
			}
		}
		// In the base64 of a longer text, only the groups that the secret shares with its neighbours
		// may remain.
		for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			got := s.Scrub(enc.EncodeToString([]byte(before + secret + after)))
			if left := strings.ReplaceAll(got, Mask, ""); len(left) > enc.EncodedLen(len(before))+enc.EncodedLen(len(after)+2) {
				t.Fatalf("too much is left in %q", got)
			}
		}
	})
}

func FuzzAddFile(f *testing.F) {
	f.Add(`{"a":["hunter22"]}`, "a hunter22")
	f.Add("k = 'hunter22'\nhttps://a:b@c", "\xff")
	f.Fuzz(func(t *testing.T, content, text string) {
		var s Scrubber
		s.AddFile([]byte(content))
		if len(content) >= MinLength && s.Scrub(content) != Mask || !s.Finds(text) && s.Scrub(text) != text {
			t.Errorf("the file became %q, and the text %q", s.Scrub(content), s.Scrub(text))
		}
	})
}
