package kv

import (
	"context"
	"errors"
	"time"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/support/backoff"
)

const (
	// longestPoll is the most time between two looks at a lock of another pool.
	longestPoll = 100 * time.Millisecond
	// A key that is handed on within a pool is never free for long enough for another pool to
	// take it. So after longestTurn, the next in the queue leaves it free for yieldTime.
	longestTurn = 3 * time.Second
	yieldTime   = longestPoll * 3 / 2
)

// waitDeadline returns the end of a wait that begins now, which is zero if there is no timeout.
func (t *Txn) waitDeadline() time.Time {
	if t.LockTimeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(t.LockTimeout)
}

// Await returns once a lock that a read has found is gone. With NoWait, it only clears away a lock whose owner is done with it.
func (t *Txn) Await(ctx context.Context, lock *Lock, policy WaitPolicy) error {
	return t.awaitUntil(ctx, lock, policy, t.waitDeadline())
}

// AwaitOptionally is Await for a caller that can go on regardless, as an Optional LockRequest does. It reports whether the lock is gone.
func (t *Txn) AwaitOptionally(ctx context.Context, lock *Lock) (gone bool, err error) {
	breaker := breaker{db: t.db, lock: lock}
	if gone, err := breaker.clear(ctx); gone || err != nil || t.skipsOptional {
		return gone, err
	}
	err = t.awaitRelease(ctx, &breaker, t.waitDeadline(), true)
	if errors.Is(err, ErrDeadlock) {
		t.skipsOptional = true
		return false, nil
	}
	return true, err
}

func (t *Txn) awaitUntil(ctx context.Context, lock *Lock, policy WaitPolicy, deadline time.Time) error {
	breaker := breaker{db: t.db, lock: lock}
	if t.owns(lock) {
		return t.releaseStray(ctx, &breaker)
	}
	if gone, err := breaker.clear(ctx); gone || err != nil {
		return err
	}
	if policy != Wait {
		return ErrLocked
	}
	return t.awaitRelease(ctx, &breaker, deadline, false)
}

// releaseStray releases a lock that a late request of the transaction's own has taken.
func (t *Txn) releaseStray(ctx context.Context, stray *breaker) error {
	stored, err := stray.read(ctx)
	if err == nil && stray.lock.isOn(stored) && t.held.get(stray.lock.ID()) == nil {
		_, err = t.db.release(ctx, []storedItem{{stray.lock.Location(), stored}})
	}
	return err
}

// awaitRelease waits for a lock to go. Unless its owner is in this pool, it polls, and breaks the lock once the owner has expired.
func (t *Txn) awaitRelease(ctx context.Context, breaker *breaker, deadline time.Time, optional bool) error {
	t.join(breaker.lock.Ref)
	wait, err := t.db.locks.watch(t.member, breaker.lock, optional)
	if wait == nil {
		return err
	}
	if !wait.polls {
		return t.waitOut(ctx, wait, nil, deadline)
	}
	return t.waitOut(ctx, wait, breaker.poll, deadline)
}

// waitOut blocks until a wait is over or poll, if set, reports that it is.
func (t *Txn) waitOut(ctx context.Context, wait *wait, poll func(context.Context) (bool, error), deadline time.Time) error {
	defer t.endWait(ctx)
	defer memory.Pause(ctx)()
	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	detection := time.NewTicker(detectionInterval)
	defer detection.Stop()
	detector := detector{txn: t}
	pauses := backoff.Backoff{First: 4 * time.Millisecond, Longest: longestPoll}

	for {
		var nextPoll <-chan time.Time
		if poll != nil {
			nextPoll = time.After(pauses.Next())
		}
		select {
		case <-wait.over:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return ErrTimeout
		case <-nextPoll:
			if gone, err := poll(ctx); gone || err != nil {
				return err
			}
		case <-detection.C:
			if t.heartbeat == nil {
				continue // Nobody waits for a transaction that has no locks.
			}
			if err := detector.check(ctx); err != nil {
				return err
			}
		}
	}
}

func (t *Txn) endWait(ctx context.Context) {
	t.db.locks.endWait(t.member)
	if t.heartbeat != nil {
		// If this fails, the next heartbeat withdraws the wait.
		_ = t.heartbeat.publish(ctx, edge{})
	}
}
