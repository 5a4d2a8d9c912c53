package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestAFollowedLogHasEachLineOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			log       run.LogTail
			tail      logTail
			want, got []string
		)
		// Each message has 8 KiB, so that a few fill the log. Messages may all be the same, or have two
		// lines.
		repeats := rapid.Bool().Draw(t, "repeats")
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 6), 1, 12).Draw(t, "batches") {
			for range n {
				message := strings.Repeat("x", 8<<10)
				if !repeats {
					message += strconv.Itoa(len(want)) + rapid.SampledFrom([]string{"", "\nmore"}).Draw(t, "end")
				}
				log.Add(message)
				want = append(want, strings.Split(message, "\n")...)
			}
			got = append(got, tail.newLines(log.String())...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %d lines, want %d", len(got), len(want))
		}
	})
}

func TestAFollowedLogMarksWhatItMissed(t *testing.T) {
	for name, c := range map[string]struct {
		before, now string
		want        []string
	}{
		"a gap is marked":                               {"a\nb", "[cut: 5 earlier lines]\nf", []string{"[cut: 5 earlier lines]", "f"}},
		"a log was cut before the first read":           {"", "[cut: 1 earlier lines]\nb", []string{"[cut: 1 earlier lines]", "b"}},
		"without a gap there is no marker":              {"a\nb", "[cut: 2 earlier lines]\nc", []string{"c"}},
		"a line that is redacted later is not repeated": {"a secret", "a (sensitive)\nb", []string{"b"}},
	} {
		var tail logTail
		tail.newLines(c.before)
		if diff := cmp.Diff(c.want, tail.newLines(c.now)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func FuzzLogTail(f *testing.F) {
	f.Add("a\nb", "[cut: 1 earlier lines]\nb\nc")
	f.Add(fmt.Sprintf("[cut: %d earlier lines]", 1<<62), "[cut: -9 earlier lines]\n")
	f.Fuzz(func(t *testing.T, before, now string) {
		var tail logTail
		tail.newLines(before)
		if news := strings.Join(tail.newLines(now), "\n"); !strings.Contains(now, news) {
			t.Errorf("%q is not in %q", news, now)
		}
		if again := tail.newLines(now); len(again) > 0 {
			t.Errorf("%q came twice", again)
		}
	})
}
