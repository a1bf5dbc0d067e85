// Package planner shows how monosql would run a statement, given only the DDL
// of its tables. It needs no database and does no I/O, so a test or a linter can
// check that a program's queries use their keys.
//
// A plan depends on the schema and on the types of the arguments, never on the
// rows, so it is the plan that EXPLAIN shows on a connection with the default
// settings. Only the lines that price a write are left out.
package planner

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/offline"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/prefilter"
	"github.com/monosql/monosql/internal/sql/profile"
	"github.com/monosql/monosql/internal/sql/scanguard"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
)

// Schema is the tables and views that statements are planned against. It is safe for concurrent use.
type Schema struct{ definitions *offline.Schema }

// NewSchema reads a script of statements that end in semicolons, such as a
// program's migrations or a dump. It applies the DDL and any USE, and passes
// over the other statements.
func NewSchema(ddl string) (*Schema, error) { return Profile("").NewSchema(ddl) }

// Profile is a value of the DSN's defaults parameter. The empty Profile stands for a DSN that has none.
type Profile string

const (
	// MySQL gives a primary key of one column an order.
	MySQL Profile = "mysql"
	// MonoSQL gives global secondary indexes, and the collation utf8mb4_0900_bin.
	MonoSQL Profile = "monosql"
)

// NewSchema is like the function NewSchema, for tables that were created under the profile.
// Statements are still planned as on a connection that refuses scans.
func (p Profile) NewSchema(ddl string) (*Schema, error) {
	defaults, known := map[Profile]profile.Profile{"": profile.Default(), MySQL: profile.MySQL(), MonoSQL: profile.MonoSQL()}[p]
	if !known {
		return nil, sqlerr.WrongArguments.New("The profile must be empty, '%s' or '%s', not '%s'", MySQL, MonoSQL, p)
	}
	definitions, err := offline.LoadUnder(defaults, ddl)
	if err != nil {
		return nil, err
	}
	return &Schema{definitions}, nil
}

// Plan is how a statement would run.
type Plan struct {
	// Lines are the lines of EXPLAIN. Each operator stands above its inputs, which are indented.
	Lines []string
	// FullScan is nil unless the statement would scan a whole table. It is then
	// the error 1104 that a connection gives while monosql_full_tbl_scan is off.
	FullScan error
}

// String returns the lines of the plan.
func (p *Plan) String() string { return strings.Join(p.Lines, "\n") }

// Explain plans a SELECT, INSERT, REPLACE, UPDATE or DELETE. It takes one
// argument for each placeholder, of the types that the driver takes.
func (s *Schema) Explain(statement string, args ...any) (*Plan, error) {
	parsed, err := syntax.Parse(statement)
	if err != nil {
		return nil, err
	}
	if len(args) != parsed.NumArgs {
		return nil, sqlerr.WrongArguments.New("The statement has %d placeholders and was given %d arguments", parsed.NumArgs, len(args))
	}
	if explain, ok := parsed.AST.(*sqlparser.ExplainStmt); ok {
		parsed.AST = explain.Statement
	}
	values, err := argument.Values(args)
	if err != nil {
		return nil, err
	}
	plan, err := s.definitions.Plan(parsed, values)
	if err != nil {
		return nil, err
	}
	env := s.definitions.Env(values)
	refusal := scanguard.Check(plan, env)
	if refusal != nil && !sqlerr.FullScan.Matches(refusal) {
		return nil, refusal
	}
	steps := plan.Steps(plan.Root, func(node planner.Node) planner.Annotation {
		return planner.Annotation{Suffix: prefilter.Describe(node, env)}
	})
	return &Plan{Lines: steps.Lines(), FullScan: refusal}, nil
}
