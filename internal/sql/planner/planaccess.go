package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/monosql/monosql/internal/sql/schema"
)

// cost ranks plans: by their scans, and then by their widest read.
type cost struct{ scans, breadth int }

// How much of a table a read takes. Each key column that narrows it takes something off keyedBreadth.
const (
	pointBreadth = 0
	keyedBreadth = 100
	rangeBreadth = 150
	// nullBreadth is for IS NULL alone, which in many tables most rows meet.
	nullBreadth       = 180
	enumeratedBreadth = 200
	// walkBreadth is for a whole index, of which a LIMIT is expected to leave most unread.
	walkBreadth = 250
	scanBreadth = 300
)

func (c cost) plus(other cost) cost {
	return cost{c.scans + other.scans, max(c.breadth, other.breadth)}
}

func (c cost) compare(other cost) int {
	return cmp.Or(cmp.Compare(c.scans, other.scans), cmp.Compare(c.breadth, other.breadth))
}

// access is a way to read one member of a nest.
type access struct {
	planned

	varies []Ref
	// enforced lists the conditions that every row meets.
	enforced []*condition
	// single is set if there is at most one row.
	single bool
}

// accessPlanner chooses how to read one table.
type accessPlanner struct {
	block  *block
	source *source
	facts  *facts
	usable func(operand *Scalar) bool
	asked  request
}

func (t *accessPlanner) newRead() *Read {
	s := t.source
	n := &Read{Table: s.table, Place: t.block.placeOf(s), Lock: s.lock, ForWrite: s.written, alias: s.alias}
	if !s.written && slices.Contains(s.used, false) {
		n.Columns = []int{}
		for i, used := range s.used {
			if used {
				n.Columns = append(n.Columns, i)
			}
		}
	}
	return n
}

func (t *accessPlanner) best() access {
	best, ok := t.bestIndex(t.facts.restrictions)
	if !ok || best.breadth > keyedBreadth {
		if merged, found := t.indexUnion(ok && t.asked.limited && best.readsWindow()); found && (!ok || merged.breadth < best.breadth) {
			return merged
		}
	}
	if !ok {
		best = access{planned: planned{node: t.newRead(), cost: cost{1, scanBreadth}}}
	}
	if read, isRead := best.node.(*Read); isRead && best.scans > 0 {
		t.explainScan(read)
	}
	if read, isRead := best.node.(*Read); isRead && t.block.options.Safeguards.SafeUpdates {
		read.unkeyed = !t.narrowsAKey()
	}
	return best
}

// bestIndex reports false if no index serves. Of two that serve alike, the
// earlier wins, so the primary key does, which is never stale.
func (t *accessPlanner) bestIndex(restrictions []*restriction) (best access, found bool) {
	var serving []access
	for _, index := range t.source.indexes {
		if a, ok := t.through(index, restrictions); ok {
			serving = append(serving, a)
		}
	}
	hasWindow := t.asked.limited && slices.ContainsFunc(serving, access.readsWindow)
	var bestKey []int
	for _, a := range serving {
		read, breadth := a.node.(*Read), a.guessedBreadth(t.asked.limited)
		if hasWindow && a.readsByLabels(t.asked.limited) && read.Test.single&1 == 0 {
			// A list of labels often names nearly every kind, as is_new IN (0, 1) does, and all of its rows would be sorted.
			breadth = rangeBreadth + 1
		}
		if a.ordered && t.asked.limited && breadth > pointBreadth {
			breadth-- // Under a LIMIT, order is worth as much as a range.
		}
		hinted := a.breadth < enumeratedBreadth && slices.Contains(t.source.preferred, read.Index)
		// A subquery may yield most of a column's values, as that of all the open states does.
		bySubquery := read.Test.holdsSet()
		key := []int{rank(!hinted), breadth, min(breadth, a.breadth), rank(!a.ordered), rank(bySubquery)}
		if !found || slices.Compare(key, bestKey) < 0 {
			best, bestKey, found = a, key, true
		}
	}
	return best, found
}

