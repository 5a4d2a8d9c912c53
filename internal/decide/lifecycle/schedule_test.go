package lifecycle

import (
	"strings"
	"testing"
	"time"
)

func window(t reporter, start, zone string, d time.Duration) Window {
	t.Helper()
	s, err := ParseSchedule(start, zone)
	if err != nil {
		t.Fatalf("ParseSchedule(%q, %q): %v", start, zone, err)
	}
	return Window{Start: s, Duration: d}
}

func utc(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.DateTime, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestScheduleTimes(t *testing.T) {
	for name, c := range map[string]struct{ expression, zone, after, want string }{
		"UTC by default":            {"0 6 * * *", "", "2026-06-01 12:00:00", "2026-06-02 06:00:00"},
		"strictly later":            {"0 12 * * *", "", "2026-06-01 12:00:00", "2026-06-02 12:00:00"},
		"a name":                    {"@daily", "", "2026-06-01 12:00:00", "2026-06-02 00:00:00"},
		"weekdays":                  {"0 6 * * MON-FRI", "", "2026-06-05 12:00:00", "2026-06-08 06:00:00"},
		"id2 white space":           {" 0\t6  * * *\r\n", "", "2026-06-01 12:00:00", "2026-06-02 06:00:00"},
		"a zone in summer":          {"0 6 * * *", "Europe/Berlin", "2026-06-01 12:00:00", "2026-06-02 04:00:00"},
		"a zone in winter":          {"0 6 * * *", "Europe/Berlin", "2026-01-01 12:00:00", "2026-01-02 05:00:00"},
		"the day the clocks go on":  {"0 6 * * *", "Europe/Berlin", "2026-03-28 05:00:00", "2026-03-29 04:00:00"},
		"the day they go back":      {"0 6 * * *", "Europe/Berlin", "2026-10-24 04:00:00", "2026-10-25 05:00:00"},
		"a time that a day skips":   {"30 2 * * *", "Europe/Berlin", "2026-03-28 12:00:00", "2026-03-29 01:00:00"},
		"a gap's times come once":   {"0,30 2 * * *", "Europe/Berlin", "2026-03-29 01:00:00", "2026-03-30 00:00:00"},
		"a gap at midnight":         {"@daily", "America/Santiago", "2026-09-05 12:00:00", "2026-09-06 04:00:00"},
		"a gap of half an hour":     {"15 2 * * *", "Australia/Lord_Howe", "2026-10-03 00:00:00", "2026-10-03 15:30:00"},
		"a gap in a distant year":   {"30 2 * * *", "Europe/Berlin", "2040-03-24 12:00:00", "2040-03-25 01:00:00"},
		"a repeated time":           {"30 2 * * *", "Europe/Berlin", "2026-10-24 12:00:00", "2026-10-25 00:30:00"},
		"is not repeated":           {"30 2 * * *", "Europe/Berlin", "2026-10-25 00:30:00", "2026-10-26 01:30:00"},
		"even from the second hour": {"30 2 * * *", "Europe/Berlin", "2026-10-25 01:10:00", "2026-10-26 01:30:00"},
		"hourly enters that hour":   {"@hourly", "Europe/Berlin", "2026-10-25 00:00:00", "2026-10-25 01:00:00"},
		"an interval crosses it":    {"*/15 * * * *", "Europe/Berlin", "2026-10-25 01:00:00", "2026-10-25 01:15:00"},
		"a prefix":                  {"CRON_TZ=Asia/Kolkata 0 6 * * *", "", "2026-06-01 12:00:00", "2026-06-02 00:30:00"},
		"the short prefix":          {"TZ=Asia/Tokyo @daily", "", "2026-06-01 12:00:00", "2026-06-01 15:00:00"},
		"the same zone named twice": {"CRON_TZ=Asia/Tokyo 0 0 * * *", "Asia/Tokyo", "2026-06-01 12:00:00", "2026-06-01 15:00:00"},
		"a leap day":                {"0 0 29 2 *", "", "2026-06-01 12:00:00", "2028-02-29 00:00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			// The zone that the provider's clock happens to be in makes no difference.
			after := utc(t, c.after).In(time.FixedZone("elsewhere", -7*3600))
			if got := window(t, c.expression, c.zone, 0).Start.Next(after); !got.Equal(utc(t, c.want)) {
				t.Errorf("got %s, want %s", got.UTC(), c.want)
			}
		})
	}
}

