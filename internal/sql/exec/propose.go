package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/uuid"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/cores"
	"github.com/monosql/monosql/internal/support/slab"
)

// proposal is a row to insert.
type proposal struct {
	row value.Row
	// source is kept for ON DUPLICATE KEY UPDATE.
	source value.Row
	// generates is set if the row takes a generated id, and id once it has been inserted with one.
	generates bool
	id        uint64
}

func (p proposal) bytes() int { return rowBytes(p.row) + rowBytes(p.source) }

// appendTo is for a proposal that has no id yet.
func (p proposal) appendTo(data []byte) []byte {
	return appendRow(appendRow(appendNumber(data, int(oneIf(p.generates))), p.row), p.source)
}

func (proposal) cut(data []byte) (p proposal, rest []byte) {
	generates, rest := cutNumber(data)
	p.row, rest = cutRow(rest)
	p.source, rest = cutRow(rest)
	p.generates = generates == 1
	return p, rest
}

// proposals are the rows of an INSERT.
type proposals struct {
	list backlog[proposal]
	// unfit is the error of the row after the last, which comes only once those have had their turn.
	unfit error
}

// proposer builds a run of an INSERT's rows. Its storer's row is the last that it has begun.
type proposer struct {
	*planner.Insert
	storer
	ids  *autoIDs
	slab slab.Of[sqltypes.Value]
	// unfit is the error of the row at which it has stopped.
	unfit    error
	warnings []error
}

func (in *inserter) proposerAt(position int) *proposer {
	p := &proposer{Insert: in.Insert, storer: in.storer, ids: &in.ids}
	p.row, p.warn = position, func(warning error) { p.warnings = append(p.warnings, warning) }
	return p
}

func (in *inserter) build() error {
	if in.Source != nil {
		return in.buildSelected()
	}
	// Expressions are evaluated in order, as they may change variables. Hidden keys are made in order too.
	fewestToShare := 500
	if in.Values == nil || in.evaluatesDefaults() || !in.Table.HasPrimaryKey() {
		fewestToShare = math.MaxInt
	}
	in.list.latest = make([]proposal, cmp.Or(len(in.Values), len(in.Records), len(in.Rows)))
	for _, p := range cores.Share(len(in.list.latest), fewestToShare, in.buildListed) {
		in.Env.RaiseWarnings(p.warnings)
		if in.unfit = p.unfit; p.unfit != nil {
			in.list.latest = in.list.latest[:p.row-1]
			break
		}
	}
	return nil
}

func (in *inserter) evaluatesDefaults() bool {
	for i, computed := range in.Defaults {
		if computed != nil && !slices.Contains(in.Columns, i) {
			return true
		}
	}
	return false
}

func (in *inserter) buildListed(first, end int) *proposer {
	p := in.proposerAt(first)
	for i := first; i < end && p.unfit == nil; i++ {
		if in.Records != nil {
			in.list.latest[i], p.unfit = in.proposeRecord(p, in.Records[i])
			continue
		}
		in.list.latest[i], p.unfit = p.propose(nil, func(n int, row value.Row) (sqltypes.Value, bool, error) {
			if in.Values != nil {
				return in.Values[i][n], true, nil
			}
			if n >= len(in.Rows[i]) || in.Rows[i][n] == nil {
				return sqltypes.NULL, false, nil
			}
			v, err := expr.Unrounded(in.Rows[i][n]).Eval(in.Env, row)
			return v, true, err
		})
	}
	return p
}

// proposeRecord gives each record a run of its own, since a run remembers whatever depends only on its arguments.
func (in *inserter) proposeRecord(p *proposer, args value.Row) (proposal, error) {
	settings := in.Settings
	settings.Env = in.Env.WithArgs(args)
	r := newRun(in.run.ctx, in.plan, in.data, settings)
	defer r.close()
	r.env.ChargeTo(r.memory)
	r.orderedScans = true
	return p.propose(nil, func(n int, row value.Row) (sqltypes.Value, bool, error) {
		if in.Rows[0][n] == nil {
			return sqltypes.NULL, false, nil
		}
		v, err := expr.Unrounded(in.Rows[0][n]).Eval(r.env, row)
		return v, true, err
	})
}

// selected returns a value of the SELECT's. A binary column takes text in the bytes of the text's own character set.
func (in *inserter) selected(source value.Row, n int) sqltypes.Value {
	if t := &in.Selected[n].Type; t.IsText() && in.Table.Columns[in.Columns[n]].Type.IsBytes() && !source[n].IsNull() {
		return sqltypes.MakeTrusted(sqltypes.VarBinary, value.Encode(source[n].Raw(), t.Collation))
	}
	return source[n]
}

func (in *inserter) buildSelected() error {
	held := in.memory.For("the rows to insert")
	p := in.proposerAt(0)
	err := each(in.run, in.Source, func(source value.Row) error {
		if err := held.Grow(memory.RowBytes(source)); err != nil {
			return err
		}
		var next proposal
		if next, p.unfit = p.propose(source, func(n int, _ value.Row) (sqltypes.Value, bool, error) { return in.selected(source, n), true, nil }); p.unfit != nil {
			return p.unfit
		}
		if !in.list.add(in.rows, next) {
			return nil
		}
		// No session keeps more warnings than this, so their order among the SELECT's own can no longer show.
		if len(p.warnings) > math.MaxUint16 {
			in.Env.RaiseWarnings(p.warnings)
			p.warnings = nil
		}
		held.Release()
		return in.list.putAway(in.data)
	})
	in.Env.RaiseWarnings(p.warnings)
	if in.unfit = p.unfit; p.unfit != nil {
		return nil
	}
	return err
}

// propose builds the next row from what given returns for each of Columns.
func (p *proposer) propose(source value.Row, given func(n int, row value.Row) (v sqltypes.Value, ok bool, err error)) (proposal, error) {
	p.row++
	columns := p.Table.Columns
	row, filled := p.slab.Take(len(columns)), make([]bool, len(columns))
	for i, c := range columns {
		// This is what a value sees of a column that comes later.
		if row[i] = c.Constant; c.RowID {
			row[i], filled[i] = newRowID(), true
		}
	}
	for n, i := range p.Columns {
		v, ok, err := given(n, row)
		if filled[i] = ok; ok && err == nil && (!v.IsNull() || !columns[i].AutoIncrement) {
			row[i], err = p.convert(columns[i], v)
		} else if !ok && lacksDefault(&p.Target, i) {
			// Its error comes in its turn. Other defaults wait, as they may read any column.
			row[i], err = p.defaultOf(&p.Target, i, row)
			filled[i] = true
		}
		if err != nil {
			return proposal{}, err
		}
	}
	for i := range columns {
		if !filled[i] {
			var err error
			if row[i], err = p.defaultOf(&p.Target, i, row); err != nil {
				return proposal{}, err
			}
		}
	}
	if len(p.Assignments) == 0 {
		source = nil
	}
	return proposal{row: row, source: source, generates: p.ids.wanted(row)}, nil
}

// newRowID begins with the time, so that a table which gains an AUTO_INCREMENT key numbers its rows in the order of their insertion.
func newRowID() sqltypes.Value {
	id := uuid.Must(uuid.NewV7())
	return sqltypes.MakeTrusted(sqltypes.Binary, id[:])
}
