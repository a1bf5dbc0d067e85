package kv

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
)

// commitSmall commits with one request, which also releases the transaction's locks.
func (t *Txn) commitSmall(ctx context.Context, c *Commit) (Receipt, error) {
	if err := t.lockForSmallCommit(ctx, c); err != nil {
		return Receipt{}, err
	}
	if err := t.verifyAll(ctx, c.VerifyRanges); err != nil {
		return Receipt{}, err
	}
	s := smallCommit{Commit: c, txn: t}
	for deadline := t.waitDeadline(); ; {
		receipt, err := s.send(ctx)
		rejection, rejected := errors.AsType[*store.RejectionError](err)
		if !rejected {
			if err == nil {
				t.forgetAll()
				t.end(ctx, nil)
			}
			return receipt, err
		}
		blocker, err := s.examine(rejection)
		if err != nil {
			return Receipt{}, err
		}
		if !deadline.IsZero() && time.Now().After(deadline) {
			return Receipt{}, ErrTimeout
		}
		policy := Wait
		if t.NoWait {
			policy = NoWait
		}
		if err := t.awaitUntil(ctx, blocker, policy, deadline); err != nil {
			return Receipt{}, err
		}
	}
}

// lockForSmallCommit locks what a strict commit writes, and what one that holds any lock does.
// DynamoDB shows a transaction item by item, and a lock tells the next holder to look twice.
func (t *Txn) lockForSmallCommit(ctx context.Context, c *Commit) error {
	kind := statementLock
	if c.Strict && (c.VerifyRanges != nil || len(c.Writes) > 1) {
		kind = commitLock
	} else if t.held.len() == 0 {
		return nil
	}
	return t.lockWrites(ctx, c.Writes, kind, func(w *Write) bool {
		return t.held.get(w.ID()) != nil || w.Table.Lockable && (w.Put != nil || w.Delete)
	})
}

// smallCommit is a commit that fits one request.
type smallCommit struct {
	*Commit
	txn *Txn

	// actions, version and sentAt are those of the last attempt. The actions are in the
	// order of the Writes, and end with the release of each other lock.
	actions store.List
	version Version
	sentAt  time.Time
}

func (s *smallCommit) send(ctx context.Context) (receipt Receipt, err error) {
	t := s.txn
	if t.member != nil {
		t.db.locks.setAtCommitPoint(t.member, true)
	}
	if s.isPlain() {
		receipt, err = s.sendPlain(ctx)
	} else {
		err = s.sendTransaction(ctx)
	}
	if isRejection(err) && t.member != nil {
		t.db.locks.setAtCommitPoint(t.member, false)
	}
	if err == nil {
		t.db.versions.add(s.version)
	}
	receipt.Version = s.version
	return receipt, err
}

func (s *smallCommit) sendTransaction(ctx context.Context) error {
	db := s.txn.db
	receipt, err := db.store.Send(ctx, store.Writes{Permit: s.Permit, Build: s.build, Transactional: true})
	if receipt.Inferred {
		// One item has shown the commit. TransactGetItems waits for the others, which the caller may read next.
		refs := make([]Ref, len(s.Writes))
		for i := range s.Writes {
			refs[i] = s.Writes[i].Ref
		}
		_, _, _ = db.transactGet(ctx, refs, []string{}) // The commit stands even if this fails.
	}
	return err
}

// isPlain reports whether a plain write will do: one whose outcome can be told after a lost reply, or that has no better way.
func (s *smallCommit) isPlain() bool {
	t, w := s.txn, &s.Writes[0]
	if len(s.Writes) > 1 || t.held.len() > 1 {
		return false
	}
	if t.held.len() == 1 {
		return t.held.get(w.ID()) != nil
	}
	// Only a token keeps a deletion with no condition from arriving late, and removing a newer row.
	if w.Delete && w.Condition == nil {
		return false
	}
	return !s.Transactional && (w.Table.Versioned || w.Table.Foreign || w.Idempotent)
}

func (s *smallCommit) scope() commitScope {
	var row *Write
	for i := range s.Writes {
		w := &s.Writes[i]
		if !w.Table.Versioned || w.IsCheck() {
			continue
		}
		if row != nil {
			return severalRows
		}
		row = w
	}
	if row != nil && row.isInsert() {
		return oneNewRow
	}
	return oneRow
}

