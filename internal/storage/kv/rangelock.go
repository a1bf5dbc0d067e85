package kv

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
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

// LockRanges adds to the ranges of a table that the transaction has locked. It never waits, and may lock only some, or none.
func (t *Txn) LockRanges(ctx context.Context, table *Table, intervals Intervals) {
	before := t.RangesIn(table)
	after := before.with(intervals)
	if len(after) == len(before) || t.db.ranges.isPaused(table) {
		return
	}
	t.join(rangeListOf(table))
	t.startHeartbeat()
	lock := RangeLock{after, table, t.member.owner, time.Now().Add(t.db.config.LockLease)}
	t.db.locks.noteRangeLock(t.member, lock)
	t.db.ranges.put(ctx, lock)
}

// RangesIn returns the ranges of a table that the transaction has locked.
func (t *Txn) RangesIn(table *Table) Intervals {
	if t.member == nil {
		return nil
	}
	return t.member.ranges[table.Name].Intervals
}

// unlockRanges gives up after a lease, by when the locks have lapsed anyway.
func (t *Txn) unlockRanges(ctx context.Context) {
	if len(t.member.ranges) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, t.db.config.LockLease)
	defer cancel()
	var removals store.List
	for _, lock := range t.member.ranges {
		removals = append(removals, lock.removal())
	}
	_ = t.db.apply(ctx, len(removals), func(i int) store.Action { return removals[i] })
}

// RangeLocks returns the range locks on a table, or none if they cannot be read at once. It removes those that were abandoned.
func (db *DB) RangeLocks(ctx context.Context, table *Table) []RangeLock {
	return slices.DeleteFunc(db.ranges.read(ctx, table), func(lock RangeLock) bool {
		abandoned := db.isAbandoned(ctx, lock)
		// A newer one has most likely been removed by its owner since it was read.
		if abandoned && time.Now().After(lock.expires) {
			db.ranges.remove(ctx, lock)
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
	at := rangeListOf(lock.table)
	t.join(at)
	wait, err := t.db.locks.watchOwner(t.member, at, lock.owner)
	if err != nil {
		return err
	}
	if wait.over != nil {
		return t.waitOut(ctx, wait, nil, deadline)
	}
	return t.waitOut(ctx, wait, func(ctx context.Context) (bool, error) {
		return !slices.ContainsFunc(t.db.RangeLocks(ctx, lock.table), func(l RangeLock) bool { return l.owner == lock.owner }), ctx.Err()
	}, deadline)
}

func (l *lockTable) noteRangeLock(m *member, lock RangeLock) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if m.ranges == nil {
		m.ranges = map[string]RangeLock{}
	}
	m.ranges[lock.table.Name] = lock
}

// watchOwner starts an optional wait for a transaction to end. Its over is nil unless that is one of the pool's.
func (l *lockTable) watchOwner(m *member, at Ref, o owner) (*wait, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	w := &wait{ref: at, owner: o, optional: true}
	if other := l.members[o.id]; other != nil {
		w.over = other.left
	}
	return l.startWait(m, w)
}

func (l RangeLock) attribute() attr.Attribute {
	fields := attr.Item{{Value: integer(l.expires.UnixMilli())}, {Value: attr.S(l.owner.home)}}
	for _, i := range l.Intervals {
		fields = append(fields, attr.Attribute{Value: attr.B(i.Low)}, attr.Attribute{Value: attr.B(i.High)})
	}
	return attr.Attribute{Name: l.owner.id, Value: attr.Value{Kind: attr.List, Elements: fields}}
}

// parseRangeLock reports false of an attribute that is no lock, such as the item's key.
func parseRangeLock(table *Table, a attr.Attribute) (RangeLock, bool) {
	fields := a.Value.Elements
	if len(fields) < 2 || len(fields)%2 != 0 {
		return RangeLock{}, false
	}
	lock := RangeLock{table: table, owner: owner{a.Name, string(fields[1].Value.Data)}, expires: time.UnixMilli(int64(integerIn(fields[0].Value)))}
	for bounds := range slices.Chunk(fields[2:], 2) {
		lock.Intervals = append(lock.Intervals, Interval{bounds[0].Value.Data, bounds[1].Value.Data})
	}
	return lock, true
}

func (l RangeLock) removal() store.Action {
	return store.Action{Location: rangeListOf(l.table).Location(), Update: &store.Changes{Remove: []string{l.owner.id}}, Idempotent: true}
}
