package store

import (
	"context"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// WriteBatch sends up to MaxBatchWrite unconditional puts and deletes of one
// table, each on its own. It reports which are known to be applied.
func (s *Store) WriteBatch(ctx context.Context, permit Permit, actions Actions) ([]bool, error) {
	pending, applied := actions, make([]bool, actions.Len())
	for retry := s.retrier(); ; {
		c := batchWriteCall(s.client, pending)
		c.Retry = pending.Len() < actions.Len()
		w := write{store: s, Writes: Writes{Permit: permit}, call: c}
		if err := w.run(ctx); err != nil {
			return applied, err
		}
		undone := map[string]bool{}
		for _, item := range c.reply.unprocessed {
			undone[string(appendIdentity(nil, item, actions.At(0).Key))] = true
		}
		var left List
		for i := range applied {
			applied[i] = len(undone) == 0 || !undone[string(actions.At(i).Key.AppendIdentity(nil))]
			if !applied[i] {
				left = append(left, actions.At(i).kept())
			}
		}
		if len(left) == 0 {
			return applied, nil
		}
		pending = left
		if !retry.afterPart(ctx, c, throttled) {
			return applied, explain(ctx, c.Request, errUnprocessed)
		}
	}
}

// kept returns a copy that outlasts Actions.At.
func (a *Action) kept() Action {
	kept := *a
	kept.Key, kept.Put = slices.Clone(a.Key), slices.Clone(a.Put)
	return kept
}

// DeleteAll deletes some items of a table, with no condition.
func (s *Store) DeleteAll(ctx context.Context, table string, keys []attr.Item) error {
	batches := slices.Collect(slices.Chunk(keys, MaxBatchWrite))
	return s.Parallel(ctx, len(batches), func(ctx context.Context, i int) error {
		deletions := make(List, len(batches[i]))
		for n, key := range batches[i] {
			deletions[n] = Action{Location: Location{table, key}, Delete: true}
		}
		_, err := s.WriteBatch(ctx, nil, deletions)
		return err
	})
}
