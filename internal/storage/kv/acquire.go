package kv

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/support/backoff"
)

// WaitPolicy says what to do about an item that another transaction has locked.
type WaitPolicy uint8

// The policies. NoWait fails with ErrLocked.
const (
	Wait WaitPolicy = iota
	NoWait
	SkipLocked
)

// LockRequest asks for the lock on one item.
type LockRequest struct {
	Ref
	// ExpectAbsent says which to try first. A wrong guess costs a request.
	ExpectAbsent bool
	// OnlyIfPresent leaves a key with no item unlocked.
	OnlyIfPresent bool
	// Optional has the item skipped if waiting for it would be a deadlock, or if an earlier such wait of the transaction would have been.
	Optional bool
	// Seen, if set, is a lock that a read has just found on the item.
	Seen *Lock
}

// LockResult is the outcome of a LockRequest.
type LockResult struct {
	// Item is the item as it now stands, or nil.
	Item attr.Item
	// Locked is set if the transaction has the lock. Skipped is set if another has, and Item is then unknown.
	Locked, Skipped bool
}

// Lock locks items, which must differ, and reads them. It also reports whether it had to wait.
// After an error, the transaction may hold some of the locks.
func (t *Txn) Lock(ctx context.Context, requests []LockRequest, policy WaitPolicy) (_ []LockResult, waited bool, _ error) {
	targets := make([]*target, len(requests))
	for i, r := range requests {
		targets[i] = &target{Ref: r.Ref, kind: statementLock, absent: r.ExpectAbsent, onlyIfPresent: r.OnlyIfPresent, optional: r.Optional, needsItem: true}
		if r.Seen != nil && !t.owns(r.Seen) && policy != Wait {
			targets[i].blocker = r.Seen
		}
	}
	a := acquisition{txn: t, policy: policy}
	if err := a.run(ctx, slices.Clone(targets)); err != nil {
		return nil, a.waited, err
	}
	results := make([]LockResult, len(targets))
	for i, target := range targets {
		results[i] = LockResult{Item: target.item, Locked: target.status == acquired, Skipped: target.status == skipped}
	}
	return results, a.waited, nil
}

// acquisition locks a set of items without ever deadlocking with another set:
// it waits for an item only while it holds none of the set that sorts later.
type acquisition struct {
	txn    *Txn
	policy WaitPolicy
	waited bool
	// awaited is the last target that was waited for, and deadline the end of that wait.
	awaited  *target
	deadline time.Time
}

// errBlocked stops a round of requests once it is clear that the later ones would be given back.
var errBlocked = errors.New("an item is locked")

// run gives each target a status, unless it fails or a target's condition does. It reorders the targets.
func (a *acquisition) run(ctx context.Context, targets []*target) error {
	if len(targets) == 0 {
		return nil
	}
	t := a.txn
	slices.SortFunc(targets, func(x, y *target) int { return compareRefs(x.Ref, y.Ref) })
	t.join(targets[0].Ref)
	t.startHeartbeat()
	t.held.reserve(len(targets))
	for _, target := range targets {
		target.id = target.ID()
		target.startFrom(t.held.get(target.id))
	}
	defer a.dropClaims(targets)

	for retry := t.db.store.Backoff(); ; {
		if t.skipsOptional {
			skipOptional(targets)
		}
		open := slices.DeleteFunc(slices.Clone(targets), func(x *target) bool { return x.status != wanted })
		if len(open) == 0 || slices.ContainsFunc(targets, func(x *target) bool { return x.status == conditionFailed }) {
			return t.Err()
		}
		waited, err := a.round(ctx, targets, open)
		if err != nil {
			return err
		}
		lost := slices.IndexFunc(open, func(x *target) bool { return x.unanswered != nil })
		switch {
		case waited || slices.ContainsFunc(open, func(x *target) bool { return x.status != wanted }):
			retry = t.db.store.Backoff()
		case lost >= 0 && !retry.Wait(ctx):
			return store.Harmless(ctx, open[lost].unanswered)
		case time.Now().After(retry.Deadline):
			return ErrContended
		}
	}
}

// round claims the open targets in the pool and then either deals with the locks in their way, or asks DynamoDB for them.
func (a *acquisition) round(ctx context.Context, targets, open []*target) (waited bool, err error) {
	if first := slices.IndexFunc(open, func(x *target) bool { return x.blocker != nil }); first >= 0 {
		return true, a.unblock(ctx, targets, open[first:])
	}
	for _, target := range open {
		if err := a.claim(ctx, target); err != nil {
			return false, err
		}
	}
	return false, a.request(ctx, slices.DeleteFunc(slices.Clone(open), func(x *target) bool { return x.status != wanted }))
}

