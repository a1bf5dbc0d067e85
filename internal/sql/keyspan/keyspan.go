// Package keyspan works out, from the arguments and rows at hand, which spans of
// an index a planned read covers. It reads nothing itself.
package keyspan

import (
	"bytes"
	"math/big"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

// afterAll follows a packed value to pass every key that begins with it.
const afterAll = 0xFF

// end is one end of the values that a column may have.
type end struct {
	value              sqltypes.Value
	exclusive, partial bool
	// packed places the end among packed values: low <= value < high. It is nil at an open end.
	packed []byte
}

type interval struct {
	low, high end
	point     bool
}

// box has an interval for each column of a key.
type box []interval

// Subqueries runs the subqueries whose rows are keys.
type Subqueries interface {
	Members(subquery *planner.Subquery, outer value.Row, visit func(value.Row) error) error
}

// evaluator turns the tests of one key into boxes.
type evaluator struct {
	key        []planner.KeyColumn
	env        *expr.Env
	subqueries Subqueries
	base       value.Row
}

// Of returns the spans of the index to read for a base row, in order and
// without overlap. It reports false if the table must be scanned.
func Of(n *planner.Read, env *expr.Env, subqueries Subqueries, base value.Row) (spans []value.Span, keyed bool, err error) {
	if n.Test == nil {
		return nil, false, nil
	}
	e := evaluator{n.Key, env, subqueries, base}
	if n.Equalities != nil {
		spans, err = new(Scratch).Of(n, env, base)
		return spans, true, err
	}
	boxes, err := e.boxes(n.Test)
	if err != nil {
		return nil, false, err
	}
	if n.Enumerated || n.Enumerable {
		points, few := keyColumn(n.Key[0]).enumerate(boxes)
		if few {
			boxes = points
		} else if n.Enumerated {
			return nil, false, nil
		}
	}
	runs := make([]keyRun, len(boxes))
	for i, b := range boxes {
		runs[i] = b.run()
	}
	if len(runs) > 1 {
		runs = mergeRuns(runs)
	}
	spans = make([]value.Span, len(runs))
	for i, run := range runs {
		spans[i] = run.span()
	}
	return spans, true, nil
}

func (e evaluator) boxes(t *planner.KeyTest) ([]box, error) {
	if t.Parts == nil {
		return e.columnBoxes(t)
	}
	all := []box{make(box, len(e.key))}
	for i, part := range t.Parts {
		more, err := e.boxes(part)
		switch {
		case err != nil:
			return nil, err
		case i == 0:
			all = more
		case t.Kind == planner.TestAny:
			all = append(all, more...)
		default:
			all = intersections(all, more)
		}
	}
	return all, nil
}

// Scratch is room for one span. A join asks for one for each row, and then makes no boxes and allocates nothing.
type Scratch struct {
	span [1]value.Span
	// spare is nil while it is being filled, since an operand's subquery may ask for a span too.
	spare value.Row
}

// Of returns the span of a read's Equalities, or none if no key can meet them. The next call overwrites it.
func (s *Scratch) Of(n *planner.Read, env *expr.Env, base value.Row) ([]value.Span, error) {
	e := evaluator{key: n.Key, env: env, base: base}
	equal, possible := s.spare[:0], true
	equal, s.spare = append(equal, make(value.Row, n.Equalities[len(n.Equalities)-1].Position+1)...), nil
	for _, t := range n.Equalities {
		v, order, err := e.operand(t, e.baseOf(t))
		if err != nil {
			return nil, err
		}
		column, before := (*keyColumn)(&e.key[t.Position]), equal[t.Position]
		switch {
		case v.IsNull() || order != 0:
			possible = false
		case before.IsNull():
			equal[t.Position] = column.indexed(v)
		case !value.Identical(v, before) && !bytes.Equal(column.point(v).low.packed, column.point(before).low.packed):
			possible = false
		}
	}
	if s.spare = equal; !possible {
		return nil, nil
	}
	s.span[0] = value.Span{Equal: equal}
	return s.span[:], nil
}

// Keep returns spans that outlast the Scratch that they may be from.
func Keep(spans []value.Span) []value.Span {
	if len(spans) != 1 {
		return spans
	}
	span := spans[0]
	span.Equal = slices.Clone(span.Equal)
	return []value.Span{span}
}

func (e evaluator) baseOf(t *planner.KeyTest) value.Row {
	// A plan that is not running has no frames, and is asked only about bounds that are constant.
	if t.Frame != 0 && e.env.Host != nil {
		return e.env.Host.Frame(t.Frame)
	}
	return e.base
}

func (e evaluator) columnBoxes(t *planner.KeyTest) (boxes []box, err error) {
	add := func(row value.Row) error {
		v, order, err := e.operand(t, row)
		if err != nil {
			return err
		}
		if in, ok := keyColumn(e.key[t.Position]).admitting(t.Kind, v, order); ok {
			b := make(box, len(e.key))
			b[t.Position] = in
			boxes = append(boxes, b)
		}
		return nil
	}
	if t.Set != nil {
		err = e.subqueries.Members(t.Set, e.baseOf(t), add)
	} else {
		err = add(e.baseOf(t))
	}
	return boxes, err
}

// operand returns what a test compares its column with, as expr.Probe gives it. For LIKE, that is the start of every match.
func (e evaluator) operand(t *planner.KeyTest, row value.Row) (v sqltypes.Value, order int, err error) {
	if t.Probe == nil {
		return sqltypes.NULL, 0, nil
	}
	v, order, err = t.Probe.Eval(e.env, row)
	if err != nil || v.IsNull() || t.Kind != planner.TestLike {
		return v, order, err
	}
	escape := sqltypes.NULL
	if t.Escape != nil {
		if escape, err = t.Escape.Eval(e.env, nil); err != nil {
			return v, 0, err
		}
	}
	v, err = expr.LikePrefix(v, escape)
	return v, 0, err
}

// keyColumn builds the intervals of one column of a key.
type keyColumn planner.KeyColumn

// admitting returns the values that pass a test, if any can. The test's operand
// is v if order is 0, and otherwise lies just beyond v, as expr.Probe tells.
func (c keyColumn) admitting(t planner.TestKind, v sqltypes.Value, order int) (in interval, ok bool) {
	if t == planner.TestIsNull {
		return c.point(sqltypes.NULL), true
	}
	if c.Type.Nullable {
		in.low = c.end(sqltypes.NULL, true, false)
	}
	switch {
	case t == planner.TestNotNull:
	case v.IsNull():
		return in, false
	case t == planner.TestEqual || t == planner.TestInSet:
		return c.point(v), order == 0
	case t == planner.TestGreater || t == planner.TestGreaterOrEqual:
		in.low = c.end(v, order < 0 || order == 0 && t == planner.TestGreater, false)
	case t == planner.TestLess || t == planner.TestLessOrEqual:
		in.high = c.end(v, order > 0 || order == 0 && t == planner.TestLess, true)
	case t == planner.TestLike && v.Len() > 0:
		in.low = end{value: c.indexed(v), partial: true}
		in.low.packed = value.AppendKeyPrefix(nil, c.Type, in.low.value)
		in.high = end{value: in.low.value, partial: true, packed: successor(in.low.packed)}
	}
	return in, true
}

func (c *keyColumn) indexed(v sqltypes.Value) sqltypes.Value {
	if c.Prefix > 0 && !v.IsNull() {
		return value.Prefix(c.Type, v, c.Prefix)
	}
	return v
}

func (c keyColumn) point(v sqltypes.Value) interval {
	high := c.end(v, false, true)
	return interval{low: end{value: high.value, packed: high.packed[:len(high.packed)-1]}, high: high, point: true}
}

func (c keyColumn) end(v sqltypes.Value, exclusive, isHigh bool) end {
	// Values on both sides of a bound share its prefix.
	e := end{value: c.indexed(v), exclusive: exclusive && (c.Prefix == 0 || v.IsNull())}
	e.packed = value.AppendKey(make([]byte, 0, v.Len()+8), c.Type, e.value)
	if e.exclusive != isHigh {
		e.packed = append(e.packed, afterAll)
	}
	return e
}

// successor returns the least bytes above all that begin with prefix, whose first byte is a tag.
func successor(prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == afterAll {
		last--
	}
	return append(prefix[:last:last], prefix[last]+1)
}

func intersections(left, right []box) (all []box) {
	for _, a := range left {
		for _, b := range right {
			both := a
			if len(right) > 1 {
				both = slices.Clone(a)
			}
			if both.narrow(b) {
				all = append(all, both)
			}
		}
	}
	return all
}

// narrow keeps what lies in other too, and reports whether anything does.
func (b box) narrow(other box) bool {
	for i := range b {
		in, o := &b[i], &other[i]
		was := *in
		if bytes.Compare(o.low.packed, in.low.packed) > 0 {
			in.low = o.low
		}
		if o.high.packed != nil && (in.high.packed == nil || bytes.Compare(o.high.packed, in.high.packed) < 0) {
			in.high = o.high
		}
		if in.high.packed != nil && bytes.Compare(in.low.packed, in.high.packed) >= 0 {
			return false
		}
		if was.point {
			*in = was
		} else if o.point {
			*in = *o
		}
	}
	return true
}

// enumerate replaces ranges of the first column, an integer, by their values, if those are few.
func (c keyColumn) enumerate(boxes []box) (points []box, ok bool) {
	one := big.NewInt(1)
	for _, b := range boxes {
		low, high := b[0].low, b[0].high
		next, _ := new(big.Int).SetString(low.value.ToString(), 10)
		last, _ := new(big.Int).SetString(high.value.ToString(), 10)
		if next == nil || last == nil {
			return nil, false
		}
		if low.exclusive {
			next.Add(next, one)
		}
		if high.exclusive {
			last.Sub(last, one)
		}
		for ; next.Cmp(last) <= 0; next.Add(next, one) {
			if len(points) == planner.MaxEnumerated {
				return nil, false
			}
			point := slices.Clone(b)
			point[0] = c.point(sqltypes.MakeTrusted(c.Type.Kind, next.Append(nil, 10)))
			points = append(points, point)
		}
	}
	return points, true
}

// keyRun is the keys from low up to high.
type keyRun struct{ low, high boundary }

// boundary is a place among an index's keys: some columns' values, and then an end in the next.
type boundary struct {
	fixed  []interval
	next   end
	packed []byte
}

// run returns the least run that holds the box: a run can bound one column after those it fixes.
func (b box) run() keyRun {
	var prefix []byte
	fixed := 0
	for ; fixed < len(b) && b[fixed].point; fixed++ {
		prefix = append(prefix, b[fixed].low.packed...)
	}
	var next interval
	if fixed < len(b) {
		next = b[fixed]
	}
	beyond := next.high.packed
	if beyond == nil {
		beyond = []byte{afterAll}
	}
	return keyRun{boundary{b[:fixed], next.low, slices.Concat(prefix, next.low.packed)}, boundary{b[:fixed], next.high, append(prefix, beyond...)}}
}

// mergeRuns sorts runs and joins those that overlap or meet, so that no row is read twice.
func mergeRuns(runs []keyRun) []keyRun {
	slices.SortFunc(runs, func(a, b keyRun) int { return bytes.Compare(a.low.packed, b.low.packed) })
	merged := runs[:1]
	for _, r := range runs[1:] {
		switch last := &merged[len(merged)-1]; {
		case bytes.Compare(r.low.packed, last.high.packed) > 0:
			merged = append(merged, r)
		case bytes.Compare(r.high.packed, last.high.packed) > 0:
			last.high = r.high
		}
	}
	return merged
}

func (r keyRun) span() value.Span {
	var span value.Span
	for i, in := range r.low.fixed {
		if i == len(r.high.fixed) || !bytes.Equal(in.low.packed, r.high.fixed[i].low.packed) {
			break
		}
		span.Equal = append(span.Equal, in.low.value)
	}
	span.Low, span.High = r.low.bound(len(span.Equal)), r.high.bound(len(span.Equal))
	return span
}

func (c boundary) bound(after int) *value.Bound {
	if len(c.fixed) == after && c.next.packed == nil {
		return nil
	}
	b := &value.Bound{Values: make(value.Row, 0, len(c.fixed)-after+1)}
	for _, in := range c.fixed[after:] {
		b.Values = append(b.Values, in.low.value)
	}
	if c.next.packed != nil {
		b.Values, b.Exclusive, b.Partial = append(b.Values, c.next.value), c.next.exclusive, c.next.partial
	}
	return b
}
