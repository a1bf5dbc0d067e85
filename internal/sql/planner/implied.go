package planner

import (
	"slices"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"
)

// addImplied adds what an OR over several tables says of each by itself, so that a join can drop rows before it has them all.
// From (a.x = 1 AND b.y = 2) OR (a.x = 2 AND b.y = 1) follows a.x = 1 OR a.x = 2.
func (s conditionBinder) addImplied(n *nest, c *condition) error {
	branches := appendDisjuncts(nil, c.syntax)
	if len(branches) < 2 || len(branches) > maxKeyParts || !c.pure() || !s.options.AllowScan {
		return nil
	}
	for _, table := range s.sources {
		if c.tables&table.bit == 0 || c.tables == table.bit {
			continue
		}
		if implied := s.equalityOfEach(branches, table); implied != nil {
			scalar, err := s.bind(implied)
			if err != nil {
				return err
			}
			n.conditions = append(n.conditions, &condition{Scalar: scalar})
		}
	}
	return nil
}

// equalityOfEach joins by OR an equality on a table from each branch. It returns nil if some branch has none.
func (s conditionBinder) equalityOfEach(branches []sqlparser.Expr, table *source) (either sqlparser.Expr) {
	for _, branch := range branches {
		conjuncts := sqlparser.SplitAndExpression(nil, branch)
		at := slices.IndexFunc(conjuncts, func(e sqlparser.Expr) bool { return s.fixesColumnOf(table, e) })
		switch {
		case at < 0:
			return nil
		case either == nil:
			either = conjuncts[at]
		default:
			either = &sqlparser.OrExpr{Left: either, Right: conjuncts[at]}
		}
	}
	return either
}

// fixesColumnOf reports whether e equates a table's column with a plain constant of its own sort, so that testing it once more cannot warn.
func (s conditionBinder) fixesColumnOf(table *source, e sqlparser.Expr) bool {
	return slices.ContainsFunc(s.equalitiesOf(e), func(sides equality) bool {
		_, isLiteral := sides.other.syntax.(*sqlparser.Literal)
		_, isArgument := sides.other.syntax.(*sqlparser.Argument)
		if sides.own.column == nil || sides.own.tables != table.bit || !isLiteral && !isArgument {
			return false
		}
		a, b := sides.own.Expr.Type(), sides.other.Expr.Type()
		return a.IsText() && b.IsText() || sqltypes.IsNumber(a.Kind) && sqltypes.IsNumber(b.Kind)
	})
}
