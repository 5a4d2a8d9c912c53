package lifecycle

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image need not have time zones.

	"github.com/robfig/cron/v3"
)

// A Schedule gives the first of its times after t.
type Schedule interface {
	Next(t time.Time) time.Time
}

// ParseSchedule reads a cron expression of five fields, or a name such as
// @daily. Its times are in the zone of a CRON_TZ= prefix, or zone, or UTC.
func ParseSchedule(expression, zone string) (Schedule, error) {
	fields := strings.Fields(expression)
	if len(fields) > 0 {
		if name, value, ok := strings.Cut(fields[0], "="); ok && (name == "CRON_TZ" || name == "TZ") {
			if zone != "" && zone != value {
				return nil, fmt.Errorf("it names two time zones, %s and %s", value, zone)
			}
			zone, fields = value, fields[1:]
		}
	}
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return nil, fmt.Errorf("%q is no time zone: use an IANA name such as Europe/Berlin", zone)
	}
	// The parser would take a second prefix for its own, and may panic on it.
	if strings.Contains(strings.Join(fields, ""), "=") {
		return nil, errors.New("only one CRON_TZ= may stand before the five fields")
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("it is not a cron expression such as \"0 6 * * 1-5\": %w", err)
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("@every has no fixed times: use five fields, or the crossplane.io/poll-interval annotation")
	}
	schedule.Location = time.UTC
	// Any five years hold a 29 February.
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("it names a day that never comes")
	}
	const allHours = 1<<24 - 1
	return zonedSchedule{readings: schedule, zone: location, everyHour: schedule.Hour&allHours == allHours}, nil
}

// A zonedSchedule follows the clocks of a time zone. A time that the clocks skip comes at the end
// of the gap, and a time that they repeat comes only the first time.
type zonedSchedule struct {
	// readings gives what the zone's clocks show, written as times in UTC, which has no gaps.
	readings Schedule
	zone     *time.Location

	// everyHour means that the schedule sets an interval, which goes on through a repeated hour.
	everyHour bool
}

// clockChangeReach is longer than any zone's offset, and shorter than the time between two changes
// of its clocks.
const clockChangeReach = 24 * time.Hour

func (s zonedSchedule) Next(t time.Time) time.Time {
	next := t
	for reading := t.Add(s.offset(t)); !next.After(t); next = s.firstReaches(reading) {
		if reading = s.readings.Next(reading); reading.IsZero() {
			return time.Time{}
		}
	}
	if s.everyHour {
		for _, offset := range []time.Duration{s.offset(t), s.offset(t.Add(clockChangeReach))} {
			repeat := s.readings.Next(t.Add(offset)).Add(-offset)
			if repeat.After(t) && repeat.Before(next) && s.offset(repeat) == offset {
				next = repeat
			}
		}
	}
	return next.In(t.Location())
}

// firstReaches returns the first moment at which the clocks show a reading, or have jumped past it.
func (s zonedSchedule) firstReaches(reading time.Time) time.Time {
	before, after := s.offset(reading.Add(-clockChangeReach)), s.offset(reading.Add(clockChangeReach))
	for _, offset := range []time.Duration{before, after} {
		if at := reading.Add(-offset); s.offset(at) == offset {
			return at
		}
	}
	endOfGap, _ := reading.Add(-before).In(s.zone).ZoneBounds()
	return endOfGap
}

func (s zonedSchedule) offset(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// A Window is a recurring time in which plans may be applied.
type Window struct {
	Start    Schedule
	Duration time.Duration
}

// NextWindow reports whether a plan may be applied now, and if not, when.
func NextWindow(windows []Window, now time.Time) (opens time.Time, open bool) {
	for _, w := range windows {
		start := w.Start.Next(now.Add(-w.Duration))
		if reached(now, start) {
			return now, true
		}
		if opens.IsZero() || start.Before(opens) {
			opens = start
		}
	}
	return opens, len(windows) == 0
}
