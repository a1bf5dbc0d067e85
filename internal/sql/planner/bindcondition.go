package planner

import (
	"slices"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/value"
)

// conditionBinder binds the conjuncts of a WHERE or an ON, and finds the
// restrictions and equalities that each implies.
type conditionBinder struct{ *scope }

// add binds a condition, and adds its conjuncts to a nest.
func (s conditionBinder) add(n *nest, e sqlparser.Expr) error {
	for _, conjunct := range sqlparser.SplitAndExpression(nil, e) {
		conjunct = s.withZeroDates(conjunct)
		if s.seeksForbiddenNull(conjunct) {
			conjunct = sqlparser.BoolVal(false)
		}
		s.conjunct = conjunct
		scalar, err := s.bind(conjunct)
		if err != nil {
			return err
		}
		if e, ok := conjunct.(*sqlparser.ComparisonExpr); ok && isQuantified(e) && s.subqueries[e] != nil {
			scalar.Set = s.result.Subqueries[s.subqueries[e].Expr.(expr.Subquery).Index]
		}
		c := &condition{Scalar: scalar, assignsConstants: s.assigns && assignsConstants(conjunct)}
		n.conditions = append(n.conditions, c)
		if scalar.volatile || scalar.tables == 0 {
			continue
		}
		c.equalities = s.equalitiesOf(conjunct)
		alternatives, exact := s.restrictionsOf(conjunct)
		for _, r := range alternatives {
			c.restrictions = append(c.restrictions, r)
			if exact {
				r.equivalent = c
			}
		}
		if err := s.addImplied(n, c); err != nil {
			return err
		}
	}
	return nil
}

// withZeroDates has IS NULL find the zero date too, as MySQL's does where
// it is a conjunct of a WHERE, on a column that no merged view stands in front of.
func (s conditionBinder) withZeroDates(conjunct sqlparser.Expr) sqlparser.Expr {
	subject := testedForNull(conjunct)
	f := s.ownColumn(subject)
	if f == nil || f.stored == nil || !zeroIsNull(f.stored.Type) || s.clause != whereClause || f.source.derived != nil && f.source.derived.merges() {
		return conjunct
	}
	return &sqlparser.IsExpr{Left: subject, Right: sqlparser.IsNotTrueOp}
}

// testedForNull returns the x of x IS NULL or ISNULL(x), and nil for any other expression.
func testedForNull(e sqlparser.Expr) sqlparser.Expr {
	switch e := e.(type) {
	case *sqlparser.IsExpr:
		if e.Right == sqlparser.IsNullOp {
			return e.Left
		}
	case *sqlparser.FuncExpr:
		if e.Name.EqualString("isnull") && len(e.Exprs) == 1 {
			return e.Exprs[0]
		}
	}
	return nil
}

// seeksForbiddenNull reports whether e is IS NULL on a table's NOT NULL column, for which nothing need be read.
// Other programs write to an attached table, so its definition promises nothing.
func (s conditionBinder) seeksForbiddenNull(e sqlparser.Expr) bool {
	f := s.ownColumn(testedForNull(e))
	return f != nil && !f.typ.Nullable && f.source.table != nil && !f.source.table.Attached
}

func zeroIsNull(t value.Type) bool {
	return !t.Nullable && (t.Kind == sqltypes.Date || t.Kind == sqltypes.Datetime)
}

func (s conditionBinder) equalitiesOf(e sqlparser.Expr) []equality {
	c, ok := e.(*sqlparser.ComparisonExpr)
	if !ok || c.Operator != sqlparser.EqualOp || isQuantified(c) {
		return nil
	}
	left, right := s.operand(c.Left), s.operand(c.Right)
	if left == nil || right == nil {
		return nil
	}
	return []equality{{left, right}, {right, left}}
}

