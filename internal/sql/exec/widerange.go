package exec

import (
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
)

// wideRange reads one span of a consistent index, where each row costs a unit.
// Once that has cost more than a scan would, it takes the rest from a copy of the table.
type wideRange struct {
	copies *copies
	read   *planner.Read
	span   value.Span
	rows   Rows
	meter  store.Meter
	// noted is how much of the meter the table's account has.
	noted store.Usage
	// given has the primary keys of the rows so far, since a row may have moved on in the index before the scan. It is nil if no copy can be made.
	given    map[string]struct{}
	last     value.Row
	fromCopy bool
}

// mostGiven bounds what a wideRange remembers.
const mostGiven = 1 << 17

// mayBeWide reports whether a read could become a wideRange.
func (c *copies) mayBeWide(n *planner.Read, spans []value.Span) bool {
	return len(spans) == 1 && n.MayBeWide() && n.IndexFor(spans) == n.Index && c.mayServe(n)
}

func (c *copies) openWideRange(n *planner.Read, request storage.Read) (Rows, error) {
	w := &wideRange{copies: c, read: n, span: request.Spans[0], given: map[string]struct{}{}}
	filter := request.Filter
	request.Columns, request.Filter = withKey(n.Table, n.Columns), nil
	cursor, err := c.tables.data.Read(store.WithMeter(c.tables.contextOf(n, n), &w.meter), request)
	w.rows = cursor
	return filtered(w, filter), err
}

func (w *wideRange) Next() (value.Row, error) {
	if w.given != nil && !w.fromCopy && len(w.given) > 0 && len(w.given)%planner.PageCost == 0 {
		if err := w.weighScan(); err != nil {
			return nil, err
		}
	}
	row, err := w.rows.Next()
	if row != nil && w.given != nil && !w.fromCopy {
		w.given[w.identityOf(row)], w.last = struct{}{}, row
	}
	return row, err
}

func (w *wideRange) Close() { w.rows.Close() }

func (w *wideRange) identityOf(row value.Row) string {
	return string(codec.AppendParts(nil, w.read.Table, w.read.Table.Primary.Parts, row))
}

func (w *wideRange) weighScan() error {
	usage := w.meter.Usage()
	w.copies.noteLookups(w.read, 0, store.Usage{Requests: usage.Requests - w.noted.Requests, ReadUnits: usage.ReadUnits - w.noted.ReadUnits})
	w.noted = usage
	copied, err := w.copies.insteadOfLookups(w.read, 0)
	if copied != nil {
		w.continueFrom(copied)
	} else if len(w.given) >= mostGiven {
		w.given = nil
	}
	return err
}

func (w *wideRange) continueFrom(copied *tableCopy) {
	n := w.read
	w.copies.tables.run.profile.noteCopy(n)
	w.rows.Close()
	x, reached := copied.indexOf(n.Index), codec.AppendParts(nil, n.Table, n.Index.Key(), w.last)
	rest := &copiedRows{index: x, descending: n.Descending, entries: x.find(w.span), placer: placer{at: alone(n.Place)}}
	if n.Descending {
		rest.entries = rest.entries[:x.before(rest.entries, append(reached, 0))]
	} else {
		rest.entries = rest.entries[x.before(rest.entries, reached):]
	}
	w.fromCopy, w.rows = true, transform(rest, func(row value.Row) (value.Row, error) {
		if _, given := w.given[w.identityOf(row)]; given {
			return nil, nil
		}
		return row, nil
	})
}
