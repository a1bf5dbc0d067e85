package exec

import (
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/slab"
)

func openProject(r *run, n *planner.Project, want demand) (Rows, error) {
	width := len(n.Values)
	if expr.ArePrefix(n.Values) {
		return r.transformed(n.Input, nil, want, func(row value.Row) (value.Row, error) { return row[:width:width], nil })
	}
	var (
		rows   slab.Of[sqltypes.Value]
		values value.Row
	)
	reuses := want.transient
	want.transient = true
	return r.transformed(n.Input, nil, want, func(row value.Row) (value.Row, error) {
		if values == nil || !reuses {
			values = rows.Take(width)
		}
		return evalInto(r.env, values, n.Values, row)
	})
}

func openCompute(r *run, n *planner.Compute, want demand) (Rows, error) {
	return r.transformed(n.Input, nil, want, func(row value.Row) (_ value.Row, err error) {
		row = widened(row, n.Width)
		bytes := 0
		for _, c := range n.Values {
			if row[c.Slot], err = c.Value.Expr.Eval(r.env, row); err != nil {
				return nil, err
			}
			bytes += row[c.Slot].Len()
			if err := r.env.Afford(bytes); err != nil {
				return nil, err
			}
		}
		return row, nil
	})
}
