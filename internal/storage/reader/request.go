package reader

import (
	"bytes"
	"encoding/binary"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// Request asks for the rows of a table that lie in some spans of an index. A row
// comes once for each span that holds it, and is as wide as the table.
type Request struct {
	Table *schema.Table
	// Index is nil for a scan, which has no spans and no order.
	Index *schema.Index
	Spans []value.Span
	// Columns, unless nil, are the only ones that must be filled.
	Columns []int
	// MergeFrom, if not zero, is the key column from which the rows of all the
	// spans are merged in order. Otherwise they come span by span.
	MergeFrom int
	// Descending reverses the index's order, but not the order of the spans.
	Descending bool
	// Limit, if not zero, is how many rows the caller expects to take. More are fetched only if it goes on.
	Limit int
	// Drained is set if the caller takes the rows as fast as they come, so that larger pages pay.
	Drained bool
	// Tentative is set if the caller may give a scan up at any point, so that it reads only about as far ahead as it has come.
	Tentative bool
	// PerSpan, if not zero, is the most rows to return from one span.
	PerSpan int
	// Prefilter, if set, lets a scan or a range of the primary key leave out rows that the caller would reject.
	Prefilter *Filter
	// Eventual allows stale rows.
	Eventual bool
}

// IsRange reports whether a span can hold more than one row. A scan is a range.
func (r *Request) IsRange(span int) bool {
	if r.Index == nil || !r.Index.Unique {
		return true
	}
	equal, parts := r.Spans[span].Equal, len(r.Index.Parts)
	return len(equal) < parts || slices.ContainsFunc(equal[:parts], sqltypes.Value.IsNull)
}

// expected returns how many rows the caller expects to take from one span, or zero for all.
func (r *Request) expected() int {
	if r.PerSpan > 0 && (r.Limit == 0 || r.PerSpan < r.Limit) {
		return r.PerSpan
	}
	return r.Limit
}

// rowsCanMove reports whether an update that keeps a row's key can take the row from one place in the spans to another.
func (r *Request) rowsCanMove() bool {
	free := r.Index.Parts
	if len(r.Spans) == 1 {
		free = free[min(len(free), len(r.Spans[0].Equal)):]
	}
	return slices.ContainsFunc(free, func(part schema.KeyPart) bool {
		return !slices.Contains(r.Table.Primary.Parts, schema.KeyPart{Column: part.Column})
	})
}

// isPrimaryRanges reports whether all the rows come in pages of the table itself.
func (r *Request) isPrimaryRanges() bool {
	for span := range r.Spans {
		if r.Index != r.Table.Primary || !r.IsRange(span) {
			return false
		}
	}
	return true
}

// HasRange reports whether any span is a range.
func (r *Request) HasRange() bool {
	for span := range r.Spans {
		if r.IsRange(span) {
			return true
		}
	}
	return r.Index == nil
}

// Position returns bytes whose order is that in which the request's rows come. For a scan it is nil.
func (r *Request) Position(row *Row) []byte {
	if r.Index == nil {
		return nil
	}
	// A key whose values are not known comes as early as it could.
	var key []byte
	if row.Values != nil {
		key, _ = codec.PackParts(r.Table, r.Index.Key()[r.MergeFrom:], row.Values)
	}
	for i := 0; r.Descending && i < len(key); i++ {
		key[i] = ^key[i]
	}
	span := binary.BigEndian.AppendUint32(nil, uint32(row.Span)) //nolint:gosec // There are far fewer spans.
	if r.MergeFrom > 0 {
		return append(key, span...)
	}
	return append(span, key...)
}

// Sort puts some of the request's rows in its order.
func (r *Request) Sort(rows []Row) {
	if len(rows) < 2 {
		return
	}
	type positioned struct {
		Row
		position []byte
	}
	sorted := make([]positioned, len(rows))
	for i := range rows {
		sorted[i] = positioned{rows[i], r.Position(&rows[i])}
	}
	slices.SortStableFunc(sorted, func(a, b positioned) int { return bytes.Compare(a.position, b.position) })
	for i := range rows {
		rows[i] = sorted[i].Row
	}
}
