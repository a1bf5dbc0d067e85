package kv

import (
	"context"
	"errors"
	"slices"
	"time"
)

// standoffError has a commit give way to the one that has a lock. Two commits wait for each other
// in their verifications if each writes into a table that the other has scanned, though both may well be valid.
type standoffError struct{ lock *Lock }

func (standoffError) Error() string { return ErrDeadlock.Error() }
func (standoffError) Unwrap() error { return ErrDeadlock }

// awaitCommit is a verification's wait. Finding the cycles among many commits would take
// too long, so one that may be in another's way waits only briefly for an owner with a lesser id.
func (t *Txn) awaitCommit(ctx context.Context, lock *Lock) error {
	brief, deadline := t.writing && t.HoldsLocks() && t.member.id > lock.owner.id, t.waitDeadline()
	if brief {
		deadline = time.Now().Add(detectionInterval)
	}
	err := t.awaitUntil(ctx, lock, Wait, deadline)
	if errors.Is(err, ErrDeadlock) || brief && errors.Is(err, ErrTimeout) {
		return standoffError{lock}
	}
	return err
}

// giveWay takes a transaction back to where it stood before its commit, and waits for the commit that has a lock.
// The transaction keeps out writers as before, but no verification waits for it any more.
func (t *Txn) giveWay(ctx context.Context, to *Lock, deadline time.Time) error {
	err := t.held.inBatches((*heldLock).Committing, func(locks []*heldLock) error { return t.lower(ctx, locks) })
	if err != nil {
		return err
	}
	t.db.locks.lowered(t.member, t.lockNumber.Load())
	return t.awaitUntil(ctx, to, Wait, deadline)
}

// lower makes statement locks of some later ones.
func (t *Txn) lower(ctx context.Context, locks []*heldLock) error {
	targets := make([]*target, len(locks))
	for i, held := range locks {
		targets[i] = &target{Ref: held.Ref, kind: statementLock, lower: true}
	}
	a := acquisition{txn: t, policy: Wait}
	if err := a.run(ctx, slices.Clone(targets)); err != nil {
		return err
	}
	for _, target := range targets {
		t.db.locks.replaced(t.member, target.held)
	}
	return t.spillAgain()
}
