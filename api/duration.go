package api

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Millis is a span of time that JSON and a bare number on the command line give in milliseconds.
type Millis int64

// Seconds is a span of time that JSON and a bare number on the command line give in seconds.
type Seconds float64

// longest keeps sums of spans clear of overflow.
const longest = 100 * 365 * 24 * time.Hour

// MillisOf converts a duration.
func MillisOf(d time.Duration) Millis { return Millis(d.Milliseconds()) }

// Duration converts the span.
func (m Millis) Duration() time.Duration {
	return time.Duration(min(int64(m), longest.Milliseconds())) * time.Millisecond
}

// Duration converts the span.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(float64(s), longest.Seconds()) * float64(time.Second))
}

// Or returns the span, or fallback when none was given.
func (m *Millis) Or(fallback time.Duration) time.Duration {
	if m == nil {
		return fallback
	}
	return m.Duration()
}

// Or returns the span, or fallback when none was given.
func (s *Seconds) Or(fallback time.Duration) time.Duration {
	if s == nil {
		return fallback
	}
	return s.Duration()
}

// ParseSpan reads a time such as 90s, 1h30m or 7d. A bare number counts in unit.
func ParseSpan(text string, unit time.Duration) (time.Duration, error) {
	number := text
	if days, ok := strings.CutSuffix(text, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && !math.IsInf(n, 0) {
		return time.Duration(min(n*float64(unit), float64(longest))), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return min(d, longest), nil
	}
	return 0, fmt.Errorf("%q is not a time; write one like 500ms, 30s, 10m, 2h or 7d", text)
}
