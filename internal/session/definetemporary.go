package session

import (
	"cmp"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/session/temporary"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
)

// temporaryNamed returns the session's temporary table of a name, or nil.
func (st *statement) temporaryNamed(name sqlparser.TableName) *temporary.Table {
	return st.session.temporary.Named(cmp.Or(name.Qualifier.String(), st.database), name.Name.String())
}

// defineTemporary runs DDL if it is about a temporary table, and reports whether it is.
// As in MySQL, only a statement that says TEMPORARY leaves the transaction open.
func (d definer) defineTemporary(parsed *syntax.Statement) (bool, error) {
	switch ast := parsed.AST.(type) {
	case *sqlparser.CreateTable:
		if ast.Temp {
			return true, d.createTemporary(parsed, ast)
		}
	case *sqlparser.DropTable:
		if ast.Temp || slices.ContainsFunc(ast.FromTables, func(name sqlparser.TableName) bool { return d.temporaryNamed(name) != nil }) {
			return true, d.dropTemporary(ast)
		}
	case *sqlparser.AlterTable:
		if t := d.temporaryNamed(ast.Table); t != nil {
			return true, d.alterTemporary(t, parsed, ast.AlterOptions)
		}
	case *sqlparser.TruncateTable:
		if t := d.temporaryNamed(ast.Table); t != nil {
			return true, d.truncateTemporary(t)
		}
	}
	return false, nil
}

func (d definer) createTemporary(parsed *syntax.Statement, ast *sqlparser.CreateTable) error {
	s, database := d.session, cmp.Or(ast.Table.Qualifier.String(), d.database)
	if database == "" {
		return errNoDatabase()
	}
	if d.temporaryNamed(ast.Table) != nil {
		return d.excuse(ast.IfNotExists, errTableExists(ast.Table))
	}
	if err := d.checkRoomForTemporary(); err != nil {
		return err
	}
	db, err := s.snapshot(d.ctx, database, false)
	if sqlerr.UnknownDatabase.Matches(err) {
		db, err = s.snapshot(d.ctx, database, true)
	}
	if err != nil {
		return err
	}
	in := d.ddlSession()
	if ast.OptLike != nil {
		in.Model, err = d.modelFor(ast.OptLike.LikeTable)
	} else if ast.Select != nil {
		in.Select, err = planning(d).columnsOf(withAST(parsed, ast.Select))
	}
	if err != nil {
		return err
	}
	t, err := temporary.Create(database, db.Collation, parsed, in)
	if err != nil {
		return err
	}
	s.temporary.Add(t)
	if ast.Select == nil {
		return nil
	}
	// The query may read the table that the new one hides.
	d.filling, d.settings.upsert = t.Definition, false
	if err = d.execute(withAST(parsed, copyInto(ast, in.Select))); err != nil {
		s.temporary.Drop(t)
	}
	return err
}

func (d definer) checkRoomForTemporary() error {
	if err := d.loan.Grow(temporary.Overhead); err != nil {
		return err
	}
	return d.session.temporary.Charge(memory.NewAccount(d.settings.memoryBudget), nil)
}

// modelFor returns the table, of either kind, that CREATE TEMPORARY TABLE … LIKE names.
func (d definer) modelFor(name sqlparser.TableName) (*schema.Table, error) {
	if t := d.temporaryNamed(name); t != nil {
		return t.Definition, nil
	}
	database := cmp.Or(name.Qualifier.String(), d.database)
	found, err := (&resolver{statement: d.statement, reload: true}).Lookup(database, name.Name.String())
	if err == nil && found.Table == nil {
		err = sqlerr.WrongObject.New("'%s.%s' is not BASE TABLE", database, name.Name.String())
	}
	return found.Table, err
}

func (d definer) alterTemporary(t *temporary.Table, parsed *syntax.Statement, options []sqlparser.AlterOption) error {
	if err := transactionControl(d).commit(); err != nil {
		return err
	}
	for _, option := range options {
		if rename, ok := option.(*sqlparser.RenameTableName); ok {
			if other := d.temporaryNamed(rename.Table); other != nil && other != t {
				return errTableExists(rename.Table)
			}
		}
	}
	if err := d.checkRoomForTemporary(); err != nil {
		return err
	}
	return d.session.temporary.Alter(t, parsed, d.ddlSession())
}

func (d definer) truncateTemporary(t *temporary.Table) error {
	if err := transactionControl(d).commit(); err != nil {
		return err
	}
	return d.session.temporary.Truncate(t)
}

// dropTemporary drops the temporary tables last, so that a statement which fails drops nothing.
func (d definer) dropTemporary(ast *sqlparser.DropTable) (err error) {
	var found []*temporary.Table
	others := &sqlparser.DropTable{IfExists: ast.IfExists}
	for _, name := range ast.FromTables {
		switch t := d.temporaryNamed(name); {
		case slices.Contains(found, t):
			return sqlerr.RepeatedAlias.New("Not unique table/alias: '%s'", name.Name.String())
		case t != nil:
			found = append(found, t)
		case ast.Temp:
			err = d.excuse(ast.IfExists, sqlerr.UnknownTable.New("Unknown table '%s.%s'", cmp.Or(name.Qualifier.String(), d.database), name.Name.String()))
		default:
			others.FromTables = append(others.FromTables, name)
		}
		if err != nil {
			return err
		}
	}
	if others.FromTables != nil {
		err = d.define(&syntax.Statement{AST: others, Text: sqlparser.String(others)})
	} else if !ast.Temp {
		err = transactionControl(d).commit()
	}
	for i := 0; err == nil && i < len(found); i++ {
		d.session.temporary.Drop(found[i])
	}
	return err
}

// excuse turns an error into a note, as IF EXISTS and IF NOT EXISTS do.
func (d definer) excuse(excused bool, err error) error {
	if !excused {
		return err
	}
	environment(d).Warn(err)
	return nil
}

func errTableExists(name sqlparser.TableName) error {
	return sqlerr.TableExists.New("Table '%s' already exists", name.Name.String())
}

// describeTemporary has SHOW and DESCRIBE find a temporary table, which information_schema does not otherwise list.
func (st *statement) describeTemporary(ast sqlparser.Statement) {
	var name sqlparser.TableName
	switch ast := ast.(type) {
	case *sqlparser.ExplainTab:
		name = ast.Table
	case *sqlparser.Show:
		switch show := ast.Internal.(type) {
		case *sqlparser.ShowBasic:
			name = sqlparser.NewTableNameWithQualifier(show.Tbl.Name.String(), cmp.Or(show.DbName.String(), show.Tbl.Qualifier.String()))
		case *sqlparser.ShowCreate:
			if show.Command == sqlparser.CreateTbl {
				name = show.Op
			}
		}
	}
	if t := st.temporaryNamed(name); t != nil {
		st.described = map[string]*schema.Database{t.Database.Name: t.Database}
	}
}
