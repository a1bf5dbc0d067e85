package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/catalog"
	"github.com/monosql/monosql/internal/session/temporary"
	"github.com/monosql/monosql/internal/sql/exec"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/check"
	"github.com/monosql/monosql/internal/support/panics"
)

// Session is one connection. It runs one statement at a time.
type Session struct {
	pool          *Pool
	client        Client
	database      string
	settings      settings
	userVariables map[string]collatedValue
	// userVariableBytes is what the user variables take together.
	userVariableBytes int64
	temporary         temporary.Tables
	named             namedStatements
	// kept counts those three and the transaction against a server's memory.
	kept memory.Loan

	transaction
	// next, if set, is what SET TRANSACTION chose for the next transaction.
	next *characteristics
	// tableLocks is set between LOCK TABLES and UNLOCK TABLES.
	tableLocks *catalog.TableLocks
	// locks is made when the first named lock is asked about.
	locks *catalog.Locks

	// streaming is the result that is still being read, if there is one.
	streaming    *Result
	diagnostics  diagnostics
	rowCount     int64
	found        exec.Found
	lastInsertID uint64
}

// ID is CONNECTION_ID().
func (s *Session) ID() uint64 { return s.client.ID }

// Database returns the current database, or nothing if none is selected.
func (s *Session) Database() string { return s.database }

// Dialect is how the session now reads text.
func (s *Session) Dialect() syntax.Dialect { return s.settings.mode.Dialect() }

// Warnings counts the last statement's warnings.
func (s *Session) Warnings() int64 { return s.diagnostics.current.count }

// Parse reads a statement as the session would now.
func (s *Session) Parse(sql string) (*syntax.Statement, error) {
	translation, err := s.Dialect().Translate(s.decode(sql))
	if err != nil {
		return nil, err
	}
	return translation.Parse()
}

// Prepare parses a statement and checks the names in it. It also returns the
// result's columns, where they do not depend on the arguments' values.
func (s *Session) Prepare(ctx context.Context, sql string) (_ Text, _ []planner.Column, err error) {
	defer panics.Recover(&err)
	s.LimitWaits(ctx)
	return s.prepare(ctx, s.decode(sql))
}

func (s *Session) prepare(ctx context.Context, sql string) (Text, []planner.Column, error) {
	st := &statement{session: s, ctx: ctx, database: s.database, settings: s.settings, loan: s.client.Memory.Loan()}
	defer st.loan.Set(0)
	defer st.planLoan.Set(0)
	if err := payToRead(&st.loan, sql); err != nil {
		return Text{}, nil, err
	}
	translation, err := s.Dialect().Translate(sql)
	if err != nil {
		return Text{}, nil, err
	}
	parsed, err := s.pool.parseTranslation(&translation, &st.loan)
	text := Text{SQL: translation.SQL, Parsed: parsed, database: s.database}
	if err != nil || !isPlanned(parsed.AST) {
		return text, nil, err
	}
	st.args = make(value.Row, parsed.NumArgs)
	query, targets := withoutInto(parsed)
	plan, err := planning{st}.plan(query)
	switch {
	case err == nil && (parsed.Do || targets != nil):
		return text, nil, nil
	case err == nil:
		return text, plan.Columns, nil
	case st.committedTo, isStaticError(err):
		return Text{}, nil, err
	default:
		// NULLs stood in for the arguments, and may be what was wrong.
		return text, nil, nil
	}
}

// staticErrors are the errors that do not depend on a statement's arguments: unknown or
// ambiguous names, lists of the wrong length, and misplaced aggregates.
var staticErrors = []uint16{1046, 1049, 1052, 1054, 1066, 1110, 1111, 1136, 1146, 1222, 1241, 1305, 1582}

func isStaticError(err error) bool {
	failure, ok := errors.AsType[*sqlerr.Error](err)
	return ok && slices.Contains(staticErrors, failure.Number)
}

// Ping reads the database's catalog. A session with no database lists the databases.
func (s *Session) Ping(ctx context.Context) (err error) {
	defer panics.Recover(&err)
	if database := cmp.Or(s.pool.config.Database, s.database); database != "" {
		_, err = s.pool.snapshot(ctx, database, true)
	} else {
		_, err = s.pool.catalog.Databases(ctx)
	}
	return cmp.Or(ctx.Err(), err)
}

// Definitions returns a database's tables and views as they now stand. An empty name means the current database.
func (s *Session) Definitions(ctx context.Context, database string) (*schema.Database, error) {
	database = cmp.Or(database, s.database)
	if database == "" {
		return nil, errNoDatabase()
	}
	return s.pool.snapshot(ctx, database, true)
}

// Check compares the rows of the current database with their bookkeeping.
func (s *Session) Check(ctx context.Context, repair bool) (_ check.Report, err error) {
	defer panics.Recover(&err)
	if s.database == "" {
		return check.Report{}, errNoDatabase()
	}
	db, err := s.pool.catalog.Database(ctx, s.database, true)
	if err != nil {
		return check.Report{}, err
	}
	if err := s.pool.awaitCreation(ctx, db.Tables()); err != nil {
		return check.Report{}, err
	}
	return s.pool.checker.Check(ctx, db.Tables(), repair)
}

// HoldsLock reports whether the session has a named lock or table locks.
func (s *Session) HoldsLock() bool { return s.tableLocks != nil || s.locks != nil && s.locks.Held() }

// Reset closes the session, and returns a new one for the same client, in the same database.
func (s *Session) Reset() *Session {
	s.Close()
	fresh := s.pool.NewSessionFor(s.client)
	fresh.database = s.database
	return fresh
}

// Close stops any reading, rolls back the open transaction, drops the temporary tables, and frees the session's locks.
func (s *Session) Close() {
	if s.streaming != nil {
		s.streaming.Close()
	}
	s.rollback(context.Background())
	s.temporary.Close()
	s.releaseTableLocks()
	if s.locks != nil {
		s.locks.Close()
	}
	s.kept.Set(0)
}
