package session

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/ddl"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/infoschema"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// planning finds or builds a statement's plans.
type planning struct{ *statement }

// planKey is all that a plan depends on, but for the definitions of its tables.
type planKey struct {
	statement *syntax.Statement
	database  string
	argTypes  string
	mode      expr.Mode
	collation collations.ID
	guards    planner.Safeguards
	explain   planner.ExplainFormat

	allowScan, orderedScans bool
}

func (p planning) planKey(parsed *syntax.Statement) planKey {
	types := make([]byte, 0, 64)
	for _, arg := range p.args {
		t := p.argType(arg)
		for _, n := range [...]int{int(t.Kind), t.Length, t.Scale} {
			types = binary.AppendVarint(types, int64(n))
		}
		types = strconv.AppendBool(types, p.isUndated(arg))
		if planner.Floats(arg) {
			types = append(types, '%')
		}
	}
	return planKey{
		statement: parsed, database: p.database, argTypes: string(types), guards: p.guards, explain: p.settings.explainFormat,
		mode: p.settings.mode, collation: p.settings.collation, allowScan: p.settings.allowScan, orderedScans: p.settings.orderedScans,
	}
}

// isUndated reports whether an argument belongs in expr.Options.Undated.
func (p planning) isUndated(arg sqltypes.Value) bool {
	return p.generalized && arg.IsText() && !expr.IsDate(arg)
}

// argType rounds the length of a string up, so that one plan serves many values.
func (p planning) argType(arg sqltypes.Value) value.Type {
	t := value.TypeOf(arg)
	if t.Kind == sqltypes.VarChar {
		t.Collation = p.settings.collation
	}
	if t.Kind == sqltypes.VarChar || t.Kind == sqltypes.VarBinary {
		for _, length := range [...]int{value.TinyLength, value.RegularLength / 4, value.MediumLength} {
			if t.Length <= length {
				t.Length = length
				break
			}
		}
	}
	return t
}

// plan returns a cached plan if its tables are as they were, or a new one.
func (p planning) plan(parsed *syntax.Statement) (*planner.Plan, error) {
	if plan, ok := p.session.pool.plans.get(p.planKey(parsed)); ok {
		if current, err := p.isCurrent(plan); current || err != nil {
			p.committedTo = err != nil
			return plan, err
		}
	}
	plan, err := p.build(parsed, false)
	if isUnknownName(err) {
		// Another process may have just created it.
		return p.build(parsed, true)
	}
	return plan, err
}

func isUnknownName(err error) bool {
	return sqlerr.NoSuchTable.Matches(err) || sqlerr.UnknownColumn.Matches(err) || sqlerr.UnknownDatabase.Matches(err)
}

// isCurrent compares pointers, because a definition is replaced and never changed.
func (p planning) isCurrent(plan *planner.Plan) (bool, error) {
	for _, table := range plan.Tables {
		db, err := p.session.snapshot(p.ctx, table.Database, false)
		if err != nil || db.Table(table.Name) != table || p.session.temporary.Named(table.Database, table.Name) != nil {
			return false, err
		}
	}
	for table, magnitude := range plan.Magnitudes {
		if planner.Magnitude(p.sizeOf(table)) != magnitude {
			return false, nil
		}
	}
	for _, view := range plan.Views {
		db, err := p.session.snapshot(p.ctx, view.Database, false)
		if err != nil || db.View(view.Name) != view || p.session.temporary.Named(view.Database, view.Name) != nil {
			return false, err
		}
	}
	return true, nil
}

func (p planning) sizeOf(table *schema.Table) schema.Size {
	return p.session.pool.manager.Size(p.ctx, table)
}

// build plans a statement, with reload on definitions read afresh.
func (p planning) build(parsed *syntax.Statement, reload bool) (*planner.Plan, error) {
	names := &resolver{statement: p.statement, reload: reload}
	argTypes, undated, floating := make([]value.Type, len(p.args)), make([]bool, len(p.args)), make([]bool, len(p.args))
	for i, arg := range p.args {
		argTypes[i], undated[i], floating[i] = p.argType(arg), p.isUndated(arg), planner.Floats(arg)
	}
	if err := p.startPlan(parsed); err != nil {
		return nil, err
	}
	plan, err := planner.Build(parsed, planner.Options{
		Catalog: names, Temporaries: names.temporary, Database: p.database, AllowScan: p.settings.allowScan, OrderedScans: p.settings.orderedScans,
		Floating: floating, TypeOf: ddl.ColumnTyper(p.settings.collation, p.settings.mode), Safeguards: p.guards, ExplainFormat: p.settings.explainFormat,
		SizeOf: p.sizeOf, PayForBlock: func() error { return p.payToPlan(blockBytes) },
		Expr: expr.Options{
			ArgTypes: argTypes, Undated: undated, Collation: p.settings.collation, Mode: p.settings.mode, Variables: names.variableType,
		},
	})
	// A statement without text was put together for this one run.
	if err == nil && !names.sessionSpecific && parsed.Text != "" {
		p.session.pool.plans.add(p.planKey(parsed), plan, len(parsed.Text), parsed.Tokens)
	}
	return plan, err
}