// indexUnion serves an OR whose branches each have an index of their own. Like a list of labels,
// a union that reads by labels alone yields if the table has a window that a LIMIT ends.
func (t *accessPlanner) indexUnion(hasWindow bool) (access, bool) {
	unordered := *t
	unordered.asked = request{}
	for _, r := range t.facts.restrictions {
		if r.test != TestAny || len(r.parts) > maxKeyParts {
			continue
		}
		others := filtered(t.facts.restrictions, func(other *restriction) bool { return other != r })
		merged := &IndexUnion{}
		a := access{planned: planned{node: merged, cost: cost{breadth: keyedBreadth}}}
		yields := hasWindow
		for _, branch := range r.parts {
			part, ok := unordered.bestIndex(append(slices.Clip(others), branch))
			if !ok || part.breadth >= enumeratedBreadth {
				break
			}
			a.breadth = max(a.breadth, part.breadth)
			yields = yields && part.readsByLabels(false)
			read := part.node.(*Read)
			for _, p := range read.Table.Primary.Parts {
				if read.Columns != nil {
					read.Columns = union(read.Columns, []int{p.Column})
				}
			}
			merged.Reads, a.varies = append(merged.Reads, read), union(a.varies, part.varies)
		}
		if len(merged.Reads) == len(r.parts) && !yields {
			return a, true
		}
	}
	return access{}, false
}

func (t *accessPlanner) keyOf(parts []schema.KeyPart) []KeyColumn {
	return mapped(parts[:min(len(parts), maxKeyParts)], func(p schema.KeyPart) KeyColumn {
		c := t.source.table.Columns[p.Column]
		name := c.Name
		if c.Functional {
			name = c.Generated
		}
		return KeyColumn{KeyPart: p, name: name, Type: c.Type, slot: t.source.place.Offset + p.Column}
	})
}

func (t *accessPlanner) testOf(key []KeyColumn, restrictions []*restriction) *KeyTest {
	return (&keyMatcher{key: key, alike: t.facts.alike, usable: t.usable}).matchAll(restrictions)
}

// through returns the read of one index, if that can serve.
func (t *accessPlanner) through(index *schema.Index, restrictions []*restriction) (access, bool) {
	if index.IsConsistent() {
		return t.throughEntries(index, restrictions)
	}
	return t.throughPartitions(index, restrictions)
}

// throughEntries returns the read of a consistent index, if the restrictions bound its first column or a LIMIT can use its order.
func (t *accessPlanner) throughEntries(index *schema.Index, restrictions []*restriction) (access, bool) {
	m := &keyMatcher{key: t.keyOf(index.Key()), listsNulls: true, alike: t.facts.alike, usable: t.usable}
	n := t.newRead()
	n.Index, n.Key, n.Test = index, m.key, cmp.Or(m.matchAll(restrictions), everyKey())
	n.point = index.Unique && n.Test.valued.leading() >= len(index.Parts)
	if n.point && len(m.key) > len(index.Parts) {
		m.key = m.key[:len(index.Parts)]
		n.Key, n.Test = m.key, m.matchAll(restrictions)
	}
	a := t.accessBy(n)
	stopsEarly := a.ordered && t.asked.limited
	startsWithNull := n.Test.fixed&^n.Test.valued&1 != 0
	onlyNull := startsWithNull && n.Test.narrowed&2 == 0
	switch {
	case n.Test.narrowed&1 == 0, onlyNull && marksDeletion(n.Key[0]):
		n.Unbounded, a.cost = true, cost{1, walkBreadth}
		return a, stopsEarly && n.Varies == nil
	case onlyNull:
		a.breadth = nullBreadth
	case startsWithNull:
		a.breadth += 2 // The NULL counts for nothing.
	case n.Test.fixed&1 == 0:
		closed := n.Test.low & n.Test.high & 1
		a.breadth = rangeBreadth - int(closed)
		isPrimary := len(n.Key) == 1 && slices.Equal(index.Parts, n.Table.Primary.Parts)
		n.Enumerable = closed != 0 && isPrimary && n.Key[0].Type.IsInteger() && !n.needsOnlyEntries()
		// A range for each row of another table can come to far more than one scan.
		return a, n.Varies == nil || stopsEarly || !t.block.options.AllowScan
	}
	return a, true
}

// marksDeletion reports whether a column is named as ORMs name that of soft deletion. They add IS NULL
// on it to every query, and nearly every row meets that, so it must not get a query past the scan guard.
func marksDeletion(column KeyColumn) bool {
	return strings.HasPrefix(strings.ToLower(column.name), "delete")
}

