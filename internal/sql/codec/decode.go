package codec

import (
	"fmt"
	"strings"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/slab"
)

// Decode returns an item's row, as wide as the table. It fills the given
// columns, or all if columns is nil, and leaves the others NULL. The values
// share the item's bytes. An attribute that its column cannot hold is a
// DamagedItem error.
func (l *Layout) Decode(item attr.Item, columns []int) (value.Row, error) {
	var room [64]int32
	return l.decode(make(value.Row, len(l.columns)), item, l.find(room[:], item), columns)
}

// KeyValues returns a row that has only the primary key's columns, from an item's key. It returns nil
// if the key does not tell them all for certain, as packed text or a prefix does not.
func (l *Layout) KeyValues(key attr.Item) value.Row {
	row := make(value.Row, len(l.columns))
	for _, field := range l.primary.fields() {
		stored := key.Get(field.Name)
		if !field.derived {
			column := field.parts[0].Column
			v, ok := l.columns[column].decode(&stored)
			if !ok {
				return nil
			}
			row[column] = v
			continue
		}
		values, err := l.unpack(field, stored.Data)
		for i, part := range field.parts {
			if err != nil || part.Prefix > 0 || l.table.Columns[part.Column].Type.IsText() {
				return nil
			}
			row[part.Column] = values[i]
		}
	}
	return row
}

// Decoder decodes many items of a table. They mostly have the same attributes
// in the same order, so it looks the names up only when those change.
type Decoder struct {
	Layout *Layout
	// Columns are as for Decode.
	Columns []int

	names []string
	found []int32
	rows  slab.Of[sqltypes.Value]
}

// Decode is Layout.Decode.
func (d *Decoder) Decode(item attr.Item) (value.Row, error) { return d.DecodeInto(nil, item) }

// DecodeInto overwrites a row that is no longer needed, if that is wide enough.
func (d *Decoder) DecodeInto(row value.Row, item attr.Item) (value.Row, error) {
	same := d.found != nil && len(item) == len(d.names)
	for i := 0; same && i < len(item); i++ {
		same = item[i].Name == d.names[i]
	}
	if !same {
		d.names, d.found = d.names[:0], d.Layout.find(d.found, item)
		for i := range item {
			d.names = append(d.names, item[i].Name)
		}
	}
	if width := len(d.found); len(row) < width {
		row = d.rows.Take(width)
	} else {
		row = row[:width:width]
		clear(row)
	}
	return d.Layout.decode(row, item, d.found, d.Columns)
}

// find returns, for each column, its attribute's position in the item plus one. It may reuse found.
func (l *Layout) find(found []int32, item attr.Item) []int32 {
	found = append(found[:0], make([]int32, len(l.columns))...)
	for i := range item {
		if position, ok := l.positions[item[i].Name]; ok {
			found[position] = int32(i + 1)
		}
	}
	return found
}

func (l *Layout) decode(row value.Row, item attr.Item, found []int32, columns []int) (value.Row, error) {
	if columns == nil {
		columns = l.all
	}
	for _, i := range columns {
		c, ok := &l.columns[i], true
		if found[i] > 0 {
			row[i], ok = c.decode(&item[found[i]-1].Value)
		} else if !c.inPrimary {
			row[i] = c.Initial
		}
		if !ok || c.required && row[i].IsNull() {
			return nil, l.damaged(item, c)
		}
	}
	return row, nil
}

func (c *column) decode(stored *attr.Value) (sqltypes.Value, bool) {
	if stored.Kind != c.usualKind {
		return c.decodeUnusual(stored)
	}
	v := sqltypes.MakeTrusted(c.Type.Kind, stored.Data)
	switch c.form {
	case formText, formBytes:
		if c.escaped && len(stored.Data) > 0 && stored.Data[0] == 0 {
			return sqltypes.MakeTrusted(c.Type.Kind, stored.Data[1:]), len(stored.Data) == 1 || stored.Data[1] == 0
		}
		return v, true
	case formDate:
		return v, c.Type.HoldsDate(stored.Data)
	case formMember:
		return v, c.Type.HoldsMembers(stored.Data)
	case formSeconds:
		d, ok := parseSeconds(stored.Data)
		v, held := value.FromElapsed(c.Type, d)
		return v, ok && held
	case formInteger:
		if c.integers.Holds(stored.Data) {
			return v, true
		}
	case formDecimal:
		if text, ok := paddedDecimal(&c.Type, stored.Data); ok {
			return sqltypes.MakeTrusted(sqltypes.Decimal, text), true
		}
	case formFloat:
		if isShortFloat(&c.Type, stored.Data) {
			return v, true
		}
	default:
	}
	return c.decodeNumber(stored.Data)
}

// decodeUnusual reads an attribute that is not of the column's usualKind.
func (c *column) decodeUnusual(stored *attr.Value) (sqltypes.Value, bool) {
	switch {
	case stored.Kind == attr.Null:
		return sqltypes.NULL, true
	case !c.usual():
		return c.decodeAttached(stored)
	case c.form == formJSON:
		text, ok := decodeJSON(stored)
		return sqltypes.MakeTrusted(sqltypes.TypeJSON, text), ok
	case stored.Kind == attr.String && mayExceedNumber(c.Type):
		return c.decodeNumber(stored.Data)
	default:
		return sqltypes.NULL, false
	}
}

func (l *Layout) damaged(item attr.Item, c *column) error {
	fault := "is NOT NULL, but has no value"
	if stored := item.Get(c.Attribute); stored.Exists() && stored.Kind != attr.Null {
		fault = fmt.Sprintf("is %s, but holds %s %.64q", c.Type, stored.Kind, stored.Data)
	}
	return sqlerr.DamagedItem.New("Damaged item in table '%s.%s' with key (%s): column '%s' %s",
		l.table.Database, l.table.Name, l.describeKey(item), c.Name, fault)
}

// DecodeKey returns one value for each part of the primary key, given only the key's attributes.
// A packed part comes back as from UnpackParts.
func (l *Layout) DecodeKey(key attr.Item) (value.Row, error) {
	var values value.Row
	for _, field := range l.primary.fields() {
		stored := key.Get(field.Name)
		if field.derived {
			unpacked, err := l.unpack(field, stored.Data)
			if err != nil {
				return nil, err
			}
			values = append(values, unpacked...)
			continue
		}
		c := &l.columns[field.parts[0].Column]
		v, ok := c.decode(&stored)
		if !ok {
			return nil, l.damaged(key, c)
		}
		values = append(values, v)
	}
	return values, nil
}

// describeKey spells an item's primary key from its columns' attributes, or
// failing those from the packed key.
func (l *Layout) describeKey(item attr.Item) string {
	var texts []string
	for _, field := range l.primary.fields() {
		unpacked, err := l.unpack(field, item.Get(field.Name).Data)
		for i, part := range field.parts {
			c := &l.columns[part.Column]
			stored := item.Get(c.Attribute)
			text := stored.Data
			if v, ok := c.decode(&stored); ok {
				text = v.Raw()
			} else if field.derived && err == nil {
				text = unpacked[i].Raw()
			}
			texts = append(texts, fmt.Sprintf("%s=%.128q", c.Name, text))
		}
	}
	return strings.Join(texts, ", ")
}
