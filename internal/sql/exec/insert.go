package exec

import (
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/storage/writer"
	"github.com/monosql/monosql/internal/support/slab"
)

// inserter makes one attempt at an INSERT or a REPLACE.
type inserter struct {
	*writing
	*planner.Insert
	*proposals
	progress *Progress
	into     *table.Table
	slab     slab.Of[sqltypes.Value]
	ids      autoIDs
	// computes is set if writing a row changes it, so that a later attempt needs it as it was.
	computes bool
}

func (w *writing) insert(plan *planner.Insert, progress *Progress) (err error) {
	in := &inserter{writing: w, Insert: plan, progress: progress, ids: newAutoIDs(w, plan.Table), computes: table.HasComputedColumns(plan.Table)}
	if in.into, err = w.data.Table(plan.Table); err != nil {
		return err
	}
	w.lone = len(plan.Rows) == 1 && w.Values == nil && w.Records == nil
	w.begin(storage.ByStep)
	if in.proposals = progress.proposals; in.proposals == nil {
		in.proposals = new(proposals)
		// Only a statement that cannot spill uses them in a later attempt.
		defer in.list.close()
		if err := in.build(); err != nil {
			return err
		}
		progress.proposals = in.proposals
	}
	err = in.list.each(in.rows, func(first int, batch []proposal) error {
		return in.rows.WriteInRuns(len(batch), func(from, to int) error { return in.writeBatch(first+from, batch[from:to]) })
	})
	if err != nil {
		return err
	}
	if err := in.ids.settle(); err != nil {
		return err
	}
	return in.unfit
}

func (in *inserter) writeBatch(first int, batch []proposal) error {
	err := in.rehearse(func() error { return in.prefetch(first, batch) })
	for i := 0; i < len(batch) && err == nil; i++ {
		err = in.step(first+i, writer.Held{}, func() (int64, error) { return in.write(first+i, &batch[i]) })
	}
	return err
}

// plain reports whether any clash is an error, unless the setting makes it an upsert.
func (in *inserter) plain() bool { return !in.Ignore && !in.Replace && len(in.Assignments) == 0 }

func (in *inserter) upserts(p *proposal) bool { return in.Upsert && in.plain() && !in.fresh(p) }

// fresh reports whether the row's primary key is of our own making.
func (in *inserter) fresh(p *proposal) bool {
	return !in.Table.HasPrimaryKey() || p.generates && in.ids.within(in.Table.Primary)
}

// rehearse computes what will be computed again unless it fails, and so drops its warnings.
func (in *inserter) rehearse(compute func() error) error {
	warnings, err := in.Env.CollectWarnings(compute)
	if err != nil {
		in.Env.RaiseWarnings(warnings)
	}
	return err
}

func (in *inserter) prefetch(first int, batch []proposal) error {
	upserts := in.Upsert && in.plain()
	isFresh := func(p proposal) bool { return in.fresh(&p) }
	if upserts && !slices.ContainsFunc(batch, isFresh) && in.rows.OverwriteAll(in.into, len(batch)) {
		return nil
	}
	independent := in.into.RowsAreIndependent()
	return in.rows.Prefetcher().Inserts(writer.Inserts{
		Table: in.into, Len: len(batch), MayFail: in.unfit != nil, Strict: in.plain() && !in.Upsert, Upsert: upserts, Atomic: in.data.Atomic,
		Row: func(i int) (value.Row, bool) {
			if in.rows.Finished(first + i) {
				return nil, false
			}
			p := &batch[i]
			return p.row, !in.fresh(p) && (!upserts || !independent)
		},
	})
}