func (s *smallCommit) build() store.List {
	t := s.txn
	s.version, s.sentAt = newVersion(s.scope()), time.Now()
	s.actions = make(store.List, len(s.Writes), len(s.Writes)+t.held.len())
	others := map[string]*heldLock{}
	for held := range t.held.all() {
		others[held.id] = held
	}
	for i := range s.Writes {
		w := &s.Writes[i]
		var held *heldLock
		if len(others) > 0 {
			held = others[w.ID()]
			delete(others, w.ID())
		}
		s.actions[i] = s.action(w, held)
	}
	for _, held := range others {
		s.actions = append(s.actions, releaseAction(held.Location(), held.stored))
	}
	return s.actions
}

func (s *smallCommit) action(w *Write, held *heldLock) store.Action {
	if w.IsCheck() {
		if held != nil {
			return releaseAction(held.Location(), held.stored)
		}
		return store.Action{Location: w.Location(), Condition: checkCondition(w)}
	}
	action := store.Action{
		Location: w.Location(), Put: w.Put, Update: w.Update, Delete: w.Delete, Condition: w.Condition,
		Idempotent: w.Idempotent, ReportConflict: w.ReportConflict, ReturnNew: w.ReturnNew,
	}
	if w.Table.Versioned {
		s.stamp(&action, w)
	} else if w.Table.Stamped && w.Put != nil {
		action.Put = Stamped(w.Put, nil, s.version)
	}
	switch {
	case held != nil:
		// A lock is never taken again under the same number, so the action cannot apply twice.
		action.Condition, action.Idempotent = lockIs(held.text), true
		if w.Update != nil {
			action.Put, action.Update = changed(held.Key.WithAll(withoutLock(held.stored)), w.Update), nil
		}
	case !w.Table.Foreign:
		action.Condition = store.And(action.Condition, unlocked)
	}
	return action
}

// stamp gives the write of a versioned item its version, and the means to tell whether it was applied.
func (s *smallCommit) stamp(action *store.Action, w *Write) {
	written := s.version
	switch {
	case w.Put != nil:
		action.Put = Stamped(w.Put, w.Old, s.version)
	case w.Update != nil:
		action.Update = withVersion(*w.Update, s.version)
	default:
		written = nil
	}
	replaced := VersionOf(w.Old)
	// A key can be inserted and deleted again, so only a version, or no condition at all, makes a resend safe.
	action.Idempotent = len(replaced) > 0 || w.Condition == nil
	action.WasApplied = func(stored attr.Item) store.Verdict {
		verdict := judgeByHistory(replaced, written, withoutLock(stored))
		// Under a logged lock, the item may be older than what was committed.
		if lock := lockOn(w.Table, stored); lock != nil && lock.kind == loggedLock && (verdict != store.Applied || written == nil) {
			return store.Unsure
		}
		return verdict
	}
}

// checkCondition takes a placeholder for no item, and passes over a lock whose owner is not committing.
func checkCondition(w *Write) store.Condition {
	switch {
	case w.Table.Foreign:
		return w.Condition
	case store.Holds(w.Condition, nil):
		return store.And(store.Or(w.Condition, isPlaceholder), notCommitting)
	default:
		return store.And(w.Condition, isNoPlaceholder, notCommitting)
	}
}

// examine returns a lock to wait for, if locks are all that stood in the way. Otherwise it returns the commit's error.
func (s *smallCommit) examine(rejection *store.RejectionError) (*Lock, error) {
	var blocker *Lock
	for i, stored := range rejection.Failed {
		if i >= len(s.Writes) || s.txn.held.get(s.Writes[i].ID()) != nil {
			return nil, ErrLockLost
		}
		w := &s.Writes[i]
		if lock := lockOn(w.Table, stored); lock != nil && blocks(lock, w, withoutLock(stored)) {
			blocker = lock
			rejection.Untested = append(rejection.Untested, i)
			delete(rejection.Failed, i)
		} else if lock != nil {
			rejection.Failed[i] = withoutLock(stored)
		}
	}
	if len(rejection.Failed)+len(rejection.Contended) > 0 {
		rejection.Untested = slices.DeleteFunc(rejection.Untested, func(i int) bool { return i >= len(s.Writes) })
		return nil, rejection
	}
	return blocker, nil
}

// blocks reports whether a Write might succeed once a lock has gone from an item.
func blocks(lock *Lock, w *Write, item attr.Item) bool {
	if lock.Committing() {
		return true
	}
	return !w.IsCheck() && (len(VersionOf(w.Old)) == 0 || SameVersion(w.Old, item))
}
