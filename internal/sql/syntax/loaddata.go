package syntax

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/infile"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// LoadData is LOAD DATA LOCAL, of which the parser keeps nothing.
type LoadData struct {
	ownStatement
	File  string
	Table sqlparser.TableName
	// Replace is set for REPLACE. Otherwise LOCAL implies IGNORE.
	Replace bool
	// Charset is empty unless the statement names the file's.
	Charset string
	Layout  infile.Format
	// NamesEscape is set if Layout.Escape is the statement's own choice.
	NamesEscape bool
	SkipLines   uint64
	// Fields is empty if the fields are the table's columns.
	Fields []LoadField

	assignments []loadAssignment
}

// LoadField says where a field goes: to a column, to a user variable, or with neither nowhere.
type LoadField struct{ Column, Variable string }

type loadAssignment struct {
	column string
	value  tokens
}

func parseLoadData(sql string, ts tokens) (*LoadData, error) {
	p, load := &phraseReader{ts: ts, i: 2}, &LoadData{Layout: infile.DefaultFormat}
	p.take("low_priority|concurrent")
	p.take("from")
	if p.take("infile|url|s3") {
		return nil, sqlerr.Unsupported("LOAD DATA without LOCAL, since it reads no file of the server's")
	}
	p.expect("local infile")
	load.File = p.text()
	if load.Replace = p.take("replace"); !load.Replace {
		p.take("ignore")
	}
	p.expect("into table")
	if load.Table = p.name(); p.take("partition") {
		return nil, sqlerr.Unsupported("PARTITION")
	}
	if p.take("character|char set", "charset") {
		load.Charset = p.charset()
	}
	before := p.i
	p.fileFormat(&load.Layout)
	load.NamesEscape = slices.ContainsFunc(ts[before:p.i], func(t token) bool { return t.is("escaped") })
	if p.take("ignore") {
		load.SkipLines = p.count()
		p.expect("lines|rows")
	}
	load.Fields, load.assignments = p.loadFields(), p.loadAssignments()
	switch {
	case p.take("parallel|memory|algorithm ="):
		return nil, sqlerr.Unsupported("the options of a bulk load")
	case p.i < len(ts):
		return nil, syntaxError(sql, int(ts[p.i].start))
	case p.failed:
		return nil, syntaxError(sql, len(sql))
	}
	return load, load.Layout.Check()
}

// takeKind passes a token of one of the kinds, or fails.
func (p *phraseReader) takeKind(kinds ...kind) (token, bool) {
	t := p.ts.at(p.i)
	if p.failed = p.failed || !slices.Contains(kinds, t.kind); !p.failed {
		p.i++
	}
	return t, !p.failed
}

// text reads a string, which may be in hexadecimal.
func (p *phraseReader) text() string {
	t, ok := p.takeKind(text, prefixedLiteral)
	switch {
	case !ok:
		return ""
	case t.kind == text:
		return unquote(t.text)
	}
	prefix, digits := strings.ToLower(t.text[:2]), strings.TrimSuffix(t.text[2:], "'")
	raw, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	p.failed = err != nil || prefix != "0x" && prefix != "x'"
	return string(raw)
}

func (p *phraseReader) count() uint64 {
	t, ok := p.takeKind(number)
	n, err := strconv.ParseUint(t.text, 10, 64)
	p.failed = !ok || err != nil
	return n
}

func (p *phraseReader) charset() string {
	t, _ := p.takeKind(word, quotedName, text)
	return strings.Trim(t.text, "`'\"")
}

func (p *phraseReader) fileFormat(format *infile.Format) {
	marks := func(phrases map[string]*string) {
		for found := true; found; {
			found = false
			for phrase, mark := range phrases {
				if p.take(phrase) {
					*mark, found = p.text(), true
				}
			}
		}
	}
	if p.take("fields|columns") {
		marks(map[string]*string{
			"terminated by": &format.FieldEnd, "enclosed by": &format.Quote, "optionally enclosed by": &format.Quote, "escaped by": &format.Escape,
		})
	}
	if p.take("lines") {
		marks(map[string]*string{"terminated by": &format.LineEnd, "starting by": &format.LineStart})
	}
}

func (p *phraseReader) loadFields() (fields []LoadField) {
	if p.take("( )") || !p.take("(") {
		return nil
	}
	for more := true; more; more = p.take(",") {
		if name, ok := userVariableName(p.ts.at(p.i)); ok {
			p.i++
			fields = append(fields, LoadField{Variable: name})
		} else {
			fields = append(fields, LoadField{Column: p.column()})
		}
	}
	p.expect(")")
	return fields
}

// column reads a column's name, and drops any qualifier.
func (p *phraseReader) column() (name string) {
	for more := true; more; more = p.take(".") {
		name = p.identifier()
	}
	return name
}

// userVariableName returns the name in lower case, if the token is a user variable.
func userVariableName(t token) (string, bool) {
	if t.kind != variable || strings.HasPrefix(t.text, "@@") {
		return "", false
	}
	return strings.ToLower(unquote(spellVariable(t.text)[1:])), true
}

func (p *phraseReader) loadAssignments() (all []loadAssignment) {
	for more := p.take("set"); more; more = p.take(",") {
		column := p.column()
		p.expect("=|:=")
		start := p.i
		for depth := 0; !p.failed && p.i < len(p.ts) && (depth > 0 || !p.ts[p.i].is(",", ")")); p.i++ {
			if t := p.ts[p.i]; t.is("(") {
				depth++
			} else if t.is(")") {
				depth--
			} else if t.kind == placeholder {
				break
			}
		}
		p.failed = p.failed || p.i == start
		all = append(all, loadAssignment{column, p.ts[start:p.i]})
	}
	return all
}

// Insert returns the statement that writes one row of the file. Sources has, for each of its arguments, a position in fields.
func (l *LoadData) Insert(fields []LoadField) (_ *Statement, sources []int, _ error) {
	var columns, values []string
	variables := map[string]int{}
	argument := func(field int) string {
		sources = append(sources, field)
		return "?"
	}
	for i, f := range fields {
		if variables[f.Variable] = i; f.Column != "" {
			columns, values = append(columns, QuoteName(f.Column)), append(values, argument(i))
		}
	}
	for _, a := range l.assignments {
		var value strings.Builder
		for i, t := range a.value {
			if i > 0 && int(t.start) != a.value[i-1].end() {
				value.WriteByte(' ')
			}
			name, isVariable := userVariableName(t)
			if field, isField := variables[name]; isVariable && isField {
				if a.value.at(i + 1).is(":=") {
					return nil, nil, sqlerr.Unsupported("assigning to %s in the SET of a LOAD DATA that fills it from the file", t.text)
				}
				t.text = argument(field)
			}
			value.WriteString(t.text)
		}
		columns, values = append(columns, QuoteName(a.column)), append(values, value.String())
	}
	verb, table := "INSERT IGNORE", QuoteName(l.Table.Name.String())
	if l.Replace {
		verb = "REPLACE"
	}
	if !l.Table.Qualifier.IsEmpty() {
		table = QuoteName(l.Table.Qualifier.String()) + "." + table
	}
	insert, err := Parse(fmt.Sprintf("%s INTO %s (%s) VALUES (%s)", verb, table, strings.Join(columns, ", "), strings.Join(values, ", ")))
	if err != nil {
		return nil, nil, err
	}
	insert.Text, insert.Reassigns = "", true
	return insert, sources, nil
}
