package kv

import (
	"context"
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
)

// Write is one item's part in a commit: a Put, an Update or a Delete. With none
// of those it is a check, which only requires its Condition to hold.
type Write struct {
	Ref
	// Put may have room at its end, in which a commit can put the version.
	Put attr.Item
	// Update of a versioned item must be its commit's only Write.
	Update *store.Changes
	Delete bool
	// Condition is a test of the committed item. The commit adds what concerns locks.
	Condition store.Condition
	// Old is the item that is replaced, if it has been read. If it has a version, Condition requires that one.
	Old attr.Item

	// Idempotent says that an unversioned write may be applied twice.
	Idempotent bool
	// ReportConflict and ReturnNew are as in a store.Action.
	ReportConflict, ReturnNew bool
}

// IsCheck reports whether the Write leaves its item as it is.
func (w *Write) IsCheck() bool { return w.Put == nil && w.Update == nil && !w.Delete }

// isInsert reports whether the Write puts a versioned item under a key that must have none.
func (w *Write) isInsert() bool {
	return w.Table.Versioned && w.Put != nil && w.Old == nil && w.Condition != nil
}

// WithinExpressionLimits reports whether DynamoDB accepts the Write's expressions, with what a commit adds to them.
func (w *Write) WithinExpressionLimits() bool {
	action := store.Action{Update: w.Update, Condition: store.And(w.Condition, longestAddition)}
	if w.Update != nil {
		action.Update = withVersion(*w.Update, make(Version, versionSize))
	}
	return action.WithinExpressionLimits()
}

// longestAddition is as large as all that a commit adds to a condition.
var longestAddition = store.And(notCommitting, notCommitting, notCommitting, isPlaceholder, unlocked, unlocked)

// Protocol is a way to commit, each with its own price.
type Protocol uint8

const (
	// Plain is one PutItem, UpdateItem or DeleteItem.
	Plain Protocol = iota
	// Transaction is one TransactWriteItems.
	Transaction
	// Logged is a lock and a write for each item, and a log.
	Logged
)

// Commit is all that a transaction writes, and all that it needs to be still true.
type Commit struct {
	Writes []Write
	// Batches takes the place of Writes that are too many for memory, in a transaction that has spilled. It calls visit with
	// some at a time, and stops at its error. Each call must give the same checks. A rejection's positions are in the last batch.
	Batches func(visit func([]Write) error) error
	// Permit is asked before each request that would commit.
	Permit store.Permit
	// Afford, if set, can refuse the commit before it has written anything.
	Afford func(Protocol) error
	// VerifyRanges, if set, is called before the commit point.
	VerifyRanges Verification
	// Strict makes the commit serializable. What it writes is locked before anything is
	// verified, and even a commit that writes nothing waits for others that are committing.
	Strict bool
	// Transactional rules out a plain write, after whose lost reply a deletion cannot be told from another's.
	Transactional bool
}

func (c *Commit) inBatches(visit func([]Write) error) error {
	if c.Batches == nil {
		return visit(c.Writes)
	}
	return c.Batches(visit)
}

// extent sums up a commit's Writes.
type extent struct {
	checks, changes, deletes int
	// bytes is the size of the keys and items that change.
	bytes int
	// first is the first item that changes.
	first Ref
	// unlockable is a table that is written and takes no locks, if there is one.
	unlockable *Table
}

func (e *extent) add(writes []Write) {
	for i := range writes {
		w := &writes[i]
		if w.IsCheck() {
			e.checks++
			continue
		}
		if e.changes == 0 {
			e.first = w.Ref
		}
		e.changes, e.bytes = e.changes+1, e.bytes+w.Key.Size()+w.Put.Size()
		if w.Delete {
			e.deletes++
		}
		if !w.Table.Lockable {
			e.unlockable = w.Table
		}
	}
}

func (c *Commit) measure() (extent, error) {
	var small extent
	if c.Batches == nil {
		small.add(c.Writes)
		return small, nil
	}
	var large extent
	err := c.Batches(func(writes []Write) error { large.add(writes); return nil })
	return large, err
}

// Receipt describes a commit that has been applied.
type Receipt struct {
	// Version is that of the versioned items.
	Version Version
	// Item is what a lone Write's ReturnNew asked for.
	Item attr.Item
	// Gone is set if a lone Write's reply was lost and its item is absent, perhaps by another's doing.
	Gone bool
}

