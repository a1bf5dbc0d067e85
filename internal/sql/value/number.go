package value

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/numeral"
)

// reading says how much of a value was a number.
type reading uint8

const (
	readAll reading = iota
	readPart
	readNothing
)

// isString reports whether MySQL converts v by reading its text.
func isString(v sqltypes.Value) bool {
	return !sqltypes.IsNumber(v.Type()) && !sqltypes.IsDateOrTime(v.Type()) && v.Type() != sqltypes.Bit
}

// readNumber returns the number that v stands for.
func readNumber(buffer *numeral.Buffer, v sqltypes.Value) (numeral.Number, reading) {
	text := v.Raw()
	switch kind := v.Type(); {
	case kind == sqltypes.Bit:
		text = strconv.AppendUint(nil, bitValue(text), 10)
	case kind == sqltypes.Float32:
		text = AppendFloat(nil, floatOf(v), 64)
	case sqltypes.IsDateOrTime(kind):
		text = appendTemporalNumber(nil, text)
	case kind == sqltypes.TypeJSON:
		text = jsonNumber(text)
	}
	n, rest, ok := numeral.Scan(buffer, bytes.TrimLeft(text, whitespace))
	switch {
	case !ok:
		return n, readNothing
	case len(bytes.TrimLeft(rest, whitespace)) > 0:
		return n, readPart
	default:
		return n, readAll
	}
}

// readInteger is readNumber rounded to an integer: a float half to even, all else half away from zero.
func readInteger(buffer *numeral.Buffer, v sqltypes.Value) (numeral.Number, reading) {
	if v.IsFloat() {
		return numeral.Parse(buffer, strconv.AppendFloat(nil, math.RoundToEven(floatOf(v)), 'f', 0, 64)), readAll
	}
	// MySQL accepts an exponent with no digits, as in "1e", only where it wants an integer.
	if text := v.Raw(); isString(v) && len(text) > 1 && text[len(text)-1]|0x20 == 'e' && numeral.IsDigit(text[len(text)-2]) {
		v = sqltypes.MakeTrusted(v.Type(), text[:len(text)-1])
	}
	n, read := readNumber(buffer, v)
	return n.Round(buffer, 0), read
}

func floatBits(kind sqltypes.Type) int {
	if kind == sqltypes.Float32 {
		return 32
	}
	return 64
}

// floatOf reads a number as a float of its own size.
func floatOf(v sqltypes.Value) float64 {
	f, _ := strconv.ParseFloat(v.RawStr(), floatBits(v.Type()))
	return f
}

// IntegerRange returns the least and the greatest value of an integer type.
func (t Type) IntegerRange() (least int64, greatest uint64) {
	bits := 64
	switch t.Kind {
	case sqltypes.Int8, sqltypes.Uint8:
		bits = 8
	case sqltypes.Int16, sqltypes.Uint16:
		bits = 16
	case sqltypes.Int24, sqltypes.Uint24:
		bits = 24
	case sqltypes.Int32, sqltypes.Uint32:
		bits = 32
	}
	if sqltypes.IsUnsigned(t.Kind) {
		return 0, math.MaxUint64 >> (64 - bits)
	}
	return math.MinInt64 >> (64 - bits), math.MaxInt64 >> (64 - bits)
}

// Integers is the values of an integer type.
type Integers struct {
	least    int64
	greatest uint64
}

// Integers returns the values of an integer type, for testing many texts.
func (t Type) Integers() Integers {
	least, greatest := t.IntegerRange()
	return Integers{least, greatest}
}

// HoldsInteger reports whether text is the canonical spelling of a value of an integer type.
func (t Type) HoldsInteger(text []byte) bool { return t.Integers().Holds(text) }

// Holds reports whether text is the canonical spelling of one of the values.
func (r Integers) Holds(text []byte) bool {
	limit := r.greatest
	if len(text) > 1 && text[0] == '-' && text[1] != '0' {
		text, limit = text[1:], -uint64(r.least)
	}
	if len(text) == 0 || text[0] == '0' && len(text) > 1 {
		return false
	}
	if n, ok := numeral.Small(text); ok {
		return uint64(n) <= limit
	}
	u, err := strconv.ParseUint(string(text), 10, 64)
	return err == nil && u <= limit
}

func toInteger(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	if v.IsIntegral() && t.HoldsInteger(v.Raw()) {
		return v.Raw(), nil
	}
	var buffer numeral.Buffer
	n, read := readInteger(&buffer, v)
	magnitude, fits := n.Whole()
	least, greatest := t.IntegerRange()
	negative := n.Negative || least == 0 && v.IsDecimal() && numeral.Parse(new(numeral.Buffer), v.Raw()).Negative
	switch {
	case negative && (least == 0 || magnitude > -uint64(least)):
		return strconv.AppendInt(nil, least, 10), at.outOfRange()
	case !negative && (!fits || magnitude > greatest):
		return strconv.AppendUint(nil, greatest, 10), at.outOfRange()
	}
	return n.AppendFixed(nil, 0), read.integerError(v, at)
}

func (r reading) integerError(v sqltypes.Value, at Site) error {
	switch r {
	case readNothing:
		return at.incorrect(sqlerr.WrongValueForColumn, "integer", v.Raw())
	case readPart:
		return at.truncated()
	default:
		return nil
	}
}

