package session

import (
	"slices"
	"time"

	"github.com/monosql/monosql/internal/sql/exec"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/panics"
)

// Outcome is what a statement has changed.
type Outcome struct {
	// Affected is ROW_COUNT(). AffectedUnknown is set if the reply that had it was lost.
	Affected        int64
	AffectedUnknown bool
	InsertID        uint64
}

// RowsAffected returns Affected, or an error if that is not known.
func (o Outcome) RowsAffected() (int64, error) {
	if o.AffectedUnknown {
		return 0, sqlerr.UnknownOutcome.New("The statement succeeded, but the reply that counted its rows was lost")
	}
	return o.Affected, nil
}

// Result is what a statement returns: rows, or a count.
type Result struct {
	// Columns is nil for a statement that returns no rows.
	Columns []planner.Column
	Outcome

	statement *statement
	// rows is nil once the statement has ended.
	rows exec.Rows
	// lent is set if each of them lasts only until the next is taken.
	lent bool
	// ahead holds rows that have been read and not yet returned, and err is what follows them.
	ahead    []value.Row
	err      error
	returned int64
	// exhausted is set if the last of the rows has been read ahead.
	exhausted bool
	held      *memory.Account
}

// Next returns the next row, or nil after the last. The row must not be changed, and
// lasts until the next call on the session. Its values may be kept.
func (r *Result) Next() (value.Row, error) {
	if len(r.ahead) > 0 {
		row := r.ahead[0]
		r.ahead[0], r.ahead = nil, r.ahead[1:]
		return row, nil
	}
	row := r.pull()
	return row, r.err
}

// Zone is the time zone in which the result's TIMESTAMP values are to be
// shown, by value.InZone. Next returns them in UTC.
func (r *Result) Zone() *time.Location { return r.statement.settings.zone }

// Close ends the statement, and stops any reading that it has in flight.
func (r *Result) Close() {
	r.ahead = nil
	if r.rows != nil {
		r.err = r.statement.end(nil)
	}
}

// drop forgets the rows of a query that the user is not to see.
func (r *Result) drop() {
	if r.rows != nil {
		r.rows.Close()
		r.held.Release()
		*r = Result{statement: r.statement}
	}
}

// discard reads the result to its end, for its effects and its errors.
func (r *Result) discard() error {
	for {
		if row, err := r.Next(); row == nil {
			return err
		}
	}
}

// keep holds a row that has been read ahead.
func (r *Result) keep(row value.Row) {
	if r.lent {
		row = slices.Clone(row)
	}
	r.ahead = append(r.ahead, row)
}

// pull reads one row, and ends the statement if there is none.
func (r *Result) pull() value.Row {
	if r.rows == nil {
		return nil
	}
	row, err := r.read()
	if row == nil || err != nil {
		r.err = r.statement.end(err)
		return nil
	}
	r.returned++
	return row
}

func (r *Result) read() (_ value.Row, err error) {
	if r.exhausted {
		return nil, nil
	}
	defer panics.Recover(&err)
	return r.rows.Next()
}

// buffer reads the rest of the result into memory, so that the session is
// free for another statement and the rows do not show what that one does.
func (r *Result) buffer() {
	held := r.statement.memory.For("the unread rows of a result that was still open when another statement ran on its connection")
	for row := r.pull(); row != nil; row = r.pull() {
		r.keep(row)
		if err := held.Grow(memory.RowBytes(row)); err != nil {
			r.err = r.statement.end(err)
		}
	}
}
