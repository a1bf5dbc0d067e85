package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

type joiner struct {
	run         *run
	node        *planner.Join
	left, right Rows
	// want is what is asked of the right side.
	want demand
	// unmatched is the row of the left side, until the right side yields for it.
	unmatched value.Row
	// spare is an outer join's copy of that row, which the right side may fill.
	spare value.Row
}

func openJoin(r *run, n *planner.Join, base value.Row, want demand) (Rows, error) {
	if !n.Outer {
		want = want.roughly()
	}
	// A row of the left side is done with once the right side has ended, unless it becomes a row that the reader keeps.
	transient := want.transient
	want.transient = true
	left, err := r.start(n.Left, base, want)
	if err != nil {
		return nil, err
	}
	if !n.Once {
		want = demand{}
	}
	want.transient, want.ownsBase = transient, transient
	return &joiner{run: r, node: n, left: left, want: want}, nil
}

func (j *joiner) Next() (value.Row, error) {
	for {
		if err := j.run.checkCancelled(); err != nil {
			return nil, err
		}
		if j.right == nil {
			base, err := j.left.Next()
			if base == nil || err != nil {
				return nil, err
			}
			if err := j.openRight(base); err != nil {
				return nil, err
			}
		}
		row, err := j.right.Next()
		if row != nil || err != nil {
			j.unmatched = nil
			return row, err
		}
		j.right.Close()
		j.right = nil
		if j.node.Outer && j.unmatched != nil {
			if j.want.transient {
				return j.unmatched, nil
			}
			return slices.Clone(j.unmatched), nil
		}
	}
}

func (j *joiner) openRight(base value.Row) error {
	if j.unmatched = base; j.node.Outer && j.want.ownsBase {
		j.spare = append(j.spare[:0], base...)
		base = j.spare
	}
	right, err := j.run.start(j.node.Right, base, j.want)
	if err == nil {
		j.right = right
	}
	return err
}

func (j *joiner) Close() {
	j.left.Close()
	if j.right != nil {
		j.right.Close()
	}
}
