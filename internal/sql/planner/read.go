package planner

import (
	"fmt"
	"slices"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// Place is where a table's columns lie in the rows of its block.
type Place struct {
	Offset, Columns int
	// Width is that of the whole row.
	Width int
}

// MaxEnumerated is the most partitions that a range of integers is turned into.
const MaxEnumerated = 100

// MaxBoundedScan is the most rows that a LIMIT alone lets a statement take from a scan.
const MaxBoundedScan = 1000

// Read yields a table's rows: those of some spans of an index, or all of them.
type Read struct {
	leaf

	Table *schema.Table
	// Index is nil for a scan.
	Index *schema.Index
	Place Place
	// Columns lists the columns that are used. It is nil if all are.
	Columns []int
	// Varies lists the values on which the spans depend.
	Varies []Ref
	// AsksSubquery is set if working out the spans runs a subquery.
	AsksSubquery bool
	// MergeFrom, if not zero, is the key column from which the rows of all the
	// spans are merged in order. Otherwise they come span by span.
	MergeFrom  int
	Descending bool
	// Ordered is set if the plan relies on the order of the rows.
	Ordered bool
	// Lock is what the SELECT's locking clauses ask of this table.
	Lock Lock
	// ForWrite marks the target of a write.
	ForWrite bool

	// Test says which values of the Key columns to read. It is nil for a scan.
	Key  []KeyColumn
	Test *KeyTest
	// Equalities is set if Test is nothing but one or more equalities on each of the key's first columns, which it then lists in order.
	Equalities []*KeyTest
	// Enumerated is set if the first column has a range whose integers are
	// looked up one by one. A range of over MaxEnumerated is scanned instead.
	Enumerated bool
	// Enumerable is set on a range of an index on the primary key, whose rows are looked up by key if it has at most MaxEnumerated integers.
	Enumerable bool
	// Unbounded is set if nothing but a LIMIT keeps the read from taking all of its index.
	Unbounded bool
	// Prefilters are the first conditions of the Filter above the read.
	Prefilters []Prefilter

	alias string
	// point is set if each span is a whole unique key.
	point bool
	// unkeyed is set, under sql_safe_updates, if no condition narrows a key.
	unkeyed bool
	advice  scanAdvice
}

// Describe implements Node.
func (n *Read) Describe() string {
	name := n.Table.Name
	if n.alias != name {
		name += " as " + n.alias
	}
	if n.Table.Temporary {
		name = "temporary " + name
	}
	if n.Index == nil {
		return "Scan " + name
	}
	call := "Query"
	if n.point {
		call = "BatchGetItem"
		if n.Test.size == 1 && n.Varies == nil && !n.Enumerated {
			call = "GetItem"
		}
	}
	text := call + " " + name
	switch {
	case n.Index == n.Table.Primary:
	case n.point:
		text += " through unique key " + n.Index.Name
	case n.Index.IsGlobal():
		text += " on global index " + n.Index.Name
	default:
		text += " on index " + n.Index.Name
	}
	if len(n.Test.Parts) > 0 {
		text += " (" + n.Test.describe(n.Key) + ")"
	}
	if n.Descending {
		text += ", descending"
	}
	if n.MergeFrom > 0 {
		text += ", merged by " + n.Key[n.MergeFrom].name
	}
	if n.Enumerated {
		text += ", or Scan if the range is long"
	}
	return text + n.describeIndex()
}

func (n *Read) needsOnlyEntries() bool {
	return !n.ForWrite && !n.Lock.Locks() && codec.EntriesHold(n.Table, n.Index, n.Columns)
}

// LeastUnits is the read units that the read takes if each of its keys finds one small row.
func (n *Read) LeastUnits() int {
	if n.Test == nil {
		return 1
	}
	return n.unitsForKey() * n.Test.size
}

// CostOfKey guesses what reading one span costs. Whole keys share their requests.
func (n *Read) CostOfKey() float64 {
	if n.point {
		return float64(n.unitsForKey())
	}
	return float64(n.unitsForKey()) + RequestCost
}

func (n *Read) unitsForKey() int {
	units := 1
	if n.Index.IsConsistent() && n.Test.fixed&1 == 0 {
		units = n.Index.Shards
	}
	if n.FetchesRows() {
		units++
	}
	return units
}

// FetchesRows reports whether the read's index only says where the rows are, so that each costs a unit of its own.
func (n *Read) FetchesRows() bool {
	return n.Index != n.Table.Primary && !n.Index.IsGlobal() && !n.needsOnlyEntries()
}

// IsByWholeKeys reports whether each span is a whole unique key.
func (n *Read) IsByWholeKeys() bool { return n.point }

// MayBeWide reports whether the read is of one range of an index, in which each row costs a unit.
func (n *Read) MayBeWide() bool {
	return n.Index != nil && n.Index.IsConsistent() && n.FetchesRows() && !n.point && n.Test.size == 1
}

// MayHaveManyKeys reports whether looking up the read's keys could come to more than a page of a scan.
func (n *Read) MayHaveManyKeys() bool {
	return n.Index != nil && (n.Varies != nil || n.Test.holdsSet() || float64(n.Test.size)*n.CostOfKey() >= PageCost)
}

// describeIndex says what reading a range of a secondary index involves.
func (n *Read) describeIndex() (text string) {
	switch {
	case n.point:
		return ""
	case n.Index.IsGlobal():
		return ", which may lag"
	case !n.Index.IsConsistent():
		return ""
	}
	if n.Test.fixed&1 == 0 && n.Index.Shards > 1 {
		text = fmt.Sprintf(", in %d shards", n.Index.Shards)
	}
	if n.needsOnlyEntries() {
		return text + ", entries only"
	}
	if n.Enumerable {
		return text + ", then the rows, or BatchGetItem if the range is short"
	}
	return text + ", then the rows"
}

// IndexFor returns the index by which some of the read's spans are best read.
func (n *Read) IndexFor(spans []value.Span) *schema.Index {
	if n.Enumerable && !slices.ContainsFunc(spans, func(span value.Span) bool { return len(span.Equal) == 0 }) {
		return n.Table.Primary
	}
	return n.Index
}

// IndexUnion yields the rows that any of several reads of one table does, once each.
type IndexUnion struct{ Reads []*Read }

// Describe implements Node.
func (n *IndexUnion) Describe() string { return "Union by primary key" }

// Inputs implements Node.
func (n *IndexUnion) Inputs() []Node { return mapped(n.Reads, func(r *Read) Node { return r }) }
