package storage

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/writer"
	"github.com/monosql/monosql/internal/support/panics"
)

// maxRangeWaits keeps a write from starving beside a range that is never free.
const maxRangeWaits = 3

// lock takes the locks of a write. A transaction that has none puts off waiting
// for range locks until it takes one or commits, since nobody can be waiting for it.
func (w *Write) lock(ctx context.Context, requests []kv.LockRequest) ([]kv.LockResult, error) {
	s := w.statement
	if s.mode.Pessimistic && (len(requests) > 0 || s.locks.HoldsLocks()) {
		return s.admit(ctx, s.withArrivals(requests), w.hasGuessed())
	}
	return w.lockAtOnce(ctx, requests)
}

// lockAtOnce is lock with no regard for range locks.
func (w *Write) lockAtOnce(ctx context.Context, requests []kv.LockRequest) ([]kv.LockResult, error) {
	results, _, err := w.statement.locks.Lock(ctx, requests, kv.Wait)
	return results, err
}

// hasGuessed reports whether a row that the attempt inserts may turn out to be there already.
func (w *Write) hasGuessed() bool {
	return w.items.Untested && !w.statement.lessons.readFirst && !w.statement.Begun()
}

// admitBeforeLocking does what Write.lock has put off, before a read takes the first lock.
func (s *Statement) admitBeforeLocking(ctx context.Context) error {
	if !s.mode.Pessimistic || s.locks.HoldsLocks() {
		return nil
	}
	return s.admitLate(ctx, s.withArrivals(nil))
}

// admitBeforeCommit also looks again for the writes that later holders could not see.
func (tx *Tx) admitBeforeCommit(ctx context.Context) error {
	if !tx.mode.Pessimistic {
		return nil
	}
	if tx.admitted.unplaced {
		tx.admitted.through = buffer.Mark{}
	}
	return tx.admitLate(ctx, nil)
}

// admitLate is admit for writes whose statements have succeeded. They may have come before the range lock, so a timeout is not theirs to fail by.
func (w *workspace) admitLate(ctx context.Context, requests []kv.LockRequest) error {
	_, err := w.admit(ctx, requests, false)
	if errors.Is(err, kv.ErrTimeout) {
		w.admitted.through = w.buffer.Mark()
		return nil
	}
	return err
}

// admit takes some locks, and waits until no other transaction has locked a range that the new writes enter.
// It reads the range locks meanwhile, which costs no time if none is in the way. It does not wait for rows that are only guessed to be new.
func (w *workspace) admit(ctx context.Context, requests []kv.LockRequest, guessed bool) ([]kv.LockResult, error) {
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
			w.admitted.through = w.buffer.Mark()
			return results, nil
		}
		// The holder would wait for these if it read its range again.
		if err := w.locks.Unlock(ctx, placeholders...); err != nil {
			return nil, err
		}
		if guessed {
			return nil, writer.ErrReadFirst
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
			found[i] = w.manager.Items.RangeLocksOn(ctx, tables[i])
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
