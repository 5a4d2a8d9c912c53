package redact

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPartsAreHeldOnlyWhileTheyMayBeASecret(t *testing.T) {
	p := Pieces{Scrubber: &Scrubber{}}
	p.Scrubber.Add("hunter22")
	for _, step := range []struct {
		part string
		want []string
	}{
		{"plain.", []string{"plain."}},
		{"key: hun", nil},
		{"ter", nil},
		{"22!", []string{"key: [redacted]", "[redacted]", "[redacted]!"}},
		{"a hun", nil},
		{"dred.", []string{"a hun", "dred."}},
		{"a hunt", nil},
	} {
		if got := p.Add(step.part); !slices.Equal(got, step.want) {
			t.Errorf("after %q: got %q, want %q", step.part, got, step.want)
		}
	}
	if got := p.Flush(); !slices.Equal(got, []string{"a hunt"}) {
		t.Errorf("at the end: got %q", got)
	}
}

func TestNoWayOfCuttingShowsAByteOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[0-9]{6,20}`).Draw(t, "secret")
		around := rapid.StringMatching(`[x-z]{0,5}`)
		text := around.Draw(t, "before") + secret + around.Draw(t, "between") + secret + around.Draw(t, "after")
		p := Pieces{Scrubber: &Scrubber{}}
		p.Scrubber.Add(secret)

		var shown []string
		parts := 0
		for ; text != ""; parts++ {
			n := rapid.IntRange(1, len(text)).Draw(t, "cut")
			shown, text = append(shown, p.Add(text[:n])...), text[n:]
		}
		shown = append(shown, p.Flush()...)
		if len(shown) != parts || strings.ContainsAny(strings.Join(shown, ""), secret) {
			t.Fatalf("%d parts were shown as %q", parts, shown)
		}
	})
}