// throughPartitions returns the read of the table's own key or of a global index, if the restrictions give its partitions.
func (t *accessPlanner) throughPartitions(index *schema.Index, restrictions []*restriction) (access, bool) {
	key := t.keyOf(index.Key())
	test := t.testOf(key, restrictions)
	if test == nil || t.source.table.Sparse(index) && !t.excludesNull(key[1].slot, restrictions) {
		return access{}, false
	}
	enumerated := test.valued&1 == 0
	if enumerated {
		ranged := *t
		ranged.usable = (*Scalar).Fixed
		test = ranged.testOf(key, restrictions)
		if test == nil || test.low&test.high&1 == 0 || !key[0].Type.IsInteger() {
			return access{}, false
		}
	}
	n := t.newRead()
	n.Index, n.Key, n.Test, n.Enumerated = index, key, test, enumerated
	n.point = (index.Unique || index == n.Table.Primary) && (test.valued|1).leading() >= len(index.Parts)
	if n.point && len(key) > len(index.Parts) {
		// A unique key alone is read through its guard, which is never stale.
		own := *t
		n.Key = key[:len(index.Parts)]
		if enumerated {
			own.usable = (*Scalar).Fixed
		}
		n.Test = own.testOf(n.Key, restrictions)
	}
	return t.accessBy(n), true
}

func (t *accessPlanner) excludesNull(slot int, restrictions []*restriction) bool {
	return slices.ContainsFunc(restrictions, func(r *restriction) bool {
		return r.rejectsNulls(func(other int) bool { return t.facts.alike(other, slot) })
	})
}

func (t *accessPlanner) accessBy(n *Read) access {
	a := access{planned: planned{node: n}}
	if n.Enumerated {
		a.breadth = enumeratedBreadth
		return a
	}
	var operands uses
	n.Test.operands(&operands)
	n.Varies, a.varies = operands.refs, operands.refs
	n.AsksSubquery = operands.subquery || n.Test.holdsSet()
	n.Equalities = n.Test.equalities()
	fixed := n.Test.fixed.leading()
	if !n.point {
		a.breadth = keyedBreadth - 2*fixed - int(n.Test.narrowed>>fixed&1)
	}
	for _, part := range n.Test.Parts {
		if part.from.equivalent != nil && part.whole && part.enforcedBy(n.Test.fixed) {
			a.enforced = append(a.enforced, part.from.equivalent)
		}
	}
	a.single = n.point && n.Test.single.leading() >= len(n.Key)
	a.ordered = len(t.asked.order) > 0 && (a.single || t.orderBy(n))
	n.Ordered = a.ordered
	return a
}

// orderBy sets the read to yield the order that was asked for, if its key can.
func (t *accessPlanner) orderBy(n *Read) bool {
	order := filtered(t.asked.order, func(o ordering) bool { return !t.constant(o.slot) })
	if len(order) == 0 {
		return true
	}
	// The spans of a varying read are kept apart, so they cannot be merged.
	last := n.Test.fixed.leading()
	if n.Varies != nil {
		last = 0
	}
	for from := 0; from <= last && from < len(n.Key); from++ {
		if t.follows(n, from, order) {
			n.MergeFrom, n.Descending = from, order[0].descending
			return true
		}
	}
	return false
}

// constant reports whether all the rows that are kept sort alike in a slot.
func (t *accessPlanner) constant(slot int) bool {
	column := []KeyColumn{{Type: t.block.fieldAt(slot).typ, slot: slot}}
	// A restriction that the block was handed is applied only later, by its reader.
	test := t.testOf(column, filtered(t.facts.restrictions, func(r *restriction) bool { return r.equivalent != nil }))
	return test != nil && test.single != 0
}

// follows reports whether the key, from one of its columns on, sorts as order does.
func (t *accessPlanner) follows(n *Read, from int, order []ordering) bool {
	descending := order[0].descending
	for i := from; i < len(n.Key) && len(order) > 0; i++ {
		switch column := n.Key[i]; {
		case column.Prefix > 0 && n.Test.single>>i&1 == 0:
			return false
		case column.Prefix == 0 && t.facts.alike(column.slot, order[0].slot) && order[0].descending == descending:
			order = order[1:]
		case n.Test.single>>i&1 == 0:
			return false
		}
	}
	return len(order) == 0
}