// resolver answers the planner's questions about one statement.
type resolver struct {
	statement *statement
	reload    bool
	// seen keeps the statement to one snapshot of each database.
	seen map[string]*schema.Database
	// sessionSpecific is set once the plan depends on this session, and cannot be shared.
	sessionSpecific bool
}

// Lookup implements planner.Catalog.
func (r *resolver) Lookup(database, name string) (planner.Relation, error) {
	if database == "" {
		return planner.Relation{}, errNoDatabase()
	}
	if system, ok := infoschema.SystemTable(database, name); ok {
		r.sessionSpecific = true
		virtual, err := infoschema.Lookup(system, name, source{r.statement})
		return planner.Relation{Virtual: virtual}, err
	}
	db, err := r.database(database)
	if err != nil {
		return planner.Relation{}, err
	}
	if found := (planner.Relation{Table: db.Table(name), View: db.View(name)}); found != (planner.Relation{}) {
		return found, nil
	}
	return planner.Relation{}, sqlerr.NoSuchTable.New("Table '%s.%s' doesn't exist", database, name)
}

// temporary implements planner.Temporaries.
func (r *resolver) temporary(database, name string, first bool) *schema.Table {
	t := r.statement.session.temporary.Named(database, name)
	if t == nil || t.Definition == r.statement.filling && !first {
		return nil
	}
	r.sessionSpecific = true
	return t.Definition
}

func errNoDatabase() error { return sqlerr.NoDatabase.New("No database selected") }

func (r *resolver) database(name string) (*schema.Database, error) {
	if db, ok := r.seen[name]; ok {
		return db, nil
	}
	db, err := r.statement.session.snapshot(r.statement.ctx, name, r.reload)
	if err != nil {
		// The text of a statement has no bearing on this failure.
		r.statement.committedTo = !sqlerr.UnknownDatabase.Matches(err)
		return nil, err
	}
	if r.seen == nil {
		r.seen = map[string]*schema.Database{}
	}
	r.seen[name] = db
	return db, nil
}

func (r *resolver) variableType(v *sqlparser.Variable) (value.Type, error) {
	r.sessionSpecific = true
	if v.Scope == sqlparser.VariableScope {
		return environment{r.statement}.userVariable(v.Name.String()).valueType(), nil
	}
	if variables[strings.ToLower(v.Name.String())].costly {
		return value.TypeOf(argument.Bool(true)), nil
	}
	current, err := environment{r.statement}.SystemVariable(v.Name.String(), v.Scope == sqlparser.GlobalScope)
	t := value.TypeOf(current)
	if t.IsText() {
		t.Collation = systemCollation
	}
	return t, err
}

// snapshot returns a database's definitions. The pool's own database is empty until it exists.
func (p *Pool) snapshot(ctx context.Context, name string, reload bool) (*schema.Database, error) {
	db, err := p.catalog.Database(ctx, name, reload)
	if name == p.config.Database && sqlerr.UnknownDatabase.Matches(err) {
		return &schema.Database{Name: name, Collation: p.defaults.serverCollation}, nil
	}
	return db, err
}

// columnsOf describes a query's result, by definitions that are read afresh.
func (p planning) columnsOf(query *syntax.Statement) ([]planner.Column, error) {
	plan, err := p.build(query, true)
	if err != nil {
		return nil, err
	}
	return plan.Columns, nil
}

// describeView is columnsOf for the query of a view. It also returns the databases that the query reads.
func (p planning) describeView(query *syntax.Statement) (_ []planner.Column, databases []string, _ error) {
	plan, err := p.build(query, true)
	if err != nil {
		return nil, nil, err
	}
	if plan.Temporary != nil {
		return nil, nil, sqlerr.ViewOfTemporary.New("View's SELECT refers to a temporary table '%s'", plan.Temporary[0].Name)
	}
	for _, table := range plan.Tables {
		databases = append(databases, table.Database)
	}
	for _, view := range plan.Views {
		databases = append(databases, view.Database)
	}
	slices.Sort(databases)
	return plan.Columns, slices.Compact(databases), nil
}

// selectAll plans SELECT * of a table or a view.
func (p planning) selectAll(name sqlparser.TableName) (*planner.Plan, error) {
	query := &sqlparser.Select{From: sqlparser.TableExprs{sqlparser.NewAliasedTableExpr(name, "")}}
	query.AddSelectExpr(&sqlparser.StarExpr{})
	return p.plan(&syntax.Statement{AST: query})
}
