package planner

import (
	"slices"

	"context"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// Catalog finds what a statement names.
type Catalog interface {
	// Lookup fails with error 1146 if there is no such table or view.
	Lookup(database, name string) (Relation, error)
}

// Relation is what a name in a FROM clause stands for. One field is set.
type Relation struct {
	Table   *schema.Table
	View    *schema.View
	Virtual *Virtual
}

// Virtual is a table whose rows are computed, as information_schema's are.
type Virtual struct {
	Name    string
	Columns []Column
	// IsView is set if the table is a view in MySQL, whose columns a result spells as the view does.
	IsView bool
	// Rows may leave out the rows that the filter rejects, and may give NULL for the columns that are not used.
	Rows func(ctx context.Context, used []bool, filter VirtualFilter) ([]value.Row, error)
}

// VirtualFilter is part of what a statement requires of the rows of a Virtual.
type VirtualFilter interface {
	// Equal returns the text that a column must equal, if there is one.
	Equal(column string) (string, bool)
	// Unlike reports whether a text fails a LIKE that a column must pass.
	Unlike(column, text string) bool
}

// Column describes a column of a result.
type Column struct {
	Name string
	Type value.Type
	// Database, Table and Original say which column the result shows, if it
	// shows one unchanged. Table is the name that the statement gives it.
	Database, Table, Original string
	// OriginalTable is the table or view that has the column, through any derived tables.
	OriginalTable string
	// Keys are those of Stored. They are lost in a derived table that MySQL would not merge into its reader.
	Keys schema.KeyRoles

	derivation expr.Derivation
	// Stored is the table's column behind it, through any views and derived tables.
	Stored *schema.Column
}

// reader returns the expression that reads the column from a slot.
func (c Column) reader(slot int) expr.Expr { return c.derivation.On(expr.Column(slot, c.Type)) }

// Options is all that a plan depends on beyond its statement.
type Options struct {
	Catalog     Catalog
	Temporaries Temporaries
	// Database qualifies the table names that lack one.
	Database string
	// Expr is how expressions are compiled. Its Resolve is the planner's.
	Expr expr.Options
	// TypeOf reads the types of the columns of a JSON_TABLE.
	TypeOf expr.ColumnTyper
	// Floating marks the arguments for which Floats holds.
	Floating []bool
	// AllowScan lets the plan pass the scan guard whatever it reads.
	AllowScan bool
	// SizeOf, if set, lets a join that may scan be ordered by its tables' sizes.
	SizeOf func(*schema.Table) schema.Size
	// PayForBlock, if set, is called before each block is bound or planned, and its error ends the planning.
	PayForBlock func() error
	// OrderedScans has a LIMIT take a scan's first rows by their primary key. That may read them all, so it needs AllowScan.
	OrderedScans bool
	Safeguards   Safeguards
	// ExplainFormat is that of an EXPLAIN that names none.
	ExplainFormat ExplainFormat
}

// Plan is a planned statement. It is immutable.
type Plan struct {
	Root Node
	// Columns describes the result. A write has none.
	Columns []Column
	// Tables and Views are the definitions that the plan was made from.
	Tables []*schema.Table
	Views  []*schema.View
	// Temporary has the temporary tables, which are not among Tables.
	Temporary []*schema.Table
	// Magnitudes has the Magnitude of each table whose size the plan rests on.
	Magnitudes map[*schema.Table]int
	// Subqueries are what expressions evaluate, by their position here.
	Subqueries []*Subquery
	// Frames is the number of blocks whose current row another may refer to.
	Frames int
	// MayScan is set if some arguments would make the plan scan a table, and AllowScan if it may do so.
	MayScan, AllowScan bool
	// Locks is set if any table is read under a locking clause.
	Locks bool
	// CountsAll is set by SQL_CALC_FOUND_ROWS.
	CountsAll bool
}

// Writes reports whether Root is a write.
func (p *Plan) Writes() bool { return IsWrite(p.Root) }

// IsWrite reports whether a node is an *Insert, an *Update or a *Delete.
func IsWrite(node Node) bool {
	switch node.(type) {
	case *Insert, *Update, *Delete:
		return true
	}
	return false
}

// WritesTo reports whether a table is a target of the plan.
func (p *Plan) WritesTo(table *schema.Table) bool {
	is := func(t Target) bool { return t.Table == table }
	switch root := p.Root.(type) {
	case *Insert:
		return is(root.Target)
	case *Update:
		return slices.ContainsFunc(root.Targets, is)
	case *Delete:
		return slices.ContainsFunc(root.Targets, is)
	}
	return false
}

// Node is an operator of a plan.
type Node interface {
	// Describe returns the operator's line in EXPLAIN.
	Describe() string
	Inputs() []Node
}
