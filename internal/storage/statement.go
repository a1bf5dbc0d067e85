package storage

import (
	"context"
	"errors"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
)

// Statement is one statement's use of the storage: Run, and then End. It belongs to one goroutine at a time.
type Statement struct {
	*workspace
	Settings
	// tx is nil outside a transaction, where the workspace is the statement's own.
	tx *Tx
	// start is where the statement began in its transaction, and rangeLocks are those that it had by then.
	rangeLocks kv.RangeLocks
	start      mark
	began      time.Time
	held       *memory.Account
	sampled    memory.Peak

	firstCursor *Cursor

	attempt attempt
	lessons lessons
	retries retries
	// progress is what the attempts have written so far.
	progress progress
	ids      issuedIDs
	ended    bool
}

// attempt is what one run of a statement has done besides changing the workspace. Each run starts with none.
type attempt struct {
	write *Write
	// candidates holds the rows that have been read for writing and are not in the buffer.
	candidates candidates
	sample     sample
	// locks is set once a read has locked a row, and disturbed if another transaction was at work in its range.
	locks, disturbed bool
	// empty has the tables that are known to have no rows.
	empty []*schema.Table
	// entryUsers counts the calls under way that hold entries of the buffer, and cached is the bytes of the Space that are paid for.
	entryUsers, cached int
	// spilled is set once the attempt has spilled the buffer.
	spilled bool
}

// lessons are what the attempts that failed have taught the next.
type lessons struct {
	// items has, by id, the items that were not as an attempt took them to be. A nil one must be read.
	items map[string]attr.Item
	// sent is the buffer of the last attempt, if a commit has tried its guesses.
	sent *buffer.Buffer
	// readFirst rules out guesses.
	readFirst bool
	// readsRows keeps index entries from standing for their rows.
	readsRows bool
	// lockTargets and lockSources have a statement outside a transaction lock the rows that others kept changing.
	lockTargets, lockSources bool
	// commits has the versions of the recent commits that an earlier attempt has met, and that have therefore been decided.
	commits map[string]bool
	// snapshot has rows as they stood at one moment, for a query to read in place of DynamoDB's.
	snapshot []sampledRow
}

// Statement starts a statement of the transaction.
func (tx *Tx) Statement(settings Settings) *Statement {
	tx.locks.Options, tx.rowLimit = settings.lockOptions(), settings.RowLimit
	return &Statement{workspace: &tx.workspace, Settings: settings, tx: tx, start: tx.mark(), rangeLocks: tx.locks.RangeLocks()}
}

// Autocommit starts a statement that is its own transaction.
func (m *Manager) Autocommit(isolation Isolation, settings Settings) *Statement {
	s, _ := blankStatements.Get().(*Statement)
	s.manager, s.mode, s.Settings, s.began = m, Mode{Isolation: isolation}, settings, time.Now()
	m.Items.BeginIn(s.locks, settings.lockOptions())
	return s
}

// InTransaction reports whether the statement is part of a Tx.
func (s *Statement) InTransaction() bool { return s.tx != nil }

// Attempt runs a statement once, from its plan and arguments. With stale, it must first plan the statement under the latest definitions.
//
// An attempt at a write makes its changes with [Statement.Write]. An attempt at a query
// reads rows until [Statement.MayStream], or to their end, and holds on to them.
type Attempt func(stale bool) error

// Run is the one place where a statement runs again. It makes attempts until one stands, and
// outside a transaction commits that. Nothing of an attempt that does not stand may reach the user.
func (s *Statement) Run(ctx context.Context, run Attempt) error {
	for stale := false; ; {
		err := s.beginAttempt()
		if err == nil {
			err = s.finishAttempt(ctx, run(stale))
		}
		if err == nil {
			return nil
		}
		err = s.manager.Committer.UnlessStale(ctx, err, s.tables...)
		stale = isStale(err)
		if !s.prepareRetry(ctx, err) {
			return err
		}
		s.releaseUndone(ctx)
	}
}