func toDecimal(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	var buffer numeral.Buffer
	n, read := readNumber(&buffer, v)
	var err error
	if n.Negative && t.Unsigned {
		n, err = numeral.Number{}, at.outOfRange()
	}
	n = n.Round(&buffer, t.Scale)
	if n.Point > t.Length-t.Scale {
		n, err = numeral.Number{Negative: n.Negative, Digits: bytes.Repeat([]byte("9"), t.Length), Point: t.Length - t.Scale}, at.outOfRange()
	}
	if read != readAll {
		err = at.incorrect(sqlerr.WrongValueForColumn, "decimal", v.Raw())
	}
	return n.AppendFixed(make([]byte, 0, max(n.Point, 1)+t.Scale+len("-.")), t.Scale), err
}

func toFloat(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	var f float64
	var err error
	if v.IsFloat() {
		f = floatOf(v)
	} else {
		var buffer numeral.Buffer
		n, read := readNumber(&buffer, v)
		f = n.Float(64)
		if read != readAll {
			err = at.truncated()
		}
	}
	f, fits := t.fitFloat(f)
	if !fits && err == nil {
		err = at.outOfRange()
	}
	if f == 0 {
		return []byte("0"), err // A negative zero would be a second spelling.
	}
	return AppendFloat(nil, f, floatBits(t.Kind)), err
}

// fitFloat rounds f to the type, or clamps it and reports false.
func (t Type) fitFloat(f float64) (float64, bool) {
	if math.IsNaN(f) || f < 0 && t.Unsigned {
		return 0, false
	}
	limit := math.MaxFloat64
	if t.Kind == sqltypes.Float32 {
		limit = math.MaxFloat32
	}
	if t.Length > 0 {
		unit := math.Pow10(t.Scale)
		limit = min(limit, math.Pow10(t.Length-t.Scale)-1/unit)
		whole := math.Floor(f)
		if !math.IsInf(f, 0) {
			f = whole + math.RoundToEven((f-whole)*unit)/unit
		}
	}
	fitted := max(-limit, min(f, limit))
	if t.Kind == sqltypes.Float32 {
		return float64(float32(fitted)), fitted == f
	}
	return fitted, fitted == f
}

// Bits returns the number that a BIT holds.
func Bits(v sqltypes.Value) uint64 { return bitValue(v.Raw()) }

// bitValue reads the big-endian bytes of a BIT.
func bitValue(raw []byte) uint64 {
	var u uint64
	for _, b := range raw {
		u = u<<8 | uint64(b)
	}
	return u
}

// bitBytes returns u as the bytes of a BIT(bits).
func bitBytes(u uint64, bits int) []byte {
	return binary.BigEndian.AppendUint64(nil, u)[8-(min(bits, 64)+7)/8:]
}

func toBit(t Type, v sqltypes.Value, at Site) ([]byte, error) {
	greatest := uint64(math.MaxUint64) >> (64 - min(t.Length, 64))
	raw := bytes.TrimLeft(v.Raw(), "\x00")
	u, fits := bitValue(raw), len(raw) <= 8
	if v.IsDecimal() {
		digits, err := toInteger(Type{Kind: sqltypes.Uint64}, v, at)
		u, fits = readOrdinal(sqltypes.MakeTrusted(sqltypes.Uint64, digits)), true
		if err != nil {
			return bitBytes(min(u, greatest), t.Length), err
		}
	} else if sqltypes.IsNumber(v.Type()) {
		u, fits = readOrdinal(v), true
	}
	if !fits || u > greatest {
		return bitBytes(greatest, t.Length), at.tooLong()
	}
	return bitBytes(u, t.Length), nil
}

const (
	firstYear = 1901
	lastYear  = 2155
)

func toYear(v sqltypes.Value, at Site) ([]byte, error) {
	if sqltypes.IsDate(v.Type()) {
		v = sqltypes.MakeTrusted(sqltypes.Year, v.Raw()[:min(4, v.Len())])
	}
	var buffer numeral.Buffer
	n, read := readInteger(&buffer, v)
	if !isString(v) {
		exact, _ := readNumber(new(numeral.Buffer), v)
		if v.IsFloat() || exact.Negative {
			n = exact // A float is cut, and no negative is rounded to zero.
		}
	}
	year, _ := n.Whole()
	switch {
	case n.Negative || year > lastYear || year >= 100 && year < firstYear:
		return []byte("0000"), at.outOfRange()
	case year == 0 && (read == readNothing || !isString(v) || v.Len() == len("0000")):
	case year < 100:
		year = uint64(FullYear(int(year)))
	}
	return fmt.Appendf(nil, "%04d", year), read.integerError(v, at)
}

const whitespace = " \t\n\v\f\r"

// Magnitude returns how many significant digits a number has, and the power
// of ten that 0.digits is multiplied by. It reports false if text is no number.
func Magnitude(text []byte) (digits, exponent int, ok bool) {
	var buffer numeral.Buffer
	n, rest, ok := numeral.Scan(&buffer, text)
	return len(n.Digits), n.Point, ok && len(rest) == 0
}

// AppendFloat appends the shortest text that reads back as the same float of
// the given size, in MySQL's notation.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	var buffer [32]byte
	mantissa, exponent := cutFloat(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits))
	const plainDigits = 15
	hasFraction := len(bytes.TrimPrefix(mantissa, []byte("-")))-len("0.") > exponent
	if exponent >= -plainDigits && (exponent < plainDigits || hasFraction) {
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	return strconv.AppendInt(append(append(dst, mantissa...), 'e'), int64(exponent), 10)
}

func cutFloat(scientific []byte) (mantissa []byte, exponent int) {
	mantissa, power, _ := bytes.Cut(scientific, []byte("e"))
	negative, digits := numeral.CutSign(power)
	if negative {
		return mantissa, -numeral.Atoi(digits)
	}
	return mantissa, numeral.Atoi(digits)
}
