package infoschema

import (
	"fmt"
	"strings"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// itemName says in SQL's terms what a DynamoDB item stands for. What cannot be told is NULL.
type itemName struct{ table, index, values sqltypes.Value }

// namedKey is some columns of a table, under the name of an index or of a foreign key.
type namedKey struct {
	table *schema.Table
	name  string
	parts []schema.KeyPart
}

// primaryKey is a table's primary key, and how its rows store it.
type primaryKey struct {
	namedKey
	layout *codec.Layout
}

// itemNames names the items of one database.
type itemNames struct {
	bookkeeping, entries string
	// primary is by DynamoDB table, and owners by the id in the key of a bookkeeping item.
	primary map[string]primaryKey
	owners  map[schema.ID]namedKey
}

func newItemNames(db *schema.Database) *itemNames {
	n := &itemNames{schema.BookkeepingTable(db.Name), schema.EntryTable(db.Name), map[string]primaryKey{}, map[schema.ID]namedKey{}}
	for _, t := range db.Tables() {
		n.primary[t.Physical] = primaryKey{namedKey{t, "PRIMARY", t.Primary.Key()}, codec.NewLayout(t)}
		for _, index := range t.Indexes {
			n.owners[index.ID] = namedKey{t, index.Name, index.Parts}
		}
		for _, fk := range t.ForeignKeys {
			n.owners[fk.ID] = namedKey{t, fk.Name, fk.ChildParts()}
		}
	}
	return n
}

func (n *itemNames) of(table string, key attr.Item) itemName {
	if primary, ok := n.primary[table]; ok {
		return primary.nameOf(primary.layout.DecodeKey(key))
	}
	kind, id, packed := codec.ParseBookkeepingKey(key)
	owner, ok := n.owners[id]
	switch {
	case kind == codec.RangeLocks && n.primary[string(packed)].table != nil:
		return itemName{table: text(n.primary[string(packed)].table.Name)}
	case ok && table == n.entries:
		return owner.nameOf(codec.UnpackEntryKey(owner.table, owner.parts, key))
	case !ok || table != n.bookkeeping:
		return itemName{}
	case kind == codec.IndexRangeLock:
		owner.parts = owner.parts[:1]
	}
	return owner.nameOf(codec.UnpackParts(owner.table, owner.parts, packed))
}

// nameOf leaves out values that could not be decoded, such as those so long that the key holds their hash.
func (k namedKey) nameOf(values value.Row, undecoded error) itemName {
	literals := make([]string, len(values))
	for i, v := range values {
		literals[i] = literal(k.table.Columns[k.parts[i].Column].Type, v)
	}
	return itemName{text(k.table.Name), text(k.name), nullUnless(undecoded == nil, text(strings.Join(literals, ", ")))}
}

func literal(t value.Type, v sqltypes.Value) string {
	raw, readable := v.Raw(), !v.IsBinary() && v.Type() != sqltypes.Bit
	if t.IsText() && v.IsBinary() {
		if equal, ok := value.TextOfWeights(t.Collation, raw); ok {
			raw, readable = equal, true
		}
	}
	switch {
	case v.IsNull():
		return "NULL"
	case sqltypes.IsNumber(v.Type()):
		return string(raw)
	case readable:
		return schema.Quote(string(raw))
	default:
		return fmt.Sprintf("0x%X", raw)
	}
}
