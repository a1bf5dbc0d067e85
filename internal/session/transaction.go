package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage"
)

// isolation is a position in isolationNames.
type isolation uint8

const (
	readUncommitted isolation = iota
	readCommitted
	repeatableRead
	serializable
)

var isolationNames = []string{"READ-UNCOMMITTED", "READ-COMMITTED", "REPEATABLE-READ", "SERIALIZABLE"}

// levels has the level at which each isolation runs. No write is visible before its commit.
var levels = [...]storage.Isolation{
	readUncommitted: storage.ReadCommitted,
	readCommitted:   storage.ReadCommitted,
	repeatableRead:  storage.RepeatableRead,
	serializable:    storage.Serializable,
}

// characteristics are what SET TRANSACTION chooses.
type characteristics struct {
	isolation isolation
	readOnly  bool
}

// transaction is a session's state from one BEGIN to its end.
type transaction struct {
	// tx is the open transaction, if there is one.
	tx       *storage.Tx
	readOnly bool
	// enclosed is set from Begin until Commit or Rollback. A caller who is bound
	// to make one of those calls must not slip into autocommit unawares, so if
	// the transaction fails, aborted holds why, and refuses all that follows.
	enclosed bool
	aborted  error
}

// Begin starts a transaction, which the caller ends with Commit or Rollback.
// Level is a value of transaction_isolation, or empty for the session's.
func (s *Session) Begin(ctx context.Context, level string, readOnly bool) error {
	_, err := s.do(ctx, "BEGIN", nil, func(st *statement) error {
		if err := st.applyHints(nil); err != nil {
			return err
		}
		chosen := settings{characteristics: s.takeCharacteristics()}
		if chosen.readOnly = chosen.readOnly || readOnly; level != "" {
			if err := chosen.set("transaction_isolation", sqltypes.NewVarChar(level)); err != nil {
				return err
			}
		}
		if err := (transactionControl{st}).commit(); err != nil {
			return err
		}
		transactionControl{st}.start(chosen.characteristics)
		s.releaseTableLocks()
		s.enclosed = true
		return nil
	})
	return err
}

// Commit ends what Begin started.
func (s *Session) Commit(ctx context.Context) error {
	_, err := s.do(ctx, "COMMIT", nil, func(st *statement) error {
		if s.aborted != nil {
			return s.aborted
		}
		return transactionControl{st}.commit()
	})
	s.transaction = transaction{}
	return err
}

// Rollback ends what Begin started. It cannot fail: locks that it cannot free run out.
func (s *Session) Rollback(ctx context.Context) {
	_, _ = s.do(ctx, "ROLLBACK", nil, func(st *statement) error { s.rollback(st.ctx); return nil })
	s.transaction = transaction{}
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.tx != nil }

// Autocommit returns the variable of that name.
func (s *Session) Autocommit() bool { return s.settings.autocommit }

// takeCharacteristics returns those of the next transaction, and uses up any SET TRANSACTION.
func (s *Session) takeCharacteristics() characteristics {
	next := s.next
	if s.next = nil; next == nil {
		return s.settings.characteristics
	}
	return *next
}

// transactionControl starts and ends the session's transaction on behalf of a statement.
type transactionControl struct{ *statement }

// start takes the mode from the statement, so that a hint or a context can choose it.
func (t transactionControl) start(c characteristics) {
	s := t.session
	s.tx = s.pool.manager.Begin(storage.Mode{Isolation: levels[c.isolation], Pessimistic: t.settings.pessimistic})
	s.readOnly = c.readOnly
}

func (t transactionControl) commit() error {
	s := t.session
	tx := s.tx
	if tx == nil {
		return nil
	}
	s.tx = nil
	t.applyCaps()
	err := tx.Commit(t.ctx, t.storageSettings())
	if err != nil {
		s.abort(t.ctx, err)
		return err
	}
	return s.temporary.Commit()
}

func (s *Session) rollback(ctx context.Context) {
	s.temporary.Rollback()
	if s.tx != nil {
		s.tx.Rollback(ctx)
		s.tx = nil
	}
}

// abort rolls back because of an error.
func (s *Session) abort(ctx context.Context, cause error) {
	if s.rollback(ctx); s.enclosed {
		s.aborted = cause
	}
}

func errReadOnly() error {
	return sqlerr.ReadOnly.New("Cannot execute statement in a READ ONLY transaction.")
}

func (st *statement) storageSettings() storage.Settings {
	v := &st.settings
	return storage.Settings{
		Atomic: v.atomic, Pessimistic: v.pessimistic, MayScan: v.allowScan, RowLimit: int(v.maxTransactionRows),
		LockTimeout: time.Duration(v.lockWaitTimeout) * time.Second, Connection: st.session.ID(), Memory: st.memory,
	}
}

// transactionValid is @@monosql_transaction_valid: whether all that the transaction has read still holds.
func transactionValid(st *statement) (sqltypes.Value, error) {
	var err error
	if tx := st.session.tx; tx != nil {
		err = tx.Verify(st.ctx)
	}
	if errors.Is(err, sqlerr.ErrConflict) {
		return argument.Bool(false), nil
	}
	return argument.Bool(true), err
}

func getTransactionMode(s *settings) sqltypes.Value {
	if s.pessimistic {
		return sqltypes.NewVarChar("pessimistic")
	}
	return sqltypes.NewVarChar("optimistic")
}

func setTransactionMode(s *settings, name string, v sqltypes.Value) error {
	mode := strings.ToLower(v.ToString())
	if mode != "optimistic" && mode != "pessimistic" {
		return badValue(name, v)
	}
	s.pessimistic = mode == "pessimistic"
	return nil
}

func (t transactionControl) begin(modes []sqlparser.TxAccessMode) error {
	s := t.session
	readOnly, readWrite := slices.Contains(modes, sqlparser.ReadOnly), slices.Contains(modes, sqlparser.ReadWrite)
	if readOnly && readWrite {
		return sqlerr.Syntax.New("A transaction is either READ ONLY or READ WRITE")
	}
	if slices.Contains(modes, sqlparser.WithConsistentSnapshot) {
		return sqlerr.Unsupported("WITH CONSISTENT SNAPSHOT, since DynamoDB keeps no old versions; LOCK TABLES gives a consistent read")
	}
	if err := t.commit(); err != nil {
		return err
	}
	c := s.takeCharacteristics()
	c.readOnly = readOnly || c.readOnly && !readWrite
	t.start(c)
	s.releaseTableLocks()
	return nil
}

// savepoint does nothing under autocommit, where the statement is its own transaction.
func (t transactionControl) savepoint(name sqlparser.IdentifierCI) {
	s := t.session
	if s.tx == nil && !s.settings.autocommit {
		t.start(s.takeCharacteristics())
	}
	if s.tx != nil {
		s.tx.Savepoint(name.String())
		s.temporary.Savepoint(name.String())
	}
}

func (s *Session) rollbackTo(ctx context.Context, name sqlparser.IdentifierCI) error {
	err := s.atSavepoint(name, func(tx *storage.Tx, name string) bool { return tx.RollbackTo(ctx, name) })
	if err == nil {
		s.temporary.RollbackTo(name.String())
	}
	return err
}

func (s *Session) atSavepoint(name sqlparser.IdentifierCI, act func(*storage.Tx, string) bool) error {
	if s.tx == nil || !act(s.tx, name.String()) {
		return sqlerr.DoesNotExist.New("SAVEPOINT %.64s does not exist", name.String())
	}
	return nil
}
