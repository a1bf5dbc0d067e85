package exec

import (
	"context"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/keyspan"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
)

// tableReader reads stored tables for the operators of one run.
type tableReader struct {
	run       *run
	data      *storage.Statement
	storageOf func(*schema.Table) *storage.Statement
	// eventual lets plain reads be eventually consistent.
	eventual bool
	// scratch holds the last span of a read whose keys vary.
	scratch keyspan.Scratch
}

// spansOf returns a read's spans in the order in which their rows are wanted.
// Those of a read whose keys vary are good only until the next call, unless they pass through keyspan.Keep.
func (t *tableReader) spansOf(n *planner.Read, base value.Row) (spans []value.Span, keyed bool, err error) {
	if n.Varies != nil && n.Equalities != nil {
		spans, err = t.scratch.Of(n, t.run.env, base)
		return spans, true, err
	}
	spans, keyed, err = keyspan.Of(n, t.run.env, &t.run.subqueries, base)
	if n.Descending {
		slices.Reverse(spans)
	}
	return spans, keyed, err
}

var (
	lockModes    = [...]storage.Lock{planner.LockNone: storage.NoLock, planner.LockShare: storage.ForShare, planner.LockUpdate: storage.ForUpdate}
	waitPolicies = [...]kv.WaitPolicy{planner.Wait: kv.Wait, planner.NoWait: kv.NoWait, planner.SkipLocked: kv.SkipLocked}
)

// request asks for some spans of a read's index or, if there are none, for the whole table.
func (t *tableReader) request(n *planner.Read, spans []value.Span, want demand) storage.Read {
	read := storage.Read{
		Request: reader.Request{Table: n.Table, Columns: n.Columns, Limit: want.rows, Drained: want.drained, Eventual: t.eventual && !n.Lock.Locks()},
		Lock:    lockModes[n.Lock.Mode], Wait: waitPolicies[n.Lock.Wait], ForWrite: n.ForWrite, Written: t.run.plan.WritesTo(n.Table),
	}
	if len(spans) == 0 {
		return read
	}
	read.Index, read.Spans, read.Descending, read.Ordered = n.IndexFor(spans), spans, n.Descending, n.Ordered
	if len(spans) > 1 {
		read.MergeFrom = n.MergeFrom
	}
	if want.exact {
		read.PerSpan = want.rows
	}
	return read
}

func (t *tableReader) dataOf(n *planner.Read) *storage.Statement {
	if t.storageOf == nil {
		return t.data
	}
	return t.storageOf(n.Table)
}

// tracks reports whether each row that a read returns is a cost to its transaction.
func (t *tableReader) tracks(n *planner.Read) bool {
	return t.dataOf(n).Tracks(new(t.request(n, nil, demand{})))
}

// contextOf returns the context of an operator's requests.
func (t *tableReader) contextOf(node planner.Node, read *planner.Read) context.Context {
	if read.Table.Temporary {
		return store.WithoutMeter(t.run.ctx)
	}
	return t.run.profile.metered(t.run.ctx, node)
}

// read yields a table's rows, each placed in a copy of the base.
func (t *tableReader) read(n *planner.Read, base value.Row, want demand, pushed pushdown) (Rows, error) {
	switch pieces, err := t.keyPiecesOf(n, base); {
	case err != nil:
		return nil, err
	case pieces != nil && pushed.order == nil:
		return pieces.read(want, pushed), nil
	}
	spans, keyed, err := t.spansOf(n, base)
	if err != nil {
		return nil, err
	}
	return t.readSpans(n, spans, keyed, base, want, pushed)
}

func (t *tableReader) readSpans(n *planner.Read, spans []value.Span, keyed bool, base value.Row, want demand, pushed pushdown) (Rows, error) {
	if keyed && len(spans) == 0 {
		return rowsOf(nil), nil
	}
	if keyed {
		if rows, err := t.fromMemory(n, spans, base, want, pushed); rows != nil || err != nil {
			return rows, err
		}
	}
	if n.Varies != nil {
		spans = keyspan.Keep(spans)
	}
	return t.fromStorage(n, spans, base, want, pushed)
}

