package session

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/digest"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/support/panics"
)

// statement is one run of one statement, from its text to its last row. It holds the state that is shared by
// the types that do the work, such as [textRunner], [planning], [execution] and [environment].
type statement struct {
	session *Session
	ctx     context.Context //nolint:containedctx // It lives as long as the statement does.
	// observed is the context that the Observer chose.
	observed context.Context //nolint:containedctx // As above.
	// cancel ends the timer of limitTime, if one runs.
	cancel context.CancelFunc
	began  time.Time
	meter  store.Meter

	text string
	// database is the session's, or the one in which the statement was prepared.
	database string
	args     value.Row
	// generalized is set while args stand in for the literals of the text.
	generalized bool
	// values are the rows that were lifted out of an INSERT.
	values []value.Row
	// records are the arguments for each row of a LOAD DATA.
	records []value.Row
	// settings are the session's, with the statement's hints.
	settings settings
	// guards bind the user's own query or write, and none that the session makes of a statement.
	guards planner.Safeguards
	// memory is the account of the plan that is running.
	memory *memory.Account
	// loan counts the text and the tree against a server's memory, and planLoan the latest plan.
	loan, planLoan memory.Loan
	// running is nil unless a plan has the storage open.
	running *execution
	// finished is the storage of the last plan, if that has succeeded.
	finished *storage.Statement
	// before is what the plan's attempts have changed in the session.
	before checkpoint
	result Result
	// committedTo is set once the statement may have had an effect, or has
	// failed in a way that spelling it otherwise would not mend.
	committedTo bool
	// keepsFoundRows is set if the statement's queries leave FOUND_ROWS() as it was.
	keepsFoundRows bool
	// digest is that of the text that was parsed, lastPlan the plan that ran last, and scans and advice are that plan's.
	digest   syntax.Digest
	lastPlan *planner.Plan
	scans    []*planner.Read
	advice   []digest.Scan
	// chosenID is what the statement has given to LAST_INSERT_ID(x).
	chosenID uint64
	// filling is the temporary table that CREATE TABLE … AS SELECT fills, and that its query cannot see.
	filling *schema.Table
	// described holds the databases that information_schema has shown.
	described map[string]*schema.Database
}

// do runs one statement. If it returns rows, it goes on until they are read or closed.
func (s *Session) do(ctx context.Context, sql string, args value.Row, run func(*statement) error) (*Result, error) {
	st := s.start(ctx, sql, args)
	var err error
	// A ROLLBACK cannot fail, and leaves the news of a lost lock to the next statement.
	if !strings.EqualFold(sql, "ROLLBACK") {
		err = st.checkLocks()
	}
	if err == nil {
		err = st.guard(run)
	}
	if err == nil && st.result.rows != nil {
		s.streaming = &st.result
		return &st.result, nil
	}
	if err := st.end(err); err != nil {
		return nil, err
	}
	return &st.result, nil
}

func (s *Session) start(ctx context.Context, sql string, args value.Row) *statement {
	if s.streaming != nil {
		s.streaming.buffer()
	}
	s.diagnostics.start()
	st := &statement{session: s, began: time.Now(), text: sql, database: s.database, args: args, settings: s.settings, loan: s.client.Memory.Loan()}
	st.result.statement = st
	if observer := s.client.Observer; observer != nil {
		ctx = observer.Start(ctx, s.database, sql, args)
		st.meter.Observe = observer.Request
	}
	st.observed, st.ctx = ctx, store.WithGroup(store.WithMeter(s.withTableLocks(ctx), &st.meter))
	return st
}

func (st *statement) guard(step func(*statement) error) (err error) {
	defer panics.Recover(&err)
	return step(st)
}

func (st *statement) run(parsed *syntax.Statement) error {
	st.digest = parsed.Digest
	if err := cmp.Or(st.ctx.Err(), st.session.aborted); err != nil {
		return err
	}
	if len(st.args) != parsed.NumArgs {
		return sqlerr.WrongArguments.New("The statement has %d placeholders and was given %d arguments", parsed.NumArgs, len(st.args))
	}
	if err := st.applyHints(parsed.Hints); err != nil {
		return err
	}
	st.applyCaps()
	return st.dispatch(parsed)
}

func (st *statement) applyCaps() {
	st.meter.ReadCap = store.Cap{Units: float64(st.settings.maxReadUnits), Name: "monosql_max_read_units"}
	st.meter.WriteCap = store.Cap{Units: float64(st.settings.maxWriteUnits), Name: "monosql_max_write_units"}
}

// limitTime gives the statement a deadline, unless it has one or ms is zero.
func (st *statement) limitTime(ms int64) {
	if ms > 0 && st.cancel == nil {
		st.ctx, st.cancel = context.WithDeadlineCause(st.ctx, st.began.Add(time.Duration(ms)*time.Millisecond),
			sqlerr.QueryTimeout.New("Query execution was interrupted, maximum statement execution time exceeded"))
	}
}

// end records the statement's outcome, and returns its error as the caller is to see it.
func (st *statement) end(err error) error {
	s, r := st.session, &st.result
	if r.rows != nil {
		closing := st.guard(func(*statement) error { r.rows.Close(); return nil })
		r.rows, s.streaming = nil, nil
		if err == nil {
			err = closing
		}
	}
	err = st.endExecution(err)
	if err == nil && r.Columns != nil {
		// Rows that were read after the session's table locks had expired may not agree with the others.
		err = s.tableLocks.Err()
	}
	if st.cancel != nil {
		// A timeout would say that nothing was written.
		mayHaveWritten := errors.Is(err, sqlerr.ErrUnknownOutcome) || errors.Is(err, sqlerr.ErrPartialWrite)
		if cause := context.Cause(st.ctx); errors.Is(err, context.DeadlineExceeded) && sqlerr.QueryTimeout.Matches(cause) && !mayHaveWritten {
			err = cause
		}
		st.cancel()
	}
	s.rowCount = r.Affected
	if err != nil || r.Columns != nil || r.AffectedUnknown {
		s.rowCount = -1
	}
	if err != nil {
		s.diagnostics.add(levelError, err)
	}
	// As after MySQL's deadlock, the whole transaction is gone.
	if s.tx != nil && (errors.Is(err, sqlerr.ErrConflict) || errors.Is(err, panics.ErrPanic)) {
		s.abort(st.observed, err)
	}
	st.giveBack()
	if err == nil && st.finished != nil {
		st.finished.Recycle()
	}
	st.finished = nil
	st.report(err)
	return err
}
