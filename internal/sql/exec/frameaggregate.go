package exec

import (
	"math"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
)

// aggregate fills a column with the aggregate of each row's frame.
func (p *partition) aggregate(call *planner.WindowCall, frames *frames, into *column) error {
	held := p.run.memory.For("a window's aggregate")
	defer held.Release()
	var resultOf func(extent) (sqltypes.Value, error)
	if moves := call.Start.Kind != sqlparser.UnboundedPrecedingType; moves && call.Aggregate.Merges() {
		resultOf = (&slidingAggregate{partition: p, function: call.Aggregate, memory: held}).resultOf
	} else {
		into.backwards = moves && call.End.Kind == sqlparser.UnboundedFollowingType && !call.InOrder
		resultOf = (&growingAggregate{partition: p, function: call.Aggregate, memory: held, backwards: into.backwards}).resultOf
	}
	return p.fill(into, func(i int) (sqltypes.Value, error) {
		frame, err := frames.of(i)
		if err != nil {
			return sqltypes.NULL, err
		}
		return resultOf(frame)
	})
}

// accumulate counts what the accumulator keeps of some rows on an account, which may be nil.
func (p *partition) accumulate(accumulator expr.Accumulator, added extent, held *memory.Account) error {
	for i := added.start; i < added.end; i++ {
		row, err := p.rows.At(i)
		if err != nil {
			return err
		}
		grown, err := accumulator.Add(p.run.env, row)
		if err == nil {
			err = held.Grow(grown)
		}
		if err == nil {
			err = p.run.checkCancelled()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// growingAggregate extends one accumulator for as long as the frame only grows. Frames
// that reach the partition's end grow when the rows are taken backwards.
type growingAggregate struct {
	*partition

	function  *expr.Aggregate
	memory    *memory.Account
	backwards bool
	// accumulator has the rows of frame, which come to result.
	accumulator expr.Accumulator
	frame       extent
	result      sqltypes.Value
}

func (g *growingAggregate) resultOf(frame extent) (_ sqltypes.Value, err error) {
	added, begun := frame, g.accumulator != nil
	switch {
	case begun && frame == g.frame:
		return g.result, nil
	case begun && !g.backwards && frame.start == g.frame.start && frame.end > g.frame.end:
		added.start = g.frame.end
	case begun && g.backwards && frame.end == g.frame.end && frame.start < g.frame.start:
		added.end = g.frame.start
	default:
		g.accumulator = g.function.New()
		g.memory.Release()
	}
	if g.frame, err = frame, g.accumulate(g.accumulator, added, g.memory); err == nil {
		g.result, err = g.accumulator.Result(g.run.env)
	}
	return g.result, err
}

// slidingAggregate aggregates a frame that moves forwards, in a few steps for each row however wide
// the frame is, if the function's parts can be merged. It splits the frame at a pivot: the rows from there
// on are in one accumulator, and each row before has its own, its tail, for all up to the pivot.
//
// If the tails do not all fit in memory, only every stride-th is kept, and those between two are made again when the frame reaches them.
type slidingAggregate struct {
	*partition

	function *expr.Aggregate
	memory   *memory.Account
	// head has the rows from pivot up to end, and first is the earliest row that has a tail.
	head              expr.Accumulator
	first, pivot, end int
	// marks has the tails of 0 rows, of stride rows, of twice as many and so on, and tails those that follow the mark-th.
	marks, tails []expr.Accumulator
	stride, mark int
}

func (s *slidingAggregate) resultOf(frame extent) (sqltypes.Value, error) {
	if err := s.moveTo(frame); err != nil {
		return sqltypes.NULL, err
	}
	whole := s.function.New()
	if frame.start < s.pivot {
		tail, err := s.tailOf(frame.start)
		if err != nil {
			return sqltypes.NULL, err
		}
		s.function.Merge(whole, tail)
	}
	s.function.Merge(whole, s.head)
	return whole.Result(s.run.env)
}

func (s *slidingAggregate) moveTo(frame extent) error {
	if s.head != nil && s.first <= frame.start && frame.start <= s.pivot && frame.end >= s.end {
		added := extent{s.end, frame.end}
		s.end = frame.end
		return s.accumulate(s.head, added, nil)
	}
	s.head, s.first, s.pivot, s.end = s.function.New(), frame.start, frame.end, frame.end
	if err := s.chooseStride(); err != nil {
		return err
	}
	s.marks = append(s.marks[:0], nil)
	for mark := 0; ; mark++ {
		if err := s.makeTails(mark); err != nil || (mark+1)*s.stride >= s.pivot-s.first {
			return err
		}
		s.marks = append(s.marks, s.tails[s.stride-1])
	}
}

// chooseStride takes the square root of the frame's width, which keeps the fewest tails, unless there is room for more.
func (s *slidingAggregate) chooseStride() error {
	s.memory.Release()
	width := s.pivot - s.first
	if s.stride = 1; width == 0 {
		return nil
	}
	// A tail can keep one value, and with it a row.
	row, err := s.rows.At(s.first)
	if err != nil {
		return err
	}
	tailBytes := 2*memory.EntryBytes + memory.RowBytes(row)
	affordable := int(min(max(s.memory.Spare(), 0)/int64(tailBytes), int64(width)))
	s.stride = max(affordable, int(math.Sqrt(float64(width))))
	return s.memory.Grow(affordable * tailBytes)
}

// makeTails makes those that follow a mark.
func (s *slidingAggregate) makeTails(mark int) error {
	s.tails, s.mark = s.tails[:0], mark
	later, end := s.marks[mark], s.pivot-mark*s.stride
	for i := end - 1; i >= max(end-s.stride, s.first); i-- {
		tail := s.function.New()
		if err := s.accumulate(tail, extent{i, i + 1}, nil); err != nil {
			return err
		}
		if later != nil {
			s.function.Merge(tail, later)
		}
		s.tails, later = append(s.tails, tail), tail
	}
	return nil
}

func (s *slidingAggregate) tailOf(i int) (expr.Accumulator, error) {
	after := s.pivot - 1 - i
	if mark := after / s.stride; mark != s.mark {
		// These rows have raised their warnings already.
		if _, err := s.run.env.CollectWarnings(func() error { return s.makeTails(mark) }); err != nil {
			return nil, err
		}
	}
	return s.tails[after%s.stride], nil
}
