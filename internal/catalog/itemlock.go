package catalog

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/support/backoff"
)

// The attributes of an item that is locked.
const (
	ownerAttribute = "owner"
	// expiresAttribute is in milliseconds since 1970, by the owner's clock.
	expiresAttribute = "expires"
)

// itemLock is the sole use of an item across processes. It is renewed in the
// background, so it expires soon after its process dies.
type itemLock struct {
	catalog *Catalog
	at      store.Location
	owner   attr.Value
	// notes are further attributes that tell others about the owner.
	notes attr.Item
	// disposable is set if the item is nothing but the lock.
	disposable bool
	// onLoss, if set, is called when another is found to have taken over.
	onLoss func()

	// waited is set if another had the item first.
	waited  bool
	expires atomic.Int64
	stop    func()
}

func (c *Catalog) newItemLock(at store.Location) *itemLock {
	return &itemLock{catalog: c, at: at, owner: attr.S(randomName())}
}

// unowned is the condition that nobody has an item's lock.
func unowned() store.Condition {
	return store.Or(store.Missing(ownerAttribute), store.Compare(expiresAttribute, store.Less, millis(time.Now())))
}

// mine is the condition that fences off a process that has lost its lock.
func (l *itemLock) mine() store.Condition { return store.Is(ownerAttribute, l.owner) }

func (l *itemLock) owns(item attr.Item) bool { return item.Get(ownerAttribute).Equal(l.owner) }

// live reports whether nobody else can have the item.
func (l *itemLock) live() bool { return time.Now().UnixMilli() < l.expires.Load() }

// acquire waits for the item, without end if wait is negative, and reports whether it got it.
func (l *itemLock) acquire(ctx context.Context, wait time.Duration) (bool, error) {
	started := time.Now()
	defer memory.Pause(ctx)()
	poll := backoff.Backoff{First: time.Millisecond, Longest: longestPoll}
	for {
		got, err := l.extend(ctx, store.Or(unowned(), l.mine()))
		if got {
			l.stop = l.catalog.keepAlive(l.renew)
			return true, nil
		}
		if err != nil {
			// The write may have been applied. If this fails too, the lock expires.
			_, _ = l.release(ctx)
			return false, err
		}
		l.waited = true
		sleep := poll.Next()
		if wait >= 0 {
			left := wait - time.Since(started)
			if left <= 0 {
				return false, nil
			}
			sleep = min(sleep, left)
		}
		if err := backoff.Sleep(ctx, sleep); err != nil {
			return false, err
		}
	}
}

// extend claims the item for one more lifetime, and reports whether the condition allowed it.
func (l *itemLock) extend(ctx context.Context, condition store.Condition) (bool, error) {
	expires := time.Now().Add(l.catalog.lockLifetime())
	applied, err := l.write(ctx, store.Action{
		Update:     &store.Changes{Set: l.notes.With(ownerAttribute, l.owner).With(expiresAttribute, millis(expires))},
		Condition:  condition,
		WasApplied: func(current attr.Item) store.Verdict { return verdict(l.owns(current)) },
	})
	if applied {
		l.expires.Store(expires.UnixMilli())
	}
	return applied, err
}

// renew reports whether there is still a lock to renew.
func (l *itemLock) renew(ctx context.Context) bool {
	if kept, err := l.extend(ctx, l.mine()); kept || err != nil {
		return true
	}
	l.expires.Store(0)
	if l.onLoss != nil {
		l.onLoss()
	}
	return false
}

// release frees the item even if ctx is cancelled, and reports whether it was still held.
func (l *itemLock) release(ctx context.Context) (bool, error) {
	if l.stop != nil {
		l.stop()
	}
	ctx, cancel := WithGrace(ctx)
	defer cancel()
	action := store.Action{
		Delete: l.disposable, Condition: l.mine(),
		WasApplied: func(current attr.Item) store.Verdict { return verdict(!l.owns(current)) },
	}
	if !l.disposable {
		action.Update = &store.Changes{Remove: []string{ownerAttribute, expiresAttribute}}
	}
	held, err := l.write(ctx, action)
	if errors.Is(err, store.ErrNoTable) {
		return false, nil
	}
	return held, err
}

// write is writeIf for the locked item.
func (l *itemLock) write(ctx context.Context, action store.Action) (bool, error) {
	action.Location = l.at
	return l.catalog.writeIf(ctx, action)
}
