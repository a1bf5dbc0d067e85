package kv

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/support/cache"
)

// rangePause is how long a pool leaves a table's range locks alone after a request for them has failed.
const rangePause = time.Second

// rangeLists reads and writes the item in which each table lists its range locks. One item bears
// far fewer requests than a table does, so it is done without for a while rather than waited for.
type rangeLists struct {
	store *store.Store
	// pausedUntil is by DynamoDB table.
	pausedUntil *lru.Cache[string, time.Time]
}

func newRangeLists(s *store.Store) rangeLists {
	const remembered = 1024
	return rangeLists{s, cache.New[string, time.Time](remembered)}
}

func rangeListOf(t *Table) Ref {
	home := &Table{Name: t.Home, Key: []string{schema.BookkeepingKey}, Home: t.Home}
	return Ref{home, codec.BookkeepingKey(codec.RangeLocks, 0, 0, []byte(t.Name))}
}

func (r rangeLists) isPaused(t *Table) bool {
	until, _ := r.pausedUntil.Get(t.Name)
	return time.Now().Before(until)
}

// once returns a context in which a request for a table's list is not sent again if it fails.
func (r rangeLists) once(ctx context.Context, t *Table) (context.Context, context.CancelFunc) {
	attempt, cancel := context.WithCancel(ctx)
	return store.WithMeter(attempt, &store.Meter{Observe: func(_ context.Context, request store.Request) {
		if request.Err != nil && attempt.Err() == nil {
			r.pausedUntil.Add(t.Name, time.Now().Add(rangePause))
			cancel()
		}
	}}), cancel
}

func (r rangeLists) read(ctx context.Context, t *Table) (locks []RangeLock) {
	if r.isPaused(t) {
		return nil
	}
	ctx, cancel := r.once(ctx, t)
	defer cancel()
	item, _ := r.store.Get(ctx, store.Source{Table: t.Home}, rangeListOf(t).Key)
	for _, a := range item {
		if lock, ok := parseRangeLock(t, a); ok {
			locks = append(locks, lock)
		}
	}
	return locks
}

// put replaces whatever lock the same owner has in the list.
func (r rangeLists) put(ctx context.Context, lock RangeLock) {
	set := &store.Changes{Set: attr.Item{lock.attribute()}}
	r.write(ctx, lock.table, store.Action{Location: rangeListOf(lock.table).Location(), Update: set, Idempotent: true})
}

func (r rangeLists) remove(ctx context.Context, lock RangeLock) {
	r.write(ctx, lock.table, lock.removal())
}

func (r rangeLists) write(ctx context.Context, t *Table, action store.Action) {
	ctx, cancel := r.once(ctx, t)
	defer cancel()
	_, _ = r.store.Write(ctx, nil, action)
}
