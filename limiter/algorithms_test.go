package limiter_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	. "penstock/limiter"
)

func TestTimelines(t *testing.T) {
	// A step with no wait is admitted.
	type step struct{ at, amount, wait, remaining, reset int64 }
	for name, test := range map[string]struct {
		limit Charge
		steps []step
	}{
		"fixed refills at the edge": {limit(1, Fixed, 3, minute), []step{
			{0, 1, 0, 2, 60_000},
			{5000, 1, 0, 1, 55_000},
			{10_000, 1, 0, 0, 50_000},
			{20_000, 1, 40_000, 0, 40_000},
			{59_999, 1, 1, 0, 1},
			{60_000, 3, 0, 0, 60_000},
		}},
		"a burst takes several edges to come back": {limit(1, Fixed, 10, minute, burst(30)), []step{
			{0, 30, 0, 0, 60_000},
			{1000, 25, 179_000, 0, 59_000},
			{60_000, 11, 60_000, 10, 60_000},
			{180_000, 25, 0, 5, 60_000},
		}},
		"grace is admitted but not shown": {limit(1, Fixed, 100, minute, grace(10)), []step{
			{0, 99, 0, 1, 60_000},
			{0, 11, 0, 0, 60_000},
			{0, 1, 60_000, 0, 60_000},
			{60_000, 1, 0, 99, 60_000},
		}},
		"a bucket's wait is exact": {limit(1, Bucket, 1, 10*second), []step{
			{0, 1, 0, 0, 10_000},
			{400, 1, 9600, 0, 9600},
			{9999, 1, 1, 0, 1},
			{10_400, 1, 0, 0, 10_000},
		}},
		"a bucket's wait allows for the price": {limit(1, Bucket, 5, second, burst(10)), []step{
			{0, 10, 0, 0, 2000},
			{0, 7, 1400, 0, 2000},
			{1400, 7, 0, 0, 2000},
		}},
		"a bucket keeps its thirds": {limit(1, Bucket, 3, second), []step{
			{0, 3, 0, 0, 1000},
			{333, 1, 1, 0, 667},
			{334, 1, 0, 0, 1000},
			{667, 1, 0, 0, 1000},
			{1000, 1, 0, 0, 1000},
		}},
		"sliding weighs the window before": {limit(1, Sliding, 10, minute), []step{
			{30_000, 10, 0, 0, 30_000},
			{30_000, 1, 36_000, 0, 30_000},
			{90_000, 5, 0, 0, 30_000},
			{90_000, 2, 12_000, 0, 30_000},
			{180_000, 10, 0, 0, 60_000},
		}},
		"the largest bucket does not overflow": {limit(1, Bucket, Max, 24*hour), []step{
			{0, Max, 0, 0, 24 * hour},
			{12 * hour, Max/2 + 1, 1, Max / 2, 12 * hour},
			{12 * hour, Max / 2, 0, 0, 24 * hour},
		}},
		"a slightly slow clock does not cross an edge twice": {limit(1, Fixed, 2, minute), []step{
			{60_000, 1, 0, 1, 60_000},
			{59_999, 1, 0, 0, 60_001},
			{60_001, 1, 59_999, 0, 59_999},
		}},
		"a clock stepped back holds for one window": {limit(1, Fixed, 2, minute), []step{
			{hour, 2, 0, 0, 60_000},
			{10_000, 1, 50_000, 0, 50_000},
			{60_000, 2, 0, 0, 60_000},
		}},
		"a clock stepped back refills no bucket": {limit(1, Bucket, 2, minute), []step{
			{hour, 2, 0, 0, 60_000},
			{0, 1, 30_000, 0, 60_000},
			{30_000, 1, 0, 0, 60_000},
		}},
		"a clock stepped far ahead fills a bucket once": {limit(1, Bucket, 1e12, second), []step{
			{0, 1e12, 0, 0, 1000},
			{1e13, 1e12, 0, 0, 1000},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			for _, want := range test.steps {
				cs := []Charge{costing(want.amount, test.limit)}
				got := step{at: want.at, amount: want.amount}
				if s.Take(epoch+want.at, cs) != Admitted {
					got.wait = cs[0].Wait
				}
				got.remaining, got.reset = cs[0].Remaining, cs[0].Reset
				equal(t, "the step", got, want)
			}
		})
	}
}

