package exec

import (
	"context"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/scanguard"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
)

// run is one execution of a plan: what its operators share, and the means to open them.
type run struct {
	ctx  context.Context //nolint:containedctx // A run lives as long as its statement does.
	plan *planner.Plan
	env  *expr.Env
	// memory is the run's share of the statement's account.
	memory *memory.Account
	disk   *spill.Disk
	// frames holds the current row of each block that another block refers to.
	frames []value.Row
	found  *Found

	tables     tableReader
	copies     copies
	prefetch   prefetcher
	subqueries subqueries
	recursions recursions
	hashes     map[planner.Node]*resultCache[*hashTable]
	// profile is nil except under EXPLAIN ANALYZE.
	profile *profile

	orderedScans, scansChecked bool
	steps                      int
	opened                     []Rows
}

// Query starts a plan that returns rows, which may be kept unless it LendsRows.
func Query(ctx context.Context, plan *planner.Plan, data *storage.Statement, settings Settings) (Rows, error) {
	r := newRun(ctx, plan, data, settings)
	rows, err := r.open(plan.Root)
	if err != nil {
		r.copies.close()
		return nil, err
	}
	if !plan.AllowScan {
		return rows, nil
	}
	return &stream{next: rows.Next, input: rows, release: r.copies.close}, nil
}

func newRun(ctx context.Context, plan *planner.Plan, data *storage.Statement, settings Settings) *run {
	r := &run{
		ctx: ctx, plan: plan, env: settings.Env, memory: settings.Memory.For("the query"), disk: settings.Disk,
		frames: make([]value.Row, plan.Frames), orderedScans: settings.OrderedScans, found: settings.Found,
	}
	r.tables = tableReader{run: r, data: data, storageOf: settings.StorageOf, eventual: settings.Eventual}
	r.copies.tables, r.prefetch.tables = &r.tables, &r.tables
	r.subqueries.run = r
	r.recursions.maxDepth = settings.MaxRecursion
	r.env.Host = &r.subqueries
	return r
}

// open starts the root of a query, or the source of a write.
func (r *run) open(node planner.Node) (Rows, error) {
	if err := r.checkScans(); err != nil {
		return nil, err
	}
	want := demand{transient: node == r.plan.Root && LendsRows(r.plan)}
	if r.orderedScans {
		want.order = keyOrder
	}
	*r.found = Found{Partial: true}
	rows, err := r.start(node, nil, want)
	if err != nil {
		return nil, err
	}
	if !r.plan.CountsAll {
		rows = &counted{rows, r.found}
	}
	r.opened = append(r.opened, rows)
	return rows, nil
}

// close stops all that open started.
func (r *run) close() {
	for _, rows := range r.opened {
		rows.Close()
	}
	r.memory.Release()
}

// room returns a place for what an operator keeps, which spills if it must.
func (r *run) room(node planner.Node, purpose string) spill.Room {
	return r.roomIn(r.memory.For(purpose), node)
}

func (r *run) roomIn(held *memory.Account, node planner.Node) spill.Room {
	return spill.Room{Context: r.ctx, Memory: held, Disk: r.disk, Written: r.profile.spilledBy(node)}
}

// checkScans applies the scan guard before the statement's first read.
func (r *run) checkScans() error {
	if r.scansChecked {
		return nil
	}
	err := scanguard.Check(r.plan, r.env)
	r.scansChecked = err == nil
	return err
}

// start opens an operator on a base, which is nil for the first table of a block.
func (r *run) start(node planner.Node, base value.Row, want demand) (Rows, error) {
	if r.profile == nil {
		return openOperator(r, node, base, want)
	}
	rows, err := r.profile.timed(node, func() (Rows, error) { return openOperator(r, node, base, want) })
	if err != nil {
		return nil, err
	}
	return transform(rows, func(row value.Row) (value.Row, error) {
		r.profile.countRow(node)
		return row, nil
	}), nil
}

// transformed opens an operator's input and transforms it.
func (r *run) transformed(input planner.Node, base value.Row, want demand, change func(value.Row) (value.Row, error)) (Rows, error) {
	rows, err := r.start(input, base, want)
	if err != nil {
		return nil, err
	}
	return transform(rows, change), nil
}

// each runs an operator to its end.
func (r *run) each(node planner.Node, base value.Row, want demand, visit func(value.Row) error) error {
	rows, err := r.start(node, base, want)
	if err != nil {
		return err
	}
	defer rows.Close()
	for n := 0; !want.exact || n < want.rows; n++ {
		row, err := rows.Next()
		if row == nil || err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// checkCancelled looks at the context now and then, for work that sends no requests.
func (r *run) checkCancelled() error {
	r.steps++
	if r.steps%1024 == 0 {
		return r.ctx.Err()
	}
	return nil
}

// entry returns what a map has for a key, which it is given first if need be.
func entry[K comparable, V any](m *map[K]*V, key K) *V {
	v := (*m)[key]
	if v == nil {
		if *m == nil {
			*m = map[K]*V{}
		}
		v = new(V)
		(*m)[key] = v
	}
	return v
}
