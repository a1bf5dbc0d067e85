package codec

import (
	"math"
	"strconv"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/numeral"
)

// plainDigits counts the digits before and after the point, if text is a number as DynamoDB returns
// it: with no exponent, no needless zero and no negative zero. The zero of 0.5 does not count.
func plainDigits(text []byte) (before, after int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, rest := numeral.CutDigits(text)
	if len(whole) == 0 || whole[0] == '0' && len(whole) > 1 {
		return 0, 0, false
	}
	if whole[0] != '0' {
		before = len(whole)
	}
	if len(rest) == 0 {
		return before, 0, before > 0 || !negative
	}
	return before, len(rest) - 1, rest[0] == '.' && numeral.AllDigits(rest[1:]) && rest[len(rest)-1] != '0'
}

func isPlainNumber(text []byte) bool {
	_, _, plain := plainDigits(text)
	return plain
}

// isShortFloat reports whether text is already a float's canonical text: it is
// as DynamoDB returns numbers, and has no more digits than every float keeps.
func isShortFloat(t *value.Type, text []byte) bool {
	kept := 15
	if t.Kind == sqltypes.Float32 {
		kept = 6
	}
	return len(text) <= kept && isPlainNumber(text) && (!t.Unsigned || text[0] != '-')
}

// paddedDecimal returns a DECIMAL's canonical text, if that only takes the zeros that DynamoDB has dropped.
func paddedDecimal(t *value.Type, text []byte) ([]byte, bool) {
	before, after, plain := plainDigits(text)
	if !plain || before > t.Length-t.Scale || after > t.Scale || t.Unsigned && text[0] == '-' {
		return nil, false
	}
	if after == t.Scale {
		return text, true
	}
	padded := append(make([]byte, 0, len(text)+len(".")+t.Scale-after), text...)
	if after == 0 {
		padded = append(padded, '.')
	}
	for range t.Scale - after {
		padded = append(padded, '0')
	}
	return padded, true
}

// decodeNumber reads a number however it is spelt. Only a float may be rounded.
func (c *column) decodeNumber(text []byte) (sqltypes.Value, bool) {
	digits, exponent, ok := value.Magnitude(text)
	if !ok || c.form != formFloat && digits-exponent > c.Type.Scale || c.form == formYear && digits > 0 && exponent != len("2006") {
		return sqltypes.NULL, false
	}
	source := sqltypes.Decimal
	if c.form == formFloat {
		source = c.Type.Kind
	}
	v, err := value.Assign(c.Type, sqltypes.MakeTrusted(source, text), value.Site{})
	return v, err == nil
}

func parseSeconds(text []byte) (time.Duration, bool) {
	if n, ok := numeral.Small(text); ok {
		return time.Duration(n) * time.Second, n < 1<<32
	}
	f, err := strconv.ParseFloat(string(text), 64)
	digits, exponent, _ := value.Magnitude(text)
	// Below 2^32 seconds a float64 tells every microsecond from the next.
	whole, fraction := math.Modf(f)
	d := time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e6))*time.Microsecond
	return d, err == nil && math.Abs(f) < 1<<32 && digits-exponent <= 6
}