func (a *acquisition) claim(ctx context.Context, target *target) error {
	t := a.txn
	if target.optional && t.skipsOptional {
		target.status = skipped
		return nil
	}
	// Once a lock has spilled, another may have claimed its key, and be waiting for that lock.
	if target.held != nil {
		return nil
	}
	wait, err := t.db.locks.claim(t.member, target.Ref, target.id, a.policy == Wait, target.optional)
	switch {
	case errors.Is(err, ErrLocked) && a.policy == SkipLocked:
		target.status = skipped
		return nil
	case wait == nil && err == nil:
		return nil
	case err == nil:
		err = t.waitOut(ctx, wait, nil, a.deadlineFor(target))
	}
	if err == nil && wait.yields {
		err = backoff.Sleep(ctx, yieldTime)
	}
	return a.noteWait(target, err)
}

// noteWait takes in how the wait for a target has ended.
func (a *acquisition) noteWait(target *target, err error) error {
	if target.optional && errors.Is(err, ErrDeadlock) {
		target.status, a.txn.skipsOptional = skipped, true
		return nil
	}
	a.waited = true
	return err
}

func skipOptional(targets []*target) {
	for _, target := range targets {
		if target.optional && target.status == wanted && target.held == nil {
			target.status = skipped
		}
	}
}

// deadlineFor returns the end of the wait for a target, through however many holders its lock passes.
func (a *acquisition) deadlineFor(target *target) time.Time {
	if a.awaited != target {
		a.awaited, a.deadline = target, a.txn.waitDeadline()
	}
	return a.deadline
}

// request sends one request for each target. A request in flight is not
// cancelled, since nobody would then know of the lock that it may take.
func (a *acquisition) request(ctx context.Context, targets []*target) error {
	t := a.txn
	err := t.db.store.WriteEach(context.WithoutCancel(ctx), len(targets),
		func(i int) store.Action {
			return targets[i].action(t.member.owner, t.lockNumber.Add(1), time.Now().Add(t.db.config.LockLease))
		},
		func(i int, receipt store.Receipt, err error) error {
			target := targets[i]
			if err := target.note(t, receipt, err); err != nil {
				return err
			}
			if target.status == conditionFailed || target.blocker != nil && a.policy != SkipLocked {
				return errBlocked
			}
			return ctx.Err()
		})
	for _, target := range targets {
		if target.held != nil {
			t.held.put(target.held)
		}
		if target.unanswered != nil {
			t.unsure[target.id] = target.Ref
		} else {
			delete(t.unsure, target.id)
		}
	}
	if errors.Is(err, errBlocked) {
		return ctx.Err()
	}
	return err
}

// unblock deals with the lock on the first of some open targets, or under SkipLocked with all.
func (a *acquisition) unblock(ctx context.Context, targets, open []*target) error {
	t := a.txn
	if a.policy == SkipLocked {
		return a.skip(ctx, open)
	}
	blocked := open[0]
	lock := blocked.blocker
	blocked.blocker = nil
	breaker := breaker{db: t.db, lock: lock}
	if gone, err := breaker.clear(ctx); gone || err != nil {
		return err
	}
	if a.policy == NoWait {
		return ErrLocked
	}
	if err := a.giveBack(ctx, targets[slices.Index(targets, blocked)+1:]); err != nil {
		return err
	}
	return a.noteWait(blocked, t.awaitRelease(ctx, &breaker, a.deadlineFor(blocked), blocked.optional))
}

func (a *acquisition) skip(ctx context.Context, open []*target) error {
	for _, target := range open {
		if target.blocker == nil {
			continue
		}
		breaker := breaker{db: a.txn.db, lock: target.blocker}
		gone, err := breaker.clear(ctx)
		if err != nil {
			return err
		}
		target.blocker = nil
		if !gone {
			target.status = skipped
		}
	}
	return nil
}

// giveBack releases the locks and claims that this acquisition has taken on some targets.
func (a *acquisition) giveBack(ctx context.Context, targets []*target) error {
	var locks []*heldLock
	for _, target := range targets {
		target.blocker = nil
		if target.held != nil && !target.heldBefore {
			locks = append(locks, target.held)
			target.held, target.status = nil, wanted
		}
	}
	_, err := a.txn.release(ctx, locks)
	a.dropClaims(targets)
	return err
}

func (a *acquisition) dropClaims(targets []*target) {
	for _, target := range targets {
		if target.held == nil {
			a.txn.db.locks.release(a.txn.member, target.id)
		}
	}
}
