package ddl

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/sqlescape"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/expr"
	"github.com/monosql/monosql/internal/syntax"
	"github.com/monosql/monosql/planner"
)

// viewText returns a view's SELECT as it was written, but with the columns that
// each * stands for today, so that the view outlives ADD COLUMN.
func (p *plan) viewText(stmt *syntax.Statement, query sqlparser.TableStatement) string {
	words := slices.DeleteFunc(slices.Collect(syntax.Words(stmt.Text)), func(w syntax.Word) bool { return w.Text == ";" })
	words = words[slices.IndexFunc(words, func(w syntax.Word) bool { return strings.EqualFold(w.Text, "as") })+1:]
	var stars []int
	for i, word := range words {
		if word.Text == "*" && slices.Contains([]string{"select", "distinct", "all", ",", "."}, strings.ToLower(words[i-1].Text)) {
			stars = append(stars, i)
		}
	}
	replacements := map[int]string{}
	// The two differ where a * is implied, as in the TABLE statement.
	if expansions := p.expandStars(stmt, query); len(expansions) == len(stars) {
		for i, position := range stars {
			replacements[position] = expansions[i]
		}
	}
	var text strings.Builder
	for i, word := range words {
		// Comments become spaces, since one that is versioned may enclose only a part.
		if i > 0 && word.Start > words[i-1].End() {
			text.WriteByte(' ')
		}
		text.WriteString(cmp.Or(replacements[i], word.Text))
	}
	return text.String()
}

// expandStars returns the text for each * of a query, in the order in which they are written.
func (p *plan) expandStars(stmt *syntax.Statement, query sqlparser.TableStatement) (expansions []string) {
	// probes has, for each *, a query that selects only that.
	probes := map[*sqlparser.StarExpr]*sqlparser.Select{}
	var ctes []*sqlparser.CommonTableExpr
	recursive := false
	// Printing a tree, unlike walking it, meets its nodes in the order of the text.
	sqlparser.NewTrackedBuffer(func(buf *sqlparser.TrackedBuffer, node sqlparser.SQLNode) {
		switch n := node.(type) {
		case *sqlparser.Select:
			for _, item := range n.GetColumns() {
				if star, ok := item.(*sqlparser.StarExpr); ok {
					probes[star] = &sqlparser.Select{From: n.From}
					probes[star].AddSelectExpr(star)
				}
			}
		case *sqlparser.With:
			recursive = recursive || n.Recursive
		case *sqlparser.CommonTableExpr:
			defer func() { ctes = append(ctes, n) }()
		case *sqlparser.StarExpr:
			if probe := probes[n]; probe != nil {
				probe.With = &sqlparser.With{CTEs: ctes, Recursive: recursive}
				expansions = append(expansions, expansion(n.TableName.Name.String(), p.columnsOf(stmt, probe)))
			}
		}
		node.Format(buf)
	}).WriteNode(query)
	return expansions
}

// columnsOf describes the result of a query made from parts of a statement, or
// returns nil if it means nothing outside that statement.
func (p *plan) columnsOf(stmt *syntax.Statement, query *sqlparser.Select) []planner.Column {
	part := *stmt
	part.AST = query
	planned, err := planner.Build(&part, planner.Options{
		Catalog: relations{p}, Database: p.db.Name, Expr: expr.Options{Mode: p.Mode}, TypeOf: ColumnTyper(p.db.Collation, p.Mode),
	})
	if err != nil {
		return nil
	}
	return planned.Columns
}

// relations shows the planner the definitions that a statement starts from.
type relations struct{ *plan }

func (r relations) Lookup(database, name string) (planner.Relation, error) {
	db, err := r.other(database)
	if err != nil {
		return planner.Relation{}, err
	}
	found := planner.Relation{Table: db.Table(name), View: db.View(name)}
	if found == (planner.Relation{}) {
		return found, noSuchTable(db, name)
	}
	return found, nil
}

// expansion lists columns in place of a *, before which the name of its table
// may stand. It is empty, which keeps the *, if a name would be ambiguous.
func expansion(table string, columns []planner.Column) string {
	names, seen := make([]string, len(columns)), map[string]bool{}
	for i, c := range columns {
		names[i] = sqlescape.EscapeID(c.Name)
		if qualifier := cmp.Or(table, c.Table); qualifier != "" && (i > 0 || table == "") {
			names[i] = sqlescape.EscapeID(qualifier) + "." + names[i]
		} else if table == "" && seen[strings.ToLower(c.Name)] {
			return ""
		}
		seen[strings.ToLower(c.Name)] = true
	}
	return strings.Join(names, ", ")
}
