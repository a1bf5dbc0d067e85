package planner

import (
	"cmp"
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
)

// joinPlanner orders the members of one nest, greedily: the narrowest read that the
// tables so far allow comes next, and a scan only when nothing else can.
type joinPlanner struct {
	block blockPlanner
	facts *facts
	asked request
	// given are the tables that the base holds, and joined those and the members so far.
	given, joined tableSet
	// lone is what is joined for as long as that is at most one row, once. The next table is then read as if it were first.
	lone    tableSet
	waiting []*member
	pending []*condition
	// relevant has, for each member, the tables that can change how it is read.
	relevant map[*member]tableSet
	accesses map[accessKey]access
}

type accessKey struct {
	member *member
	known  tableSet
	first  bool
}

// planNest plans a nest that is opened on rows which hold the given tables.
func (b blockPlanner) planNest(n *nest, given tableSet, asked request) planned {
	n = b.withoutNeedlessOuterJoins(n, asked.restrictions)
	j := &joinPlanner{
		block: b, facts: factsOf(n.conditions, asked.restrictions), asked: asked, given: given, joined: given,
		waiting: slices.Clone(n.members), pending: slices.Clone(n.conditions),
		relevant: map[*member]tableSet{}, accesses: map[accessKey]access{},
	}
	oneTime := j.take(func(c *condition) bool {
		return len(n.members) > 0 && (c.assignsConstants || c.tables.within(given) && !c.volatile && !c.subquery)
	})
	var result planned
	if len(j.waiting) > 1 {
		for _, m := range j.orderBySize(j.next()) {
			result = j.add(result, m)
		}
	}
	for len(j.waiting) > 0 {
		result = j.add(result, j.next())
	}
	if result.node == nil {
		result = planned{node: &Single{Width: b.width}, ordered: true}
	}
	result.node = b.filter(result.node, scalarsOf(j.pending))
	if oneTime != nil {
		result.node = &OneTimeFilter{unary{result.node}, scalarsOf(oneTime)}
	}
	return result
}

func scalarsOf(conditions []*condition) []*Scalar {
	return mapped(conditions, func(c *condition) *Scalar { return c.Scalar })
}

// take removes and returns the pending conditions that pass a test.
func (j *joinPlanner) take(test func(*condition) bool) (taken []*condition) {
	j.pending = slices.DeleteFunc(j.pending, func(c *condition) bool {
		if !test(c) {
			return false
		}
		taken = append(taken, c)
		return true
	})
	return taken
}

// next chooses the member to join now.
func (j *joinPlanner) next() *member {
	ready := filtered(j.waiting, func(m *member) bool { return m.needs.within(j.joined) })
	if len(ready) == 1 {
		return ready[0]
	}
	candidates := filtered(ready, func(m *member) bool { return m.outer == nil && j.access(m, j.joined).scans == 0 })
	if candidates != nil {
		best := minBy(candidates, func(m *member) []int {
			a := j.access(m, j.joined)
			isCross := !a.single && a.varies == nil && !j.connected(m)
			return []int{rank(a.breadth > keyedBreadth), rank(isCross), a.guessedBreadth(j.asked.limited), a.breadth, rank(!a.ordered)}
		})
		return cmp.Or(j.sparingLabels(best, ready), best)
	}
	return minBy(ready, func(m *member) []int {
		scans, queries := j.readsAfter(m)
		if m.outer != nil {
			// An outer join drops no row, so it comes last, unless it spares another table a scan.
			return []int{scans, 1}
		}
		return []int{scans, 0, rank(!j.connected(m)), rank(!j.isFiltered(m)), queries}
	})
}

func rank(worse bool) int {
	if worse {
		return 1
	}
	return 0
}

// minBy returns the first of the members with the least key.
func minBy(members []*member, key func(*member) []int) *member {
	best, bestKey := members[0], key(members[0])
	for _, m := range members[1:] {
		if k := key(m); slices.Compare(k, bestKey) < 0 {
			best, bestKey = m, k
		}
	}
	return best
}

