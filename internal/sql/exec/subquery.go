package exec

import (
	"errors"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// subqueries runs a plan's subqueries for its expressions, and caches their results.
type subqueries struct {
	run    *run
	caches map[*planner.Subquery]*resultCache[subqueryResult]
	// keys and keysPeak count the spans that are made of their rows.
	keys     *memory.Account
	keysPeak memory.Peak
}

// subqueryResult is as much of a subquery's rows as its expression needs.
type subqueryResult struct {
	// row is the first row of EXISTS or the only row of a scalar subquery, if found is set.
	row   value.Row
	found bool
	// set holds the rows of IN, ANY or ALL, in the store.
	set *expr.RowSet
	*setStore
}

// Frame implements expr.Host.
func (s *subqueries) Frame(frame int) value.Row { return s.run.frames[frame] }

// Subquery implements expr.Host.
func (s *subqueries) Subquery(e expr.Subquery, outer value.Row) (sqltypes.Value, error) {
	subquery := s.run.plan.Subqueries[e.Index]
	result, err := s.resultOf(subquery, outer)
	if err != nil {
		return sqltypes.NULL, err
	}
	defer result.endUse(subquery)
	return result.answer(s.run.env, subquery.Kind, e.Field, outer)
}

// endUse frees a result that no cache has.
func (r subqueryResult) endUse(subquery *planner.Subquery) {
	if subquery.Volatile {
		r.release()
	}
}

func (r subqueryResult) answer(env *expr.Env, kind planner.SubqueryKind, field int, outer value.Row) (sqltypes.Value, error) {
	switch {
	case kind == planner.AnyRow:
		return r.set.Compare(env, outer)
	case kind == planner.Exists:
		return expr.Bool(r.found), nil
	case r.found:
		return r.row[field], nil
	}
	return sqltypes.NULL, nil
}

// pastSubqueries answers, without reading, for the subqueries that have run once for all rows. It implements expr.Host.
type pastSubqueries struct {
	of  *subqueries
	env *expr.Env
}

var errNotRun = errors.New("monosql: the subquery has not run for this row")

func (s *subqueries) past(env *expr.Env) expr.Host { return pastSubqueries{s, env} }

// Frame is never asked, since a condition that is tested after its statement is not correlated.
func (pastSubqueries) Frame(int) value.Row { return nil }

func (p pastSubqueries) Subquery(e expr.Subquery, outer value.Row) (sqltypes.Value, error) {
	subquery := p.of.run.plan.Subqueries[e.Index]
	if cache := p.of.caches[subquery]; cache != nil && len(subquery.Varies) == 0 {
		// Files do not outlast their statement.
		if result, ok := cache.results[""]; ok && !result.value.Spilled() {
			return result.value.answer(p.env, subquery.Kind, e.Field, outer)
		}
	}
	return sqltypes.NULL, errNotRun
}

// Members implements keyspan.Subqueries.
func (s *subqueries) Members(subquery *planner.Subquery, outer value.Row, visit func(value.Row) error) error {
	result, err := s.resultOf(subquery, outer)
	if err != nil {
		return err
	}
	defer result.endUse(subquery)
	// Rows that fit in memory have left room for their spans.
	if bytes := result.members.Len() * spanBytes; result.members.Spilled() {
		err = s.holdKeys(bytes)
	} else {
		err = s.keysPeak.Reach(s.run.memory, int64(bytes))
	}
	if err != nil {
		return err
	}
	return result.members.each(visit)
}

// holdKeys counts the spans of the largest subquery that has spilled, and whose rows a read needs all at once.
func (s *subqueries) holdKeys(bytes int) error {
	if s.keys == nil {
		s.keys = s.run.memory.For("the keys that a subquery gives")
	}
	return s.keys.Grow(max(bytes-int(s.keys.Held()), 0))
}

func (s *subqueries) resultOf(subquery *planner.Subquery, outer value.Row) (subqueryResult, error) {
	const purpose = "a subquery's result"
	if err := s.run.checkScans(); err != nil {
		return subqueryResult{}, err
	}
	compute := func(held *memory.Account) (subqueryResult, error) { return s.execute(subquery, outer, held) }
	if subquery.Volatile {
		held := s.run.memory.For(purpose)
		if subquery.Kind != planner.AnyRow {
			defer held.Release()
		}
		return compute(held)
	}
	return entry(&s.caches, subquery).get(s.run, subquery.Varies, outer, purpose, compute)
}

func (s *subqueries) execute(subquery *planner.Subquery, outer value.Row, held *memory.Account) (result subqueryResult, err error) {
	r := s.run
	r.frames[subquery.Frame] = outer
	switch subquery.Kind {
	case planner.Exists:
		err = r.each(subquery.Root, nil, atMost(1), func(value.Row) error {
			result.found = true
			return nil
		})
	case planner.OneRow:
		err = r.each(subquery.Root, nil, atMost(2), func(row value.Row) error {
			if result.found {
				return sqlerr.SubqueryRows.New("Subquery returns more than 1 row")
			}
			result.row, result.found = row, true
			return held.Grow(memory.RowBytes(row))
		})
	case planner.AnyRow:
		result.setStore = newSetStore(r.roomIn(held, subquery.Root))
		result.set = subquery.NewSet(result.parts())
		if err = r.each(subquery.Root, nil, demand{}, func(row value.Row) error { return result.set.Add(r.env, row) }); err != nil {
			result.release()
		}
	}
	return result, err
}
