package kv

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/dynamo/store"
)

// Options describe a transaction.
type Options struct {
	// Label names the transaction's connection in a LockInfo.
	Label uint64
	// LockTimeout, if not zero, bounds each wait for a lock.
	LockTimeout time.Duration
	// NoWait has a small commit fail with ErrLocked where it would wait.
	NoWait bool
	// PassesLargeCommits has a verification wait only for small commits, which are soon over.
	PassesLargeCommits bool
}

// Txn is one transaction's locks. It belongs to one goroutine at a time. Every
// Txn ends with a Commit that succeeds, or with Rollback. After that, only Rollback may be called, and does nothing.
type Txn struct {
	Options
	db *DB

	// member and heartbeat are nil until the transaction first claims a key or waits.
	member    *member
	heartbeat *heartbeat
	// held has the locks that DynamoDB has acknowledged, and unsure the items whose last lock request went unanswered.
	held       heldLocks
	unsure     map[string]Ref
	lockNumber atomic.Uint64
	// skipsOptional is set once an optional wait has met a deadlock. The others would each take as long to meet it again.
	skipsOptional bool
	// writing is set during a Commit that writes.
	writing bool
	// attempts counts the times that a large commit has set out to lock its items.
	attempts uint64
	// log is the size of the log that the transaction may have written.
	log logSize
	// outcome says what Rollback must allow for after a large commit has failed.
	outcome largeOutcome
	// failure, once set, keeps the transaction from committing.
	failure error
	ended   bool
}

// Begin starts a transaction. It sends nothing.
func (db *DB) Begin(options Options) *Txn { return &Txn{Options: options, db: db} }

// BeginIn is Begin in the memory of a transaction that nothing refers to.
func (db *DB) BeginIn(t *Txn, options Options) { *t = Txn{Options: options, db: db} }

// IsSolitary reports whether the transaction has never locked or waited, so that only its owner knows of it.
func (t *Txn) IsSolitary() bool { return t.member == nil && t.heartbeat == nil }

// Reader returns a reader for the transaction as it now stands.
func (t *Txn) Reader() Reader {
	if t.held.len() == 0 {
		return t.db.Reader()
	}
	return Reader{db: t.db, self: t.member.id, careful: true}
}

// Err returns ErrLockLost if the transaction can no longer rely on its locks.
func (t *Txn) Err() error {
	if t.heartbeat != nil && t.heartbeat.aborted.Load() {
		return ErrLockLost
	}
	return t.failure
}

// ConfirmLocks is Err for a caller that is about to rely on the locks without committing. It sends a request only if the heartbeat is late.
func (t *Txn) ConfirmLocks(ctx context.Context) error {
	if err := t.Err(); err != nil || !t.HoldsLocks() || !t.heartbeat.isLate() {
		return err
	}
	return t.heartbeat.confirm(ctx)
}

// join makes the transaction known to the pool, with its record beside an item that it wants.
func (t *Txn) join(wanted Ref) {
	if t.member == nil {
		t.member = t.db.locks.join(t.db.id, wanted.Table.Home, t.Label)
		t.unsure = map[string]Ref{}
	}
}

// HoldsLocks reports whether the transaction has any lock.
func (t *Txn) HoldsLocks() bool { return t.held.len() > 0 }

// Holds reports whether the transaction has an item's lock.
func (t *Txn) Holds(ref Ref) bool { return t.held.get(ref.ID()) != nil }

// owns reports whether a lock is the transaction's own.
func (t *Txn) owns(lock *Lock) bool { return t.member != nil && lock.owner.id == t.member.id }

// Unlock releases the locks on some items, which the transaction has not used.
func (t *Txn) Unlock(ctx context.Context, refs ...Ref) error {
	var locks []*heldLock
	for _, ref := range refs {
		if lock := t.held.get(ref.ID()); lock != nil {
			locks = append(locks, lock)
		}
	}
	_, err := t.release(ctx, locks)
	return err
}

