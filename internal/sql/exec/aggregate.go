package exec

import (
	"encoding/binary"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

type group struct {
	key string
	// row is the group's first, widened, with the keys stored.
	row          value.Row
	accumulators []expr.Accumulator
	// number rises with the arrival of a group's first row.
	number int
	bytes  int
}

type aggregator struct {
	run  *run
	node *planner.Aggregate
	room spill.Room
	// values and key are those of the row at hand, and ends where each value ends in key.
	values value.Row
	key    []byte
	ends   []int
	// operands are those of all the calls, for the row at hand.
	operands value.Row
	// seen has what the DISTINCT calls of all groups have taken, and is nil until the first does.
	seen    *spill.Map
	seenKey []byte
}

const groupingPurpose = "grouping"

func openAggregate(r *run, n *planner.Aggregate, want demand) (Rows, error) {
	a := &aggregator{run: r, node: n, room: r.room(n, groupingPurpose), values: make(value.Row, len(n.Keys)), ends: make([]int, len(n.Keys)+1)}
	if !n.Streaming {
		return (&grouping{aggregator: a}).open()
	}
	want.order = a.inputOrder()
	if want.rows > 0 {
		want = demand{rows: want.rows + 1} // A group ends with the first row of the next.
	}
	want.drained, want.transient = len(n.Keys) == 0, true
	input, err := r.start(n.Input, nil, want)
	if err != nil {
		return nil, err
	}
	return a.streamed(input), nil
}

// inputOrder asks for key order only if the result shows the order of the input.
func (a *aggregator) inputOrder() scanOrder {
	if !a.node.ShowsOrder() {
		return anyOrder
	}
	return a.run.wholeInputOrder()
}

func (a *aggregator) readKey(row value.Row) (err error) {
	a.key = a.key[:0]
	for i, k := range a.node.Keys {
		if a.values[i], err = k.Value.Expr.Eval(a.run.env, row); err != nil {
			return err
		}
		a.key = value.AppendKey(a.key, k.Value.Expr.Type(), a.values[i])
		a.ends[i+1] = len(a.key)
	}
	return nil
}

func (a *aggregator) readOperands(row value.Row) (err error) {
	a.operands = a.operands[:0]
	for _, call := range a.node.Calls {
		if a.operands, err = call.Function.AppendOperands(a.run.env, a.operands, row); err != nil {
			return err
		}
	}
	return nil
}

// groupRow makes the row at hand the first of a group that has only the first level keys. It leaves room for more values.
func (a *aggregator) groupRow(row value.Row, level, more int) value.Row {
	n := a.node
	row = widened(row, n.Width+more)[:n.Width]
	for i, k := range n.Keys[:level] {
		row[k.Slot] = a.values[i]
	}
	if n.Rollup {
		row[n.LevelSlot] = sqltypes.NewInt64(int64(level))
	}
	return row
}

// newGroup leaves it to its caller to count the group's bytes.
func (a *aggregator) newGroup(key []byte, row value.Row, number int) *group {
	calls := a.node.Calls
	g := &group{key: string(key), row: row, accumulators: make([]expr.Accumulator, len(calls)), number: number}
	for i, call := range calls {
		g.accumulators[i] = call.Function.New()
	}
	g.bytes = len(key) + memory.RowBytes(row) + (2+2*len(calls))*memory.EntryBytes
	return g
}

// fold adds a row's operands to a group, and returns how many more bytes that holds.
func (a *aggregator) fold(g *group, operands value.Row) (grown int, err error) {
	for i, call := range a.node.Calls {
		own := operands[:call.Function.Operands()]
		operands = operands[len(own):]
		isNew := true
		if call.Function.Distinct() {
			if isNew, err = a.isNew(g, i, own); err != nil {
				return 0, err
			}
		}
		if isNew {
			grown += g.accumulators[i].Fold(a.run.env, own)
		}
	}
	if grown == 0 {
		return 0, nil
	}
	g.bytes += grown
	return grown, a.room.Memory.Grow(grown)
}

// isNew reports whether a DISTINCT call of a group meets some operands for the first time.
func (a *aggregator) isNew(g *group, call int, operands value.Row) (bool, error) {
	if a.seen == nil {
		a.seen = spill.NewMap(a.run.room(a.node, groupingPurpose))
	}
	a.seenKey = binary.AppendUvarint(a.seenKey[:0], uint64(g.number*len(a.node.Calls)+call))
	a.seenKey = a.node.Calls[call].Function.AppendKey(a.seenKey, operands)
	return a.seen.Add(a.seenKey)
}

// release forgets all groups.
func (a *aggregator) release() {
	a.room.Memory.Release()
	if a.seen != nil {
		a.seen.Clear()
	}
}

func (a *aggregator) finish(g *group) (_ value.Row, err error) {
	for i, call := range a.node.Calls {
		if g.row[call.Slot], err = g.accumulators[i].Result(a.run.env); err != nil {
			return nil, err
		}
	}
	return g.row, nil
}

func (a *aggregator) streamed(input Rows) Rows {
	var current *group
	ended := false
	return &stream{input: input, release: a.release, next: func() (value.Row, error) {
		for !ended {
			row, err := input.Next()
			if err != nil {
				return nil, err
			}
			previous := current
			ended = row == nil
			if ended {
				current = nil
			} else if current, err = a.extend(current, row); err != nil {
				return nil, err
			}
			if previous != nil && previous != current {
				return a.finish(previous)
			}
		}
		return nil, nil
	}}
}

// extend adds a row to a group, or to a new one if its key differs.
func (a *aggregator) extend(g *group, row value.Row) (_ *group, err error) {
	if err := a.readKey(row); err != nil {
		return nil, err
	}
	if g == nil || g.key != string(a.key) {
		a.release()
		g = a.newGroup(a.key, a.groupRow(row, len(a.node.Keys), 0), 0)
		if err := a.room.Memory.Grow(g.bytes); err != nil {
			return nil, err
		}
	}
	if err := a.readOperands(row); err != nil {
		return nil, err
	}
	_, err = a.fold(g, a.operands)
	return g, err
}