// Commit writes everything or nothing, and waits for any lock in its way. If it succeeds, the transaction has ended.
//
// If conditions have failed, its error is a *store.RejectionError that has the committed items by the
// positions of their Writes. After that error, or one from VerifyRanges, the transaction still has its
// locks and may commit again. After any other it must be rolled back.
func (t *Txn) Commit(ctx context.Context, c Commit) (Receipt, error) {
	if err := t.Err(); err != nil {
		return Receipt{}, err
	}
	size, err := c.measure()
	if err != nil {
		return Receipt{}, err
	}
	if size.changes == 0 {
		return Receipt{}, t.commitReads(ctx, &c)
	}
	protocol, err := t.protocolFor(&c, size)
	if err == nil && c.Afford != nil {
		err = c.Afford(protocol)
	}
	if err != nil {
		return Receipt{}, err
	}
	if size.deletes > 0 {
		done, err := t.db.beginDeletes(ctx, &c)
		if err != nil {
			return Receipt{}, err
		}
		defer done()
	}
	t.writing = true
	defer func() { t.writing = false }()
	commit := t.commitSmall
	if protocol == Logged {
		commit = func(ctx context.Context, c *Commit) (Receipt, error) { return t.commitLarge(ctx, c, size) }
	}
	for deadline := t.waitDeadline(); ; {
		receipt, err := commit(ctx, &c)
		standoff, ok := errors.AsType[standoffError](err)
		if !ok {
			return receipt, err
		}
		if err := t.giveWay(ctx, standoff.lock, deadline); err != nil {
			return Receipt{}, err
		}
	}
}

// Commit is a whole transaction that takes no lock before its commit.
func (db *DB) Commit(ctx context.Context, options Options, c Commit) (Receipt, error) {
	t := db.Begin(options)
	receipt, err := t.Commit(ctx, c)
	if err != nil {
		t.Rollback(ctx)
	}
	return receipt, err
}

func (t *Txn) protocolFor(c *Commit, size extent) (Protocol, error) {
	// lockBytes bounds what a lock's condition or release adds to a request.
	const lockBytes = 1024
	items, bytes := t.held.len(), t.held.len()*lockBytes
	if items <= store.MaxTransactionItems {
		// A release is an update, and DynamoDB counts the whole item that an update leaves. It does not count
		// a deleted item but bills it, and a request of that price may never get past a table's throttling.
		for held := range t.held.all() {
			bytes += held.stored.Size()
		}
	}
	for i := range c.Writes {
		w := &c.Writes[i]
		if !t.HoldsLocks() || t.held.get(w.ID()) == nil {
			items++
		} else if !w.IsCheck() && !w.Delete {
			bytes -= t.held.get(w.ID()).stored.Size()
		}
		if items <= store.MaxTransactionItems {
			action := store.Action{Location: w.Location(), Put: w.Put, Update: w.Update, Condition: w.Condition}
			bytes += action.TransactionSize() + w.Table.Overhead() + lockBytes
		}
	}
	if c.Batches != nil {
		items = max(size.checks+size.changes, store.MaxTransactionItems+1)
	}
	switch {
	case items == 1 && !c.Transactional:
		return Plain, nil
	case items <= store.MaxTransactionItems && bytes <= store.MaxTransactionSize:
		return Transaction, nil
	case size.unlockable != nil:
		return 0, &TooLargeError{size.unlockable, items, bytes}
	default:
		return Logged, nil
	}
}

// lockWrites locks the items of the Writes that want picks, on their conditions.
func (t *Txn) lockWrites(ctx context.Context, writes []Write, kind lockKind, want func(*Write) bool) error {
	room, targets, positions := make([]target, 0, len(writes)), make([]*target, 0, len(writes)), make([]int, 0, len(writes))
	for i := range writes {
		if w := &writes[i]; want(w) {
			room = append(room, targetFor(w, kind))
			targets, positions = append(targets, &room[len(room)-1]), append(positions, i)
		}
	}
	a := acquisition{txn: t, policy: Wait}
	if err := a.run(ctx, slices.Clone(targets)); err != nil {
		return err
	}
	rejection := &store.RejectionError{Failed: map[int]attr.Item{}}
	for n, target := range targets {
		switch target.status {
		case conditionFailed:
			rejection.Failed[positions[n]] = target.item
		case wanted:
			rejection.Untested = append(rejection.Untested, positions[n])
		}
	}
	if len(rejection.Failed) > 0 {
		return rejection
	}
	return nil
}

func targetFor(w *Write, kind lockKind) target {
	x := target{Ref: w.Ref, kind: kind, condition: w.Condition, item: w.Old}
	x.absent = w.Old == nil && w.Update == nil && store.Holds(w.Condition, nil)
	x.pinned = w.Table.Versioned && len(VersionOf(w.Old)) > 0
	x.needsItem = w.Update != nil
	if w.IsCheck() {
		x.kind = statementLock
	}
	return x
}
