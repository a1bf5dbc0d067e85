package ddl

import (
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/sqlescape"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/schema"
	"github.com/monosql/monosql/internal/sqlerr"
	"github.com/monosql/monosql/internal/syntax"
	"github.com/monosql/monosql/planner"
)

func (p *plan) createView(stmt *syntax.Statement, ast *sqlparser.CreateView) error {
	name := ast.ViewName.Name.String()
	switch err := checkTableName(name); {
	case err != nil:
		return err
	case p.exists(name) && !ast.IsReplace:
		return tableExists(name)
	case p.db.Table(name) != nil:
		return p.notView(name)
	case ast.CheckOption != "":
		return sqlerr.Unsupported("WITH CHECK OPTION")
	}
	if err := p.checkViewQuery(name, ast.Select); err != nil {
		return err
	}
	columns, err := p.viewColumns(ast)
	if err != nil {
		return err
	}
	view := &schema.View{Database: p.db.Name, Name: name, Columns: columns, Select: p.viewText(stmt, ast.Select)}
	if old := p.db.View(name); old == nil || old.CreateStatement() != view.CreateStatement() {
		p.PutViews = append(p.PutViews, view)
	}
	return checkText(view.Select)
}

func (p *plan) alterView(stmt *syntax.Statement, ast *sqlparser.AlterView) error {
	if name := ast.ViewName.Name.String(); !p.exists(name) {
		return noSuchTable(p.db, name)
	}
	return p.createView(stmt, &sqlparser.CreateView{
		ViewName: ast.ViewName, Columns: ast.Columns, Select: ast.Select, CheckOption: ast.CheckOption, IsReplace: true,
	})
}

func (p *plan) dropViews(ast *sqlparser.DropView) error {
	for _, name := range ast.FromTables {
		if p.db.Table(name.Name.String()) != nil {
			return p.notView(name.Name.String())
		}
	}
	return p.dropEach(ast.FromTables, ast.IfExists, func(name string) bool {
		v := p.db.View(name)
		if v != nil {
			p.DropViews = append(p.DropViews, v)
		}
		return v != nil
	})
}

func (p *plan) notView(name string) error {
	return errWrongObject.New("'%s.%s' is not VIEW", p.db.Name, name)
}

func (p *plan) checkViewQuery(name string, query sqlparser.TableStatement) error {
	return sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case *sqlparser.Variable:
			return false, errViewVariable.New("View's SELECT contains a variable or parameter")
		case *sqlparser.SelectInto:
			return false, errViewClause.New("View's SELECT contains a 'INTO' clause")
		case *sqlparser.AliasedTableExpr:
			table, ok := node.Expr.(sqlparser.TableName)
			if ok && table.Qualifier.IsEmpty() && table.Name.String() != "dual" && p.Database != p.db.Name {
				return false, sqlerr.Unsupported("a view outside the current database that names a table without its database")
			}
			if ok && table.Name.String() == name && p.db.View(name) != nil && slices.Contains([]string{"", p.db.Name}, table.Qualifier.String()) {
				return false, noSuchTable(p.db, name)
			}
		}
		return true, nil
	}, query)
}

func (p *plan) viewColumns(ast *sqlparser.CreateView) ([]string, error) {
	if len(ast.Columns) > 0 && len(ast.Columns) != len(p.Select) {
		return nil, errViewColumns.New("In definition of view, derived table or common table expression, " +
			"SELECT list and column names list have different column counts")
	}
	names, seen := make([]string, len(p.Select)), map[string]bool{}
	for i, result := range p.Select {
		if names[i] = result.Name; len(ast.Columns) > 0 {
			names[i] = ast.Columns[i].String()
		} else if checkName(result.Name, errColumnName, "column") != nil {
			names[i] = "Name_exp_" + strconv.Itoa(i+1)
		}
		if err := checkName(names[i], errColumnName, "column"); err != nil {
			return nil, err
		}
		folded := strings.ToLower(names[i])
		if seen[folded] {
			return nil, repeatedColumn(names[i])
		}
		seen[folded] = true
	}
	return names, nil
}

// viewText returns a view's SELECT as it was written, but with the columns that
// a * in its select list stands for today, so that the view outlives ADD COLUMN.
func (p *plan) viewText(stmt *syntax.Statement, query sqlparser.TableStatement) string {
	var words []syntax.Word
	for word := range syntax.Words(stmt.Text) {
		if word.Text != ";" {
			words = append(words, word)
		}
	}
	words = words[slices.IndexFunc(words, func(w syntax.Word) bool { return strings.EqualFold(w.Text, "as") })+1:]
	stars := starExpansions(query, p.Select)
	var text strings.Builder
	depth := 0
	for i, word := range words {
		// Comments become spaces, since one that is versioned may enclose only a part.
		if i > 0 && word.Start > words[i-1].End() {
			text.WriteByte(' ')
		}
		switch {
		case word.Text == "(":
			depth++
		case word.Text == ")":
			depth--
		case word.Text == "*" && depth == 0 && len(stars) > 0 && beginsItem(words[i-1].Text):
			word.Text, stars = stars[0], stars[1:]
		}
		text.WriteString(word.Text)
	}
	return text.String()
}

// beginsItem reports whether a * after the word is a select item, and no multiplication.
func beginsItem(word string) bool {
	return slices.Contains([]string{"select", "distinct", "all", ",", "."}, strings.ToLower(word))
}

// starExpansions returns the text that replaces each * of a plain SELECT, or nil if the results do not tell.
func starExpansions(query sqlparser.TableStatement, results []planner.Column) (expansions []string) {
	sel, ok := query.(*sqlparser.Select)
	if !ok {
		return nil
	}
	items := sel.GetColumns()
	for i, item := range items {
		// Every later item gives at least one result.
		width := len(results) - len(items[i+1:])
		if width < 1 {
			return nil
		}
		star, ok := item.(*sqlparser.StarExpr)
		if !ok {
			results = results[1:]
			continue
		}
		table := star.TableName.Name.String()
		if slices.ContainsFunc(items[i+1:], isStar) {
			width = slices.IndexFunc(results, func(c planner.Column) bool { return c.Table != table })
			if table == "" || width < 1 || !isStar(items[i+1]) {
				return nil
			}
		}
		expansions, results = append(expansions, expansion(table, results[:width])), results[width:]
	}
	return expansions
}

func isStar(item sqlparser.SelectExpr) bool {
	_, ok := item.(*sqlparser.StarExpr)
	return ok
}

// expansion lists columns in place of a *, which the name of its table may precede.
func expansion(table string, columns []planner.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = sqlescape.EscapeID(c.Name)
		if c.Table != "" && (i > 0 || table == "") {
			names[i] = sqlescape.EscapeID(c.Table) + "." + names[i]
		}
	}
	return strings.Join(names, ", ")
}
