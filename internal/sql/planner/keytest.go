package planner

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

const (
	// maxKeyParts is the most columns of a key that a read narrows by.
	maxKeyParts = 32
	// maxCombinations bounds the keys that several IN lists multiply into.
	maxCombinations = 10_000
	// setSize is how many members a subquery is assumed to have.
	setSize = 100
)

// partSet has a bit for each column of a key.
type partSet uint64

// leading counts the columns from the first that are all in the set.
func (s partSet) leading() int { return bits.TrailingZeros64(^uint64(s)) }

// KeyTest is a restriction in terms of the columns of one key.
type KeyTest struct {
	Kind TestKind
	// Parts are the tests that TestAll or TestAny joins.
	Parts []*KeyTest
	// Position is the column's place in the key.
	Position int
	// Probe gives the value to compare the column with. It is evaluated on the
	// base, or on the row of Frame if that is not zero, or on each row of Set if there is one.
	Probe *expr.Probe
	Frame int
	Set   *Subquery
	// Escape is the constant in the ESCAPE clause of a TestLike, if it has one.
	Escape expr.Expr

	// from is the restriction that the test was made from.
	from *restriction
	// whole is set if nothing of the restriction was left out or loosened.
	whole bool
	shape
}

// shape is what holds for every span that a test yields.
type shape struct {
	// size is at most how many spans there are.
	size int
	// fixed columns have one value in each span, and single ones the same in all.
	fixed, single partSet
	// valued columns are fixed, and not to NULL.
	valued partSet
	// low and high columns are bounded on that side, and narrowed ones in any way.
	low, high, narrowed partSet
}

// everyKey returns the test that all of an index passes.
func everyKey() *KeyTest {
	return &KeyTest{Kind: TestAll, Parts: []*KeyTest{}, from: &restriction{test: TestAll}, shape: shape{size: 1}}
}

// KeyColumn is a column of the key that a read uses.
type KeyColumn struct {
	schema.KeyPart

	Type value.Type

	name string
	slot int
}

// keyMatcher finds what restrictions say about one key.
type keyMatcher struct {
	key []KeyColumn
	// listsNulls is set if the index has the rows whose first column is NULL.
	listsNulls bool
	// alike reports whether two slots are known to be equal.
	alike  func(a, b int) bool
	usable func(operand *Scalar) bool
}

func (m *keyMatcher) matchAll(restrictions []*restriction) *KeyTest {
	return conjunction(&restriction{test: TestAll}, mapped(restrictions, m.match))
}

func (m *keyMatcher) match(r *restriction) *KeyTest {
	switch r.test {
	case TestAll:
		return conjunction(r, mapped(r.parts, m.match))
	case TestAny:
		return m.matchAny(r)
	case TestNotEqual:
		t := m.match(&restriction{test: TestNotNull, slot: r.slot})
		if t != nil {
			t.whole = false
		}
		return t
	}
	position := slices.IndexFunc(m.key, func(c KeyColumn) bool { return c.slot == r.slot })
	if position < 0 {
		position = slices.IndexFunc(m.key, func(c KeyColumn) bool { return m.alike(c.slot, r.slot) })
	}
	if position < 0 {
		return nil
	}
	column := m.key[position]
	t := &KeyTest{Kind: r.test, Position: position, Frame: r.frame, Set: r.set, from: r, whole: column.slot == r.slot && column.Prefix == 0 && r.test != TestLike}
	if r.operand != nil && (!m.usable(r.operand) || !t.aim(column)) {
		return nil
	}
	if !t.measure(column) || t.Kind == TestIsNull && position == 0 && !m.listsNulls {
		return nil
	}
	return t
}

// aim readies a test of one column to evaluate its operand, or reports that the key cannot serve it.
func (t *KeyTest) aim(column KeyColumn) (ok bool) {
	if t.from.escape != nil {
		t.Escape = t.from.escape.Expr
	}
	if t.Kind != TestEqual && t.Kind != TestInSet {
		t.Probe, ok = expr.NewProbe(column.Type, t.from.operand.Expr)
		return ok && !t.Probe.EqualityOnly
	}
	t.Probe, ok = expr.NewEqualityProbe(column.Type, t.from.operand.Expr)
	t.whole = t.whole && ok && !t.Probe.Loose
	return ok
}

// measure sets the shape of a test of one column, or reports that the key cannot serve it.
func (t *KeyTest) measure(column KeyColumn) bool {
	bit := partSet(1) << t.Position
	t.shape = shape{size: 1, narrowed: bit}
	switch t.Kind {
	case TestEqual:
		t.fixed, t.single, t.valued, t.low, t.high = bit, bit, bit, bit, bit
	case TestInSet:
		t.size, t.fixed, t.valued = setSize, bit, bit
	case TestIsNull:
		t.fixed, t.single = bit, bit
		return column.Type.Nullable
	case TestNotNull:
		t.narrowed = 0
	case TestGreater, TestGreaterOrEqual:
		t.low = bit
	case TestLess, TestLessOrEqual:
		t.high = bit
	case TestLike:
		return matchesAsItself(column.Type, t.from.operand.Expr.Type())
	}
	return true
}

// matchesAsItself reports whether LIKE takes a column's values as they are stored.
func matchesAsItself(column, pattern value.Type) bool {
	return column.IsText() && pattern.IsText() || column.IsBytes() && (pattern.IsText() || pattern.IsBytes())
}

