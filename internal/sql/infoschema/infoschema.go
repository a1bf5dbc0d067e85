// Package infoschema presents definitions as the tables of information_schema,
// and locks and costs as those of performance_schema. It turns SHOW and DESCRIBE into
// queries on those tables. The ordinary executor runs both, so joins, filters and ordering
// need no code here.
package infoschema

import (
	"context"
	"strings"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"vitess.io/vitess/go/mysql/collations"

	"github.com/monosql/monosql/internal/sql/digest"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// The system databases, in whose names case does not matter.
const (
	Name = "information_schema"
	// PerformanceSchema has only a few of MySQL's tables. It is not listed among the
	// databases, where a tool would take it as a promise of all MySQL's tables.
	PerformanceSchema = "performance_schema"
)

// SystemDatabase returns the usual spelling of a name, if it is that of a system database.
func SystemDatabase(name string) (string, bool) {
	for _, usual := range [...]string{Name, PerformanceSchema} {
		if strings.EqualFold(name, usual) {
			return usual, true
		}
	}
	return "", false
}

// Of the database mysql there is only one table. Otherwise that is a name like any other.
const mysqlDatabase, zonesTable = "mysql", "time_zone_name"

// SystemTable is SystemDatabase for the name of a table.
func SystemTable(database, table string) (string, bool) {
	if database == mysqlDatabase && table == zonesTable {
		return database, true
	}
	return SystemDatabase(database)
}

// Source is what a session can see.
type Source interface {
	// Databases lists the names, without information_schema.
	Databases(ctx context.Context) ([]string, error)
	// Database fails with error 1049 if there is none, and 1044 if it is not the user's to see.
	Database(ctx context.Context, name string) (*schema.Database, error)
	// ViewColumns plans SELECT * of a view, and returns its columns.
	ViewColumns(ctx context.Context, view *schema.View) ([]planner.Column, error)
	// MayShow reports whether the user may see a view's definition.
	MayShow(ctx context.Context, view *schema.View) (bool, error)
	// NextAutoID may be called concurrently.
	NextAutoID(ctx context.Context, table *schema.Table) (uint64, error)
	Variables(global bool) []Variable
	UserVariables() []Variable
	Account() Account
	// Dialect is the one in which definitions are shown.
	Dialect() syntax.Dialect
	// Warnings returns the warnings of the last statement that was not itself about warnings.
	Warnings() []Warning
	Zone() *time.Location
	// Collation is the connection's.
	Collation() collations.ID
	Processes() []Process
	// Locks lists those of all the pool's transactions, whether or not the user may see them.
	Locks() []Lock
	// Digests lists those that the user may see.
	Digests() []digest.Row
}

// Variable is a row of SHOW VARIABLES.
type Variable struct{ Name, Value string }

// Warning is a row of SHOW WARNINGS.
type Warning struct {
	Level   string
	Code    uint16
	Message string
}

// Process is a row of SHOW PROCESSLIST.
type Process struct {
	ID                   uint64
	User, Host, Database string
	// Statement is empty while the connection is idle, and Time is how long it has been as it is.
	Statement string
	Time      time.Duration
	// AwaitsMemory is set while it waits for a part of the server's memory, perhaps before its statement has been read.
	AwaitsMemory bool
	// Attributes are what the client said of itself as it connected.
	Attributes map[string]string
}

// Lookup returns a table of a system database, whose name has its usual spelling.
func Lookup(database, name string, source Source) (*planner.Virtual, error) {
	name = tableName(database, name)
	t, ok := systemDatabases()[database].tables[name]
	switch {
	case !ok && database == Name:
		return nil, sqlerr.TableNotInList.New("Unknown table '%s' in information_schema", name)
	case !ok:
		return nil, sqlerr.NoSuchTable.New("Table '%s.%s' doesn't exist", database, name)
	}
	virtual := &planner.Virtual{Name: t.name, IsView: database == Name}
	for _, c := range t.definition.Columns {
		virtual.Columns = append(virtual.Columns,
			planner.Column{Name: c.Name, Type: c.Type, Database: database, Table: t.name, Original: c.Name})
	}
	virtual.Rows = func(ctx context.Context, used []bool, filter planner.VirtualFilter) ([]value.Row, error) {
		if t.list == nil {
			return nil, nil
		}
		l := &listing{Source: source, system: systemDatabases(), of: t, used: used, filter: filter}
		err := t.list(ctx, l)
		return l.rows, err
	}
	return virtual, nil
}

// tableName returns the usual spelling of a table's name. Only information_schema ignores case.
func tableName(database, name string) string {
	if database == Name {
		return strings.ToUpper(name)
	}
	return name
}

// listing gathers the rows of one read of a table.
type listing struct {
	Source
	system system
	of     *table
	used   []bool
	filter planner.VirtualFilter
	rows   []value.Row
}

// add appends a row, and gives each value the kind of its column.
func (l *listing) add(row ...sqltypes.Value) {
	for i, c := range l.of.definition.Columns {
		if !row[i].IsNull() {
			row[i] = sqltypes.MakeTrusted(c.Type.Kind, row[i].Raw())
		}
	}
	l.rows = append(l.rows, row)
}

var (
	null = sqltypes.NULL
	// catalogName is the only catalog that MySQL has.
	catalogName = text("def")
)

func text(s string) sqltypes.Value { return sqltypes.NewVarChar(s) }

func number(n int) sqltypes.Value { return sqltypes.NewInt64(int64(n)) }

func either(condition bool, yes, no string) sqltypes.Value {
	if condition {
		return text(yes)
	}
	return text(no)
}

func nullUnless(condition bool, v sqltypes.Value) sqltypes.Value {
	if condition {
		return v
	}
	return null
}
