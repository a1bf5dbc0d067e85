package storage

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/table"
)

// protectedRange is a read that the commit makes again, to see that no row has entered it.
// The rows that it returned are in the read set or locked, and so are verified in their own right.
type protectedRange struct {
	table *table.Table
	read  Read
	// strict is as in a policy. With byScan, the range is of a global index, and is verified by a scan of the table.
	strict, byScan bool
	// lockable is set if others are to be kept out of the range meanwhile.
	lockable bool
	// known has the rows that the transaction had met by the end of the statement.
	known buffer.View

	// exhausted is set if the read came to its end. Otherwise the range ends at last, the position of the last row taken.
	exhausted bool
	last      []byte
	// spanEnds has the position of the last row of each span that PerSpan has cut short.
	spanEnds map[int][]byte
	// lastRows has the last row that was taken from each span, if that is where its lock ends.
	lastRows map[int]value.Row
	// rejected has, by id, the rows that the filter rejected for a reason that cannot be asked again.
	rejected map[string]attr.Item
	// undone has the ids of the rows that the read may have seen as the transaction wrote them, before it took that back.
	undone map[string]bool
}

type protectedRanges []*protectedRange

func (s *Statement) protect(c *Cursor) *protectedRange {
	r := &protectedRange{table: c.table, read: c.read, strict: c.policy.strict}
	r.read.Spans = slices.Clone(r.read.Spans)
	r.byScan = s.tx != nil && s.mode.Isolation == Serializable && r.isOfGlobalIndex()
	r.lockable = s.mode.Pessimistic && c.policy.tracking == locked && c.table.TakesRangeLocks()
	s.ranges = append(s.ranges, r)
	return r
}

func (r *protectedRange) isOfGlobalIndex() bool {
	return r.read.Index != nil && r.read.Index.IsGlobal()
}

// position returns bytes whose order is that in which a read's rows come. They are nil for a scan with no order.
func (r *Read) position(row *reader.Row) []byte {
	if r.SortKey == nil {
		return r.Position(row)
	}
	tie := r.Position(row)
	if tie == nil {
		tie, _ = codec.PackParts(r.Table, r.Table.Primary.Parts, row.Values)
	}
	return append(r.SortKey(row.Values), tie...)
}

func (r *protectedRange) noteExhausted() {
	if r != nil {
		r.exhausted = true
	}
}

func (r *protectedRange) noteTaken(row *reader.Row, endsSpan bool) {
	r.last = r.read.position(row)
	if r.lockable && r.stopsShort() {
		if r.lastRows == nil {
			r.lastRows = map[int]value.Row{}
		}
		r.lastRows[row.Span] = row.Values
	}
	if endsSpan {
		if r.spanEnds == nil {
			r.spanEnds = map[int][]byte{}
		}
		r.spanEnds[row.Span] = r.last
	}
}

func (r *protectedRange) noteRejected(row *reader.Row) {
	if r.read.Filter.MayMatch(row.Values) {
		if r.rejected == nil {
			r.rejected = map[string]attr.Item{}
		}
		r.rejected[r.table.RefOf(row.Item).ID()] = row.Item
	}
}

// close notes, at the end of their statement, which rows the ranges can account for.
func (rs protectedRanges) close(b *buffer.Buffer) {
	for _, r := range rs {
		r.known = b.View(false)
	}
}

func (rs protectedRanges) noteUndone(changes iter.Seq[buffer.Change]) {
	for _, r := range rs {
		for c := range changes {
			// A row that is verified or locked stays known.
			if c.Entry.Protected() || r.known.Image(c.Entry) == nil {
				continue
			}
			if r.undone == nil {
				r.undone = map[string]bool{}
			}
			r.undone[c.Entry.ID] = true
		}
	}
}

func (rs protectedRanges) anyStrict() bool {
	return slices.ContainsFunc(rs, func(r *protectedRange) bool { return r.strict })
}

func (rs protectedRanges) makeStrict() {
	for _, r := range rs {
		r.strict = true
	}
}

