package kv

import (
	"context"
	"maps"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
)

// commitReads commits a transaction that has written nothing. Reading its items again costs a fifth of checking them in a write.
func (t *Txn) commitReads(ctx context.Context, c *Commit) error {
	if err := t.Verify(ctx, *c); err != nil {
		return err
	}
	intact, err := t.releaseAll(ctx)
	if err != nil {
		return err
	}
	// A release whose reply was lost finds its lock gone too, so only the record can tell.
	if !intact {
		if err := t.heartbeat.confirm(ctx); err != nil {
			return err
		}
	}
	t.end(ctx, nil)
	return nil
}

// A Verification reads something again, and fails if it has changed. It returns the locks of the commits that may yet change it.
type Verification func(context.Context) ([]*Lock, error)

// Verify fails as Commit would if a check or a range no longer holds. It ignores the other Writes, and writes nothing.
func (t *Txn) Verify(ctx context.Context, c Commit) error {
	checks := func(ctx context.Context) (locks []*Lock, err error) {
		err = c.inBatches(func(writes []Write) error {
			found, err := t.verifyChecks(ctx, &c, writes)
			locks = append(locks, found...)
			return err
		})
		return locks, err
	}
	// The checks come last, so that an item which has kept its version stood so while the ranges were read.
	return t.verifyAll(ctx, c.VerifyRanges, checks)
}

// verifyAll runs the verifications that are not nil. If it has to wait for a commit, it then runs them
// all again, since another writer may meanwhile have moved that commit's row to a key that had no lock.
func (t *Txn) verifyAll(ctx context.Context, verifications ...Verification) error {
	verifications = slices.DeleteFunc(verifications, func(v Verification) bool { return v == nil })
	awaited := map[string]Found{}
	for _, verify := range verifications {
		locks, err := verify(ctx)
		if err != nil {
			return err
		}
		for _, lock := range locks {
			if t.mustAwait(lock) {
				awaited[lock.ID()] = Found{Lock: lock}
			}
		}
	}
	if len(awaited) == 0 {
		return nil
	}
	if err := t.settle(ctx, slices.Collect(maps.Values(awaited))); err != nil {
		return err
	}
	for _, verify := range verifications {
		if _, err := verify(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) verifyChecks(ctx context.Context, c *Commit, writes []Write) (locks []*Lock, _ error) {
	var (
		positions []int
		refs      []Ref
	)
	rejection := &store.RejectionError{Failed: map[int]attr.Item{}}
	attributes := []string{history[0]}
	for i := range writes {
		w := &writes[i]
		if !w.IsCheck() {
			continue
		}
		if held := t.held.get(w.ID()); held == nil || !held.exact {
			positions, refs, attributes = append(positions, i), append(refs, w.Ref), store.AppendAttributes(attributes, w.Condition)
		} else if item := withoutLock(held.stored); !store.Holds(w.Condition, item) {
			rejection.Failed[i] = item
		}
	}
	found, err := t.readChecked(ctx, refs, attributes, !t.HoldsLocks() && c.VerifyRanges == nil && c.Batches == nil)
	if err != nil {
		return nil, err
	}
	var failed []int
	for n, i := range positions {
		if !store.Holds(writes[i].Condition, found[n].Item) {
			failed = append(failed, i)
		} else if c.Strict && found[n].Lock != nil {
			locks = append(locks, found[n].Lock)
		}
	}
	if err := t.readFailed(ctx, writes, failed, rejection); err != nil {
		return nil, err
	}
	if len(rejection.Failed) > 0 {
		return nil, rejection
	}
	return locks, nil
}

// readFailed adds to a rejection the whole items of some Writes, of which the verification has read only a part.
func (t *Txn) readFailed(ctx context.Context, writes []Write, failed []int, rejection *store.RejectionError) error {
	if len(failed) == 0 {
		return nil
	}
	refs := make([]Ref, len(failed))
	for n, i := range failed {
		refs[n] = writes[i].Ref
	}
	found, err := t.Reader().Latest(ctx, refs, nil)
	for n, f := range found {
		rejection.Failed[failed[n]] = f.Item
	}
	return err
}

func (t *Txn) readChecked(ctx context.Context, refs []Ref, attributes []string, nothingElse bool) ([]Found, error) {
	switch {
	case len(refs) == 0:
		return nil, nil
	case len(refs) == 1 && nothingElse:
		// A lone item has nothing to be seen together with.
		from := Source{Table: refs[0].Table, Attributes: withKeys(attributes, refs)}
		return t.Reader().Get(ctx, from, refs[0].Key)
	default:
		return t.Reader().Latest(ctx, refs, attributes)
	}
}

// withKeys adds to a projection the key attributes of some items.
func withKeys(attributes []string, refs []Ref) []string {
	names := slices.Clip(attributes)
	for _, ref := range refs {
		for _, name := range ref.Table.Key {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