// readsAfter counts the scans of a member and of those that would still need one
// after it, and the members that would take a Query, not a share of a batch, for each key.
func (j *joinPlanner) readsAfter(first *member) (scans, queries int) {
	joined := j.joined | first.tables
	left := filtered(j.waiting, func(m *member) bool { return m != first })
	for before := -1; before != len(left); {
		before = len(left)
		left = slices.DeleteFunc(left, func(m *member) bool {
			if !m.needs.within(joined) || m.outer == nil && j.access(m, joined).scans > 0 {
				return false
			}
			queries += rank(m.outer == nil && j.access(m, joined).breadth > pointBreadth)
			joined |= m.tables
			return true
		})
	}
	return len(left) + rank(first.outer == nil), queries
}

// connected reports whether a condition ties a member to the tables so far.
func (j *joinPlanner) connected(m *member) bool {
	return slices.ContainsFunc(j.pending, func(c *condition) bool {
		return c.tables&m.tables != 0 && c.tables&j.joined != 0 && c.tables.within(j.joined|m.tables)
	})
}

func (j *joinPlanner) isFiltered(m *member) bool {
	return slices.ContainsFunc(j.pending, func(c *condition) bool { return c.tables == m.tables })
}

// access returns the best way to read a table when the known ones come before it.
func (j *joinPlanner) access(m *member, known tableSet) access {
	key := accessKey{m, known & j.relevantTo(m), known == j.given || known == j.lone}
	a, ok := j.accesses[key]
	if ok {
		return a
	}
	asked := request{}
	if key.first {
		asked = j.asked
		if !every(asked.order, func(o ordering) bool { _, ok := j.facts.slotIn(m.source, o.slot); return ok }) {
			asked.order = nil
		}
	}
	// Keys that vary cost requests for each batch of rows, so they must read less than fixed ones.
	a = j.read(m.source, asked, func(operand *Scalar) bool { return len(operand.refs) == 0 && !operand.lastResort })
	if !a.single && (known != 0 || j.block.link != nil) {
		varying := j.read(m.source, asked, func(operand *Scalar) bool { return operand.tables.within(known) && !operand.lastResort })
		if order := varying.compare(a.cost); order < 0 || order == 0 && varying.single {
			a = varying
		}
	}
	if a.scans > 0 && j.facts.hasLastResort() {
		if last := j.read(m.source, asked, func(operand *Scalar) bool { return operand.tables.within(known) }); last.scans < a.scans {
			a = last
		}
	}
	if asked.keyOrder && m.source.table != nil && a.breadth == scanBreadth && !j.isFiltered(m) {
		a = j.inKeyOrder(m.source, a)
	}
	j.accesses[key] = a
	return a
}

// inKeyOrder replaces a scan that a LIMIT cuts short with a read of an index on the clustered key, if there
// is one. A filtered table is still scanned, since a row costs far more to read through the index.
func (j *joinPlanner) inKeyOrder(s *source, scan access) access {
	asked, key := request{limited: true}, s.table.ClusteredKey()
	for i, part := range key.Parts {
		asked.order = append(asked.order, ordering{slot: s.place.Offset + part.Column, descending: slices.Contains(key.Descending, i)})
	}
	if walk := j.read(s, asked, (*Scalar).Fixed); walk.ordered {
		scan.node = walk.node
	}
	return scan
}

func (j *joinPlanner) relevantTo(m *member) tableSet {
	set, ok := j.relevant[m]
	if ok || len(j.block.sources) == 1 {
		return set
	}
	for _, r := range j.facts.restrictions {
		r.visit(func(term *restriction) {
			if term.operand != nil && !term.operand.tables.within(set) {
				if _, ok := j.facts.slotIn(m.source, term.slot); ok {
					set |= term.operand.tables
				}
			}
		})
	}
	j.relevant[m] = set
	return set
}

func (j *joinPlanner) read(s *source, asked request, usable func(*Scalar) bool) access {
	switch {
	case s.table != nil:
		return (&accessPlanner{j.block.block, s, j.facts, usable, asked}).best()
	case s.virtual != nil:
		return j.readVirtual(s)
	case s.working != nil:
		node := &LastRound{Name: s.alias, Frame: s.working.frame, Place: j.block.placeOf(s)}
		return access{planned: planned{node: node}, varies: []Ref{{Frame: s.working.frame}}}
	}
	return j.readDerived(s, asked, usable)
}

