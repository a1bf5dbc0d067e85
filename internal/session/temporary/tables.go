package temporary

import (
	"context"
	"errors"

	"vitess.io/vitess/go/mysql/collations"

	"github.com/monosql/monosql/internal/schemachange"
	"github.com/monosql/monosql/internal/sql/ddl"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/syntax"
)

// Tables are the temporary tables of one session. The zero value has none.
type Tables struct{ byName map[name]*Table }

type name struct{ database, table string }

func (t *Table) name() name { return name{t.Definition.Database, t.Definition.Name} }

// Named returns nil if there is no such table.
func (ts *Tables) Named(database, table string) *Table { return ts.byName[name{database, table}] }

// Create makes a table that no name leads to until it is given to Add. Collation is its database's.
func Create(database string, collation collations.ID, parsed *syntax.Statement, in schemachange.Session) (*Table, error) {
	t, err := newTable(collation)
	if err != nil {
		return nil, err
	}
	if err := t.define(database, parsed, in); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// Add takes a table whose name is free.
func (ts *Tables) Add(t *Table) {
	if ts.byName == nil {
		ts.byName = map[name]*Table{}
	}
	ts.byName[t.name()] = t
}

// Alter changes a table that has no uncommitted changes. Any new name must be free.
func (ts *Tables) Alter(t *Table, parsed *syntax.Statement, in schemachange.Session) error {
	delete(ts.byName, t.name())
	defer ts.Add(t)
	return t.define(t.Definition.Database, parsed, in)
}

// Truncate puts a new table in the place of one. To delete its rows would leave a former definition and a counter in its engine each time.
func (ts *Tables) Truncate(t *Table) error {
	definition := t.Definition.Clone()
	definition.FirstAutoID = 0
	parsed, err := syntax.Parse(schema.CreateStatement(definition))
	if err != nil {
		return err
	}
	in := schemachange.Session{Context: ddl.Context{Database: definition.Database, Mode: expr.AllowInvalidDates}, Warn: func(error) {}}
	emptied, err := Create(definition.Database, t.Database.Collation, parsed, in)
	if err != nil {
		return err
	}
	ts.Drop(t)
	ts.Add(emptied)
	return nil
}

// Drop forgets a table, with any uncommitted changes.
func (ts *Tables) Drop(t *Table) {
	delete(ts.byName, t.name())
	t.close()
}

// Close drops every table.
func (ts *Tables) Close() {
	for _, t := range ts.byName {
		ts.Drop(t)
	}
}

// Charge draws all that the tables hold on the account of a statement that may add to it.
// A statement pays by itself for the uncommitted rows of the table that it writes.
func (ts *Tables) Charge(account *memory.Account, written *Table) error {
	return account.For("the connection's temporary tables").Grow(ts.bytesBeside(written))
}

// Bytes is about the memory that the tables take. The trees and maps of an engine can take as much as its items.
func (ts *Tables) Bytes() int64 { return 2 * int64(ts.bytesBeside(nil)) }

func (ts *Tables) bytesBeside(written *Table) (bytes int) {
	for _, t := range ts.byName {
		bytes += Overhead + t.engine.Bytes()
		if t.tx != nil && t != written {
			bytes += t.tx.Bytes()
		}
	}
	return bytes
}

// Commit makes the changes to every table last.
func (ts *Tables) Commit() (err error) {
	for _, t := range ts.byName {
		err = errors.Join(err, t.commit())
	}
	return err
}

// Rollback undoes the changes since the last commit.
func (ts *Tables) Rollback() {
	for _, t := range ts.byName {
		t.rollback()
	}
}

// Savepoint names the present moment.
func (ts *Tables) Savepoint(savepoint string) {
	for _, t := range ts.byName {
		if t.tx != nil {
			t.tx.Savepoint(savepoint)
		}
	}
}

// RollbackTo undoes the changes since a savepoint that the session has. A table that lacks it was first used later.
func (ts *Tables) RollbackTo(savepoint string) {
	for _, t := range ts.byName {
		if t.tx != nil && !t.tx.RollbackTo(context.Background(), savepoint) {
			t.rollback()
		}
	}
}