func (in *inserter) write(i int, p *proposal) (affected int64, err error) {
	row := p.row
	if p.generates || in.computes {
		row = in.slab.Take(len(row))
		copy(row, p.row)
	}
	if p.generates {
		// A row that fails a CHECK uses up no id.
		if len(in.Table.Checks) > 0 {
			if err := in.rehearse(func() error { return in.into.Complete(in.rows.Evaluator, row) }); err != nil {
				return 0, err
			}
		}
		if err := in.ids.give(p, row, in.reserve(i)); err != nil {
			return 0, err
		}
	}
	if in.upserts(p) {
		return 1, in.inserted(p, row, in.rows.Upsert(in.into, row))
	}
	for {
		clash, err := in.rows.Insert(in.into, row, in.fresh(p))
		switch {
		case clash == nil:
			return affected + 1, in.inserted(p, row, err)
		case p.generates && in.ids.within(clash.Index) && !in.ids.isLast(row):
			if in.data.Begun() {
				return 0, clash.Err
			}
			return 0, in.data.AbandonIDs(in.ctx, in.Table)
		case !in.Replace && len(in.Assignments) == 0:
			in.passedOver(row)
			return 0, clash.Err
		}
		existing, err := in.rows.Existing(clash)
		switch {
		case err != nil:
			return 0, err
		case !in.Replace:
			return in.updateInstead(existing, slices.Concat(existing.Row(), row, p.source))
		case in.replacesItself(clash.Index, existing.Row(), row):
			return affected + 1, in.inserted(p, row, nil)
		}
		if _, err := in.rows.Delete(existing, writer.Columns{}); err != nil {
			return 0, err
		}
		affected++
	}
}

// reserve returns how many ids MySQL takes when row i needs one and has none left.
func (in *inserter) reserve(i int) uint64 {
	n := uint64(in.list.len()) //nolint:gosec // A length is not negative.
	switch {
	case in.ids.reserved:
		return n - uint64(i) //nolint:gosec // Nor is a position.
	case in.Source == nil:
		return n
	}
	// It does not know how many rows a SELECT has, so it takes 1, 2, 4 and so on.
	total := uint64(1)
	for batch := uint64(2); total < n; batch = min(2*batch, 65535) {
		total += batch
	}
	return total
}

// inserted notes the id of a row that has been written, unless err says otherwise.
func (in *inserter) inserted(p *proposal, row value.Row, err error) error {
	if err == nil {
		in.ids.used(p, row)
		if !in.progress.Generated {
			in.progress.InsertID, in.progress.Generated = autoID(in.Table, row), p.generates
		}
	}
	return err
}

// passedOver notes the id of a row of VALUES that changed nothing. If the statement
// writes some row and generates no id, MySQL reports the id of its last row, written or not.
func (in *inserter) passedOver(row value.Row) {
	if p := in.progress; in.Source == nil && !p.Generated && p.InsertID != 0 {
		p.InsertID = autoID(in.Table, row)
	}
}

// replacesItself reports whether MySQL would update the row in place and find it the same.
func (in *inserter) replacesItself(index *schema.Index, existing, row value.Row) bool {
	keys := slices.DeleteFunc(in.Table.Keys(), func(key *schema.Index) bool { return !key.Unique })
	for i, c := range in.Table.Columns {
		if !c.RowID && !value.Identical(existing[i], row[i]) {
			return false
		}
	}
	return len(in.Table.ReferencedBy) == 0 && keys[len(keys)-1] == index
}

func (in *inserter) updateInstead(existing writer.Held, source value.Row) (int64, error) {
	assigned, err := in.assign(&in.Target, 0, source)
	if err != nil {
		return 0, err
	}
	row, columns := in.merge(&in.Target, existing.Row(), assigned)
	before := autoID(in.Table, existing.Row())
	changed, err := in.rows.Update(existing, row, writer.Columns{Assigned: columns, Read: in.columnsRead(&in.Target)})
	if err != nil || !changed {
		in.passedOver(row)
		return oneIf(in.FoundRows), err
	}
	id := autoID(in.Table, row)
	if id > before {
		in.ids.pass(id)
	}
	if !in.progress.Generated {
		in.progress.InsertID = id
	}
	return 2, nil
}
