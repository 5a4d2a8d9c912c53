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
		// Messages of 8 KiB, so that a few fill the log. They may all be the same, or have two lines.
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
			got = append(got, tail.news(log.String())...)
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
		"a gap is marked":                    {"a\nb", "[cut: 5 earlier lines]\nf", []string{"[cut: 5 earlier lines]", "f"}},
		"a log that was cut before the look": {"", "[cut: 1 earlier lines]\nb", []string{"[cut: 1 earlier lines]", "b"}},
		"no gap, no mark":                    {"a\nb", "[cut: 2 earlier lines]\nc", []string{"c"}},
		"a line redacted later is not news":  {"a secret", "a (sensitive)\nb", []string{"b"}},
	} {
		var tail logTail
		tail.news(c.before)
		if diff := cmp.Diff(c.want, tail.news(c.now)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func FuzzLogTail(f *testing.F) {
	f.Add("a\nb", "[cut: 1 earlier lines]\nb\nc")
	f.Add(fmt.Sprintf("[cut: %d earlier lines]", 1<<62), "[cut: -9 earlier lines]\n")
	f.Fuzz(func(t *testing.T, before, now string) {
		var tail logTail
		tail.news(before)
		if news := strings.Join(tail.news(now), "\n"); !strings.Contains(now, news) {
			t.Errorf("%q is not in %q", news, now)
		}
		if again := tail.news(now); len(again) > 0 {
			t.Errorf("%q came twice", again)
		}
	})
}
