package session

import (
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// onlyRow runs a query for the session's own use. It returns nil if there is no row.
func (st *statement) onlyRow(query *syntax.Statement) (row value.Row, columns []planner.Column, err error) {
	if err := st.execute(query); err != nil {
		return nil, nil, err
	}
	r := &st.result
	if len(r.ahead) == 1 && !r.exhausted {
		if row, err = r.rows.Next(); row != nil {
			r.keep(row)
		}
	}
	rows, columns := r.ahead, r.Columns
	r.drop()
	err = st.endExecution(err)
	switch {
	case err != nil || len(rows) == 0:
		return nil, columns, err
	case len(rows) > 1:
		return nil, nil, sqlerr.TooManyRows.New("Result consisted of more than one row")
	default:
		return rows[0], columns, nil
	}
}

func (st *statement) do(parsed *syntax.Statement) error {
	_, _, err := st.onlyRow(parsed)
	return err
}

// withoutInto splits SELECT … INTO @a, @b into the query and the variables.
func withoutInto(parsed *syntax.Statement) (*syntax.Statement, []*sqlparser.Variable) {
	switch ast := parsed.AST.(type) {
	case *sqlparser.Select:
		if ast.Into != nil && ast.Into.Type == sqlparser.IntoVariables {
			plain := *ast
			plain.Into = nil
			return withAST(parsed, &plain), ast.Into.VarList
		}
	case *sqlparser.Union:
		if ast.Into != nil && ast.Into.Type == sqlparser.IntoVariables {
			plain := *ast
			plain.Into = nil
			return withAST(parsed, &plain), ast.Into.VarList
		}
		// The parser gives a final INTO to the last SELECT.
		if last, targets := withoutInto(withAST(parsed, ast.Right)); targets != nil {
			plain := *ast
			plain.Right, _ = last.AST.(sqlparser.TableStatement)
			return withAST(parsed, &plain), targets
		}
	}
	return parsed, nil
}

func (st *statement) selectInto(query *syntax.Statement, targets []*sqlparser.Variable) error {
	for _, target := range targets {
		if target.Scope != sqlparser.VariableScope {
			return sqlerr.Unsupported("INTO anything but user variables")
		}
	}
	row, columns, err := st.onlyRow(query)
	switch {
	case err != nil:
		return err
	case len(columns) != len(targets):
		return sqlerr.DifferentColumnCount.New("The used SELECT statements have a different number of columns")
	case row == nil:
		environment{st}.Warn(sqlerr.NoData.New("No data - zero rows fetched, selected, or processed"))
		return nil
	}
	for i, target := range targets {
		if err := (environment{st}).SetUserVariable(target.Name.String(), row[i], columns[i].Type.Collation); err != nil {
			return err
		}
	}
	st.result.Affected = 1
	return nil
}
