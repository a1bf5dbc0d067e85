package server

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/monosql/monosql/internal/sql/infoschema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// registry holds a server's connections.
type registry struct {
	open sync.WaitGroup
	mu   sync.Mutex
	byID map[uint64]*connection
}

// add gives the connection a random id. Behind a load balancer a KILL may reach
// another server, where a counter would have given the same id to someone else.
func (r *registry) add(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c.id == 0 || r.byID[uint64(c.id)] != nil {
		c.id = rand.Uint32N(math.MaxInt32)
	}
	if r.byID == nil {
		r.byID = map[uint64]*connection{}
	}
	r.byID[uint64(c.id)] = c
	r.open.Add(1)
}

func (r *registry) remove(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, uint64(c.id))
	r.open.Done()
}

func (r *registry) find(id uint64) *connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.byID)
}

func (r *registry) all() []*connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.byID))
}

// peers are the connections of one user, or for root those of all.
type peers struct {
	registry *registry
	user     string
}

func (p peers) include(a activity) bool { return a.user == p.user || p.user == Root && a.user != "" }

func (p peers) Processes() (processes []infoschema.Process) {
	for _, c := range p.registry.all() {
		if a := c.status.current(); p.include(a) {
			processes = append(processes, infoschema.Process{
				ID: uint64(c.id), User: a.user, Host: c.RemoteAddr().String(), Database: a.database, Statement: a.statement, Time: time.Since(a.since),
				Attributes: a.attributes, AwaitsMemory: c.memory.Waiting(),
			})
		}
	}
	slices.SortFunc(processes, func(a, b infoschema.Process) int { return cmp.Compare(a.ID, b.ID) })
	return processes
}

func (p peers) Kill(id uint64, queryOnly bool) error {
	switch c := p.registry.find(id); {
	case c == nil:
		return sqlerr.UnknownThread.New("Unknown thread id: %d", id)
	case !p.include(c.status.current()):
		return sqlerr.KillDenied.New("You are not owner of thread %d", id)
	case queryOnly:
		c.status.cancelCommand()
	default:
		c.close(errKilled)
	}
	return nil
}
