package kv

import (
	"context"
	"slices"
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

func (r rangeLists) write(ctx context.Context, t *Table, action store.Action) error {
	ctx, cancel := r.once(ctx, t)
	defer cancel()
	_, err := r.store.Write(ctx, nil, action)
	return err
}

// update puts a lock in its table's list, in place of any that has the same owner. With no intervals, it removes that.
func (l RangeLock) update() store.Action {
	changes := &store.Changes{Remove: []string{l.owner.id}}
	if len(l.Intervals) > 0 {
		fields := attr.Item{{Value: integer(l.expires.UnixMilli())}, {Value: attr.S(l.owner.home)}}
		for _, i := range l.Intervals {
			fields = append(fields, attr.Attribute{Value: attr.B(i.Low)}, attr.Attribute{Value: attr.B(i.High)})
		}
		changes = &store.Changes{Set: attr.Item{{Name: l.owner.id, Value: attr.Value{Kind: attr.List, Elements: fields}}}}
	}
	return store.Action{Location: rangeListOf(l.table).Location(), Update: changes, Idempotent: true}
}

// parseRangeLock reports false of an attribute that is no lock, such as the item's key.
func parseRangeLock(table *Table, a attr.Attribute) (RangeLock, bool) {
	fields := a.Value.Elements
	if len(fields) < 2 || len(fields)%2 != 0 {
		return RangeLock{}, false
	}
	lock := RangeLock{table: table, owner: owner{a.Name, string(fields[1].Value.Data)}, expires: time.UnixMilli(int64(integerIn(fields[0].Value)))}
	for bounds := range slices.Chunk(fields[2:], 2) {
		lock.Intervals = append(lock.Intervals, Interval{bounds[0].Value.Data, bounds[1].Value.Data})
	}
	return lock, true
}
