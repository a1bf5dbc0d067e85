package storage

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/support/panics"
)

// maxRangeWaits keeps a write from starving beside a range that is never free.
const maxRangeWaits = 3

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
		for c := range w.buffer.ChangesSince(w.admitted) {
			e := c.Entry
			if e.Kind != buffer.Row || !e.Table.Lockable || !c.After.Exists() {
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

// lockForWrite takes the locks of a write. A transaction that has none puts off
// waiting for range locks until it takes one or commits, since nobody can be waiting for it.
func (s *Statement) lockForWrite(ctx context.Context, requests []kv.LockRequest) ([]kv.LockResult, error) {
	if s.mode.Pessimistic && (len(requests) > 0 || s.locks.HoldsLocks()) {
		return s.admitAndLock(ctx, s.withArrivals(requests))
	}
	results, _, err := s.locks.Lock(ctx, requests, kv.Wait)
	return results, err
}

// admitEarlierWrites does what lockForWrite has put off, before a read takes the first lock.
func (s *Statement) admitEarlierWrites(ctx context.Context) error {
	if !s.mode.Pessimistic || s.locks.HoldsLocks() {
		return nil
	}
	_, err := s.admitAndLock(ctx, s.withArrivals(nil))
	return err
}

// admit waits until no other transaction has locked a range that the new writes enter.
func (w *workspace) admit(ctx context.Context) error {
	_, err := w.admitAndLock(ctx, nil)
	return err
}

// admitAndLock is admit that also takes some locks. The range locks are read meanwhile, which costs no time if none is in the way.
func (w *workspace) admitAndLock(ctx context.Context, requests []kv.LockRequest) ([]kv.LockResult, error) {
	var tables []*kv.Table
	for a := range w.arrivals() {
		if !slices.Contains(tables, a.entry.Table) {
			tables = append(tables, a.entry.Table)
		}
	}
	for waits := 0; ; waits++ {
		if waits == maxRangeWaits {
			tables = nil
		}
		placeholders := w.newPlaceholders(requests)
		results, rangeLocks, err := w.lockBesideRanges(ctx, requests, tables)
		if err != nil {
			return nil, err
		}
		inTheWay := w.inTheWay(rangeLocks)
		if len(inTheWay) == 0 {
			w.admitted = w.buffer.Mark()
			return results, nil
		}
		// The holder would wait for these if it read its range again.
		if err := w.locks.Unlock(ctx, placeholders...); err != nil {
			return nil, err
		}
		if err := w.locks.AwaitRangeLocks(ctx, inTheWay); err != nil {
			return nil, err
		}
	}
}

func (w *workspace) newPlaceholders(requests []kv.LockRequest) (refs []kv.Ref) {
	for _, r := range requests {
		if r.ExpectAbsent && !w.locks.Holds(r.Ref) {
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

// lockBesideRanges takes some locks, and returns the range locks that some tables had by then, by DynamoDB table.
func (w *workspace) lockBesideRanges(ctx context.Context, requests []kv.LockRequest, tables []*kv.Table) ([]kv.LockResult, map[string][]kv.RangeLock, error) {
	if len(tables) == 0 {
		results, _, err := w.locks.Lock(ctx, requests, kv.Wait)
		return results, nil, err
	}
	found := make([][]kv.RangeLock, len(tables))
	read := func() error {
		return w.manager.store.Parallel(ctx, len(tables), func(ctx context.Context, i int) error {
			found[i] = w.manager.Items.RangeLocks(ctx, tables[i])
			return ctx.Err()
		})
	}
	var reading errgroup.Group
	reading.Go(func() error { return panics.Guard(read) })
	results, waited, err := w.locks.Lock(ctx, requests, kv.Wait)
	if failure := reading.Wait(); err == nil {
		err = failure
	}
	if waited && err == nil {
		err = read()
	}
	byTable := map[string][]kv.RangeLock{}
	for i, t := range tables {
		if others := slices.DeleteFunc(found[i], func(lock kv.RangeLock) bool { return !w.locks.MustAwait(lock) }); len(others) > 0 {
			byTable[t.Name] = others
		}
	}
	return results, byTable, err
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
		if w.locks.RangesIn(t.Rows).Contain(place) {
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

// withArrivals adds to some requests the new rows and index entries, so that whoever locks their range later waits for them.
// A small commit would lock them anyway. A large one would have to lock them twice, and so goes without.
func (w *workspace) withArrivals(requests []kv.LockRequest) []kv.LockRequest {
	room := store.MaxTransactionItems - w.buffer.Items()
	if room <= 0 {
		return requests
	}
	asked := map[string]bool{}
	for _, r := range requests {
		asked[r.ID()] = true
	}
	var added []kv.LockRequest
	for a := range w.arrivals() {
		ref := a.entry.Ref
		if a.index.IsConsistent() {
			ref, _ = a.table().IndexItemRef(a.index, a.row)
		}
		if id := ref.ID(); !asked[id] && !w.locks.Holds(ref) {
			asked[id], added = true, append(added, kv.LockRequest{Ref: ref, ExpectAbsent: true})
		}
		if len(added) > room {
			return requests
		}
	}
	return append(requests, added...)
}