// lockIndexRanges makes the commits that protect the same part of a global index take turns, since no placeholder shows there.
func (rs protectedRanges) lockIndexRanges(ctx context.Context, locks *kv.Txn) error {
	var requests []kv.LockRequest
	asked := map[string]bool{}
	for _, r := range rs {
		if !r.strict || r.byScan || !r.isOfGlobalIndex() || !r.table.Rows.Lockable {
			continue
		}
		first := r.read.Index.Parts[:1]
		for _, span := range r.read.Spans {
			ref, _ := r.table.BookkeepingRef(codec.IndexRangeLock, r.read.Index.ID, first, r.table.RowWith(first, span.Equal))
			if !asked[ref.ID()] {
				asked[ref.ID()], requests = true, append(requests, kv.LockRequest{Ref: ref, ExpectAbsent: true})
			}
		}
	}
	_, _, err := locks.Lock(ctx, requests, kv.Wait)
	return err
}

// verify reads the ranges again. With strict, it returns the locks of the commits that could put a row into a strict one.
func (rs protectedRanges) verify(ctx context.Context, w *workspace, strict bool) ([]*kv.Lock, error) {
	items, undecided := w.Items(), make([][]*kv.Lock, len(rs))
	if strict {
		items = items.Careful()
	}
	err := w.manager.store.Parallel(ctx, len(rs), func(ctx context.Context, i int) (err error) {
		undecided[i], err = rs[i].readAgain(ctx, w, items, strict && rs[i].strict)
		return err
	})
	return slices.Concat(undecided...), err
}

// readAgain fails if a row has entered the range. If asked, it returns the locks of the commits that may yet put one there.
func (r *protectedRange) readAgain(ctx context.Context, w *workspace, items kv.Reader, withUndecided bool) (undecided []*kv.Lock, _ error) {
	if !r.exhausted && r.last == nil {
		return nil, nil
	}
	request := reader.Request{Table: r.read.Table}
	if !r.byScan {
		request = r.read.Request
		request.Columns, request.PerSpan = nil, 0
	}
	ordered := !r.exhausted && !r.byScan && r.read.SortKey == nil
	if !ordered {
		request.Limit = 0
	}
	rows := w.manager.rows.Open(ctx, r.table, request, reader.Options{
		Items: items, Current: true, Whole: true, FollowsMoves: true, Absences: withUndecided, Skip: wholeKeys(&request),
		Memory: w.readAheadFor(&request),
	})
	defer rows.Close()
	for {
		row, err := rows.Next()
		if row == nil || ordered && bytes.Compare(r.read.position(row), r.last) >= 0 {
			return undecided, err
		}
		if row.Absent == nil && r.isPhantom(row) {
			return nil, phantomError{r.table.Name}
		}
		if withUndecided && row.Lock != nil && row.Lock.Committing() && r.read.keyMayMatch(row) {
			undecided = append(undecided, row.Lock)
		}
	}
}

// wholeKeys marks the spans that are no ranges.
func wholeKeys(request *reader.Request) []bool {
	marks := make([]bool, len(request.Spans))
	for i := range marks {
		marks[i] = !request.IsRange(i)
	}
	return marks
}

// isPhantom reports whether the read would have returned a row that the transaction did not meet.
func (r *protectedRange) isPhantom(row *reader.Row) bool {
	id := r.table.RefOf(row.Item).ID()
	if r.known.ImageOf(id) != nil || r.undone[id] || r.read.Filter != nil && !r.read.Filter.MayMatch(row.Values) {
		return false
	}
	if rejected, ok := r.rejected[id]; ok && r.table.SameRow(rejected, row.Item) {
		return false
	}
	if r.read.Index == nil {
		return r.reaches(row)
	}
	for i, span := range r.read.Spans {
		if r.table.Layout.Matcher(r.read.Index, span)(row.Values) && r.reaches(&reader.Row{Values: row.Values, Span: i}) {
			return true
		}
	}
	return false
}

// reaches reports whether the read got as far as a row's place.
func (r *protectedRange) reaches(row *reader.Row) bool {
	end, cut := r.spanEnds[row.Span]
	if !cut && r.exhausted {
		return true
	}
	if !cut {
		end = r.last
	}
	return bytes.Compare(r.read.position(row), end) < 0
}