// release frees locks, and reports whether all were still the transaction's.
// One that cannot be freed stays in held.
func (t *Txn) release(ctx context.Context, locks []*heldLock) (intact bool, err error) {
	stored := make([]storedItem, len(locks))
	for i, lock := range locks {
		stored[i] = storedItem{lock.Location(), lock.stored}
	}
	intact, err = t.db.release(ctx, stored)
	if err != nil {
		// A request to release may still arrive.
		t.failure = ErrLockLost
		return false, store.Harmless(ctx, err)
	}
	t.forget(locks)
	return intact, nil
}

// forget drops locks that DynamoDB no longer has, and lets the next in each queue go on.
func (t *Txn) forget(locks []*heldLock) {
	for _, lock := range locks {
		t.held.remove(lock.id)
		t.db.locks.release(t.member, lock.id)
	}
}

// releaseAll is release for all the transaction's locks.
func (t *Txn) releaseAll(ctx context.Context) (intact bool, err error) {
	intact = true
	err = t.held.inBatches(anyLock, func(locks []*heldLock) error {
		stillHeld, err := t.release(ctx, locks)
		intact = intact && stillHeld
		return err
	})
	return intact, err
}

// forgetAll is forget for all the transaction's locks. Nobody queues for those that have spilled.
func (t *Txn) forgetAll() {
	for id := range t.held.inMemory {
		t.db.locks.release(t.member, id)
	}
	t.held.spilled.close()
	t.held = heldLocks{}
}

// Rollback ends the transaction and frees its locks. If ctx is done first, that goes on in the background.
func (t *Txn) Rollback(ctx context.Context) { t.end(ctx, nil) }

// end runs the last step of a commit, if there is one, and then clears away all that the transaction has left.
func (t *Txn) end(ctx context.Context, last func(context.Context) error) {
	ended := t.ended
	t.ended = true
	switch {
	case ended:
	case t.heartbeat == nil:
		if t.forgetAll(); t.member != nil {
			t.db.locks.leave(t.member)
		}
	default:
		// What cannot be cleared away expires, and the next writer to meet it does that.
		t.db.background.finish(ctx, func(ctx context.Context) { _ = t.cleanUp(ctx, last) })
	}
}

func (t *Txn) cleanUp(ctx context.Context, last func(context.Context) error) error {
	defer func() {
		t.RestoreRanges(ctx, nil)
		t.heartbeat.stop()
		t.db.locks.leave(t.member)
		t.forgetAll()
	}()
	if t.outcome == undecided {
		return nil
	}
	if last != nil {
		if err := last(ctx); err != nil {
			return err
		}
	}
	err := t.findUnsure(ctx)
	intact, failure := t.releaseAll(ctx)
	if failure != nil || err != nil {
		return errors.Join(err, failure)
	}
	// Whoever broke a lock has written a record, even if the transaction itself never did.
	mayHaveRecord := t.heartbeat.stop() || !intact || t.heartbeat.aborted.Load()
	keys := t.log.keys(t.member.owner)
	if mayHaveRecord && t.outcome != abortedUnanswered {
		if len(keys) == 0 {
			return t.heartbeat.record.delete(ctx)
		}
		// No lock leads to the log or the record any more, so they can go in any order.
		keys = append(keys, t.heartbeat.record.at.Key)
	}
	return t.db.store.DeleteAll(ctx, t.member.home, keys)
}

// findUnsure adds to held the locks that unanswered requests turn out to have taken.
func (t *Txn) findUnsure(ctx context.Context) error {
	for id, ref := range t.unsure {
		stored, err := t.db.store.Get(ctx, store.Source{Table: ref.Table.Name}, ref.Key)
		if err != nil {
			return err
		}
		if lock := lockOn(ref.Table, stored); lock != nil && t.owns(lock) {
			t.held.put(&heldLock{Lock: *lock, id: id, stored: stored, exact: true})
		}
	}
	return nil
}
