package kv

import (
	"context"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// resolver turns items as DynamoDB stores them into what is committed. It serves one read.
type resolver struct {
	Reader
	// latest is set if the items came from TransactGetItems.
	latest  bool
	records map[string]record

	// logsUsed has a lock of each owner whose log gave an item, and changed is set if an item was read again and had moved on.
	logsUsed map[string]*Lock
	changed  bool
}

// resolve is the one function through which every item that is read passes.
func (r *resolver) resolve(ctx context.Context, stored []attr.Item, tableOf func(int) *Table) ([]Found, error) {
	found := make([]Found, len(stored))
	var (
		doubtful []int
		refs     []Ref
	)
	for i, item := range stored {
		lock := lockOn(tableOf(i), item)
		if lock == nil {
			found[i].Item = item
			continue
		}
		var (
			sure bool
			err  error
		)
		if found[i], sure, err = r.resolveLocked(ctx, item, lock); err != nil {
			return nil, err
		}
		if !sure {
			doubtful, refs = append(doubtful, i), append(refs, lock.Ref)
		}
	}
	if len(doubtful) == 0 {
		return found, nil
	}
	return found, r.readAgain(ctx, found, doubtful, refs)
}

// resolveLocked reports false if the item's content counts only if it still has the same lock.
func (r *resolver) resolveLocked(ctx context.Context, stored attr.Item, lock *Lock) (_ Found, sure bool, _ error) {
	asStored := Found{Item: withoutLock(stored), Lock: lock}
	switch {
	case r.self != "" && lock.owner.id == r.self:
		return Found{Item: asStored.Item}, true, nil
	case r.db.locks.isBeforeCommitPoint(lock.owner.id):
		return asStored, true, nil
	case lock.kind != loggedLock:
		return asStored, r.latest || !r.careful, nil
	}
	record, err := r.record(ctx, lock.owner)
	if err != nil || record.state() != committed {
		// The owner may have finished since, and a late request may have made its record again.
		return asStored, false, err
	}
	entries, err := r.db.logs.bucketWith(ctx, lock.owner, record, lock.ID())
	if b := (breaker{db: r.db, lock: lock, aliveUntil: record.expires()}); err == nil && b.expired() {
		r.db.recoverLog(ctx, lock.owner, record)
	}
	entry := entries.entry(lock.ID())
	if entry.lock != lock.text {
		return asStored, entries != nil, err
	}
	if r.logsUsed == nil {
		r.logsUsed = map[string]*Lock{}
	}
	r.logsUsed[lock.owner.id] = lock
	return Found{Item: entry.content(record.version())}, true, nil
}

func (r *resolver) record(ctx context.Context, o owner) (record, error) {
	if known, ok := r.records[o.id]; ok {
		return known, nil
	}
	read, err := r.db.recordOf(o).read(ctx)
	if r.records == nil {
		r.records = map[string]record{}
	}
	r.records[o.id] = read
	return read, err
}

// readAgain replaces each doubtful item that has lost its lock with what is there now.
func (r *resolver) readAgain(ctx context.Context, found []Found, doubtful []int, refs []Ref) error {
	stored, _, err := r.db.transactGet(ctx, refs, nil)
	if err != nil {
		return err
	}
	var (
		moved []int
		items []attr.Item
	)
	for n, i := range doubtful {
		if !found[i].Lock.isOn(stored[n]) {
			moved, items = append(moved, n), append(items, stored[n])
		}
	}
	r.changed = r.changed || len(moved) > 0
	fresh := resolver{Reader: r.Reader, latest: true}
	again, err := fresh.resolve(ctx, items, func(i int) *Table { return refs[moved[i]].Table })
	for i := range again {
		found[doubtful[moved[i]]] = again[i]
	}
	return err
}
