package planner

import (
	"cmp"
	"slices"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
)

// blockPlanner chooses the operators of a block that has been bound.
type blockPlanner struct{ *block }

func (b *block) plan(asked request) planned { return blockPlanner{b}.planSelect(asked) }

func (b blockPlanner) planSelect(asked request) planned {
	p := b.planRows(asked)
	outputs := b.outputs()
	if sort, ok := p.node.(*Sort); ok {
		sort.Kept = b.fewSlotsOf(outputs)
	}
	p.node = &Project{unary{b.batchLookups(p.node, outputs)}, mapped(outputs, b.resultExpr)}
	return p
}

// fewSlotsOf returns the slots that the select list reads, or nil unless they are known and are under half of a row's.
func (b blockPlanner) fewSlotsOf(outputs []*Scalar) (slots []int) {
	for _, item := range outputs {
		if item.subquery || b.rollup {
			return nil
		}
		for _, ref := range item.refs {
			if ref.Frame == 0 {
				slots = append(slots, ref.Slot)
			}
		}
	}
	slices.Sort(slots)
	if slots = slices.Compact(slots); 2*len(slots) >= b.slots {
		return nil
	}
	return slots
}

// resultExpr returns a select item as MySQL shows it, which depends on whether it passes through a temporary table.
func (b blockPlanner) resultExpr(item *Scalar) expr.Expr {
	if item.Fixed() && !b.materialized {
		return item.Expr
	}
	oneRow := b.grouped() && len(b.groups) == 0
	rearranged := !oneRow && (b.distinct || b.sortsSubquery || len(b.sources) > 1 && b.order != nil)
	if b.materialized || rearranged || b.windows != nil && !item.window || len(b.groups) > 0 && !b.rollup && !item.aggregate {
		return expr.Stored(item.Expr)
	}
	return item.Expr
}

// planRows plans all but the select list, which is thus evaluated only on the rows that stay.
func (b blockPlanner) planRows(asked request) planned {
	inner := request{repeated: asked.repeated, restrictions: append(moved(asked.restrictions, b.pushdownSlot), b.keyRestrictions...)}
	var p planned
	if b.grouped() {
		p = b.planGroups(inner)
	} else {
		inner.order, inner.limited = b.wantedOrder(asked.order), asked.limited || b.limit != nil && !b.countsAll
		inner.keyOrder = (asked.keyOrder || b.limitsInKeyOrder() && !b.countsAll) && b.order == nil && b.windows == nil && !b.distinct
		p = b.planNest(b.from, 0, inner)
		p.ordered = p.ordered && inner.order != nil
	}
	node := b.filter(p.node, b.having)
	node = b.batchLookups(node, b.windowInputs)
	for _, w := range b.windows {
		window := *w
		window.Input, window.Width = node, b.slots
		node = &window
	}
	if b.computed != nil {
		node = &Compute{unary{node}, b.computed, b.slots}
	}
	if b.distinct {
		node = &Distinct{unary{b.batchLookups(node, b.outputs())}, exprsOf(b.outputs())}
	}
	sorts := b.order != nil && !p.ordered && (!b.grouped() || len(b.groups) > 0)
	if b.countsAll {
		node = &CountAll{unary{node}, sorts}
	}
	if sorts {
		node = &Sort{unary: unary{b.batchLookups(node, sortValues(b.order))}, Keys: b.order}
	}
	if b.limit != nil {
		limit := *b.limit
		limit.Input, limit.KeyOrder = node, b.limitsInKeyOrder()
		node = &limit
	}
	return planned{node: node, cost: p.cost, ordered: p.ordered && b.order == nil && !b.grouped()}
}

// limitsInKeyOrder reports whether the block's LIMIT is to take the rows that InnoDB's would. Any rows will do for SELECT 1.
func (b blockPlanner) limitsInKeyOrder() bool {
	showsNoRow := b.items != nil && every(b.outputs(), (*Scalar).Fixed)
	return b.limit != nil && b.options.OrderedScans && b.options.AllowScan && !showsNoRow
}

// pushdownSlot returns the slot of the column that a select item shows, if
// dropping rows by that column drops only results that show the same value.
func (b blockPlanner) pushdownSlot(position int) (slot int, ok bool) {
	f := b.items[position].scalar.column
	is := func(s *Scalar) bool { return s.column == f }
	if f == nil || b.limit != nil || b.rollup ||
		b.grouped() && !slices.ContainsFunc(b.groups, func(key *groupKey) bool { return is(key.input) }) ||
		!every(b.windows, func(w *Window) bool { return slices.ContainsFunc(w.Partition, is) }) {
		return 0, false
	}
	return f.slot(), true
}

// wantedOrder returns the order in which the tables' rows would need no sort:
// the block's own, or else its reader's.
func (b blockPlanner) wantedOrder(readers []ordering) []ordering {
	keys := b.order
	if keys == nil && b.limit == nil {
		keys = mapped(readers, func(o ordering) SortKey { return SortKey{b.items[o.slot].scalar, o.descending} })
	}
	if b.windows != nil {
		return nil
	}
	return orderOf(keys)
}

