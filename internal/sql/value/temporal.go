package value

import (
	"bytes"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/numeral"
)

const (
	dateLength = len("2006-01-02")
	// lastTimestamp is 2038-01-19 03:14:07 UTC.
	lastTimestamp = 1<<31 - 1
)

// roundClock rounds as MySQL does: to microseconds, and then to the scale.
func roundClock(d time.Duration, scale int) time.Duration {
	return d.Round(time.Microsecond).Round(TimeUnit(scale))
}

// round reports false if rounding carries into a date that cannot follow.
func (m DateTime) round(scale int) (DateTime, bool) {
	seconds := m.Clock / time.Second
	m.Clock = roundClock(m.Clock, scale)
	if m.Clock/time.Second == seconds {
		return m, true
	}
	carried := DateTimeOf(m.Instant(time.UTC))
	return carried, m.Complete() && carried.Year <= MaxYear
}

// appendTemporalNumber appends a date or time as a number: its text without separators.
func appendTemporalNumber(dst, text []byte) []byte {
	for i, c := range text {
		if numeral.IsDigit(c) || c == '.' || i == 0 {
			dst = append(dst, c)
		}
	}
	return dst
}

// InZone returns a Timestamp as the Datetime that a session in the zone sees,
// and any other value unchanged. A nil zone is UTC.
func InZone(v sqltypes.Value, zone *time.Location) sqltypes.Value {
	if v.Type() != sqltypes.Timestamp {
		return v
	}
	raw := v.Raw()
	if zone != nil && zone != time.UTC {
		if m := parseDateTime(raw); m.Complete() {
			raw = DateTimeOf(m.Instant(time.UTC).In(zone)).format(TypeOf(v))
		}
	}
	return sqltypes.MakeTrusted(sqltypes.Datetime, raw)
}

// Elapsed returns a TIME as a duration, and a TIMESTAMP as the time since 1970.
// The zero TIMESTAMP is 0.
func Elapsed(t Type, v sqltypes.Value) time.Duration {
	if t.Kind == sqltypes.Time {
		d, _ := parseClock(v.Raw())
		return d
	}
	m := parseDateTime(v.Raw())
	if !m.Complete() {
		return 0
	}
	return m.Instant(time.UTC).Sub(time.Unix(0, 0))
}

// FromElapsed undoes Elapsed. It reports false if the type cannot hold d exactly.
func FromElapsed(t Type, d time.Duration) (sqltypes.Value, bool) {
	exact := d%TimeUnit(t.Scale) == 0
	if t.Kind == sqltypes.Time {
		return sqltypes.MakeTrusted(t.Kind, DateTime{Clock: d}.format(t)), exact && d.Abs() <= MaxTime
	}
	if d == 0 {
		return t.Zero(), true
	}
	instant := time.Unix(0, int64(d)).UTC()
	return sqltypes.MakeTrusted(t.Kind, DateTimeOf(instant).format(t)), exact && isTimestamp(instant)
}

func isTimestamp(instant time.Time) bool {
	return instant.Unix() >= 1 && instant.Unix() <= lastTimestamp
}

// HoldsDate reports whether text is the canonical spelling of a value of a DATE or DATETIME type.
// Any month may have 31 days, which ALLOW_INVALID_DATES lets a column store.
func (t Type) HoldsDate(text []byte) bool {
	length := len(time.DateTime)
	if t.Kind == sqltypes.Date {
		length = dateLength
	} else if t.Scale > 0 {
		length += len(".") + t.Scale
	}
	if len(text) != length {
		return false
	}
	upTo := func(at int, most byte) bool {
		tens, ones := text[at]-'0', text[at+1]-'0'
		return tens <= 9 && ones <= 9 && 10*tens+ones <= most
	}
	return upTo(0, 99) && upTo(2, 99) && text[4] == '-' && upTo(5, 12) && text[7] == '-' && upTo(8, 31) &&
		(length == dateLength || text[10] == ' ' && upTo(11, 23) && text[13] == ':' && upTo(14, 59) && text[16] == ':' && upTo(17, 59)) &&
		(length <= len(time.DateTime) || text[19] == '.' && numeral.AllDigits(text[20:]))
}

// readDateTime returns the date and time that v stands for.
func readDateTime(v sqltypes.Value, zone *time.Location) parsedDateTime {
	switch kind := v.Type(); {
	case kind == sqltypes.Time:
		year, month, day := time.Now().In(zone).Date()
		d, _ := parseClock(v.Raw())
		return parsedDateTime{DateTime: DateTimeOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Add(d))}
	case kind == sqltypes.TypeJSON:
		return parseDateTime(bytes.Trim(v.Raw(), `"`))
	case isOrdinal(v):
		var buffer numeral.Buffer
		n, _ := readNumber(&buffer, v)
		return dateTimeFromNumber(n)
	case kind == sqltypes.Timestamp:
		m := parseDateTime(v.Raw())
		m.zone = time.UTC
		return m
	default:
		return parseDateTime(v.Raw())
	}
}

func toDateTime(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	zone := at.Zone
	if zone == nil {
		zone = time.UTC
	}
	read := readDateTime(v, zone)
	m, ok := read.round(t.Scale)
	if !ok && m.Year > MaxYear {
		return DateTime{}.format(t), sqlerr.DateOverflow.New("Datetime function: datetime field overflow")
	}
	hasDay := m.Exists() || at.AllowInvalidDates && t.Kind != sqltypes.Timestamp && read.zone == nil
	ok = ok && read.read != readNothing && hasDay && (m.Complete() || at.AllowZeroDates)
	flawless := read.read == readAll
	switch {
	case !ok:
	case t.Kind == sqltypes.Timestamp && m != DateTime{}:
		if read.zone != nil {
			zone = read.zone
		}
		instant := m.Instant(zone)
		shown := DateTimeOf(instant.In(zone)) == m // The zone's clocks may skip m.
		m, ok, flawless = DateTimeOf(instant.UTC()), m.Complete() && isTimestamp(instant), flawless && shown
	case read.zone != nil && m.Complete():
		m = DateTimeOf(m.Instant(read.zone).In(zone))
		ok = 0 <= m.Year && m.Year <= MaxYear
	}
	if ok && flawless {
		return m.format(t), nil
	}
	if !ok {
		m = DateTime{}
	}
	what := "datetime"
	if t.Kind == sqltypes.Date {
		what = "date"
	}
	return m.format(t), at.incorrect(sqlerr.TruncatedWrongValue, what, v.Raw())
}

func toTime(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	var d time.Duration
	var read reading
	switch kind := v.Type(); {
	case sqltypes.IsDate(kind):
		d = parseDateTime(v.Raw()).Clock
	case isOrdinal(v):
		var buffer numeral.Buffer
		n, _ := readNumber(&buffer, v)
		d, read = clockFromNumber(n)
	case kind == sqltypes.TypeJSON:
		d, read = parseClock(bytes.Trim(v.Raw(), `"`))
	default:
		d, read = parseClock(v.Raw())
	}
	clamped := max(-MaxTime, min(d.Round(time.Microsecond), MaxTime))
	text := DateTime{Clock: roundClock(clamped, t.Scale)}.format(t)
	if read != readAll || clamped != d.Round(time.Microsecond) {
		return text, at.incorrect(sqlerr.TruncatedWrongValue, "time", v.Raw())
	}
	return text, nil
}
