package storage

import (
	"context"
	"iter"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// arrival is a row that takes a new place in an index, because it is inserted or its columns change.
type arrival struct {
	entry *buffer.Entry
	index *schema.Index
	row   value.Row
}

func (a arrival) table() *table.Table { return a.entry.Owner }

// arrivals yields those of the writes that have not yet waited for others' range locks.
func (w *workspace) arrivals() iter.Seq[arrival] {
	return func(yield func(arrival) bool) {
		for c := range w.buffer.ChangesSince(w.admitted.through) {
			e := c.Entry
			if e.Kind != buffer.Row || !e.Owner.TakesRangeLocks() || !c.After.Exists() {
				continue
			}
			for _, index := range e.Owner.Orders {
				wasThere := func(earlier *buffer.Image) bool {
					return earlier.Exists() && table.SameKey(index, earlier.Row, c.After.Row)
				}
				if !wasThere(c.Before) && !wasThere(e.Stored()) && !yield(arrival{e, index, c.After.Row}) {
					return
				}
			}
		}
	}
}

// inTheWay returns those of some range locks that an arrival enters. Two holders of
// one range would deadlock, so they do not wait for each other, and their commits decide.
func (w *workspace) inTheWay(byTable map[string][]kv.RangeLock) (locks []kv.RangeLock) {
	if len(byTable) == 0 {
		return nil
	}
	for a := range w.arrivals() {
		t := a.table()
		place := t.Layout.Place(a.index, a.row)
		if w.locks.RangeLocks()[t.Physical].Contain(place) {
			continue
		}
		byTable[t.Physical] = slices.DeleteFunc(byTable[t.Physical], func(lock kv.RangeLock) bool {
			entered := lock.Contain(place)
			if entered {
				locks = append(locks, lock)
			}
			return entered
		})
	}
	return locks
}

// admitted is how far a transaction's writes have waited for others' range locks, and what shows them to later ones.
type admitted struct {
	through    buffer.Mark
	placements []placement
	// undone has the placeholders of the writes that have been taken back.
	undone []kv.Ref
	// unplaced is set if some arrivals have no placeholders.
	unplaced bool
}

// placement is the placeholders that were put for the changes between two marks.
type placement struct {
	from, to buffer.Mark
	refs     []kv.Ref
}

func (a *admitted) undo(to buffer.Mark) {
	for last := len(a.placements) - 1; last >= 0 && to.IsBefore(a.placements[last].to); last-- {
		p := a.placements[last]
		a.placements, a.undone = a.placements[:last], append(a.undone, p.refs...)
		if p.from.IsBefore(a.through) {
			a.through = p.from
		}
	}
	if to.IsBefore(a.through) {
		a.through = to
	}
}

// withArrivals adds to some requests the new rows and index entries, so that whoever locks their range later waits for them.
// A small commit would lock them anyway. A large one would have to lock them twice, and so goes without.
func (w *workspace) withArrivals(requests []kv.LockRequest) []kv.LockRequest {
	room := store.MaxTransactionItems - w.buffer.Items()
	if room <= 0 {
		w.admitted.unplaced = true
		return requests
	}
	asked := map[string]bool{}
	for _, r := range requests {
		asked[r.ID()] = true
	}
	p := placement{from: w.admitted.through, to: w.buffer.Mark()}
	for a := range w.arrivals() {
		ref := a.entry.Ref
		if a.index.IsConsistent() {
			ref, _ = a.table().IndexItemRef(a.index, a.row)
		}
		if id := ref.ID(); !asked[id] && !w.locks.Holds(ref) {
			asked[id], p.refs = true, append(p.refs, ref)
		}
		if len(p.refs) > room {
			w.admitted.unplaced = true
			return requests
		}
	}
	for _, ref := range p.refs {
		requests = append(requests, kv.LockRequest{Ref: ref, ExpectAbsent: true})
	}
	if p.refs != nil {
		w.admitted.placements = append(w.admitted.placements, p)
	}
	return requests
}

// releaseUndone frees the placeholders of writes that will not happen, unless a statement has since asked for the same lock.
func (w *workspace) releaseUndone(ctx context.Context) {
	refs := slices.DeleteFunc(w.admitted.undone, func(ref kv.Ref) bool {
		e := w.buffer.Find(ref.ID())
		return e != nil && e.State() == buffer.Locked || w.buffer.HasSpilled()
	})
	if w.admitted.undone = nil; len(refs) > 0 {
		// After a failure, the transaction's next statement or its commit reports the lock as lost.
		_ = w.locks.Unlock(context.WithoutCancel(store.WithoutCaps(ctx)), refs...)
	}
}
