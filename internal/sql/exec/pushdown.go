package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
)

// pushdown is the work of the operators above a read that the storage does in their
// place, so that a transaction tracks or locks only the rows that its statement takes.
type pushdown struct {
	conditions []*planner.Scalar
	// order has only columns.
	order []planner.SortKey
}

// filteredRead returns the read that a node is, or that it filters, unless its spans vary.
func filteredRead(node planner.Node) (read *planner.Read, conditions []*planner.Scalar, ok bool) {
	if filter, ok := node.(*planner.Filter); ok {
		node, conditions = filter.Input, filter.Conditions
	}
	read, ok = node.(*planner.Read)
	return read, conditions, ok && read.Varies == nil
}

func openPushedDown(r *run, read *planner.Read, base value.Row, want demand, pushed pushdown) (Rows, error) {
	rows, err := r.profile.timed(read, func() (Rows, error) { return r.tables.read(read, base, want, pushed) })
	if err != nil || !r.plan.Writes() || !r.tables.data.InTransaction() || read.Index != nil {
		return rows, err
	}
	return &stream{input: rows, next: func() (value.Row, error) {
		row, err := rows.Next()
		if row == nil && err == nil {
			err = runSets(r, pushed.conditions)
		}
		return row, err
	}}, nil
}

// runSets runs the IN subqueries that no row of a scan has reached. Without their rows,
// the commit would take any row that has entered the table for one that the write has missed.
func runSets(r *run, conditions []*planner.Scalar) error {
	for _, c := range conditions {
		if c.Set != nil && len(c.Set.Varies) == 0 && !c.Set.Volatile {
			if _, err := r.subqueries.resultOf(c.Set, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// filtered applies a request's filter, which may be nil, to rows that have not passed through the storage.
func filtered(rows Rows, filter storage.Filter) Rows {
	if filter == nil {
		return rows
	}
	return transform(rows, func(row value.Row) (value.Row, error) {
		if matches, err := filter.Matches(row); !matches {
			return nil, err
		}
		return row, nil
	})
}

// rowFilter implements storage.Filter.
type rowFilter struct {
	run  *run
	read *planner.Read
	base value.Row
	// tested gives Matches one row to reuse. The other tests may run on other goroutines.
	tested     placer
	conditions []*planner.Scalar
	// progress may be nil.
	progress *scanProgress
	// lasting are the conditions that can be tested after the statement, and onKey those that read no column outside the primary key.
	lasting, onKey []*expr.Detached
	detached       bool
}

func newRowFilter(r *run, read *planner.Read, base value.Row, conditions []*planner.Scalar, progress *scanProgress) *rowFilter {
	base = slices.Clone(base)
	return &rowFilter{run: r, read: read, base: base, tested: placerFor(demand{transient: true}, base, read.Place), conditions: conditions, progress: progress}
}

func (f *rowFilter) Matches(row value.Row) (bool, error) {
	f.run.profile.countRow(f.read)
	holds, err := holdAll(f.run.env, f.conditions, f.tested.place(row))
	if !holds && f.progress != nil {
		f.progress.rejected++
	}
	return holds, err
}

func (f *rowFilter) MayMatch(row value.Row) bool {
	f.detach()
	return f.mayHold(f.lasting, row)
}

func (f *rowFilter) KeyMayMatch(row value.Row) bool {
	f.detach()
	return f.mayHold(f.onKey, row)
}

func (f *rowFilter) mayHold(conditions []*expr.Detached, row value.Row) bool {
	row = place(row, f.base, f.read.Place)
	return !slices.ContainsFunc(conditions, func(c *expr.Detached) bool { return !c.MayHold(row) })
}

func (f *rowFilter) detach() {
	if f.detached {
		return
	}
	f.detached = true
	for _, c := range f.conditions {
		if !c.Repeatable() {
			continue
		}
		lasting := f.run.env.Detach(c.Expr, f.run.subqueries.past)
		f.lasting = append(f.lasting, lasting)
		if !slices.ContainsFunc(c.Refs(), f.isOutsideKey) {
			f.onKey = append(f.onKey, lasting)
		}
	}
}

func (f *rowFilter) isOutsideKey(ref planner.Ref) bool {
	column := ref.Slot - f.read.Place.Offset
	return column >= 0 && column < f.read.Place.Columns &&
		!slices.ContainsFunc(f.read.Table.Primary.Parts, func(part schema.KeyPart) bool { return part.Column == column })
}

// sortKeyOf returns the function that gives a read's row its place in an order of columns.
func sortKeyOf(env *expr.Env, read *planner.Read, order []planner.SortKey) func(value.Row) []byte {
	return func(row value.Row) []byte {
		key, _ := appendSortKey(env, nil, order, place(row, nil, read.Place)) // Reading a column cannot fail.
		return key
	}
}
