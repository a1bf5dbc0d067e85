package codec

import (
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/value"
)

// Filterable is a column whose attribute a FilterExpression can test.
type Filterable struct {
	Attribute string
	// Kind is that of the attribute, in the items whose value DynamoDB can judge.
	Kind attr.Kind
	// AbsentIsNull is set if an item without the attribute is a sound row in which the column is NULL.
	AbsentIsNull bool
	// Ordered is set if DynamoDB compares such attributes as SQL compares their values.
	Ordered bool

	column *column
}

// Filterable reports false for a key attribute, which a Query's filter may not name, for JSON, and for a float, which is rounded as it is read.
func (l *Layout) Filterable(position int) (Filterable, bool) {
	c := &l.columns[position]
	ordered := c.form != formMember && (c.form != formText || c.Type.ByteOrdered())
	f := Filterable{Attribute: c.Attribute, Kind: c.form.kind(), AbsentIsNull: c.absentIsNull() && !c.required, Ordered: ordered, column: c}
	return f, !c.isKey && c.usual() && c.form != formJSON && c.form != formFloat
}

// Encode returns the attribute of a value of the column's type. It reports false if that is not of the usual Kind.
func (f Filterable) Encode(v sqltypes.Value) (attr.Value, bool) {
	stored, ok := f.column.exactly(v)
	return stored, ok && stored.Kind == f.Kind
}

// untailored lists the collations in which the characters from FirstPlain to LastPlain
// are never ignored or combined, and a letter among them equals only its other case.
var untailored = []string{
	"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin", "utf8mb4_bin", "utf8mb4_general_ci",
	"utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb3_bin", "utf8mb3_general_ci", "utf8mb3_unicode_ci",
}

// The plain characters are the ASCII digits and letters, and those between them.
const (
	FirstPlain = '0'
	LastPlain  = 'z'
)

// Initials returns the only plain characters with which a text of the column can begin, if it equals v or begins with it. It is nil if that is not known.
func (f Filterable) Initials(v sqltypes.Value) []byte {
	t := f.column.Type
	if v.Len() == 0 || t.Kind == sqltypes.Set || !slices.Contains(untailored, value.Collations.LookupName(t.Collation)) {
		return nil
	}
	const caseBit = 'a' - 'A'
	switch first := v.Raw()[0]; {
	case '0' <= first && first <= '9':
		return []byte{first}
	case 'a' <= first|caseBit && first|caseBit <= 'z':
		return []byte{first &^ caseBit, first | caseBit}
	default:
		return nil
	}
}
