package planner

import (
	"slices"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

const (
	// maxTables is the most tables that one FROM clause joins.
	maxTables = 64
	// maxDepth is the deepest that blocks nest, through views and CTEs too.
	maxDepth = 256
	// maxWork bounds the blocks that are bound or planned, which views that
	// each use another twice would make exponential.
	maxWork = 100_000
)

// builder holds what all the blocks of one statement share.
type builder struct {
	options Options
	result  *Plan
	root    sqlparser.Statement
	// first is the SELECT with which the statement's own query begins.
	first *sqlparser.Select
	// views has a nil definition for a view that is being bound.
	views map[viewUse]*definition
	// named holds the columns that the planner itself names, as for * and USING.
	named map[*sqlparser.ColName]*field
	// assigns is set if the statement assigns a user variable.
	assigns bool
	// subqueryReads lists the tables that subqueries read, other than within a derived table that MySQL would compute first.
	subqueryReads []*source
	work          int
}

// Build plans a query, an INSERT, REPLACE, UPDATE or DELETE, or an EXPLAIN of one.
func Build(statement *syntax.Statement, options Options) (*Plan, error) {
	b := &builder{
		options: options, result: &Plan{Frames: 1}, root: statement.AST,
		views: map[viewUse]*definition{}, named: map[*sqlparser.ColName]*field{},
	}
	if b.assigns = assignsVariable(statement.AST); b.assigns {
		b.options.Expr.Assigned = map[string]collations.ID{}
	}
	root, err := b.statement(nesting{builder: b, text: statement, database: options.Database, collation: options.Expr.Collation}, statement.AST)
	if err == nil {
		err = b.countWork()
	}
	if err != nil {
		return nil, err
	}
	b.result.Root = root
	if err := b.result.checkTemporaryTarget(); err != nil {
		return nil, err
	}
	b.result.MayScan, b.result.AllowScan = b.result.mayScan(), options.AllowScan
	b.result.Locks = b.result.anyRead(func(n *Read) bool { return n.Lock.Locks() })
	return b.result, nil
}

func (b *builder) statement(in nesting, ast sqlparser.Statement) (Node, error) {
	switch ast := ast.(type) {
	case sqlparser.TableStatement:
		q, err := in.outermost(ast)
		if err != nil {
			return nil, err
		}
		b.result.Columns = q.columns()
		return b.planOutermost(q), nil
	case *sqlparser.Insert:
		return in.insert(ast)
	case *sqlparser.Update:
		return in.update(ast)
	case *sqlparser.Delete:
		return in.delete(ast)
	case *sqlparser.ExplainStmt:
		return b.explain(in, ast)
	}
	return nil, sqlerr.Unsupported("a plan for this kind of statement")
}

func (b *builder) explain(in nesting, ast *sqlparser.ExplainStmt) (Node, error) {
	root, err := b.statement(in, ast.Statement)
	if err != nil {
		return nil, err
	}
	n := &Explain{unary: unary{root}, Analyze: ast.Type == sqlparser.AnalyzeType}
	switch ast.Type {
	case sqlparser.EmptyType:
		n.Format = b.options.ExplainFormat
	case sqlparser.TraditionalType:
		n.Format = ExplainTraditional
	case sqlparser.JSONType:
		n.Format = ExplainJSON
	}
	if n.Analyze && b.result.Columns == nil {
		return nil, sqlerr.Unsupported("EXPLAIN ANALYZE of a write")
	}
	b.result.Columns = []Column{{Name: "EXPLAIN", Type: value.Type{Kind: sqltypes.Text, Length: value.RegularLength, Collation: value.DefaultCollation}}}
	if n.Format == ExplainTraditional {
		b.result.Columns = tableColumns()
	}
	return n, nil
}

// countWork counts one block's worth of work.
func (b *builder) countWork() error {
	b.work++
	if b.work > maxWork {
		return sqlerr.TooManyTables.New("Too many tables; the statement unfolds into more than %d SELECTs", maxWork)
	}
	if pay := b.options.PayForBlock; pay != nil {
		return pay()
	}
	return nil
}

func (b *builder) newFrame() int {
	b.result.Frames++
	return b.result.Frames - 1
}

func (in nesting) compileOptions(resolve func(sqlparser.Expr) (expr.Expr, error)) expr.Options {
	options := in.options.Expr
	options.Resolve, options.Collation = resolve, in.collation
	return options
}

func (b *builder) noteTable(t *schema.Table) {
	if t.Temporary {
		b.result.Temporary = union(b.result.Temporary, []*schema.Table{t})
	} else if !slices.Contains(b.result.Tables, t) {
		b.result.Tables = append(b.result.Tables, t)
	}
}

// contains reports whether a tree has a node of type T that passes the test.
func contains[T sqlparser.SQLNode](root sqlparser.SQLNode, test func(T) bool) bool {
	found := false
	_ = sqlparser.Walk(func(n sqlparser.SQLNode) (bool, error) {
		if n, ok := n.(T); ok && !found {
			found = test(n)
		}
		return !found, nil
	}, root)
	return found
}

// walkOwn visits an expression, but not its subqueries.
func walkOwn(root sqlparser.SQLNode, visit func(sqlparser.SQLNode)) {
	_ = sqlparser.Walk(func(n sqlparser.SQLNode) (bool, error) {
		visit(n)
		_, inner := n.(*sqlparser.Subquery)
		return !inner, nil
	}, root)
}
