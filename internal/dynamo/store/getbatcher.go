package store

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/support/slab"
)

const (
	// batchThreshold is how many point reads are under way before later ones are
	// batched, and how many requests are in flight before a batch waits for its turn.
	batchThreshold = 16
	// longestBatchWait keeps slow requests from holding up those behind them.
	longestBatchWait = time.Millisecond
)

// getBatcher merges concurrent point reads. Nearly all the CPU time of a point
// read goes to its request and not to its item. So once many are under way,
// later ones that come at about the same time are sent as one BatchGetItem.
type getBatcher struct {
	// reads counts the callers who have no answer yet, or have not yet woken to take it.
	reads atomic.Int64

	mu sync.Mutex
	// inFlight counts the requests.
	inFlight int
	// waking counts the callers who have an answer and are waiting for a processor. While there are
	// any, a batch loses little by waiting too, and is likely to gain their next reads.
	waking int
	// lastSize is how many keys the last batch had, which is the best guess for the next.
	lastSize int
	// open holds the batches that still accept keys.
	open map[sourceKey]*getBatch
	// queue holds the batches that are waiting for their turn, oldest first.
	queue []*getBatch
}

// sourceKey is a Source in a form that can be a map's key.
type sourceKey struct {
	table, attributes string
	eventual          bool
}

// getBatch is one BatchGetItem for several callers. A caller joins only before
// it is sent, so each read is as fresh as a request of its own would be.
type getBatch struct {
	source  sourceKey
	from    Source
	keys    []attr.Item
	pending map[string]*pendingKey
	room    slab.Of[pendingKey]
	// callers counts those who have joined and not left. They are waking once ended is set.
	callers int
	ended   bool
	// ready is closed when the batch may be sent, and done when its results are in.
	ready, done chan struct{}
	duration    time.Duration
}

// pendingKey is one key of a batch, and then its result.
type pendingKey struct {
	waiters int
	// answered is false if the request failed, or DynamoDB left the key unprocessed.
	answered bool
	item     attr.Item
	units    float64
}

// getWaiter is one caller's place in a batch.
type getWaiter struct {
	batch *getBatch
	key   *pendingKey
	// leader is set for the caller who opened the batch, and who sends it.
	leader bool
}

// join adds a key to a batch. If it reports false, the caller sends a request
// of its own at once, and calls finish afterwards.
func (g *getBatcher) join(from Source, key attr.Item) (getWaiter, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var source sourceKey
	busy := g.reads.Load() > batchThreshold
	if busy || len(g.open) > 0 {
		source = sourceKey{from.Table, strings.Join(from.Attributes, "\x00"), from.Eventual}
	}
	batch, found := g.open[source]
	if !found {
		if !busy {
			g.inFlight++
			return getWaiter{}, false
		}
		batch = g.openBatch(source, from)
		g.releaseDue()
	}
	waiter := getWaiter{batch: batch, key: batch.add(key), leader: !found}
	if len(batch.keys) == MaxBatchGet {
		g.flush(batch)
	}
	return waiter, true
}

func (g *getBatcher) openBatch(source sourceKey, from Source) *getBatch {
	batch := &getBatch{
		source: source, from: from, pending: make(map[string]*pendingKey, g.lastSize), keys: make([]attr.Item, 0, g.lastSize),
		ready: make(chan struct{}), done: make(chan struct{}),
	}
	if g.open == nil {
		g.open = map[sourceKey]*getBatch{}
	}
	g.open[source] = batch
	g.queue = append(g.queue, batch)
	return batch
}

// release gives a batch its turn, unless it has had it. Keys may still be added until flush.
func (g *getBatcher) release(batch *getBatch) {
	if i := slices.Index(g.queue, batch); i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
		g.inFlight++
		close(batch.ready)
	}
}

// flush releases a batch and closes it to further keys.
func (g *getBatcher) flush(batch *getBatch) {
	g.release(batch)
	if g.open[batch.source] == batch {
		delete(g.open, batch.source)
		g.lastSize = len(batch.keys)
	}
}

