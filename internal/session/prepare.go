package session

import (
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// The limits on what PREPARE keeps for one session. The first is MySQL's max_prepared_stmt_count.
const (
	maxNamedStatements = 16382
	maxNamedBytes      = syntax.MaxStatementBytes
)

// namedStatements are those that PREPARE has made, by their names in lower case.
type namedStatements struct {
	byName map[string]Text
	// bytes counts their names and texts, and treeBytes all that it takes to keep them.
	bytes     int
	treeBytes int64
}

func (n *namedStatements) add(name string, text Text) error {
	size := len(name) + len(text.SQL)
	if len(n.byName) == maxNamedStatements || n.bytes+size > maxNamedBytes {
		return sqlerr.TooManyPrepared.New("Can't create more than %d prepared statements, or %d bytes of them, on one connection", maxNamedStatements, maxNamedBytes)
	}
	if n.byName == nil {
		n.byName = map[string]Text{}
	}
	n.byName[name], n.bytes, n.treeBytes = text, n.bytes+size, n.treeBytes+text.Bytes()
	return nil
}

func (n *namedStatements) remove(name string) bool {
	text, ok := n.byName[name]
	if ok {
		n.bytes -= len(name) + len(text.SQL)
		n.treeBytes -= text.Bytes()
		delete(n.byName, name)
	}
	return ok
}

func unknownStatement(name sqlparser.IdentifierCI, verb string) error {
	return sqlerr.UnknownStatement.New("Unknown prepared statement handler (%.64s) given to %s", name.String(), verb)
}

// prepareNamed forgets any statement of the name, even if it then fails.
func (st *statement) prepareNamed(parsed *syntax.Statement, ast *sqlparser.PrepareStmt) error {
	s := st.session
	s.named.remove(ast.Name.Lowered())
	var source sqltypes.Value
	switch from := ast.Statement.(type) {
	case *sqlparser.Literal:
		source = sqltypes.NewVarChar(from.Val)
	case *sqlparser.Variable:
		source = environment{st}.UserVariable(from.Name.String())
	default:
		query := &sqlparser.Select{From: sqlparser.TableExprs{sqlparser.NewAliasedTableExpr(sqlparser.NewTableName("dual"), "")}}
		query.AddSelectExpr(&sqlparser.AliasedExpr{Expr: from})
		row, _, err := st.onlyRow(withAST(parsed, query))
		if err != nil {
			return err
		}
		source = row[0]
	}
	if source.IsNull() {
		source = sqltypes.NewVarChar("NULL")
	}
	text, _, err := s.prepare(st.ctx, source.ToString())
	if err != nil {
		return err
	}
	switch text.Parsed.AST.(type) {
	case *sqlparser.PrepareStmt, *sqlparser.ExecuteStmt, *sqlparser.DeallocateStmt:
		return sqlerr.NotPreparable.New("This command is not supported in the prepared statement protocol yet")
	}
	if err := st.loan.Grow(text.Bytes()); err != nil {
		return err
	}
	return s.named.add(ast.Name.Lowered(), text)
}

func (st *statement) executeNamed(ast *sqlparser.ExecuteStmt) error {
	text, ok := st.session.named.byName[ast.Name.Lowered()]
	if !ok {
		return unknownStatement(ast.Name, "EXECUTE")
	}
	if len(ast.Arguments) != text.Parsed.NumArgs {
		return sqlerr.WrongArguments.New("Incorrect arguments to EXECUTE")
	}
	st.database, st.args = text.database, make(value.Row, len(ast.Arguments))
	for i, variable := range ast.Arguments {
		st.args[i] = environment{st}.UserVariable(variable.Name.String())
	}
	return st.run(text.Parsed)
}

func (st *statement) deallocateNamed(ast *sqlparser.DeallocateStmt) error {
	if !st.session.named.remove(ast.Name.Lowered()) {
		return unknownStatement(ast.Name, "DEALLOCATE PREPARE")
	}
	return nil
}
