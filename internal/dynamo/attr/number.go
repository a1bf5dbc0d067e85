package attr

import (
	"strconv"

	"github.com/monosql/monosql/internal/support/numeral"
)

// A number in DynamoDB has up to 38 digits, and is 0.digits × 10^point for a point within these bounds.
const (
	MaxNumberDigits = 38
	MinNumberPoint  = -129
	MaxNumberPoint  = 126
)

// numberSize is a number's stored size: digits are kept in pairs, aligned at the decimal point.
func numberSize(text []byte) int {
	if numeral.IsNatural(text) && text[len(text)-1] != '0' {
		return 1 + (len(text)+1)/2
	}
	var buffer numeral.Buffer
	n := numeral.Parse(&buffer, text)
	size := 1 + (len(n.Digits)+n.Point&1+1)/2
	if n.Negative {
		size++
	}
	return size
}

// AppendIdentity appends bytes that are equal exactly when two keys with the
// same attributes in the same order name one item, however their numbers are spelt.
func (item Item) AppendIdentity(out []byte) []byte {
	for i := range item {
		out = item[i].Value.AppendIdentity(out)
	}
	return out
}

// AppendIdentity appends one key attribute's part of [Item.AppendIdentity].
func (v Value) AppendIdentity(out []byte) []byte {
	var buffer numeral.Buffer
	data := v.Data
	if v.Kind == Number {
		n := numeral.Parse(&buffer, data)
		data = n.Digits
		out = strconv.AppendInt(append(out, byte('1'+n.Sign())), int64(n.Point), 10)
	}
	out = strconv.AppendInt(append(out, '/'), int64(len(data)), 10)
	return append(append(out, ':'), data...)
}
