// Package kv makes transactions out of DynamoDB's conditional writes. It reads,
// locks and commits items, and knows nothing of the rows that they hold.
//
// Every item is read through a [Reader], which hides what is not committed, and
// written through [Txn.Commit], which is atomic at any size.
// docs/internals/locking.md specifies the protocol.
package kv

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/support/panics"
)

// Config tunes a DB. A zero field takes its default.
type Config struct {
	// LockLease is how long a lock outlives its owner's last sign of life. The default is 10 seconds.
	LockLease time.Duration
}

// DB is what the transactions of one pool share. It is safe for concurrent use.
type DB struct {
	store  *store.Store
	config Config
	// id is random, and begins the id of each of the pool's transactions.
	id string

	locks    lockTable
	logs     *logStore
	versions *ownVersions
	deletes  deleteTracker
	ranges   rangeLists

	background background
}

// poolIDLength gives a pool's id 50 random bits.
const poolIDLength = 10

// New returns a DB. It sends no request.
func New(s *store.Store, config Config) *DB {
	config.LockLease = cmp.Or(config.LockLease, 10*time.Second)
	db := &DB{store: s, config: config, id: rand.Text()[:poolIDLength], logs: newLogStore(s), versions: newOwnVersions(), ranges: newRangeLists(s)}
	db.background.lifetime, db.background.stop = context.WithCancel(context.Background())
	return db
}

// Store returns the store that the items are in.
func (db *DB) Store() *store.Store { return db.store }

// Close gives the work that is left in the background a little time, and then stops it.
// Other processes finish what it leaves undone.
func (db *DB) Close() { db.background.close() }

// background runs work that must go on after its statement has been cancelled.
type background struct {
	// mutex orders the start of a task before or after close.
	mutex    sync.Mutex
	closed   bool
	lifetime context.Context //nolint:containedctx // It bounds the tasks.
	stop     context.CancelFunc
	tasks    sync.WaitGroup
}

// start runs a task with the values of ctx, but without its cancellation or
// its caps on cost. The channel is closed when the task has ended.
func (b *background) start(ctx context.Context, task func(context.Context)) <-chan struct{} {
	done := make(chan struct{})
	ctx, cancel := context.WithCancel(context.WithoutCancel(store.WithoutCaps(ctx)))
	run := func() {
		defer close(done)
		defer cancel()
		defer context.AfterFunc(b.lifetime, cancel)()
		// A task that panics leaves locks behind, which expire like those of a dead process.
		_ = panics.Guard(func() error { task(ctx); return nil })
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		cancel()
		go run()
	} else {
		b.tasks.Go(run)
	}
	return done
}

// finish runs a task to its end, and waits for it unless ctx is done first.
func (b *background) finish(ctx context.Context, task func(context.Context)) {
	select {
	case <-b.start(ctx, task):
	case <-ctx.Done():
	}
}

func (b *background) close() {
	const grace = 2 * time.Second
	b.mutex.Lock()
	b.closed = true
	b.mutex.Unlock()
	defer time.AfterFunc(grace, b.stop).Stop()
	b.tasks.Wait()
	b.stop()
}