func TestCalendar(t *testing.T) {
	for _, test := range []struct {
		zone            string
		unit            Calendar
		now, start, end string
	}{
		{"UTC", Month, "2027-01-31T12:00:00Z", "2027-01-01T00:00:00Z", "2027-02-01T00:00:00Z"},
		{"UTC", Month, "2028-02-29T23:59:59Z", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"},
		{"Pacific/Auckland", Month, "2027-12-31T11:00:00Z", "2028-01-01T00:00:00+13:00", "2028-02-01T00:00:00+13:00"},
		{"UTC", Week, "2027-01-03T23:00:00Z", "2026-12-28T00:00:00Z", "2027-01-04T00:00:00Z"},
		{"Europe/Berlin", Week, "2027-03-25T12:00:00Z", "2027-03-22T00:00:00+01:00", "2027-03-29T00:00:00+02:00"},
		{"Asia/Kathmandu", Day, "2027-05-01T18:15:00Z", "2027-05-02T00:00:00+05:45", "2027-05-03T00:00:00+05:45"},
		{"America/New_York", Day, "2027-11-07T12:00:00Z", "2027-11-07T00:00:00-04:00", "2027-11-08T00:00:00-05:00"},
		// Midnight is skipped, then repeated; and a whole date is skipped.
		{"America/Havana", Day, "2024-03-10T12:00:00Z", "2024-03-10T01:00:00-04:00", "2024-03-11T00:00:00-04:00"},
		{"America/Havana", Day, "2024-11-03T12:00:00Z", "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
		{"Pacific/Apia", Day, "2011-12-29T20:00:00Z", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
	} {
		t.Run(test.zone+" "+test.now, func(t *testing.T) {
			zone, err := time.LoadLocation(test.zone)
			equal(t, "the zone's error", err, nil)
			now, start, end := since(t, test.now), since(t, test.start), since(t, test.end)
			s, quota := newStory(t), limit(1, Fixed, 1, 0)
			quota.Rule.Window = Window{Calendar: test.unit, Zone: zone}

			s.at(start - 1).admitted(quota)
			equal(t, "the span", s.at(start).admitted(quota)[0].Span, end-start)
			s.at(now).refused(end-now, quota)
			s.at(end-1).refused(1, quota)
			s.at(end).admitted(quota)
		})
	}
}

func TestCalendarBurstSpansMonths(t *testing.T) {
	s, quota := newStory(t), limit(1, Fixed, 10, 0, burst(30))
	quota.Rule.Window = Window{Calendar: Month}
	march := since(t, "2027-03-01T00:00:00Z")
	s.admitted(costing(30, quota))
	s.refused(march, costing(20, quota))
	s.at(march).used(10, quota)
}

// since returns the milliseconds from epoch to a time.
func since(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	equal(t, "the time's error", err, nil)
	return at.UnixMilli() - epoch
}

func TestPace(t *testing.T) {
	s, bucket := newStory(t), limit(1, Bucket, 5, second, burst(10))
	equal(t, "the time that 6 take to refill", s.admitted(costing(4, bucket))[0].Pace, 1200)
	equal(t, "the time to one more", s.at(50).admitted(costing(6, bucket))[0].Pace, 150)
}

func TestChangingALimitKeepsWhatWasUsed(t *testing.T) {
	for _, algorithm := range []Algorithm{Fixed, Bucket, Sliding, Concurrent} {
		s := newStory(t)
		s.admitted(costing(5, limit(1, algorithm, 5, hour)))
		raised := limit(1, algorithm, 8, hour)
		s.admitted(limit(2, Fixed, 9, hour), costing(3, raised))
		s.take(Refused, []Charge{raised})
		lowered := s.take(Refused, []Charge{limit(1, algorithm, 2, hour)})[0]
		equal(t, "used", lowered.Used, 8)
		equal(t, "remaining", lowered.Remaining, 0)
	}
}

func TestWaitAllowsForTheEndOfAnOverride(t *testing.T) {
	t.Run("to more", func(t *testing.T) {
		s, c := newStory(t), limit(1, Fixed, 1, minute, until(10*second, 5))
		s.admitted(c)
		s.refused(10*second, c)
		s.at(10 * second).admitted(c)
	})
	t.Run("from none", func(t *testing.T) {
		newStory(t).refused(hour, limit(1, Fixed, 0, minute, until(hour, 5)))
	})
	t.Run("to none", func(t *testing.T) {
		s, c := newStory(t), limit(1, Fixed, 1, minute, until(10*second, 0))
		s.admitted(c)
		equal(t, "the verdict", s.refused(0, c)[0].Verdict, Closed)
	})
	t.Run("of a limit that has room now", func(t *testing.T) {
		s, short, long := newStory(t), limit(1, Fixed, 1, minute), limit(2, Fixed, 9, hour, until(10*second, 1))
		s.admitted(short, long)
		s.refused(hour, short, long)
	})
}
