package exec

import (
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

func openFilter(r *run, n *planner.Filter, base value.Row, want demand) (Rows, error) {
	// A read that rejects rows itself neither adds them to a transaction's read set nor keeps them to sort.
	if read, conditions, ok := filteredRead(n); ok && (want.order != anyOrder || r.tables.tracks(read)) {
		return openPushedDown(r, read, base, want, pushdown{conditions: conditions})
	}
	input, err := r.start(n.Input, base, want.roughly())
	if err != nil {
		return nil, err
	}
	return &matchingRows{input, r.env, n}, nil
}

// matchingRows is a Filter. A join opens one for each row, so it is no stream of closures.
type matchingRows struct {
	Rows
	env  *expr.Env
	node *planner.Filter
}

func (m *matchingRows) Next() (value.Row, error) {
	for {
		row, err := m.Rows.Next()
		if row == nil || err != nil {
			return nil, err
		}
		if holds, err := holdAll(m.env, m.node.Conditions, row); err != nil {
			return nil, err
		} else if holds {
			return row, nil
		}
	}
}

func openOneTimeFilter(r *run, n *planner.OneTimeFilter, base value.Row, want demand) (Rows, error) {
	if holds, err := holdAll(r.env, n.Conditions, base); !holds {
		return rowsOf(nil), err
	}
	return r.start(n.Input, base, want)
}

func openLimit(r *run, n *planner.Limit, want demand) (Rows, error) {
	offset, count, err := n.Bounds(r.env)
	if want.exact {
		count = min(count, want.rows)
	}
	countsAll := n.Outermost && r.plan.CountsAll
	if count == 0 && !countsAll || err != nil {
		return rowsOf(nil), err
	}
	first := atMost(max(offset+count, 1))
	if n.KeyOrder {
		first.order = keyOrder
	}
	input, err := r.start(n.Input, nil, first)
	if err != nil {
		return nil, err
	}
	return &stream{input: input, next: func() (value.Row, error) {
		for ; count > 0; offset-- {
			row, err := input.Next()
			if row == nil || err != nil {
				return nil, err
			}
			if offset == 0 {
				count--
				return row, nil
			}
			if n.Outermost && !countsAll {
				r.found.Rows++
			}
		}
		input.Close()
		return nil, nil
	}}, nil
}
