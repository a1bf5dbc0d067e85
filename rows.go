package monosql

import (
	"context"
	"database/sql/driver"
	"io"
	"math"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/numeral"
)

// rows streams the results of a script's queries, one after another.
type rows struct {
	ctx    context.Context
	config *Config
	script session.Script
	result *session.Result
	// given counts the rows of the result so far.
	given   int
	lenders lenders
}

var _ driver.RowsNextResultSet = (*rows)(nil)

// advance runs statements up to the next that returns rows, or else to the last.
func (r *rows) advance() error {
	for {
		result, err := r.script.Next(r.ctx)
		if err != nil {
			return err
		}
		r.result, r.given, r.lenders = result, 0, nil
		if result.Columns != nil || !r.script.More() {
			return nil
		}
	}
}

func (r *rows) HasNextResultSet() bool { return r.script.More() }

func (r *rows) NextResultSet() error {
	if r.result.Close(); !r.script.More() {
		return io.EOF
	}
	if err := r.advance(); err != nil || r.result.Columns != nil {
		return err
	}
	return io.EOF
}

// Close stops reading, and runs what is left of a script, as MySQL would have.
func (r *rows) Close() error {
	r.result.Close()
	_, err := r.script.Finish(r.ctx)
	return err
}

func (r *rows) Columns() []string {
	names := make([]string, len(r.result.Columns))
	for i := range names {
		column := &r.result.Columns[i]
		if names[i] = column.Name; r.config.ColumnsWithAlias && column.Table != "" {
			names[i] = column.Table + "." + column.Name
		}
	}
	return names
}

func (r *rows) Next(dest []driver.Value) error {
	row, err := r.result.Next()
	if err != nil {
		r.script.Abandon()
		return err
	}
	if row == nil {
		return io.EOF
	}
	if r.given++; r.given == rowsBeforeLending {
		r.lenders = make(lenders, len(dest))
	}
	for i := range dest {
		if dest[i], err = r.goValue(i, row[i]); err != nil {
			return sqlerr.Internal.Wrap(err, "Column '%s' holds a value that is not of its type: %v", r.result.Columns[i].Name, err)
		}
		if r.isBool(i) && dest[i] != nil {
			dest[i] = dest[i] != int64(0)
		}
	}
	return nil
}

// goValue returns what go-sql-driver/mysql would.
func (r *rows) goValue(column int, v sqltypes.Value) (driver.Value, error) {
	switch kind := v.Type(); {
	case kind == sqltypes.Null:
		return nil, nil
	case kind == sqltypes.Uint64:
		return unsigned(v)
	case sqltypes.IsIntegral(kind):
		if n, ok := numeral.Small(v.Raw()); ok {
			return n, nil
		}
		return v.ToInt64()
	case kind == sqltypes.Float32:
		f, err := v.ToFloat64()
		return float32(f), err
	case kind == sqltypes.Float64:
		return v.ToFloat64()
	case kind == sqltypes.Date, kind == sqltypes.Datetime, kind == sqltypes.Timestamp:
		if v = value.InZone(v, r.result.Zone()); !r.config.TimeAsText {
			return goTime(v, r.config.Loc), nil
		}
	case v.Raw() == nil:
		return []byte{}, nil
	}
	return r.lenders.lend(column, v.Raw()), nil
}

// unsigned returns the digits of a number that int64 cannot hold.
func unsigned(v sqltypes.Value) (driver.Value, error) {
	n, err := v.ToUint64()
	if n > math.MaxInt64 {
		return v.Raw(), err
	}
	return int64(n), err
}

// goTime reads a date or a time as a clock in loc shows it. The zero date is the zero time.
// A day that its month lacks runs over into the next month, as in go-sql-driver/mysql.
func goTime(v sqltypes.Value, loc *time.Location) time.Time {
	at := value.DateTimeIn(v)
	if at == (value.DateTime{}) {
		return time.Time{}
	}
	return time.Date(at.Year, time.Month(at.Month), at.Day, at.Hour(), at.Minute(), at.Second(), int(at.Clock%time.Second), loc)
}
