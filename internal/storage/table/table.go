// Package table works out from a definition all that reading and writing its
// rows needs: their items, the keys of their entries, guards and counts, and their rules. It does no I/O.
package table

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/support/cache"
)

// Table is a definition with all that can be worked out from it ahead of time. It is never changed.
type Table struct {
	*schema.Table
	Layout *codec.Layout
	// Rows is the DynamoDB table of its rows, Entries that of its consistent indexes, and Bookkeeping that of its counts and other guards.
	Rows, Entries, Bookkeeping *kv.Table

	// Uniques, Consistent and Outgoing are the unique keys, consistent indexes and foreign keys that writes maintain.
	Uniques, Consistent []*schema.Index
	Outgoing            []*schema.ForeignKey
	// Orders are the primary key and the other indexes.
	Orders []*schema.Index
	// Incoming are the foreign keys that refer to the table, in order of name, as InnoDB follows them.
	Incoming      []*schema.ForeignKey
	GlobalIndexes []GlobalIndex

	RowExpiry, GuardExpiry Expiry
	rules
}

// GlobalIndex names a global secondary index and its key attributes.
type GlobalIndex struct {
	Name, Partition, Sort string
	// copiesRows is set if DynamoDB is sure to write a row to the index, whole, whenever the row is put.
	copiesRows bool
}

// Cache keeps the tables of the definitions in use. It is safe for concurrent use.
type Cache struct{ tables *lru.Cache[string, *Table] }

// NewCache returns an empty Cache.
func NewCache() *Cache {
	const remembered = 4096
	return &Cache{cache.New[string, *Table](remembered)}
}

// Get returns the table of a definition.
func (c *Cache) Get(definition *schema.Table) (*Table, error) {
	if t, ok := c.tables.Get(definition.Physical); ok && t.Table == definition {
		return t, nil
	}
	t, err := New(definition)
	if err == nil {
		c.tables.Add(definition.Physical, t)
	}
	return t, err
}

// New compiles a definition.
func New(definition *schema.Table) (*Table, error) {
	t := &Table{Table: definition, Layout: codec.NewLayout(definition), RowExpiry: Expiry(definition.ExpiryAttribute())}
	t.listKeys()
	t.describeItems()
	var err error
	t.rules, err = compileRules(definition)
	return t, err
}

func (t *Table) listKeys() {
	t.Orders = append([]*schema.Index{t.Primary}, t.Indexes...)
	for _, index := range t.Indexes {
		if index.Unique && index.Maintained() {
			t.Uniques = append(t.Uniques, index)
		}
		if index.IsConsistent() && index.Maintained() {
			t.Consistent = append(t.Consistent, index)
		}
		if index.Expiry != 0 && index.Maintained() {
			t.GuardExpiry = schema.GuardExpiry
		}
		if index.IsGlobal() {
			partition, sort := t.Layout.KeySchema(index)
			copiesRows := index.State == schema.Public && !index.KeysOnly && !t.Attached
			t.GlobalIndexes = append(t.GlobalIndexes, GlobalIndex{index.Physical, partition.Name, sort.Name, copiesRows})
		}
	}
	for _, fk := range t.ForeignKeys {
		if fk.Maintained() {
			t.Outgoing = append(t.Outgoing, fk)
		}
	}
	t.Incoming = slices.SortedFunc(slices.Values(t.ReferencedBy), func(a, b *schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
}

func (t *Table) describeItems() {
	home, lockable := schema.BookkeepingTable(t.Database), t.Format >= schema.Format2
	t.Bookkeeping = &kv.Table{Name: home, Key: []string{schema.BookkeepingKey}, Home: home, TTL: string(t.GuardExpiry), Lockable: lockable}
	t.Entries = &kv.Table{
		Name: schema.EntryTable(t.Database), Key: []string{schema.BookkeepingKey, schema.EntryOrder},
		Home: home, TTL: string(t.GuardExpiry), Stamped: true, Lockable: lockable,
	}
	t.Rows = &kv.Table{
		Name: t.Physical, Home: home, TTL: string(t.RowExpiry),
		Versioned: !t.Attached, Foreign: t.Attached, Lockable: lockable && !t.Attached,
	}
	partition, sort := t.Layout.KeySchema(t.Primary)
	t.Rows.Key = []string{partition.Name}
	if sort.Name != "" {
		t.Rows.Key = append(t.Rows.Key, sort.Name)
	}
}

// RowsAreIndependent reports whether a row can be put without knowing what it replaces.
func (t *Table) RowsAreIndependent() bool { return !t.IsConstrained() && len(t.Consistent) == 0 }

// TakesRangeLocks is false of a table that only a scan can read a range of. Its inserts stay one request.
func (t *Table) TakesRangeLocks() bool {
	return t.Rows.Lockable && (len(t.Indexes) > 0 || len(t.Primary.Parts) > 1)
}

// IsConstrained reports whether anything but its own key can stand in the way of a row.
func (t *Table) IsConstrained() bool { return len(t.Uniques)+len(t.Outgoing) > 0 || t.Changing }

// RefOf locates the row that an item, its copy in a global index or a key belongs to.
func (t *Table) RefOf(item attr.Item) kv.Ref { return t.Rows.RefOf(item) }

// RefOfRow locates a row's item.
func (t *Table) RefOfRow(row value.Row) (kv.Ref, error) {
	key, err := t.Layout.Key(row)
	return kv.Ref{Table: t.Rows, Key: key}, err
}

// RowWith returns a row as wide as the table, with values in the columns of parts.
func (t *Table) RowWith(parts []schema.KeyPart, values value.Row) value.Row {
	row := make(value.Row, len(t.Columns))
	for i, part := range parts {
		row[part.Column] = values[i]
	}
	return row
}

// ColumnsOf lists the columns of some key parts.
func ColumnsOf(parts []schema.KeyPart) []int {
	columns := make([]int, len(parts))
	for i, part := range parts {
		columns[i] = part.Column
	}
	return columns
}

// SameValues reports whether two rows are identical.
func SameValues(a, b value.Row) bool { return slices.EqualFunc(a, b, value.Identical) }

// SameIn reports whether two rows are identical in some columns.
func SameIn(columns []int, a, b value.Row) bool {
	return !slices.ContainsFunc(columns, func(i int) bool { return !value.Identical(a[i], b[i]) })
}

// SameKey reports whether two rows are identical in the columns of a key.
func SameKey(index *schema.Index, a, b value.Row) bool {
	return !slices.ContainsFunc(index.Parts, func(p schema.KeyPart) bool { return !value.Identical(a[p.Column], b[p.Column]) })
}
