package simulation

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/support/backoff"
	"github.com/monosql/monosql/internal/test/testdb"
)

// process is a pool that shares nothing with the others but DynamoDB. It is
// frozen or killed now and then, and a new one takes a dead one's place.
type process struct {
	world  *world
	random *rand.Rand
	// pessimistic is the pool's monosql_transaction_mode, and limited is set if it keeps the default limit on rows.
	pessimistic, limited bool
	// leasesIDs is set if the pool reserves AUTO_INCREMENT ids in blocks.
	leasesIDs bool
	// spills is set if the pool has too little memory for a large write.
	spills bool

	mu   sync.Mutex
	life *life
}

// life is one pool, from its opening to its death.
type life struct {
	*testdb.DB
	ctx  context.Context
	kill context.CancelFunc
	// operations are those under way.
	operations sync.WaitGroup
}

func newProcess(w *world, number int) *process {
	p := &process{world: w, random: w.random(-1 - number), pessimistic: number%2 == 1, limited: number == int(w.seed/2%processes)}
	p.leasesIDs, p.spills = number >= processes/2, (number+int(w.seed%3))%3 == 0
	p.life = p.start()
	return p
}

func (p *process) start() *life {
	parameters := []string{testdb.Scans}
	if p.pessimistic {
		parameters = append(parameters, "monosql_transaction_mode=pessimistic")
	}
	if !p.limited {
		parameters = append(parameters, "monosql_max_transaction_rows=0")
	}
	if p.leasesIDs {
		parameters = append(parameters, "maxIDBlock=1000")
	}
	if p.spills {
		parameters = append(parameters, testdb.Spilling)
	}
	config := p.world.server.Config(parameters...)
	config.Lease, config.AttemptTimeout, config.RetryDeadline = lease, attemptTimeout, retryDeadline
	config.BackfillRate = 100 // A small table then takes several pages, between which to die.
	l := &life{DB: p.world.server.OpenConfig(config)}
	l.ctx, l.kill = context.WithCancel(p.world.t.Context())
	l.Network.SetFaults(flaky.Faults{Seed: p.random.Uint64(), LostRequest: 0.02, LostReply: 0.02, Late: 0.02, LateBy: lateBy})
	return l
}

// enter returns the present life, whose operations the caller must mark done.
func (p *process) enter() *life {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.life.operations.Add(1)
	return p.life
}

// suffer stops the process between two of its requests, again and again, until ctx ends.
func (p *process) suffer(ctx context.Context) {
	const mostRequests = 2500
	defer func() { p.bury(p.life) }()
	for dies := p.random.IntN(2) == 0; ; dies = !dies {
		stopAfter := p.life.Network.FreezeAfter
		if dies {
			stopAfter = p.life.Network.DieAfter
		}
		halt := stopAfter(p.random.IntN(mostRequests))
		select {
		case <-halt.Reached:
		case <-ctx.Done():
			return
		}
		if dies {
			p.world.count("deaths", 1)
			p.restart()
		} else {
			// It is long enough to lose its locks, and its turn at a schema change.
			p.world.count("freezes", 1)
			_ = backoff.Sleep(ctx, lockLease+time.Duration(p.random.Int64N(int64(lease))))
			halt.End()
		}
	}
}

func (p *process) restart() {
	dead, next := p.life, p.start()
	p.mu.Lock()
	p.life = next
	p.mu.Unlock()
	p.bury(dead)
}

// bury returns once none of a pool's requests can arrive any more.
func (p *process) bury(l *life) {
	l.kill()
	l.operations.Wait()
	if err := l.Close(); err != nil {
		p.world.t.Error(err)
	}
	l.Network.Wait()
	calls := l.Network.Counts()
	p.world.count("requests", calls.Calls)
	p.world.count("requests lost", calls.LostRequests)
	p.world.count("requests late", calls.Late)
	p.world.count("replies lost", calls.LostReplies)
}
