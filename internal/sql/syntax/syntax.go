// Package syntax turns MySQL's text into a tree. The grammar is vitess's. In
// front of it, one pass over the tokens enforces the limits on a statement,
// respells what MySQL accepts and vitess does not, and keeps what vitess would
// drop: the source text of select items, locking clauses and optimizer hints.
package syntax

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	_ "github.com/monosql/monosql/internal/sql/syntax/glogflags" // The parser imports glog.

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// Version is the release of MySQL whose dialect this is.
const (
	Version       = "8.4.2"
	versionNumber = 80402
)

// Statement is a parsed statement. Cached plans share it, so it is never changed.
type Statement struct {
	// AST is a *sqlparser.CommentOnly if the text holds nothing but comments.
	AST  sqlparser.Statement
	Text string
	// Digest is set by whoever caches the statement, so that it is worked out once.
	Digest Digest
	// NumArgs counts the arguments, which the tree calls v1 to vN. All uses of
	// one :name are one argument.
	NumArgs int
	// Tokens is the statement's length, by which its tree and its plans grow.
	Tokens int
	// ArgNames has each argument's name, empty for a ?. It is nil if all are.
	ArgNames []string
	// HasUserVariables is set if the text has an @name, which may also stand for an argument.
	HasUserVariables bool
	// Hints are the variables that SET_VAR hints set for this statement.
	Hints []Hint
	// Do marks a DO statement, whose AST is the SELECT of its expressions.
	Do bool
	// Diagnostic marks a statement that shows the warnings of the one before, and keeps them.
	Diagnostic bool
	// IfNotExists marks SHOW CREATE DATABASE IF NOT EXISTS.
	IfNotExists bool
	// Reassigns marks the INSERT of a LOAD DATA, which may give a column one value and then another.
	Reassigns bool
	// DatabaseOption is the SECONDARY_ENGINE_ATTRIBUTE of a CREATE or ALTER DATABASE.
	DatabaseOption string

	labels map[*sqlparser.AliasedExpr]string
	// locking finds a SELECT by its select list, which a shallow copy of the SELECT shares.
	locking map[*sqlparser.SelectExprs][]LockingClause
}

// The parser's only state is a version for versioned comments, which it is never shown.
var parser = new(sqlparser.Parser)

// Parse parses one statement, which may end in a semicolon.
func Parse(sql string) (*Statement, error) {
	return parse(sql, func(start, end int) string { return sql[start:end] })
}

// parse names select items by what source returns for their place in the text.
func parse(sql string, source excerpter) (*Statement, error) {
	ts, hints, err := scan(sql)
	if err != nil {
		return nil, err
	}
	stmt := &Statement{Text: sql, AST: &sqlparser.CommentOnly{}, Tokens: len(ts)}
	if len(ts) == 0 {
		if strings.Trim(sql, "; \t\r\n") == "" {
			return nil, sqlerr.EmptyQuery.New("Query was empty")
		}
		return stmt, nil
	}
	if stmt.Hints, err = parseHints(hints); err != nil {
		return nil, err
	}
	if ts.match(0, "load data") > 0 {
		stmt.AST, err = parseLoadData(sql, ts)
		return stmt, err
	}
	if housekeeping, err := parseHousekeeping(sql, ts); housekeeping != nil || err != nil {
		stmt.AST = housekeeping
		return stmt, err
	}
	ts, stmt.DatabaseOption = cutDatabaseOption(ts)
	r := respell(sql, ts)
	if stmt.AST, err = parser.ParseStrictDDL(r.out.String()); err != nil {
		return nil, r.diagnose(err)
	}
	if _, ok := stmt.AST.(*sqlparser.ValuesStatement); ok && slices.ContainsFunc(ts, func(t token) bool { return t.is("into") }) {
		return nil, sqlerr.Unsupported("INTO after VALUES; use SELECT") // The parser drops it.
	}
	r.mend(stmt.AST)
	stmt.Do, stmt.NumArgs = ts[0].is("do"), len(r.args)
	stmt.Diagnostic = ts.match(0, "show warnings|errors|count") > 0
	stmt.IfNotExists = ts.match(0, "show create database|schema if not exists") > 0
	stmt.HasUserVariables = slices.ContainsFunc(ts, func(t token) bool { return t.kind == variable && !strings.HasPrefix(t.text, "@@") })
	if len(r.named) > 0 {
		stmt.ArgNames = r.args
	}
	stmt.annotate(r.selects, source)
	return stmt, nil
}

// tokenize returns a text's tokens and, apart from them, its hint comments.
func (d Dialect) tokenize(sql string) (ts, hints tokens, err error) {
	if err := checkLength(sql); err != nil {
		return nil, nil, err
	}
	ts = make(tokens, 0, min(len(sql)/4+1, 1024))
	l := lexer{sql: sql, dialect: d}
	for t := l.next(); t.kind != end; t = l.next() {
		switch {
		case t.kind == invalid && slices.Contains([]string{"@", "@''", `@""`, "@``"}, t.text):
			return nil, nil, sqlerr.Unsupported("an empty name after @")
		case t.kind == invalid:
			// The body of a stored program has tokens of its own, such as labels.
			if name := unknownFeature(ts); name != "" {
				return nil, nil, sqlerr.Unsupported("%s", name)
			}
			return nil, nil, syntaxError(sql, int(t.start))
		case len(ts)+len(hints) == MaxTokens:
			return nil, nil, sqlerr.PacketTooLarge.New("The statement has more than %d tokens", MaxTokens)
		case t.kind == hint:
			hints = append(hints, t)
		default:
			ts = append(ts, t)
		}
	}
	return ts, hints, nil
}

// scan is tokenize for one statement, which it holds to the limits.
func scan(sql string) (ts, hints tokens, err error) {
	if ts, hints, err = (Dialect{}).tokenize(sql); err != nil {
		return nil, nil, err
	}
	for ts.at(len(ts) - 1).is(";") {
		ts = ts[:len(ts)-1]
	}
	if i := slices.IndexFunc(ts, func(t token) bool { return t.is(";") }); i >= 0 {
		return nil, nil, refusal(sql, ts, i+1)
	}
	ts = bracketJoins(ts)
	return ts, hints, checkDepth(ts)
}

// ParseExpr parses one expression.
func ParseExpr(sql string) (sqlparser.Expr, error) {
	stmt, err := Parse("select " + sql)
	if err != nil {
		return nil, err
	}
	if sel, ok := stmt.AST.(*sqlparser.Select); ok && sel.GetColumnCount() == 1 {
		if item, ok := sel.GetColumns()[0].(*sqlparser.AliasedExpr); ok && item.As.IsEmpty() {
			return item.Expr, nil
		}
	}
	return nil, syntaxError(sql, 0)
}

// Split cuts a script at its semicolons, and leaves out the pieces that hold
// no statement. Text that cannot be read stays in its piece, for Parse to report.
func Split(sql string) ([]string, error) {
	if err := checkLength(sql); err != nil {
		return nil, err
	}
	var pieces []string
	for first, rest := (Dialect{}).Cut(sql); first != ""; first, rest = (Dialect{}).Cut(rest) {
		pieces = append(pieces, first)
	}
	return pieces, nil
}
