package kv

import (
	"cmp"
	"context"
	"errors"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/panics"
)

// largeOutcome is what is known of a request to commit a transaction's record, after it has failed.
type largeOutcome uint8

const (
	// The zero value means that no such request can be applied any more.
	_ largeOutcome = iota
	// abortedUnanswered means that one may still arrive, and must find the record aborted.
	abortedUnanswered
	// undecided means that one may have been applied. Only the record can tell whoever meets the locks.
	undecided
)

// loggedWrite is what a large commit does to an item that it has locked.
type loggedWrite struct {
	// attempt is the transaction's attempt that means to write the item. One that fails leaves its locks to the next.
	attempt uint64
	// item and versioned are as in a logEntry.
	item      attr.Item
	versioned bool
}

func (h *heldLock) logEntry() logEntry {
	return logEntry{Location: h.Location(), lock: h.text, item: h.logged.item, versioned: h.logged.versioned}
}

// isLogged reports whether the present attempt writes a lock's item.
func (t *Txn) isLogged(lock *heldLock) bool { return lock.logged.attempt == t.attempts }

// commitLarge commits any number of items, by way of locks and a log.
func (t *Txn) commitLarge(ctx context.Context, c *Commit, size extent) (Receipt, error) {
	if err := t.prepare(ctx, c, size); err != nil {
		return Receipt{}, err
	}
	// A transaction writes one log, since a late request could mix two.
	t.failure = ErrLockLost
	if err := t.writeLog(ctx); err != nil {
		return Receipt{}, store.Harmless(ctx, err)
	}
	// Nothing may be refused after the commit point, and what is left costs as plain writes do.
	if c.Afford != nil {
		if err := c.Afford(Plain); err != nil {
			return Receipt{}, err
		}
	}
	version, err := t.decide(ctx, c.Permit)
	if err != nil {
		return Receipt{}, err
	}
	t.end(ctx, func(ctx context.Context) error { return t.applyLog(ctx, version) })
	return Receipt{Version: version}, nil
}

// prepare locks all that a large commit writes, and verifies the rest.
func (t *Txn) prepare(ctx context.Context, c *Commit, size extent) error {
	t.attempts++
	t.log.buckets = bucketsFor(size.changes, size.bytes)
	t.join(size.first)
	t.startHeartbeat()
	// Only the log needs the record to be there first, so the locks do not wait for it.
	announced := make(chan error, 1)
	go func() { announced <- panics.Guard(func() error { return t.heartbeat.announceLog(ctx, t.log.buckets) }) }()
	err := c.inBatches(func(writes []Write) error {
		if err := t.lockWrites(ctx, writes, loggedLock, func(w *Write) bool { return !w.IsCheck() }); err != nil {
			return err
		}
		t.noteLogged(writes)
		if c.Batches == nil {
			return nil
		}
		return t.spillAgain()
	})
	if err := cmp.Or(store.Harmless(ctx, <-announced), err); err != nil {
		return err
	}
	c.Strict = true
	verified := *c
	if size.checks == 0 {
		verified.Writes, verified.Batches = nil, nil
	}
	return t.Verify(ctx, verified)
}

// noteLogged gives the lock on each item that is written what the log is to say of it.
func (t *Txn) noteLogged(writes []Write) {
	for i := range writes {
		w := &writes[i]
		if w.IsCheck() {
			continue
		}
		held := t.held.get(w.ID())
		held.logged = loggedWrite{attempt: t.attempts, item: w.Put, versioned: w.Table.Versioned || w.Table.Stamped}
		switch {
		case w.Update != nil:
			// An addition would repeat if it were applied twice, and its sum does not.
			held.logged.item = changed(w.Key.WithAll(withoutLock(held.stored)), w.Update)
		case w.Put != nil && w.Old != nil && w.Table.Versioned:
			held.logged.item = withHistory(w.Put, w.Old)
		}
		t.held.put(held)
	}
}

func (t *Txn) writeLog(ctx context.Context) (err error) {
	buckets := t.log.buckets
	members, done := t.held.divide(buckets, func(lock *heldLock) int {
		if !t.isLogged(lock) {
			return -1
		}
		return bucketOf(lock.id, buckets)
	})
	defer done()
	t.log, err = t.db.logs.write(ctx, t.member.owner, buckets, members)
	return err
}

func (t *Txn) applyLog(ctx context.Context, version Version) error {
	err := t.held.inBatches(t.isLogged, func(locks []*heldLock) error {
		return t.db.apply(ctx, len(locks), func(i int) store.Action {
			entry := locks[i].logEntry()
			entry.stamp(version)
			action := entry.action(version)
			action.Replaces = locks[i].knownItem()
			return action
		})
	})
	if err != nil {
		return err
	}
	t.db.versions.add(version)
	return t.held.inBatches(t.isLogged, func(locks []*heldLock) error { t.forget(locks); return nil })
}

// knownItem returns the item as DynamoDB has it, or nil if that is not known exactly.
func (h *heldLock) knownItem() attr.Item {
	if h.exact {
		return h.stored
	}
	return nil
}

// decide takes the transaction past its commit point, and returns the version of its items.
func (t *Txn) decide(ctx context.Context, permit store.Permit) (Version, error) {
	records := t.heartbeat.record
	t.db.locks.setAtCommitPoint(t.member, true)
	record, err := records.commit(ctx, permit, t.log)
	if errors.Is(err, sqlerr.ErrUnknownOutcome) {
		// Whichever of the two requests is applied first decides.
		var failure error
		if record, failure = records.abort(context.WithoutCancel(ctx), isPending); failure != nil {
			t.outcome = undecided
			return nil, err
		}
		err = store.Harmless(ctx, err)
	} else if err != nil {
		return nil, err
	}
	if record.state() == committed {
		return record.version(), nil
	}
	t.outcome = abortedUnanswered
	if err == nil {
		err = ErrLockLost
	}
	return nil, err
}