// restrictionsOf returns restrictions that each follow from e. If exact is set,
// e follows from each of them too.
func (s conditionBinder) restrictionsOf(e sqlparser.Expr) (found []*restriction, exact bool) {
	switch e := e.(type) {
	case *sqlparser.AndExpr:
		return s.restrictEach(TestAll, sqlparser.SplitAndExpression(nil, e))
	case *sqlparser.OrExpr:
		return s.restrictEach(TestAny, slices.DeleteFunc(appendDisjuncts(nil, e), s.neverHolds))
	case *sqlparser.NotExpr:
		if c, ok := e.Expr.(*sqlparser.ComparisonExpr); ok && c.Operator == sqlparser.NotEqualOp && c.Modifier == sqlparser.Missing {
			return s.restrictComparison(comparison(c.Left, sqlparser.EqualOp, c.Right))
		}
	case *sqlparser.ExistsExpr:
		return s.restrictToMatches(e), false
	case *sqlparser.ColName:
		return s.term(e, TestNotNull, nil), false
	case *sqlparser.IsExpr:
		switch e.Right {
		case sqlparser.IsTrueOp:
			return s.restrictionsOf(e.Left)
		case sqlparser.IsNullOp:
			if f := s.keyColumn(e.Left); f != nil && f.typ.Nullable {
				return s.term(e.Left, TestIsNull, nil), true
			}
		case sqlparser.IsNotNullOp:
			return s.term(e.Left, TestNotNull, nil), true
		}
	case *sqlparser.BetweenExpr:
		if e.IsBetween {
			return s.restrictBetween(e)
		}
	case *sqlparser.ComparisonExpr:
		return s.restrictComparison(e)
	}
	return nil, false
}

// neverHolds finds the 1 = 0 with which query builders begin an OR, the ? IS NULL
// of an optional filter that has been given a value, and IS NULL on a NOT NULL column.
func (s conditionBinder) neverHolds(e sqlparser.Expr) bool {
	if contains(e, func(*sqlparser.ColName) bool { return true }) {
		return s.seeksForbiddenNull(e)
	}
	if is, ok := e.(*sqlparser.IsExpr); ok && is.Right == sqlparser.IsNullOp {
		_, isArgument := is.Left.(*sqlparser.Argument)
		operand := s.operand(is.Left)
		return isArgument && operand != nil && !operand.Expr.Type().Nullable
	}
	operand := s.operand(e)
	return operand != nil && expr.NeverHolds(operand.Expr)
}

func appendDisjuncts(all []sqlparser.Expr, e sqlparser.Expr) []sqlparser.Expr {
	if or, ok := e.(*sqlparser.OrExpr); ok {
		return appendDisjuncts(appendDisjuncts(all, or.Left), or.Right)
	}
	return append(all, e)
}

func (s conditionBinder) restrictEach(kind TestKind, exprs []sqlparser.Expr) ([]*restriction, bool) {
	parts, exact := make([]*restriction, len(exprs)), true
	for i, e := range exprs {
		found, whole := s.restrictionsOf(e)
		parts[i] = junction(TestAll, found)
		if parts[i] == nil && kind == TestAny {
			return nil, false
		}
		exact = exact && whole && parts[i] != nil
	}
	if r := junction(kind, parts); r != nil {
		return []*restriction{r}, exact
	}
	return nil, false
}

// restrictBetween takes BETWEEN for two comparisons, if its three operands are compared as its pairs would be.
func (s conditionBinder) restrictBetween(e *sqlparser.BetweenExpr) ([]*restriction, bool) {
	low, high := s.term(e.Left, TestGreaterOrEqual, e.From), s.term(e.Left, TestLessOrEqual, e.To)
	if low == nil || high == nil {
		return nil, false
	}
	for _, bound := range []*restriction{low[0], high[0]} {
		if _, ok := expr.NewProbe(s.fieldAt(bound.slot).typ, bound.operand.Expr); !ok {
			return nil, false
		}
	}
	return []*restriction{junction(TestAll, slices.Concat(low, high))}, true
}

// comparisonTests gives the test of the left operand, and that of the right.
var comparisonTests = map[sqlparser.ComparisonExprOperator][2]TestKind{
	sqlparser.EqualOp:    {TestEqual, TestEqual},
	sqlparser.LessThanOp: {TestLess, TestGreater}, sqlparser.LessEqualOp: {TestLessOrEqual, TestGreaterOrEqual},
	sqlparser.GreaterThanOp: {TestGreater, TestLess}, sqlparser.GreaterEqualOp: {TestGreaterOrEqual, TestLessOrEqual},
}