func (j *joinPlanner) readVirtual(s *source) access {
	n := &ReadVirtual{Virtual: s.virtual, Place: j.block.placeOf(s), Used: s.used, Equal: map[string]expr.Expr{}, Like: map[string]expr.Expr{}}
	for _, r := range j.facts.restrictions {
		slot, ok := j.facts.slotIn(s, r.slot)
		if !ok || r.operand == nil || !r.operand.Fixed() || !r.operand.Expr.Type().IsText() {
			continue
		}
		switch column := j.block.fieldAt(slot); {
		case r.test == TestEqual:
			n.Equal[column.name] = r.operand.Expr
		case r.test == TestLike && r.escape == nil && slot == r.slot && !r.moved:
			if like, err := expr.NewLike(column.typ, r.operand.Expr); err == nil {
				n.Like[column.name] = like
			}
		}
	}
	return access{planned: planned{node: n, cost: cost{breadth: keyedBreadth}}}
}

func (j *joinPlanner) readDerived(s *source, asked request, usable func(*Scalar) bool) access {
	d := s.derived
	inner, varies := request{limited: asked.limited, keyOrder: asked.keyOrder && len(j.pending) == 0}, d.link.uses.refs
	for _, o := range asked.order {
		slot, _ := j.facts.slotIn(s, o.slot)
		inner.order = append(inner.order, ordering{slot - s.place.Offset, o.descending})
	}
	frame := d.link.frame
	if !d.link.uses.volatile {
		inner.restrictions = rewriteAll(j.facts.restrictions, func(r restriction) *restriction {
			slot, ok := j.facts.slotIn(s, r.slot)
			if !ok || r.operand != nil && !usable(r.operand) {
				return nil
			}
			r.slot = slot - s.place.Offset
			if r.operand != nil {
				varies = union(varies, r.operand.refs)
			}
			return r.inFrame(frame)
		})
	}
	inner.repeated = len(varies) > 0
	p := j.block.planDefinition(d, inner)
	if _, ok := p.node.(*Shared); ok {
		varies = nil
	}
	p.node = &Derived{unary: unary{p.node}, Name: s.alias, Frame: frame, Place: j.block.placeOf(s)}
	return access{planned: p, varies: varies}
}

// planDefinition lets the readers of one CTE or view share its rows, unless a reader's
// restrictions spare a scan.
func (b *builder) planDefinition(d *definition, asked request) planned {
	if b.countWork() != nil {
		return planned{node: &Single{}} // Build reports it.
	}
	unshared := !d.reused && !d.sharesIfScanning() || len(d.link.uses.refs) > 0
	if unshared && d.assigns {
		whole := d.query.plan(request{repeated: asked.repeated})
		return planned{node: &Materialize{unary{whole.node}}, cost: whole.cost}
	}
	if unshared {
		return d.query.plan(asked)
	}
	if d.shared == nil {
		whole := d.query.plan(request{})
		whole.node = &Shared{unary{whole.node}}
		d.shared = &whole
	}
	if d.shared.scans == 0 && !d.reused {
		return d.query.plan(asked)
	}
	if d.shared.scans > 0 && asked.restrictions != nil {
		if own := d.query.plan(asked); own.scans < d.shared.scans {
			return own
		}
	}
	return *d.shared
}

