package kv

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// breaker clears away one lock of another transaction, once that has committed, aborted or expired.
type breaker struct {
	db   *DB
	lock *Lock
	// aliveUntil is the owner's last known heartbeat.
	aliveUntil time.Time
}

func (b *breaker) expired() bool {
	// A transaction of this pool that has ended will send no more heartbeats.
	if id := b.lock.owner.id; strings.HasPrefix(id, b.db.id) {
		return !b.db.locks.has(id)
	}
	now := time.Now()
	return now.After(b.lock.expires) && now.After(b.aliveUntil)
}

// mayBeDone reports whether the owner's record is worth reading.
func (b *breaker) mayBeDone() bool {
	return b.expired() || b.lock.kind == loggedLock && !b.db.locks.has(b.lock.owner.id)
}

// poll is clear for a lock that was last seen some time ago.
func (b *breaker) poll(ctx context.Context) (gone bool, err error) {
	if b.mayBeDone() {
		return b.clear(ctx)
	}
	stored, err := b.read(ctx)
	return err == nil && !b.lock.isOn(stored), err
}

func (b *breaker) read(ctx context.Context) (attr.Item, error) {
	return b.db.store.Get(ctx, store.Source{Table: b.lock.Table.Name}, b.lock.Key)
}

// clear reports whether the lock is gone. It does not wait, and sends nothing while the owner is sure to be alive.
func (b *breaker) clear(ctx context.Context) (gone bool, err error) {
	if !b.mayBeDone() {
		return false, nil
	}
	gone, err = b.consultRecord(ctx)
	return gone, store.Harmless(ctx, err)
}

func (b *breaker) consultRecord(ctx context.Context) (gone bool, err error) {
	records := b.db.recordOf(b.lock.owner)
	record, err := records.read(ctx)
	if err != nil {
		return false, err
	}
	b.aliveUntil = record.expires()
	// An owner that ends well deletes its record, so the lock must be seen again after the record.
	stored, err := b.read(ctx)
	if err != nil || !b.lock.isOn(stored) {
		return err == nil, err
	}
	if state := record.state(); (state == noRecord || state == pending) && b.expired() {
		if record, err = records.abort(ctx, silentSince(record)); err != nil {
			return false, err
		}
	}
	switch record.state() {
	case committed:
		err = b.apply(ctx, record, stored)
	case aborted:
		_, err = b.db.release(ctx, []storedItem{{b.lock.Location(), stored}})
	default:
		return false, nil
	}
	if b.expired() && record.logSize().buckets > 0 {
		b.db.recoverLog(ctx, b.lock.owner, record)
	}
	return err == nil, err
}

// apply does to the item what a committed log says. A lock that the log does not name was only for a read, or came from a late request.
func (b *breaker) apply(ctx context.Context, record record, stored attr.Item) error {
	entries, err := b.db.logs.bucketWith(ctx, b.lock.owner, record, b.lock.ID())
	if err != nil {
		return err
	}
	if entry := entries.entry(b.lock.ID()); entry.lock == b.lock.text {
		return b.db.apply(ctx, 1, func(int) store.Action { return entry.action(record.version()) })
	}
	_, err = b.db.release(ctx, []storedItem{{b.lock.Location(), stored}})
	return err
}

// recoverLog finishes in the background the log of an owner that has expired.
// Writers would do so item by item, but a global index shows no row until then.
func (db *DB) recoverLog(ctx context.Context, o owner, record record) {
	if started, _ := db.logs.recovering.ContainsOrAdd(o.id, true); started {
		return
	}
	db.background.start(store.WithoutMeter(ctx), func(ctx context.Context) {
		// A role that may only read tries once.
		if err := db.finishLog(ctx, o, record); err != nil && !sqlerr.TableDenied.Matches(err) {
			db.logs.recovering.Remove(o.id)
		}
	})
}

func (db *DB) finishLog(ctx context.Context, o owner, record record) error {
	for n := 0; n < record.logSize().buckets && record.state() == committed; n++ {
		bucket, err := db.logs.read(ctx, o, n)
		if err != nil {
			return err
		}
		ids := slices.Collect(maps.Keys(bucket))
		if err := db.apply(ctx, len(ids), func(i int) store.Action { return new(bucket.entry(ids[i])).action(record.version()) }); err != nil {
			return err
		}
	}
	size := record.logSize()
	if record.state() != committed {
		var err error
		if size.pieces, err = db.logs.mostPieces(ctx, o, size.buckets); err != nil {
			return err
		}
	}
	return db.store.DeleteAll(ctx, o.home, size.keys(o))
}

// apply sends the actions of log entries. One is rejected if it has been applied already, and has no table if that was dropped since.
func (db *DB) apply(ctx context.Context, n int, action func(int) store.Action) error {
	return db.store.WriteEach(ctx, n, action, func(_ int, _ store.Receipt, err error) error {
		if isRejection(err) || errors.Is(err, store.ErrNoTable) {
			return nil
		}
		return err
	})
}

// storedItem is a locked item as DynamoDB has it.
type storedItem struct {
	store.Location
	stored attr.Item
}

// release takes the locks off some items. It reports whether each was still there.
func (db *DB) release(ctx context.Context, items []storedItem) (intact bool, err error) {
	var mutex sync.Mutex
	for intact = true; len(items) > 0 && err == nil; {
		sent := items
		items = nil
		err = db.store.WriteEach(ctx, len(sent), func(i int) store.Action { return releaseAction(sent[i].Location, sent[i].stored) },
			func(i int, _ store.Receipt, err error) error {
				rejection, rejected := errors.AsType[*store.RejectionError](err)
				if !rejected {
					return ignoreNoTable(err)
				}
				mutex.Lock()
				defer mutex.Unlock()
				if stored := rejection.Failed[0]; hasSameLock(stored, sent[i].stored) {
					items = append(items, storedItem{sent[i].Location, stored})
				} else {
					intact = false
				}
				return nil
			})
	}
	return intact, err
}

func ignoreNoTable(err error) error {
	if errors.Is(err, store.ErrNoTable) {
		return nil
	}
	return err
}
