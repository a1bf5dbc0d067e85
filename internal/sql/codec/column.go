package codec

import (
	"bytes"
	"strconv"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// form is a way of storing values. Each type has one.
type form uint8

const (
	formInteger form = iota
	formDecimal
	formFloat
	formBit
	formYear
	// formSeconds is TIME and TIMESTAMP.
	formSeconds
	// formDate is DATE and DATETIME.
	formDate
	formText
	// formMember is ENUM and SET.
	formMember
	formBytes
	formJSON
)

func formOf(t value.Type) form {
	switch t.Kind {
	case sqltypes.Decimal:
		return formDecimal
	case sqltypes.Float32, sqltypes.Float64:
		return formFloat
	case sqltypes.Bit:
		return formBit
	case sqltypes.Year:
		return formYear
	case sqltypes.Time, sqltypes.Timestamp:
		return formSeconds
	case sqltypes.Date, sqltypes.Datetime:
		return formDate
	case sqltypes.Char, sqltypes.VarChar, sqltypes.Text:
		return formText
	case sqltypes.Enum, sqltypes.Set:
		return formMember
	case sqltypes.Binary, sqltypes.VarBinary, sqltypes.Blob:
		return formBytes
	case sqltypes.TypeJSON:
		return formJSON
	default:
		return formInteger
	}
}

// kind is the DynamoDB type that the form's values usually have.
func (f form) kind() attr.Kind {
	switch f {
	case formDate, formText, formMember, formJSON:
		return attr.String
	case formBytes:
		return attr.Binary
	default:
		return attr.Number
	}
}

func fitsNumber(text []byte) bool {
	digits, exponent, ok := value.Magnitude(text)
	return ok && digits <= attr.MaxNumberDigits && attr.MinNumberPoint <= exponent && exponent <= attr.MaxNumberPoint
}

// mayExceedNumber reports whether the type has values that are stored as S because N cannot hold them.
func mayExceedNumber(t value.Type) bool {
	return t.Kind == sqltypes.Float64 || t.Kind == sqltypes.Decimal && t.Length > attr.MaxNumberDigits
}

// column is a column with what is decided once about how it is stored.
type column struct {
	*schema.Column
	form form
	// usualKind is the DynamoDB type whose text the form decodes. It is noKind for JSON and its like.
	usualKind attr.Kind
	integers  value.Integers
	inPrimary bool
	// isKey is set if the column's own attribute is a key attribute of the table.
	isKey    bool
	attached bool
	// escaped is set on a string that is itself a key attribute of the table.
	escaped bool
	// required is set if an item in which the column is NULL is damaged.
	required bool
}

// noKind is not even attr.Absent.
const noKind = ^attr.Kind(0)

func newColumn(table *schema.Table, definition *schema.Column) column {
	c := column{
		integers: definition.Type.Integers(),
		Column:   definition,
		form:     formOf(definition.Type),
		attached: table.Attached,
		// While a schema change runs, old rows may not have been checked or filled yet.
		required: !definition.Type.Nullable && definition.State == schema.Public && !table.Changing,
	}
	c.usualKind = noKind
	if c.usual() && c.form != formJSON {
		c.usualKind = c.form.kind()
	}
	return c
}

// absentIsNull is false for a column that was added with a value for the rows before it.
func (c *column) absentIsNull() bool { return c.inPrimary || c.Initial.IsNull() }

// encode returns the attribute of a value, which is absent for NULL unless the column has an initial value.
func (c *column) encode(v sqltypes.Value) (stored attr.Value) {
	c.encodeInto(&stored, v)
	return stored
}

func (c *column) encodeInto(stored *attr.Value, v sqltypes.Value) {
	if v.IsNull() {
		*stored = (attr.Value{})
		if !c.absentIsNull() {
			stored.Kind = attr.Null
		}
		return
	}
	stored.Kind, stored.Data, stored.Elements = c.form.kind(), v.Raw(), nil
	switch c.form {
	case formJSON:
		*stored = encodeJSON(v.Raw())
	case formDecimal, formFloat:
		if mayExceedNumber(c.Type) && !fitsNumber(stored.Data) {
			stored.Kind = attr.String
		} else {
			stored.Data = trimFraction(stored.Data)
		}
	case formBit:
		stored.Data = strconv.AppendUint(nil, value.Bits(v), 10)
	case formYear:
		if string(stored.Data) == "0000" {
			stored.Data = stored.Data[:1]
		}
	case formSeconds:
		stored.Data = formatSeconds(value.Elapsed(c.Type, v))
	case formText, formBytes:
		if c.escaped && (len(stored.Data) == 0 || stored.Data[0] == 0) {
			stored.Data = append([]byte{0}, stored.Data...)
		}
	default:
	}
}

// trimFraction drops the zeros that end a fraction, as DynamoDB does.
func trimFraction(text []byte) []byte {
	if bytes.IndexByte(text, '.') < 0 || bytes.ContainsAny(text, "eE") {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

func formatSeconds(d time.Duration) []byte {
	text := make([]byte, 0, len("-2147483647.1000000000"))
	if d < 0 {
		text, d = append(text, '-'), -d
	}
	text = strconv.AppendInt(text, int64(d/time.Second), 10)
	point := len(text)
	// Adding a second keeps the fraction's leading zeros; its 1 becomes the point.
	text = strconv.AppendInt(text, int64(time.Second+d%time.Second), 10)
	text[point] = '.'
	return trimFraction(text)
}
