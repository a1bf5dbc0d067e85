package storage

import (
	"context"

	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
)

// stopsShort reports whether the read may leave a part of its spans unread. Locking that too would hold up the producers of a queue.
func (r *protectedRange) stopsShort() bool {
	return r.read.SortKey == nil && (r.read.Limit > 0 || r.read.PerSpan > 0)
}

// lock asks others to keep new rows out of the range.
func (r *protectedRange) lock(ctx context.Context, locks *kv.Txn) {
	locks.LockRanges(ctx, r.table.Rows, r.intervals())
}

// lockWhatWasRead locks the ranges whose ends were not known before their statement ran.
func (rs protectedRanges) lockWhatWasRead(ctx context.Context, locks *kv.Txn) {
	for _, r := range rs {
		if r.lockable && r.stopsShort() {
			r.lock(ctx, locks)
		}
	}
}

// intervals returns the places that the read passes. A scan passes the whole of the primary key.
func (r *protectedRange) intervals() (intervals kv.Intervals) {
	layout, index := r.table.Layout, r.read.Index
	if index == nil {
		if r.stopsShort() && !r.exhausted {
			return nil
		}
		low, high := layout.Places(r.table.Primary, value.Span{})
		return kv.Intervals{{Low: low, High: high}}
	}
	for i, span := range r.read.Spans {
		if !r.read.IsRange(i) {
			continue
		}
		low, high := layout.Places(index, span)
		_, cut := r.spanEnds[i]
		switch last := r.lastRows[i]; {
		case !r.stopsShort(), r.exhausted && !cut:
		case last == nil:
			continue
		case r.read.Descending:
			low = layout.Place(index, last)
		default:
			high = layout.Place(index, last)
		}
		intervals = append(intervals, kv.Interval{Low: low, High: high})
	}
	return intervals
}
