package planner

import (
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
)

// maxFilterParts spares the planning of lists that are too long for any filter.
const maxFilterParts = 100

// Prefilter is a condition on a read's rows, in terms that DynamoDB may be able to test before it sends them.
type Prefilter struct {
	Condition *Scalar
	Test      *ColumnTest
}

// ColumnTest compares a column of a table with a constant, or joins such tests. Nil admits every row.
type ColumnTest struct {
	Kind TestKind
	// Parts are the tests that TestAll or TestAny joins.
	Parts  []*ColumnTest
	Column int
	// Probe gives the constant, and Escape is that of a TestLike's ESCAPE clause, if it has one.
	Probe  *expr.Probe
	Escape expr.Expr
}

// filterRead is filter for conditions on what may be a read, which is then told of those that DynamoDB could test.
// A write or a locking read must know of the rows that it rejects.
func (b blockPlanner) filterRead(input Node, conditions []*condition) Node {
	if n, ok := input.(*Read); ok && n.Varies == nil && !n.point && !n.Lock.Locks() && !writes(b.root) && (n.Index == nil || n.Index == n.Table.Primary) {
		n.Prefilters = b.prefiltersOf(n, conditions)
	}
	return b.filter(input, scalarsOf(conditions))
}

// prefiltersOf stops at the first condition that might warn, fail or have an effect, since that must still meet all the rows that it did.
func (b blockPlanner) prefiltersOf(n *Read, conditions []*condition) (prefilters []Prefilter) {
	for _, c := range conditions {
		if c.batched {
			continue // It is tested after all the others.
		}
		if len(c.restrictions) == 0 || c.restrictions[0].equivalent != c && !isLike(c.syntax) {
			break
		}
		test, quiet := b.columnTestOf(n.Place, c.restrictions[0])
		if !quiet {
			break
		}
		if test != nil {
			prefilters = append(prefilters, Prefilter{c.Scalar, test})
		}
	}
	return prefilters
}

func isLike(e sqlparser.Expr) bool {
	c, ok := e.(*sqlparser.ComparisonExpr)
	return ok && c.Operator == sqlparser.LikeOp
}

// columnTestOf also reports whether a restriction is quiet: it converts no column, so only its constants can warn.
func (b blockPlanner) columnTestOf(at Place, r *restriction) (_ *ColumnTest, quiet bool) {
	t := &ColumnTest{Kind: r.test, Column: r.slot - at.Offset}
	if len(r.parts) > maxFilterParts {
		return nil, false
	}
	if r.parts != nil {
		for _, part := range r.parts {
			p, quiet := b.columnTestOf(at, part)
			if !quiet {
				return nil, false
			}
			t.Parts = append(t.Parts, p)
		}
		return t, true
	}
	column := b.fieldAt(r.slot).typ
	switch {
	case r.operand == nil:
	case !r.operand.Fixed():
		return nil, r.test != TestLike && r.operand.column != nil && sameDomain(column, r.operand.column.typ)
	case r.test == TestLike && !matchesAsItself(column, r.operand.Expr.Type()):
		return nil, false
	default:
		if t.Probe, quiet = expr.NewProbe(column, r.operand.Expr); !quiet {
			return nil, false
		}
		if r.escape != nil {
			t.Escape = r.escape.Expr
		}
	}
	if t.Column < 0 || t.Column >= at.Columns {
		return nil, t.Probe == nil // Nothing would find out whether the constant warns.
	}
	return t, true
}