func (m *keyMatcher) matchAny(r *restriction) *KeyTest {
	const all = ^partSet(0)
	t := &KeyTest{Kind: r.test, from: r, whole: true, shape: shape{fixed: all, valued: all, low: all, high: all, narrowed: all}}
	for _, part := range r.parts {
		p := m.match(part)
		if p == nil {
			return nil
		}
		t.Parts, t.whole, t.size = append(t.Parts, p), t.whole && p.whole, t.size+p.size
		t.fixed, t.valued, t.narrowed = t.fixed&p.fixed, t.valued&p.valued, t.narrowed&p.narrowed
		t.low, t.high = t.low&p.low, t.high&p.high
	}
	if first := t.Parts[0].lone(); every(t.Parts, func(p *KeyTest) bool { return first.joinsAlike(p.lone()) }) {
		first.whole = false
		return first
	}
	return t
}

// lone returns the only part of a junction, or else the test itself.
func (t *KeyTest) lone() *KeyTest {
	for len(t.Parts) == 1 {
		t = t.Parts[0]
	}
	return t
}

// joinsAlike reports whether two tests are the same equality with a column, as in each branch of (a = b AND …) OR (a = b AND …).
func (t *KeyTest) joinsAlike(other *KeyTest) bool {
	return t.Kind == TestEqual && other.Kind == TestEqual && t.Position == other.Position && t.Frame == other.Frame &&
		t.from.operand.column != nil && t.from.operand.column == other.from.operand.column
}

// conjunction joins tests, of which any may be nil. It leaves out those that
// would multiply into too many spans, keeping the ones on the earliest columns.
func conjunction(r *restriction, parts []*KeyTest) *KeyTest {
	t := &KeyTest{Kind: r.test, from: r, whole: !slices.Contains(parts, nil), shape: shape{size: 1}}
	parts = slices.DeleteFunc(parts, func(p *KeyTest) bool { return p == nil })
	slices.SortStableFunc(parts, func(a, b *KeyTest) int {
		return cmp.Compare(bits.TrailingZeros64(uint64(a.fixed)), bits.TrailingZeros64(uint64(b.fixed)))
	})
	for _, p := range parts {
		if t.size > 1 && p.size > 1 && t.size*p.size > maxCombinations || t.holdsSet() && p.holdsSet() {
			t.whole = false
			continue
		}
		if p.isImplied() && (slices.ContainsFunc(parts, p.yieldsTo) || t.single&p.single != 0) {
			t.whole = false
			continue
		}
		t.Parts, t.whole, t.size = append(t.Parts, p), t.whole && p.whole, t.size*p.size
		t.fixed, t.single, t.valued = t.fixed|p.fixed, t.single|p.single, t.valued|p.valued
		t.low, t.high, t.narrowed = t.low|p.low, t.high|p.high, t.narrowed|p.narrowed
	}
	if t.Parts == nil {
		return nil
	}
	return t
}

// isImplied reports whether the test is an equality with another table's column, which the rows are tested for in any case.
func (t *KeyTest) isImplied() bool {
	return t.Kind == TestEqual && !t.whole && len(t.from.operand.refs) > 0
}

func (t *KeyTest) yieldsTo(other *KeyTest) bool {
	return other.Kind == TestEqual && other.Position == t.Position && !other.isImplied()
}

// equalities returns the parts of a test that gives one value to each of a key's first columns and does nothing else.
func (t *KeyTest) equalities() []*KeyTest {
	isEquality := func(p *KeyTest) bool { return p.Kind == TestEqual && p.Position < t.single.leading() }
	if t.Kind != TestAll || len(t.Parts) == 0 || !every(t.Parts, isEquality) {
		return nil
	}
	return t.Parts
}

// holdsSet reports whether the number of spans depends on a subquery.
func (t *KeyTest) holdsSet() bool {
	return t.Kind == TestInSet || slices.ContainsFunc(t.Parts, (*KeyTest).holdsSet)
}

// enforcedBy reports whether spans admit nothing that fails the test, given the
// columns that other tests fix. A span can bound only the column after its fixed ones.
func (t *KeyTest) enforcedBy(fixed partSet) bool {
	switch t.Kind {
	case TestAll:
		fixed |= t.fixed
	case TestAny:
	default:
		return t.Position <= fixed.leading()
	}
	return every(t.Parts, func(p *KeyTest) bool { return p.enforcedBy(fixed) })
}

// operands adds up what the test's operands depend on.
func (t *KeyTest) operands(u *uses) {
	if t.from.operand != nil {
		u.add(t.from.operand.uses)
	}
	for _, p := range t.Parts {
		p.operands(u)
	}
}

func (t *KeyTest) describe(key []KeyColumn) string {
	part := func(p *KeyTest) string {
		if p.Parts != nil && p.Kind != t.Kind && (len(t.Parts) > 1 || t.Kind != TestAll) {
			return "(" + p.describe(key) + ")"
		}
		return p.describe(key)
	}
	switch t.Kind {
	case TestAll:
		return list(t.Parts, " and ", part)
	case TestAny:
		if first := t.Parts[0]; every(t.Parts, func(p *KeyTest) bool { return p.Kind == TestEqual && p.Position == first.Position }) {
			return key[first.Position].name + " in (" + brief(list(t.Parts, ", ", func(p *KeyTest) string { return p.from.operand.String() })) + ")"
		}
		return brief(list(t.Parts, " or ", part))
	}
	text := key[t.Position].name + [...]string{
		TestEqual: " = ", TestInSet: " in ", TestIsNull: " is null", TestNotNull: " is not null",
		TestLess: " < ", TestLessOrEqual: " <= ", TestGreater: " > ", TestGreaterOrEqual: " >= ", TestLike: " like ",
	}[t.Kind]
	if t.from.operand != nil {
		text += t.from.operand.String()
	}
	return text
}