// add joins a member to the plan so far, with the conditions that can now be tested.
func (j *joinPlanner) add(left planned, m *member) planned {
	j.waiting = slices.DeleteFunc(j.waiting, func(other *member) bool { return other == m })
	var right planned
	once := j.joined == j.lone && !j.asked.repeated && m.outer == nil
	if m.outer != nil {
		right = j.block.planNest(m.outer, j.joined, request{repeated: true})
		if left.node == nil {
			left.node = &Single{Width: j.block.width}
		}
	} else {
		right = j.rightSide(m, left.node != nil && !once)
		if once && j.access(m, j.joined).single {
			j.lone |= m.tables
		}
	}
	j.joined |= m.tables
	testable := func(c *condition) bool { return c.tables.within(j.joined) && !c.volatile }
	if left.node == nil {
		left = right
	} else {
		if m.outer == nil {
			right.node = j.block.filterRead(right.node, j.take(func(c *condition) bool { return testable(c) && !c.batched }))
		}
		if looksUp(right.node) && !once && !j.block.assigns && !m.volatile() {
			left.node = &BatchLookup{unary: unary{left.node}, Right: right.node}
		}
		left.node, left.cost = &Join{Left: left.node, Right: right.node, Outer: m.outer != nil, Once: once}, left.plus(right.cost)
		left.ordered = left.ordered || once && right.ordered
	}
	left.node = j.block.filterRead(left.node, j.take(testable))
	return left
}

// rightSide reads a table. If it is opened many times and would read the same
// rows again, it keeps them in a Hash.
func (j *joinPlanner) rightSide(m *member, afterOthers bool) planned {
	a := j.access(m, j.joined)
	j.take(func(c *condition) bool { return slices.Contains(a.enforced, c) })
	switch n := a.node.(type) {
	case *Read:
		if n.Test != nil {
			j.block.listKeySources(n.Test)
		}
	case *IndexUnion:
		for _, read := range n.Reads {
			j.block.listKeySources(read.Test)
		}
	}
	if !afterOthers && !j.asked.repeated {
		return a.planned
	}
	isKey := func(e equality) bool {
		return e.own.tables == m.tables && !e.own.correlated() && !e.own.batched &&
			e.other.tables.within(j.joined) && len(e.other.refs) > 0 && !e.other.batched
	}
	keyed := func(c *condition) bool { return slices.ContainsFunc(c.equalities, isKey) }
	hasKeys := !a.single && slices.ContainsFunc(j.pending, keyed)
	recomputed := m.source.derived != nil && (afterOthers || j.given != 0)
	if a.varies != nil && !hasKeys && !recomputed {
		return a.planned
	}
	local := j.take(func(c *condition) bool { return c.tables == m.tables && !c.correlated() && !c.volatile })
	hash := &Hash{unary: unary{j.block.filterRead(a.node, local)}, Place: j.block.placeOf(m.source), Varies: a.varies}
	j.take(func(c *condition) bool {
		at := slices.IndexFunc(c.equalities, isKey)
		if at < 0 {
			return false
		}
		key, err := expr.NewComparison(c.equalities[at].own.Expr, c.equalities[at].other.Expr)
		if err == nil {
			hash.Keys, hash.conditions = append(hash.Keys, key), append(hash.conditions, c.Scalar)
		}
		return err == nil
	})
	a.node = hash
	return a.planned
}

// filter tests the cheap conditions first, and then those that look keys up.
func (b *builder) filter(input Node, conditions []*Scalar) Node {
	if plain := filtered(conditions, func(c *Scalar) bool { return !c.batched }); plain != nil {
		input = &Filter{unary{input}, plain}
	}
	for _, c := range conditions {
		if c.batched {
			input = &Filter{unary{b.batchLookups(input, []*Scalar{c})}, []*Scalar{c}}
		}
	}
	return input
}

// batchLookups batches the lookups that some expressions will make on the input's rows.
func (b *builder) batchLookups(input Node, scalars []*Scalar) Node {
	if batched := filtered(scalars, func(s *Scalar) bool { return s.batched && !s.volatile }); batched != nil {
		return &BatchLookup{unary: unary{input}, Values: exprsOf(batched)}
	}
	return input
}

// looksUp reports whether a node reads keys that differ from one opening to the next.
func looksUp(node Node) bool {
	switch n := node.(type) {
	case *Read:
		return n.Varies != nil
	case *BatchLookup:
		return true
	case *Shared:
		return false
	case *Hash:
		if n.Varies == nil {
			return false
		}
	}
	return slices.ContainsFunc(node.Inputs(), looksUp)
}
