package session

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/infoschema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/storage"
)

// isPlanned reports whether a statement is the planner's.
func isPlanned(ast sqlparser.Statement) bool {
	switch ast.(type) {
	case sqlparser.TableStatement, *sqlparser.Insert, *sqlparser.Update, *sqlparser.Delete, *sqlparser.ExplainStmt:
		return true
	}
	return false
}

func (st *statement) dispatch(parsed *syntax.Statement) error {
	if parsed.Diagnostic {
		st.session.diagnostics.keep()
		st.keepsFoundRows = true
	}
	if st.session.client.PlanOnly && isPlanned(parsed.AST) {
		return st.onlyPlan(parsed)
	}
	if parsed.Do {
		return st.do(parsed)
	}
	if query, targets := withoutInto(parsed); targets != nil {
		return st.selectInto(query, targets)
	}
	if isPlanned(parsed.AST) {
		st.guards = st.settings.safeguards()
		return st.execute(parsed)
	}
	switch ast := parsed.AST.(type) {
	case *sqlparser.CommentOnly:
		return nil
	case *sqlparser.Set:
		return st.set(parsed, ast)
	case *syntax.LoadData:
		return st.loadData(ast)
	case *sqlparser.Use:
		return st.use(ast.DBName.String())
	case *sqlparser.Show, *sqlparser.ExplainTab:
		return st.show(parsed)
	case *sqlparser.Begin:
		return transactionControl{st}.begin(ast.TxAccessModes)
	case *sqlparser.Commit:
		return transactionControl{st}.commit()
	case *sqlparser.Rollback:
		st.session.rollback(st.ctx)
		return nil
	case *sqlparser.Savepoint:
		transactionControl{st}.savepoint(ast.Name)
		return nil
	case *sqlparser.SRollback:
		return st.session.rollbackTo(st.ctx, ast.Name)
	case *sqlparser.Release:
		return st.session.atSavepoint(ast.Name, (*storage.Tx).Release)
	case *sqlparser.Kill:
		return st.session.kill(ast)
	case *sqlparser.LockTables:
		return tableLocking{st}.lockTables(ast)
	case *sqlparser.UnlockTables:
		return tableLocking{st}.unlockTables()
	case *sqlparser.PrepareStmt:
		return st.prepareNamed(parsed, ast)
	case *sqlparser.ExecuteStmt:
		return st.executeNamed(ast)
	case *sqlparser.DeallocateStmt:
		return st.deallocateNamed(ast)
	case *syntax.Maintenance:
		return housekeeper{st}.maintain(ast)
	case *syntax.Flush:
		return housekeeper{st}.flush(ast)
	case *syntax.DropProgram:
		return housekeeper{st}.dropProgram(ast)
	case *sqlparser.CreateProcedure, *sqlparser.CallProc:
		return sqlerr.Unsupported("stored programs")
	case sqlparser.DDLStatement, sqlparser.DBDDLStatement:
		if truncate, ok := ast.(*sqlparser.TruncateTable); ok && st.clearDigests(truncate) {
			return nil
		}
		return definer{st}.define(parsed)
	}
	verb, _, _ := strings.Cut(syntax.Redact(parsed.Text), " ")
	return sqlerr.Unsupported("%.64s statements", strings.ToUpper(verb))
}

func (st *statement) use(database string) error {
	if database == "" {
		return errNoDatabase()
	}
	if system, ok := infoschema.SystemDatabase(database); ok {
		database = system
	} else if _, err := st.session.snapshot(st.ctx, database, true); err != nil {
		return err
	}
	st.session.database = database
	return nil
}

// show runs SHOW and DESCRIBE as queries on information_schema.
func (st *statement) show(parsed *syntax.Statement) error {
	st.describeTemporary(parsed.AST)
	query, err := infoschema.Rewrite(st.ctx, parsed, st.database, source{st})
	if err != nil {
		return err
	}
	return st.execute(query)
}