func (s conditionBinder) restrictComparison(e *sqlparser.ComparisonExpr) ([]*restriction, bool) {
	if isQuantified(e) {
		return s.restrictToSet(e), false
	}
	left, leftIsRow := e.Left.(sqlparser.ValTuple)
	right, rightIsRow := e.Right.(sqlparser.ValTuple)
	tests, isPlain := comparisonTests[e.Operator]
	switch {
	case e.Operator == sqlparser.InOp && rightIsRow:
		return s.restrictEach(TestAny, mapped(right, func(member sqlparser.Expr) sqlparser.Expr { return comparison(e.Left, sqlparser.EqualOp, member) }))
	case leftIsRow && rightIsRow && isPlain && len(left) == len(right) && len(left) <= maxKeyParts:
		return s.restrictionsOf(rowComparison(left, e.Operator, right))
	case isPlain:
		return slices.Concat(s.term(e.Left, tests[0], e.Right), s.term(e.Right, tests[1], e.Left)), true
	case e.Operator == sqlparser.NullSafeEqualOp:
		both := slices.Concat(s.term(e.Left, TestEqual, e.Right), s.term(e.Right, TestEqual, e.Left))
		return filtered(both, func(r *restriction) bool {
			return !r.operand.Expr.Type().Nullable || !s.fieldAt(r.slot).typ.Nullable
		}), true
	case e.Operator == sqlparser.LikeOp && !s.options.floats(e.Right):
		return s.restrictLike(e), false
	case e.Operator == sqlparser.NotEqualOp:
		both := slices.Concat(s.term(e.Left, TestNotEqual, e.Right), s.term(e.Right, TestNotEqual, e.Left))
		if len(both) == 1 && both[0].operand.Fixed() {
			return both, true
		}
		return slices.Concat(s.term(e.Left, TestNotNull, nil), s.term(e.Right, TestNotNull, nil)), false
	}
	return nil, false
}

func (s conditionBinder) restrictLike(e *sqlparser.ComparisonExpr) []*restriction {
	found := s.term(e.Left, TestLike, e.Right)
	if found == nil || e.Escape == nil {
		return found
	}
	if found[0].escape = s.operand(e.Escape); found[0].escape == nil || !found[0].escape.Fixed() {
		return nil
	}
	return found
}

// rowComparison spells out a comparison of rows field by field.
func rowComparison(left sqlparser.ValTuple, op sqlparser.ComparisonExprOperator, right sqlparser.ValTuple) sqlparser.Expr {
	if len(left) == 1 {
		return comparison(left[0], op, right[0])
	}
	tie := &sqlparser.AndExpr{Left: comparison(left[0], sqlparser.EqualOp, right[0]), Right: rowComparison(left[1:], op, right[1:])}
	switch op {
	case sqlparser.EqualOp:
		return tie
	case sqlparser.LessEqualOp:
		op = sqlparser.LessThanOp
	case sqlparser.GreaterEqualOp:
		op = sqlparser.GreaterThanOp
	}
	return &sqlparser.OrExpr{Left: comparison(left[0], op, right[0]), Right: tie}
}

func comparison(left sqlparser.Expr, op sqlparser.ComparisonExprOperator, right sqlparser.Expr) *sqlparser.ComparisonExpr {
	return &sqlparser.ComparisonExpr{Left: left, Operator: op, Right: right}
}

// term returns one restriction if subject is a column or is held by one, and otherwise none.
func (s conditionBinder) term(subject sqlparser.Expr, t TestKind, operand sqlparser.Expr) []*restriction {
	f := s.keyColumn(subject)
	if f == nil {
		return nil
	}
	r := &restriction{test: t, slot: f.slot()}
	if operand != nil {
		r.operand = s.operand(operand)
		if r.operand == nil {
			return nil
		}
	}
	return []*restriction{r}
}