func (s *Statement) beginAttempt() error {
	s.held.Release()
	s.attempt, s.held, s.ids.used = attempt{}, s.Memory.For("the rows that the transaction has read or changed"), 0
	if err := s.locks.Err(); err != nil {
		return err
	}
	if err := s.buffer.StartStatement(s.held); err != nil {
		return err
	}
	if err := s.resumeSpace(); err != nil {
		return err
	}
	return s.pinSnapshot()
}

func (s *Statement) finishAttempt(ctx context.Context, err error) error {
	if s.attempt.disturbed && err == nil && s.retries.mayReread() {
		return errReread
	}
	s.shareDisk()
	switch {
	case s.attempt.write != nil:
		return s.attempt.write.finish(ctx, err)
	case err != nil || s.tx != nil || s.Writes:
		return err
	default:
		return s.checkSample(ctx)
	}
}

// These bound the rows that a query holds back, if it makes many or long ones of few and locks none.
const (
	mostReadAhead  = 1000
	mostBytesAhead = 4 << 20
)

// MayStream reports whether a query that has made some rows may go on once its attempt stands, and pass on the rest as they come.
func (s *Statement) MayStream(rows, bytes int) bool {
	return !s.Locks() && (s.tx != nil || s.attempt.sample.overflowed || rows >= mostReadAhead || bytes >= mostBytesAhead)
}

// Locks reports whether the attempt has begun a locking read.
func (s *Statement) Locks() bool { return s.attempt.locks }

// Result returns what a statement that writes has done.
func (s *Statement) Result() Result { return s.progress.Result }

// Begun reports whether an earlier attempt has written rows, which only one that need not be atomic can.
func (s *Statement) Begun() bool { return s.progress.rows > 0 }

// End ends the statement, with the error of Run or of its rows if there is one, and
// returns that error as the user is to see it. It may be called again, and then does nothing.
func (s *Statement) End(ctx context.Context, err error) error {
	if s.ended {
		return err
	}
	s.ended = true
	err = s.manager.Committer.UnlessStale(ctx, err, s.tables...)
	if s.tx != nil {
		return explain(ctx, s.endInTransaction(ctx, err))
	}
	s.close(ctx)
	err = explain(ctx, err)
	if err != nil && s.Begun() {
		partial := sqlerr.PartialWrite.Wrap(err, "Statement stopped after writing %d rows, which stay written: %v", s.progress.rows, err)
		partial.RowsWritten = s.progress.rows
		return partial
	}
	return err
}

// endInTransaction undoes the writes of a statement that has failed. Its error tells
// the application something of the rows that it read, so the commit still verifies those.
func (s *Statement) endInTransaction(ctx context.Context, err error) error {
	tx := s.tx
	defer tx.buffer.EndStatement()
	tx.ranges[s.start.ranges:].close(tx.buffer)
	if err == nil {
		tx.ranges[s.start.ranges:].lockWhatWasRead(ctx, tx.locks)
		return nil
	}
	tx.undoWrites(s.start)
	tx.releaseUndone(ctx)
	// A statement that has failed may have read little of its ranges.
	tx.locks.RestoreRanges(ctx, s.rangeLocks)
	if tooLarge := tx.CheckLimit(); tooLarge != nil && breaksConstraint(err) {
		err = tooLarge
	}
	if errors.Is(err, sqlerr.ErrTooLarge) || sqlerr.OutOfMemory.Matches(err) || sqlerr.DiskFull.Matches(err) || tx.CheckLimit() != nil {
		tx.undoReads(s.start)
	}
	if !breaksConstraint(err) {
		return err
	}
	// A transaction that has lost a lock, or has read rows from before and after another's commit, must not blame a constraint.
	if lost := tx.locks.ConfirmLocks(ctx); lost != nil {
		return lost
	}
	if s.start.hasReads() {
		if stale := tx.verify(ctx); stale != nil {
			return stale
		}
	}
	return err
}

func (m mark) hasReads() bool { return m.buffer.HasReads() || m.ranges > 0 }
