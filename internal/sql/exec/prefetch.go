package exec

import (
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

// errNotFetched ends the dry run of a row that needs keys which are not fetched
// yet. It leaves a BatchLookup only if that is itself within a dry run.
var errNotFetched = errors.New("monosql: keys are not fetched yet")

// prefetcher caches the rows of reads whose keys vary, and during a dry run
// collects the keys that those caches lack.
type prefetcher struct {
	tables *tableReader
	caches map[*planner.Read]*spanCache
	// misses is nil outside a dry run.
	misses *misses
}

// misses lists the caches that have keys to fetch.
type misses struct{ caches []*spanCache }

func (p *prefetcher) inDryRun() bool { return p.misses != nil }

// find returns the rows of some spans of a read, if they have all been fetched.
func (p *prefetcher) find(n *planner.Read, spans []value.Span, want demand) (rows []value.Row, found bool) {
	cache := entry(&p.caches, n)
	if cache.node == nil {
		*cache = spanCache{tables: p.tables, node: n, capacity: cacheBytes(p.tables.run.memory)}
	}
	rows, found = cache.find(spans, want, p.inDryRun())
	if !found && p.inDryRun() && len(cache.missing) > 0 && !slices.Contains(p.misses.caches, cache) {
		p.misses.caches = append(p.misses.caches, cache)
	}
	return rows, found
}

// has reports whether some spans of a read have all been fetched. It notes none that is missing.
func (p *prefetcher) has(n *planner.Read, spans []value.Span) (found bool) {
	if cache := p.caches[n]; cache != nil {
		_, found = cache.find(spans, demand{}, false)
	}
	return found
}

// collect runs work as a dry run, and has the keys that it lacks noted in m.
func (p *prefetcher) collect(m *misses, work func() error) error {
	outer := p.misses
	p.misses = m
	err := work()
	p.misses = outer
	return err
}

// suspend runs work with real reads, even within a dry run.
func (p *prefetcher) suspend(work func() error) error { return p.collect(nil, work) }
