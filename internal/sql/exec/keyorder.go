package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// scanOrder is the order in which a scan is asked for its rows.
type scanOrder uint8

const (
	anyOrder scanOrder = iota
	// keyOrderIfSmall is keyOrder for as many rows as fit a share of the memory budget. Any others follow as they come.
	keyOrderIfSmall
	// keyOrder is that of the clustered key, in which InnoDB keeps a table's rows.
	keyOrder
)

// wholeInputOrder is what an operator that reads all its input asks of it. The order then
// decides only ties and the like, which are not worth sorting a large table for.
func (r *run) wholeInputOrder() scanOrder {
	if r.orderedScans {
		return keyOrderIfSmall
	}
	return anyOrder
}

// orderPurpose says why a scan is sorted, for the error of one that does not fit.
func (r *run) orderPurpose() string {
	if r.plan.Writes() {
		return "the rows to write"
	}
	return "monosql_ordered_scans"
}

// withKey adds a table's primary and clustered keys to a list of its columns, in which nil stands for all.
func withKey(table *schema.Table, columns []int) []int {
	for _, part := range slices.Concat(table.Primary.Parts, table.ClusteredKey().Parts) {
		if columns != nil && !slices.Contains(columns, part.Column) {
			columns = append(slices.Clip(columns), part.Column)
		}
	}
	return columns
}

// appendClusteredKey appends bytes that give a row its place in key order.
func appendClusteredKey(key []byte, table *schema.Table, row value.Row) []byte {
	index := table.ClusteredKey()
	for i := range index.Parts {
		start := len(key)
		if key = codec.AppendParts(key, table, index.Parts[i:i+1], row); slices.Contains(index.Descending, i) {
			reverseOrder(key[start:])
		}
	}
	return key
}

// inKeyOrder reads a scan and yields its rows in key order. A table with no primary key has a hidden one that rises with time.
func inKeyOrder(table *schema.Table, scan Rows, want demand, room spill.Room) (Rows, error) {
	s := sorterFor(want, room)
	first, err := sorted(s, func() error {
		var next spill.Entry
		for bytes := int64(0); want.order == keyOrder || want.exact || bytes <= cacheBytes(room.Memory); {
			row, err := scan.Next()
			if row == nil || err != nil {
				scan.Close()
				scan = rowsOf(nil)
				return err
			}
			if want.transient {
				row = slices.Clone(row)
			}
			next = spill.Entry{Key: appendClusteredKey(next.Key[:0], table, row), Row: row}
			if err := s.Add(next.Key, row); err != nil {
				return err
			}
			bytes += int64(next.Bytes())
		}
		return nil
	})
	if err != nil {
		scan.Close()
		return nil, err
	}
	return &partlySorted{first, scan}, nil
}

// partlySorted yields the rows that have been sorted, and then any that their scan has left.
type partlySorted struct{ first, rest Rows }

func (p *partlySorted) Next() (value.Row, error) {
	if row, err := p.first.Next(); row != nil || err != nil {
		return row, err
	}
	return p.rest.Next()
}

func (p *partlySorted) Close() {
	p.first.Close()
	p.rest.Close()
}
