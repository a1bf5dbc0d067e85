package kv

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/monosql/monosql/internal/dynamo/store"
)

// mostRangeBytes bounds the bounds of the ranges that one transaction locks in one table.
const mostRangeBytes = 2 << 10

// Interval is the keys from Low up to, but not including, High. Their meaning is the caller's.
type Interval struct{ Low, High []byte }

// Intervals is a set of keys.
type Intervals []Interval

// Contain reports whether a key is in the set.
func (is Intervals) Contain(key []byte) bool {
	return slices.ContainsFunc(is, func(i Interval) bool { return bytes.Compare(i.Low, key) <= 0 && bytes.Compare(key, i.High) < 0 })
}

func (is Intervals) cover(other Interval) bool {
	return slices.ContainsFunc(is, func(i Interval) bool {
		return bytes.Compare(i.Low, other.Low) <= 0 && bytes.Compare(other.High, i.High) <= 0
	})
}

// with adds the intervals that are new, for as long as there is room.
func (is Intervals) with(more Intervals) Intervals {
	size := 0
	for _, i := range is {
		size += len(i.Low) + len(i.High)
	}
	for _, i := range more {
		if is.cover(i) {
			continue
		}
		if size += len(i.Low) + len(i.High); size > mostRangeBytes {
			break
		}
		is = append(is, i)
	}
	return is
}

// RangeLock asks others to put no row into some ranges of a table until its owner has ended. Any number may overlap.
//
// Nothing that is stored rests on it, since its owner still verifies the ranges. It only spares the owner a failure.
type RangeLock struct {
	Intervals
	table *Table
	owner owner
	// expires is as in a Lock.
	expires time.Time
}

// RangeLocks are one transaction's, by DynamoDB table. They are replaced, and never changed.
type RangeLocks map[string]RangeLock

// RangeLocks returns those that the transaction now has.
func (t *Txn) RangeLocks() RangeLocks {
	if t.member == nil {
		return nil
	}
	return t.member.ranges
}

// LockRanges adds to the ranges of a table that the transaction has locked. It never waits, and may lock only some, or none.
func (t *Txn) LockRanges(ctx context.Context, table *Table, intervals Intervals) {
	before := t.RangeLocks()[table.Name].Intervals
	after := slices.Clip(before).with(intervals)
	if len(after) == len(before) || t.db.ranges.isPaused(table) {
		return
	}
	t.join(rangeListOf(table))
	t.startHeartbeat()
	lock := RangeLock{after, table, t.member.owner, time.Now().Add(t.db.config.LockLease)}
	locks := RangeLocks{}
	maps.Copy(locks, t.member.ranges)
	locks[table.Name] = lock
	t.db.locks.setRangeLocks(t.member, locks)
	_ = t.db.ranges.write(ctx, table, lock.update())
}

// RestoreRanges unlocks the ranges that the transaction has locked since it had only some earlier ones.
func (t *Txn) RestoreRanges(ctx context.Context, earlier RangeLocks) {
	var shrunk []RangeLock
	for name, lock := range t.RangeLocks() {
		if kept := earlier[name].Intervals; len(kept) < len(lock.Intervals) {
			lock.Intervals = kept
			shrunk = append(shrunk, lock)
		}
	}
	if shrunk == nil {
		return
	}
	t.db.background.finish(ctx, func(ctx context.Context) {
		_ = t.db.store.Parallel(ctx, len(shrunk), func(ctx context.Context, i int) error {
			t.db.shrink(ctx, shrunk[i])
			return nil
		})
	})
	t.db.locks.setRangeLocks(t.member, earlier)
	t.db.locks.wakeRangeWaiters(t.member)
}

// shrink keeps trying behind its caller's back if the first request fails, until the lock would have lapsed anyway.
func (db *DB) shrink(ctx context.Context, lock RangeLock) {
	if db.ranges.write(ctx, lock.table, lock.update()) == nil {
		return
	}
	db.background.start(store.WithoutMeter(ctx), func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(store.WithGroup(ctx), db.config.LockLease)
		defer cancel()
		_, _ = db.store.Write(ctx, nil, lock.update())
	})
}

// RangeLocksOn returns the range locks on a table, or none if they cannot be read at once. It removes those that were abandoned.
func (db *DB) RangeLocksOn(ctx context.Context, table *Table) []RangeLock {
	return slices.DeleteFunc(db.ranges.read(ctx, table), func(lock RangeLock) bool {
		abandoned := db.isAbandoned(ctx, lock)
		// A newer one has most likely been removed by its owner since it was read.
		if abandoned && time.Now().After(lock.expires) {
			lock.Intervals = nil
			_ = db.ranges.write(ctx, table, lock.update())
		}
		return abandoned
	})
}

// isAbandoned reports whether a lock's owner has ended or died. A mistake does no harm, so the owner is not aborted.
func (db *DB) isAbandoned(ctx context.Context, lock RangeLock) bool {
	if strings.HasPrefix(lock.owner.id, db.id) {
		return !db.locks.has(lock.owner.id)
	}
	if time.Now().Before(lock.expires) {
		return false
	}
	record, err := db.recordOf(lock.owner).read(ctx)
	return err == nil && (record.state() != pending || time.Now().After(record.expires()))
}

// MustAwait reports whether a range lock is another's, and one that the transaction has not given up waiting for.
func (t *Txn) MustAwait(lock RangeLock) bool {
	return t.member == nil || lock.owner != t.member.owner && !slices.Contains(t.member.passed, lock.owner)
}

// AwaitRangeLocks returns once each of some range locks is gone, or its owner is waiting for this transaction.
func (t *Txn) AwaitRangeLocks(ctx context.Context, locks []RangeLock) error {
	deadline := t.waitDeadline()
	for _, lock := range locks {
		err := t.awaitRangeLock(ctx, lock, deadline)
		if errors.Is(err, ErrDeadlock) {
			t.member.passed = append(t.member.passed, lock.owner)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) awaitRangeLock(ctx context.Context, lock RangeLock, deadline time.Time) error {
	t.join(rangeListOf(lock.table))
	wait, err := t.db.locks.watchRanges(t.member, lock)
	if wait == nil {
		return err
	}
	if wait.over != nil {
		return t.waitOut(ctx, wait, nil, deadline)
	}
	stands := func(l RangeLock) bool { return l.owner == lock.owner && len(l.Intervals) >= len(lock.Intervals) }
	return t.waitOut(ctx, wait, func(ctx context.Context) (bool, error) {
		return !slices.ContainsFunc(t.db.RangeLocksOn(ctx, lock.table), stands), ctx.Err()
	}, deadline)
}

func (l *lockTable) setRangeLocks(m *member, locks RangeLocks) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m.ranges = locks
}

func (l *lockTable) wakeRangeWaiters(m *member) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if m.rangesFreed != nil {
		close(m.rangesFreed)
		m.rangesFreed = nil
	}
}

// watchRanges starts an optional wait for a range lock to go. Its over is nil unless the owner
// is one of the pool's. It returns no wait if that owner has given up some of those ranges.
func (l *lockTable) watchRanges(m *member, lock RangeLock) (*wait, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	w := &wait{ref: rangeListOf(lock.table), owner: lock.owner, optional: true}
	if holder := l.members[lock.owner.id]; holder != nil {
		if len(holder.ranges[lock.table.Name].Intervals) < len(lock.Intervals) {
			return nil, nil
		}
		if holder.rangesFreed == nil {
			holder.rangesFreed = make(chan struct{})
		}
		w.over = holder.rangesFreed
	}
	return l.startWait(m, w)
}