// orderOf returns nil unless all the keys are columns, or are held by columns.
func orderOf(keys []SortKey) (order []ordering) {
	for _, key := range keys {
		f := cmp.Or(key.Value.column, key.Value.generated)
		if f == nil {
			return nil
		}
		order = append(order, ordering{f.slot(), key.Descending})
	}
	return order
}

func (b blockPlanner) planGroups(inner request) planned {
	if p, ok := b.planFromKeys(inner); ok {
		return p
	}
	// Rows that come in the order of their groups are grouped as they stream.
	keys := mapped(b.groups, func(key *groupKey) SortKey { return SortKey{Value: key.input} })
	sorted := b.order != nil && len(b.order) <= len(keys) && b.windows == nil
	for i := 0; sorted && i < len(b.order); i++ {
		sorted = keys[i].Value.column != nil && keys[i].Value.column == b.order[i].Value.column && b.order[i].Descending == b.order[0].Descending
	}
	for i := range keys {
		keys[i].Descending = sorted && b.order[0].Descending
	}
	if !b.rollup {
		inner.order = orderOf(keys)
	}
	p := b.planNest(b.from, 0, inner)
	if scan, ok := p.node.(*Read); ok {
		b.explainExtremes(scan)
	}
	n := b.aggregate(b.batchLookups(p.node, slices.Concat(sortValues(keys), b.groupInputs)))
	n.Streaming = p.ordered && inner.order != nil
	return planned{node: n, cost: p.cost, ordered: n.Streaming && sorted}
}

func (b blockPlanner) aggregate(input Node) *Aggregate {
	keys := mapped(b.groups, func(key *groupKey) Computed { return Computed{key.input, key.slot} })
	return &Aggregate{unary: unary{input}, Keys: keys, Calls: b.aggregates, Rollup: b.rollup, LevelSlot: b.levelSlot, Width: b.slots}
}

// planFromKeys answers COUNT(*), MIN and MAX of one table without reading its rows, where it can.
func (b blockPlanner) planFromKeys(inner request) (planned, bool) {
	showsColumn := func(s *Scalar) bool { return s.bare != nil || s.tables != 0 }
	if len(b.groups) > 0 || len(b.sources) != 1 || b.sources[0].table == nil || slices.ContainsFunc(slices.Concat(b.outputs(), b.having), showsColumn) {
		return planned{}, false
	}
	if !every(b.aggregates, b.countsRows) {
		return b.planExtremes(inner)
	}
	p := b.planNest(b.from, 0, inner)
	read, ok := p.node.(*Read)
	if !ok || read.point || read.Varies != nil || read.Lock.Locks() {
		return planned{}, false
	}
	slots := mapped(b.aggregates, func(call *AggregateCall) int { return call.Slot })
	return planned{node: &Count{Read: read, Slots: slots, Width: b.slots}, cost: p.cost}, true
}

func (b blockPlanner) countsRows(call *AggregateCall) bool {
	switch e := call.result.syntax.(type) {
	case *sqlparser.CountStar:
		return true
	case *sqlparser.Count:
		return !e.Distinct && (isPosition(e.Args[0]) || call.column != nil && !call.column.typ.Nullable)
	}
	return false
}

// planExtremes reads one row from each end of a key that has a MIN or a MAX.
func (b blockPlanner) planExtremes(inner request) (planned, bool) {
	ends, ok := b.extremes()
	if !ok {
		return planned{}, false
	}
	var parts []Node
	var total cost
	for _, end := range ends {
		from := &nest{members: b.from.members, conditions: slices.Clip(b.from.conditions)}
		if f := b.fieldAt(end.slot); f.typ.Nullable {
			notNull := &sqlparser.IsExpr{Left: b.nameOf(f), Right: sqlparser.IsNotNullOp}
			if err := (conditionBinder{b.scope(whereClause)}).add(from, notNull); err != nil {
				return planned{}, false
			}
		}
		inner.order, inner.limited = []ordering{end}, true
		p := b.planNest(from, 0, inner)
		if !p.ordered || p.breadth == pointBreadth {
			return planned{}, false
		}
		parts, total = append(parts, &Limit{unary: unary{p.node}}), total.plus(p.cost)
	}
	return planned{node: b.aggregate(concat(parts)), cost: total}, true
}

// extremes returns the order in which each aggregate wants the first row. It reports false unless all are MIN or MAX of a column.
func (b blockPlanner) extremes() (ends []ordering, ok bool) {
	for _, call := range b.aggregates {
		_, isMin := call.result.syntax.(*sqlparser.Min)
		_, isMax := call.result.syntax.(*sqlparser.Max)
		f := call.column
		if !isMin && !isMax || f == nil || f.typ.Kind == sqltypes.Enum || f.typ.Kind == sqltypes.Set {
			return nil, false
		}
		ends = append(ends, ordering{f.slot(), isMax})
	}
	return ends, true
}
