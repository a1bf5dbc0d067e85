package exec

import (
	"encoding/binary"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// extent is the rows of a partition from start up to end.
type extent struct{ start, end int }

func (e extent) has(i int) bool { return e.start <= i && i < e.end }

var extents = &spill.Codec[extent]{
	Bytes:  func(extent) int { return 32 },
	Append: func(data []byte, e extent) []byte { return appendInt(appendInt(data, e.start), e.end) },
	Cut: func(data []byte) (e extent, rest []byte) {
		e.start, data = cutInt(data)
		e.end, data = cutInt(data)
		return e, data
	},
}

func appendInt(data []byte, n int) []byte { return binary.AppendVarint(data, int64(n)) }

func cutInt(data []byte) (int, []byte) {
	n, size := binary.Varint(data)
	return int(n), data[size:]
}

// partition is the rows on which a window's functions are worked out together. They may be on
// disk, so each function goes through them in order, or in reverse, and looks only near a few of them.
type partition struct {
	run  *run
	node *planner.Window
	rows *spill.List[value.Row]
	// ties has each group of rows that tie, and tie is the position in it that was last asked for.
	ties *spill.List[extent]
	tie  int
}

func newPartition(r *run, n *planner.Window) *partition {
	p := &partition{run: r, node: n}
	p.rows, p.ties = spill.NewList(p.room(), spill.Rows), spill.NewList(p.room(), extents)
	return p
}

func (p *partition) room() spill.Room { return p.run.room(p.node, "a window's partition") }

func (p *partition) clear() {
	p.rows.Clear()
	p.ties.Clear()
	p.tie = 0
}

// peersOf returns the rows that tie with one, and leaves their group's position in p.tie.
func (p *partition) peersOf(i int) (extent, error) {
	if i == 0 {
		p.tie = 0
	}
	for {
		switch peers, err := p.ties.At(p.tie); {
		case err != nil || peers.has(i):
			return peers, err
		case i < peers.start:
			p.tie--
		default:
			p.tie++
		}
	}
}

// eval evaluates an expression on one of the rows.
func (p *partition) eval(e expr.Expr, i int) (sqltypes.Value, error) {
	row, err := p.rows.At(i)
	if err != nil {
		return sqltypes.NULL, err
	}
	return e.Eval(p.run.env, row)
}

// compute fills a column with a function's values.
func (p *partition) compute(call *planner.WindowCall, into *column) (err error) {
	n := 1
	if call.N != nil {
		if n, err = expr.WholeNumber(call.N, p.run.env, call.Name()); err != nil {
			return err
		}
	}
	switch {
	case call.Kind == planner.Lag:
		return p.fill(into, func(i int) (sqltypes.Value, error) { return p.pick(call, i, i-n) })
	case call.Kind == planner.Lead:
		return p.fill(into, func(i int) (sqltypes.Value, error) { return p.pick(call, i, i+n) })
	case n == 0:
		return sqlerr.WrongArguments.New("Incorrect arguments to %s", call.Name())
	case call.Value == nil && call.Aggregate == nil:
		return p.fill(into, func(i int) (sqltypes.Value, error) { return p.rank(call, i, n) })
	}
	frames, err := p.frames(call)
	if err != nil {
		return err
	}
	defer frames.close()
	if call.Aggregate != nil {
		return p.aggregate(call, frames, into)
	}
	return p.fill(into, func(i int) (sqltypes.Value, error) {
		frame, err := frames.of(i)
		if err != nil {
			return sqltypes.NULL, err
		}
		at := frame.start + n - 1
		if call.Kind == planner.LastValue {
			at = frame.end - 1
		}
		if !frame.has(at) {
			at = -1
		}
		return p.pick(call, i, at)
	})
}

// fill asks for the value of each row, in the column's order.
func (p *partition) fill(into *column, valueOf func(i int) (sqltypes.Value, error)) error {
	for i := range p.rows.Len() {
		if into.backwards {
			i = p.rows.Len() - 1 - i
		}
		v, err := valueOf(i)
		if err == nil {
			err = into.add(v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rank works out a function that depends only on a row's position.
func (p *partition) rank(call *planner.WindowCall, i, tiles int) (sqltypes.Value, error) {
	whole := func(n int) sqltypes.Value { return sqltypes.NewUint64(uint64(n)) }
	share := func(part, of int) sqltypes.Value {
		return sqltypes.MakeTrusted(sqltypes.Float64, value.AppendFloat(nil, float64(part)/float64(max(of, 1)), 64))
	}
	total := p.rows.Len()
	peers, err := p.peersOf(i)
	switch call.Kind {
	case planner.Rank:
		return whole(peers.start + 1), err
	case planner.DenseRank:
		return whole(p.tie + 1), err
	case planner.PercentRank:
		return share(peers.start, total-1), err
	case planner.CumeDist:
		return share(peers.end, total), err
	case planner.Ntile:
		// The first tiles each take one of the rows that are left over.
		size, larger := total/tiles, total%tiles
		if i < larger*(size+1) {
			return whole(i/(size+1) + 1), err
		}
		return whole((i-larger)/size + 1), err
	default:
		return whole(i + 1), err
	}
}

// pick gives a row the value of another, or the default if there is no such row.
func (p *partition) pick(call *planner.WindowCall, i, other int) (sqltypes.Value, error) {
	switch {
	case other >= 0 && other < p.rows.Len():
		return p.eval(call.Value, other)
	case call.Default != nil:
		return p.eval(call.Default, i)
	default:
		return sqltypes.NULL, nil
	}
}