// releaseDue gives their turn to the oldest batches, as far as there is room for them.
func (g *getBatcher) releaseDue() {
	for len(g.queue) > 0 && g.inFlight < batchThreshold && g.waking == 0 {
		g.release(g.queue[0])
	}
}

// finish ends a request. The batch is nil unless callers are waiting for it.
func (g *getBatcher) finish(batch *getBatch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	if batch != nil {
		g.waking += batch.callers
		batch.ended = true
		close(batch.done)
	}
	g.releaseDue()
}

// leave is called by each caller who has waited for a batch, whether or not it has ended.
func (g *getBatcher) leave(batch *getBatch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	batch.callers--
	if batch.ended {
		g.waking--
		g.releaseDue()
	}
}

// awaitTurn waits until the leader may send its batch, and reports whether anybody else has joined.
func (g *getBatcher) awaitTurn(ctx context.Context, leader getWaiter) (shared bool) {
	timer := time.NewTimer(longestBatchWait)
	defer timer.Stop()
	select {
	case <-leader.batch.ready:
	case <-timer.C:
	case <-ctx.Done():
	}
	// Callers who are only waiting for a processor may join too. If there are none, this costs no time.
	runtime.Gosched()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flush(leader.batch)
	return len(leader.batch.keys) > 1 || leader.key.waiters > 1
}

func (b *getBatch) add(key attr.Item) *pendingKey {
	var room [usualIdentity]byte
	id := key.AppendIdentity(room[:0])
	pending := b.pending[string(id)]
	if pending == nil {
		pending = b.room.New()
		b.pending[string(id)], b.keys = pending, append(b.keys, key)
	}
	pending.waiters++
	b.callers++
	return pending
}

func (b *getBatch) await(ctx context.Context) error {
	if ctx.Done() == nil {
		<-b.done // This costs much less than a select.
		return nil
	}
	select {
	case <-b.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// find returns the place of an item or a key that DynamoDB has sent back, or nil.
func (b *getBatch) find(item attr.Item) *pendingKey {
	var room [usualIdentity]byte
	return b.pending[string(appendIdentity(room[:0], item, b.keys[0]))]
}

// fill hands out the items, and divides the units as DynamoDB counts them: by the 4 KB of each item.
func (b *getBatch) fill(reply *reply) {
	for _, pending := range b.pending {
		pending.answered, pending.units = true, 1
	}
	for _, key := range reply.unprocessed {
		if pending := b.find(key); pending != nil {
			pending.answered, pending.units = false, 0
		}
	}
	for _, item := range reply.items {
		if pending := b.find(item); pending != nil {
			pending.item, pending.units = item, unitsFor(item.Size(), readUnit)
		}
	}
	var total float64
	for _, pending := range b.pending {
		total += pending.units
	}
	for _, pending := range b.pending {
		pending.units *= reply.units / total
	}
}

// getBatched waits for a batch's answer. Without one it falls back on a request
// of the caller's own, which alone is retried and reports errors, so that no
// caller fails because of another.
func (s *Store) getBatched(ctx context.Context, w getWaiter, key attr.Item) (attr.Item, error) {
	batch := w.batch
	if w.leader {
		if !s.gets.awaitTurn(ctx, w) {
			defer s.gets.finish(nil)
			return s.getAlone(ctx, batch.from, key)
		}
		s.sendGetBatch(ctx, batch)
	}
	err := batch.await(ctx)
	if s.gets.leave(batch); err != nil {
		return nil, err
	}
	if !w.key.answered {
		return s.getAlone(ctx, batch.from, key)
	}
	MeterFrom(ctx).record(ctx, Request{
		Operation: "BatchGetItem", Table: batch.from.Table, Items: 1, Shared: true,
		ReadUnits: w.key.units / float64(w.key.waiters), Duration: batch.duration,
	})
	return w.key.item, nil
}

func (s *Store) sendGetBatch(ctx context.Context, batch *getBatch) {
	defer s.gets.finish(batch)
	began, c := time.Now(), batchGetCall(s.client, batch.from, batch.keys)
	if s.client.attempt(WithoutMeter(ctx), c) == nil {
		batch.duration = time.Since(began)
		batch.fill(c.reply)
	}
}