func TestBadSchedulesAreExplained(t *testing.T) {
	for _, c := range []struct{ expression, zone, want string }{
		{"", "", "not a cron expression"},
		{"0 6 * *", "", "not a cron expression"},
		{"0 0 6 * * *", "", "not a cron expression"},
		{"61 * * * *", "", "not a cron expression"},
		{"CRON_TZ=UTC", "", "not a cron expression"},
		{"@every 1h", "", "no fixed times"},
		{"0 0 30 2 *", "", "never comes"},
		{"0 6 * * *", "Mars/Olympus", "no time zone"},
		{"0 6 * * *", "Local", "no time zone"},
		{"CRON_TZ=Local 0 6 * * *", "", "no time zone"},
		{"CRON_TZ=UTC 0 6 * * *", "Asia/Tokyo", "two time zones"},
		{"TZ=UTC TZ=UTC", "", "only one"},
	} {
		if _, err := ParseSchedule(c.expression, c.zone); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("ParseSchedule(%q, %q) = %v, want an error with %q", c.expression, c.zone, err, c.want)
		}
	}
}

func TestNextWindow(t *testing.T) {
	night := window(t, "0 22 * * *", "", 4*time.Hour)
	berlin := window(t, "0 1 * * *", "Europe/Berlin", 3*time.Hour)
	for name, c := range map[string]struct {
		windows []Window
		now     string

		// opens is empty if a window is open.
		opens string
	}{
		"none":                              {nil, "2026-06-01 12:00:00", ""},
		"just before":                       {[]Window{night}, "2026-06-01 21:59:59", "2026-06-01 22:00:00"},
		"at the start":                      {[]Window{night}, "2026-06-01 22:00:00", ""},
		"past midnight":                     {[]Window{night}, "2026-06-02 01:59:59.5", ""},
		"at the end":                        {[]Window{night}, "2026-06-02 02:00:00", "2026-06-02 22:00:00"},
		"the earlier of two":                {[]Window{berlin, night}, "2026-06-01 12:00:00", "2026-06-01 22:00:00"},
		"only the second is open":           {[]Window{berlin, night}, "2026-06-01 22:30:00", ""},
		"longer than its period":            {[]Window{window(t, "@hourly", "", 2*time.Hour)}, "2026-06-01 12:34:00", ""},
		"full length when clocks go on":     {[]Window{berlin}, "2026-03-29 02:59:00", ""},
		"no longer when the clocks go back": {[]Window{berlin}, "2026-10-25 02:00:00", "2026-10-26 00:00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			opens, open := NextWindow(c.windows, utc(t, c.now))
			if open != (c.opens == "") || !open && !opens.Equal(utc(t, c.opens)) {
				t.Errorf("got %s, %t, want %q", opens.UTC(), open, c.opens)
			}
		})
	}
}

func FuzzParseSchedule(f *testing.F) {
	for _, seed := range []string{"0 6 * * 1-5", "@daily", "*/15 0-3,22 ? JAN sun", "CRON_TZ=Asia/Tokyo 0 0 1 * *", "TZ=", "TZ=UTC TZ=", "@every 1s", "0 0 , * *"} {
		f.Add(seed, "")
	}
	f.Add("30 2 * * *", "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, expression, zone string) {
		s, err := ParseSchedule(expression, zone)
		if err != nil {
			return
		}
		if next := s.Next(noon); !next.After(noon) {
			t.Errorf("after %s comes %s", noon, next)
		}
	})
}
