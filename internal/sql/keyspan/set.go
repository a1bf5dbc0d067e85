package keyspan

import (
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

// LeadingSet returns a read's test against a subquery, if the spans of its rows never overlap and come in the
// order of their keys. That holds if the columns before it have one value each, and no other test lists values.
func LeadingSet(n *planner.Read) *planner.KeyTest {
	if !n.AsksSubquery || n.Enumerated {
		return nil
	}
	var set *planner.KeyTest
	fixed := make([]bool, len(n.Key))
	for tests := []*planner.KeyTest{n.Test}; len(tests) > 0; tests = tests[1:] {
		switch t := tests[0]; {
		case t == nil, t.Kind == planner.TestAny, t.Set != nil && set != nil:
			return nil
		case t.Set != nil:
			set = t
		case t.Kind == planner.TestEqual:
			fixed[t.Position] = true
		default:
			tests = append(tests, t.Parts...)
		}
	}
	for position := 0; set != nil && position < set.Position; position++ {
		if !fixed[position] {
			return nil
		}
	}
	return set
}

// KeyOf returns bytes that order a subquery's rows as their spans are, and are equal if those are. It returns nil for a row that has none.
func KeyOf(n *planner.Read, set *planner.KeyTest, env *expr.Env, row value.Row) ([]byte, error) {
	v, order, err := evaluator{key: n.Key, env: env}.operand(set, row)
	if err != nil {
		return nil, err
	}
	if in, ok := keyColumn(n.Key[set.Position]).admitting(set.Kind, v, order); ok {
		return in.low.packed, nil
	}
	return nil, nil
}
