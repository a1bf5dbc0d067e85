package session

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/infile"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// FileOpener gives LOAD DATA LOCAL the file that it names, or refuses. A session opens no file by itself.
type FileOpener func(ctx context.Context, name string) (io.ReadCloser, error)

func localInfile(st *statement) (sqltypes.Value, error) {
	return argument.Bool(st.session.client.OpenFile != nil), nil
}

// loading is a LOAD DATA. It reads the whole file, and then runs one INSERT with each row's fields as arguments.
type loading struct {
	*statement
	*syntax.LoadData
	charset collations.ID
	fields  []syntax.LoadField
	// columns has each field's column, or nil if it has none.
	columns []*schema.Column
}

func (st *statement) loadData(ast *syntax.LoadData) error {
	if st.session.client.OpenFile == nil {
		return sqlerr.LocalFilesOff.New("Loading local data is disabled; allow it with monosql serve --local-infile, or in Go with Config.OpenLocalFile")
	}
	l := &loading{statement: st, LoadData: ast}
	if err := l.describe(); err != nil {
		return err
	}
	insert, sources, err := ast.Insert(l.fields)
	if err != nil {
		return err
	}
	st.settings.upsert, st.args = false, l.sampleArguments(sources)
	// A statement that cannot run asks for no file.
	plan, err := planning{st}.build(insert, false)
	if err != nil {
		return err
	}
	if err := st.session.client.permitPlan(plan); err != nil {
		return err
	}
	st.committedTo = true
	last, err := l.read(sources)
	if err != nil || last == nil {
		return err
	}
	if err := st.execute(insert); err != nil {
		return err
	}
	for i, field := range l.fields {
		if field.Variable != "" {
			if err := (environment{st}).SetUserVariable(field.Variable, last[i], collations.Unknown); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe finds the column of each field, and the file's character set.
func (l *loading) describe() error {
	table, err := planning{l.statement}.selectAll(l.Table)
	if err != nil {
		return err
	}
	l.fields = slices.Clone(l.Fields)
	if len(l.fields) == 0 {
		for _, column := range table.Columns {
			l.fields = append(l.fields, syntax.LoadField{Column: column.Name})
		}
	}
	l.columns = make([]*schema.Column, len(l.fields))
	for i, field := range l.fields {
		if at := slices.IndexFunc(table.Columns, func(c planner.Column) bool { return strings.EqualFold(c.Name, field.Column) }); at >= 0 {
			l.columns[i] = table.Columns[at].Stored
		}
		if l.columns[i] != nil && l.columns[i].Generated != "" {
			l.fields[i].Column = ""
		}
	}
	return l.chooseCharset()
}

func (l *loading) chooseCharset() (err error) {
	if l.Charset != "" {
		l.charset, err = defaultCollationOf(l.Charset)
	} else if db, missing := l.session.snapshot(l.ctx, cmp.Or(l.database, l.Table.Qualifier.String()), false); missing == nil {
		l.charset = db.Collation
	} else {
		l.charset = l.settings.serverCollation
	}
	if err == nil && !Speaks(l.charset) {
		return sqlerr.Unsupported("LOAD DATA of a file in %s; convert it, and say CHARACTER SET utf8mb4", value.Collations.LookupCharsetName(l.charset))
	}
	return err
}

func (l *loading) isBinary(field int) bool {
	c := l.columns[field]
	return l.charset == collations.CollationBinaryID || c != nil && (c.Type.IsBytes() || c.Type.Kind == sqltypes.Bit)
}

// sampleArguments have the types for which the INSERT is planned.
func (l *loading) sampleArguments(sources []int) value.Row {
	args := make(value.Row, len(sources))
	for i, field := range sources {
		args[i] = l.valueOf(field, []byte{})
	}
	return args
}

func (l *loading) valueOf(field int, raw []byte) sqltypes.Value {
	if raw == nil {
		return sqltypes.NULL
	}
	if !l.isBinary(field) {
		if text, ok := value.Decode(raw, l.charset); ok {
			return argument.Bytes(text)
		}
	}
	return sqltypes.MakeTrusted(sqltypes.VarBinary, raw)
}

// read leaves the arguments for each row in st.records, and returns the fields of the last row.
func (l *loading) read(sources []int) (last value.Row, err error) {
	file, err := l.session.client.OpenFile(l.ctx, l.File)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	held := memory.NewAccount(l.settings.memoryBudget).For("the rows of LOAD DATA")
	layout := l.Layout
	if !l.NamesEscape && l.settings.mode.Dialect().NoBackslashEscapes {
		layout.Escape = ""
	}
	reader := infile.NewReader(file, layout)
	reader.SkipLines(l.SkipLines)
	for {
		fields, excess := reader.Row(len(l.fields))
		if fields == nil {
			return last, reader.Err()
		}
		if last, err = l.row(fields, excess); err != nil {
			return nil, err
		}
		args := make(value.Row, len(sources))
		for i, field := range sources {
			args[i] = last[field]
		}
		if err := cmp.Or(l.ctx.Err(), held.Grow(memory.RowBytes(args)), l.loan.Grow(int64(memory.RowBytes(args)))); err != nil {
			return nil, err
		}
		l.records = append(l.records, args)
	}
}

func (l *loading) row(fields [][]byte, excess bool) (value.Row, error) {
	row, number := make(value.Row, len(l.fields)), len(l.records)+1
	var faults []error
	for i, c := range l.columns {
		switch {
		case i < len(fields):
			row[i] = l.valueOf(i, fields[i])
		case l.fields[i].Variable == "":
			faults = append(faults, sqlerr.TooFewFields.New("Row %d doesn't contain data for all columns", number))
			// As in MySQL, the column gets its type's zero and not its default, unless it is nullable and has no constant.
			if c != nil && (!c.Type.Nullable || !c.Constant.IsNull()) {
				row[i] = c.Type.Zero()
			}
		}
	}
	if excess {
		faults = append(faults, sqlerr.TooManyFields.New("Row %d was truncated; it contained more data than there were input columns", number))
	}
	for _, fault := range faults {
		if l.Replace && l.settings.mode.Strict() {
			return nil, fault
		}
		environment{l.statement}.Warn(fault)
	}
	return row, nil
}
