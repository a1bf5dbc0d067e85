package exec

import (
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

const (
	// batchRows is the most rows whose keys are fetched together.
	batchRows = 1000
	// maxRounds bounds the dry runs of one batch. A round fetches the keys that the last one's rows led to.
	maxRounds = 16
)

// batchLookup gives each row of a batch a dry run, in which a read that lacks a
// key notes the key and gives up. Then it fetches all the noted keys at once, and
// tries those rows again. Only keys that evaluation really reaches are fetched,
// so CASE and AND stay lazy, and subqueries and joins nest to any depth.
//
// A dry run leaves no warnings. It has no other effects either, because the
// planner batches nothing that is volatile.
type batchLookup struct {
	run   *run
	node  *planner.BatchLookup
	input Rows
	// sole is the one read that opening the right side makes, if it is that simple.
	sole *planner.Read
	// served is set once copies of tables answer all the reads whose keys it would fetch.
	served bool
	// transient is set if the input reuses its rows.
	transient bool
	size      int
	// queue holds rows of the input, of which the first ready have their keys.
	queue               []value.Row
	ready               int
	started, inputEnded bool
	// inputErr is reported after the rows that came before it.
	inputErr error
	// filled lists the caches that this operator has fetched into.
	filled []*spanCache
	queued memory.Peak
}

func openBatchLookup(r *run, n *planner.BatchLookup, base value.Row, want demand) (Rows, error) {
	input, err := r.start(n.Input, base, want)
	if err != nil {
		return nil, err
	}
	b := &batchLookup{run: r, node: n, input: input, sole: soleRead(n.Right), size: batchRows, transient: want.transient}
	b.checkServed()
	if want.rows > 0 {
		b.size = min(want.rows, batchRows)
	}
	return b, nil
}

func soleRead(node planner.Node) *planner.Read {
	switch n := node.(type) {
	case *planner.Read:
		return n
	case *planner.Filter:
		return soleRead(n.Input)
	case *planner.Hash:
		return soleRead(n.Input)
	}
	return nil
}

func (b *batchLookup) Close() {
	b.input.Close()
	b.queued.Repay(b.run.memory)
}

func (b *batchLookup) Next() (value.Row, error) {
	if len(b.queue) == 0 && !b.inputEnded && (b.started || b.served) {
		if row, passes, err := b.passThrough(); passes {
			return row, err
		}
	}
	if b.ready == 0 {
		if err := b.nextBatch(); err != nil {
			return nil, err
		}
	}
	if b.ready == 0 {
		return nil, b.inputErr
	}
	row := b.queue[0]
	b.queue, b.ready = b.queue[1:], b.ready-1
	return row, nil
}

// passThrough takes a row of the input, and queues it unless its keys are at hand. That spares most rows of a large join a copy.
func (b *batchLookup) passThrough() (_ value.Row, passes bool, _ error) {
	if !b.served && (b.sole == nil || b.sole.AsksSubquery) {
		return nil, false, nil
	}
	row, err := b.input.Next()
	if row == nil || err != nil || b.served || b.hasKeysOf(row) {
		return row, true, err
	}
	b.enqueue(row)
	return nil, false, nil
}

// hasKeysOf leaves any warning or error to the row's real evaluation.
func (b *batchLookup) hasKeysOf(row value.Row) bool {
	var lacks bool
	_, _ = b.run.env.CollectWarnings(func() error {
		spans, _, err := b.run.tables.spansOf(b.sole, row)
		lacks = err != nil || !b.run.prefetch.has(b.sole, spans)
		return nil
	})
	return !lacks
}

func (b *batchLookup) enqueue(row value.Row) {
	if b.transient {
		row = slices.Clone(row)
	}
	b.queue = append(b.queue, row)
}

// checkServed is asked between batches, since only a fetch or another operator makes a copy.
func (b *batchLookup) checkServed() {
	if b.sole != nil {
		b.served = b.run.copies.of(b.sole) != nil
	} else if b.node.Right == nil && b.run.plan.AllowScan {
		b.served = b.run.copies.serveSubqueries()
	}
}

func (b *batchLookup) nextBatch() error {
	defer b.checkServed()
	for bytes := int64(0); !b.inputEnded && len(b.queue) < b.size && bytes <= cacheBytes(b.run.memory); {
		row, err := b.input.Next()
		if errors.Is(err, errNotFetched) {
			return err
		}
		b.inputEnded, b.inputErr = row == nil, err
		if row != nil {
			b.enqueue(row)
			bytes += int64(memory.RowBytes(row))
		}
		if err := b.queued.Reach(b.run.memory, bytes); err != nil {
			return err
		}
	}
	for _, cache := range b.filled {
		cache.makeRoom()
	}
	first := !b.started
	b.started, b.ready, b.size = true, len(b.queue), min(2*b.size, batchRows)
	if b.run.prefetch.inDryRun() && first {
		// The keys of a first batch travel with those of the outer BatchLookup's other rows.
		if pending := b.dryRun(b.all()); len(pending) > 0 {
			return errNotFetched
		}
		return nil
	}
	return b.fetch()
}

func (b *batchLookup) all() []int {
	positions := make([]int, len(b.queue))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// fetch gets the keys of the queue's rows, or of as many as the caches hold.
func (b *batchLookup) fetch() error {
	missed := &misses{}
	defer func() {
		for _, cache := range missed.caches {
			cache.forget()
		}
	}()
	return b.run.prefetch.collect(missed, func() error { return b.fetchRounds(missed) })
}

func (b *batchLookup) fetchRounds(missed *misses) error {
	pending, full := b.all(), false
	for range maxRounds {
		pending = b.dryRun(pending)
		if len(missed.caches) == 0 {
			break
		}
		if full {
			b.ready = max(pending[0], 1)
			b.size = b.ready
			break
		}
		for _, cache := range missed.caches {
			if err := cache.fetch(); err != nil {
				return err
			}
			full = full || cache.full()
			if !slices.Contains(b.filled, cache) {
				b.filled = append(b.filled, cache)
			}
		}
		missed.caches = missed.caches[:0]
	}
	return nil
}

// dryRun returns the positions of the rows that still lack keys. It stops at any
// other error, which the row's real evaluation will meet again and report.
func (b *batchLookup) dryRun(positions []int) []int {
	defer b.run.profile.endDryRun(b.run.profile.beginDryRun())
	pending := positions[:0]
	for _, at := range positions {
		_, err := b.run.env.CollectWarnings(func() error { return b.evaluate(b.queue[at]) })
		if errors.Is(err, errNotFetched) {
			pending = append(pending, at)
		} else if err != nil {
			break
		}
	}
	return pending
}

// evaluate does for one row what the operator above will do.
func (b *batchLookup) evaluate(row value.Row) error {
	r := b.run
	switch {
	case b.sole != nil && r.copies.of(b.sole) != nil:
		return nil
	case b.sole != nil:
		spans, _, err := r.tables.spansOf(b.sole, row)
		if _, found := r.prefetch.find(b.sole, spans, demand{}); !found {
			return errNotFetched
		}
		return err
	case b.node.Right != nil:
		return r.each(b.node.Right, row, demand{}, func(value.Row) error { return nil })
	}
	var pending error
	for _, e := range b.node.Values {
		if _, err := e.Eval(r.env, row); errors.Is(err, errNotFetched) {
			pending = err
		} else if err != nil && pending == nil {
			return err
		}
	}
	return pending
}
