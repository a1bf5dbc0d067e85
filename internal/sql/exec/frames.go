package exec

import (
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// frames finds the frame of each row of a partition, for one function.
type frames struct{ start, end frameEdge }

// frameEdge finds where one end of each row's frame lies.
type frameEdge struct {
	*partition

	// past is 1 for the end that lies after its row, and 0 for the one that lies before.
	past int
	// atPeers is set for the CURRENT ROW of a RANGE, and distance for an edge that is so many rows away.
	atPeers  bool
	distance int
	// For an edge that is a distance in values, keys has each row's, and at is where the last edge lay.
	bound expr.Comparison
	keys  *spill.List[sqltypes.Value]
	at    int
}

var values = &spill.Codec[sqltypes.Value]{
	Bytes: func(v sqltypes.Value) int { return memory.EntryBytes + v.Len() }, Append: value.AppendTyped, Cut: value.CutTyped,
}

func (p *partition) frames(call *planner.WindowCall) (*frames, error) {
	f := &frames{frameEdge{partition: p}, frameEdge{partition: p, past: 1}}
	err := f.start.prepare(call, call.Start)
	if err == nil {
		err = f.end.prepare(call, call.End)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *frames) of(i int) (extent, error) {
	start, err := f.start.of(i)
	if err != nil {
		return extent{}, err
	}
	end, err := f.end.of(i)
	return extent{start, max(start, end)}, err
}

func (f *frames) close() {
	for _, keys := range [...]*spill.List[sqltypes.Value]{f.start.keys, f.end.keys} {
		if keys != nil {
			keys.Clear()
		}
	}
}

func (e *frameEdge) prepare(call *planner.WindowCall, edge planner.Edge) (err error) {
	if edge.Bound.Left != nil {
		e.bound = edge.Bound
		return e.listKeys()
	}
	if edge.Rows != nil {
		e.distance, err = expr.WholeNumber(edge.Rows, e.run.env, "a window's frame")
	}
	switch edge.Kind {
	case sqlparser.UnboundedPrecedingType:
		e.distance = -e.rows.Len()
	case sqlparser.UnboundedFollowingType:
		e.distance = e.rows.Len()
	case sqlparser.ExprPrecedingType:
		e.distance = -e.distance
	case sqlparser.CurrentRowType:
		e.atPeers = call.Range
	}
	return err
}

func (e *frameEdge) listKeys() error {
	e.keys = spill.NewList(e.room(), values)
	for i := range e.rows.Len() {
		key, err := e.eval(e.bound.Left, i)
		if err == nil {
			err = e.keys.Append(key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *frameEdge) of(i int) (int, error) {
	switch {
	case e.keys != nil:
		bound, err := e.eval(e.bound.Right, i)
		if err != nil {
			return 0, err
		}
		if !bound.IsNull() {
			return e.seek(bound)
		}
	case !e.atPeers:
		return max(0, min(i+e.distance+e.past, e.rows.Len())), nil
	}
	peers, err := e.peersOf(i)
	return [...]int{peers.start, peers.end}[e.past], err
}

// seek returns the first row that does not come before the edge at a value. The edge of one row is near that of the last.
func (e *frameEdge) seek(bound sqltypes.Value) (_ int, err error) {
	direction := 1
	if e.node.Order[0].Descending {
		direction = -1
	}
	comesBefore := func(i int) bool {
		var key sqltypes.Value
		key, err = e.keys.At(i)
		return direction*value.Compare(e.bound.Type, key, bound) < e.past
	}
	for err == nil && e.at > 0 && !comesBefore(e.at-1) {
		e.at--
	}
	for err == nil && e.at < e.keys.Len() && comesBefore(e.at) {
		e.at++
	}
	return e.at, err
}