// fromStorage reads some spans or, if there are none, the whole table.
func (t *tableReader) fromStorage(n *planner.Read, spans []value.Span, base value.Row, want demand, pushed pushdown) (Rows, error) {
	request := t.request(n, spans, want)
	request.Prefilter = t.prefilterOf(n)
	var progress *scanProgress
	if len(spans) == 0 && want.rows == 0 && t.run.plan.AllowScan && !n.Table.Temporary {
		progress = &scanProgress{table: n.Table, prefilter: request.Prefilter}
	}
	if pushed.conditions != nil {
		request.PerSpan, request.Filter = 0, newRowFilter(t.run, n, base, pushed.conditions, progress)
	}
	sorts := want.order != anyOrder && request.Index == nil
	if sorts {
		request.Columns = withKey(n.Table, n.Columns)
	}
	if pushed.order != nil || sorts && want.order == keyOrder && want.rows > 0 && t.dataOf(n).Tracks(&request) {
		request.Columns = withKey(n.Table, n.Columns)
		request.PerSpan, request.SortKey, sorts = 0, sortKeyOf(t.run.env, n, pushed.order), false
		if pushed.order == nil {
			request.SortKey = func(row value.Row) []byte { return appendClusteredKey(nil, n.Table, row) }
		}
	}
	if sorts && want.order == keyOrder {
		request.Limit, request.PerSpan = 0, 0
	}
	unplaced := want
	unplaced.transient = want.transient || n.Place.Columns < n.Place.Width // Placing a row copies it.
	rows, err := t.open(n, request, unplaced)
	if err != nil {
		return nil, err
	}
	if rows = progress.passing(rows); sorts {
		if rows, err = inKeyOrder(n.Table, rows, unplaced, t.run.room(n, t.run.orderPurpose())); err != nil {
			return nil, err
		}
	}
	return placed(want, t.run.copies.scans.add(progress, rows), base, n.Place), nil
}

// fromMemory returns the rows of some spans if they have been fetched, or if a copy of their table is worth making. Otherwise it returns nil.
func (t *tableReader) fromMemory(n *planner.Read, spans []value.Span, base value.Row, want demand, pushed pushdown) (_ Rows, err error) {
	copied := t.run.copies.of(n)
	if copied == nil && n.Varies != nil {
		switch rows, found := t.run.prefetch.find(n, spans, want); {
		case found:
			return &placedRows{rows, placerFor(want, base, n.Place)}, nil
		case t.run.prefetch.inDryRun():
			return nil, errNotFetched
		}
	}
	if copied == nil && len(spans) > 1 && want.rows == 0 {
		copied, err = t.run.copies.insteadOfLookups(n, len(spans))
	}
	if copied == nil {
		return nil, err
	}
	t.run.profile.noteCopy(n)
	if pushed.conditions == nil {
		return copied.rowsOf(n, spans, placerFor(want, base, n.Place)), nil
	}
	unplaced := copied.rowsOf(n, spans, placer{at: alone(n.Place)})
	return placed(want, filtered(unplaced, newRowFilter(t.run, n, base, pushed.conditions, nil)), base, n.Place), nil
}

// open starts a request, or what stands in for it where the statement may scan.
func (t *tableReader) open(n *planner.Read, request storage.Read, want demand) (Rows, error) {
	copies := &t.run.copies
	if want.rows == 0 && copies.mayBeWide(n, request.Spans) {
		return copies.openWideRange(n, request)
	}
	if request.Index == nil && t.run.plan.AllowScan {
		if rows, err := copies.insteadOfScan(n, want); rows != nil || err != nil {
			return filtered(rows, request.Filter), err
		}
	}
	request.Transient = want.transient
	return t.dataOf(n).Read(t.contextOf(n, n), request)
}

// count yields one row, which holds how many rows a read has.
func (t *tableReader) count(n *planner.Count) (Rows, error) {
	var count int64
	err := t.eachPiece(n.Read, func(spans []value.Span, keyed bool) error {
		if keyed && len(spans) == 0 {
			return nil
		}
		more, err := t.dataOf(n.Read).Count(t.contextOf(n, n.Read), t.request(n.Read, spans, demand{}))
		count += more
		return err
	})
	row := make(value.Row, n.Width)
	for _, slot := range n.Slots {
		row[slot] = sqltypes.NewInt64(count)
	}
	return rowsOf([]value.Row{row}), err
}
