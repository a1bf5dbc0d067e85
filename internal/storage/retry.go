package storage

import (
	"context"
	"errors"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/writer"
	"github.com/monosql/monosql/internal/support/backoff"
)

const (
	// maxReplans bounds how often a statement is planned again. A schema change passes through a few states.
	maxReplans = 8
	// maxRereads bounds how often a range is read again because others were at work in it.
	maxRereads = 3
	// promptRetries is how many attempts follow at once. Later ones wait, and outside a transaction take locks.
	promptRetries = 2
)

// retries paces the attempts at one statement.
type retries struct {
	replans, rereads int
	// failures counts the attempts since the statement last wrote a row, and rows is how many it had written by then.
	failures int
	rows     int64
	backoff  backoff.Backoff
}

func (r *retries) mayReread() bool {
	r.rereads++
	return r.rereads <= maxRereads
}

// pace counts a failed attempt, and waits if it is time to. It reports false once the retry deadline has passed.
func (r *retries) pace(ctx context.Context, s *store.Store, rowsWritten int64) bool {
	r.failures++
	if r.failures == 1 || rowsWritten > r.rows {
		r.failures, r.rows = 1, rowsWritten
	}
	if r.failures <= promptRetries {
		r.backoff = s.Backoff()
		return ctx.Err() == nil
	}
	return r.backoff.Wait(ctx)
}

// prepareRetry learns from an attempt's error, and undoes the attempt. It reports false if the error is the statement's.
func (s *Statement) prepareRetry(ctx context.Context, err error) bool {
	conflict, conflicted := errors.AsType[*buffer.ConflictError](err)
	switch {
	case errors.Is(err, writer.ErrReadFirst):
		s.lessons.readFirst = true
		s.undoAttempt()
		return true
	case errors.Is(err, errReread):
		s.undoAttempt()
		return true
	case errors.Is(err, errAgain):
		s.undoAttempt()
		return s.retries.pace(ctx, s.manager.store, s.progress.rows)
	case s.tx != nil:
		return conflicted && s.retryInTransaction(ctx, conflict)
	case s.Begun() && (!conflicted || s.attempt.write.resume == Never):
		return false
	case conflicted:
		return s.retryAfterConflict(ctx, conflict)
	case isStale(err):
		s.retries.replans++
		s.ids.runs = nil // The table may have another counter now.
		s.startOver(ctx)
		return s.retries.replans <= maxReplans
	}
	_, phantom := errors.AsType[phantomError](err)
	if phantom || errors.Is(err, kv.ErrDeadlock) || errors.Is(err, kv.ErrLockLost) {
		s.startOver(ctx)
		return s.retries.pace(ctx, s.manager.store, 0)
	}
	return false
}

// undoAttempt takes back all that an attempt has done, but for its locks.
func (s *Statement) undoAttempt() {
	if s.tx == nil {
		s.buffer.Close()
		s.buffer, s.ranges, s.admitted = new(buffer.Buffer), nil, admitted{}
		return
	}
	s.tx.undoWrites(s.start)
	s.tx.undoReads(s.start)
	s.buffer.EndStatement()
}

// startOver gives a statement outside a transaction a new workspace, with no locks.
func (s *Statement) startOver(ctx context.Context) {
	s.close(ctx)
	*s.workspace = s.manager.newWorkspace(s.mode)
	s.locks.Options = s.lockOptions()
	s.lessons.items, s.lessons.sent, s.lessons.snapshot = nil, nil, nil
}

// retryInTransaction allows another attempt only if the transaction need not go on seeing the items as they were.
func (s *Statement) retryInTransaction(ctx context.Context, conflict *buffer.ConflictError) bool {
	if s.mode.Isolation != ReadCommitted && !s.mode.Pessimistic {
		return false
	}
	s.undoAttempt()
	s.lessons.learn(conflict)
	s.lessons.readFirst = s.lessons.readFirst || s.attempt.spilled
	mustStay := func(e *buffer.Entry) bool { return e.Kind != buffer.Count && e.OverridesStore() }
	return !conflict.Any(mustStay) && s.retries.pace(ctx, s.manager.store, 0)
}

func (s *Statement) retryAfterConflict(ctx context.Context, conflict *buffer.ConflictError) bool {
	l, large := &s.lessons, s.buffer.Items() > store.MaxTransactionItems
	isSource := func(e *buffer.Entry) bool { return e.State() == buffer.Verified && !e.Written() }
	isStaleRow := func(e *buffer.Entry) bool { return e.Kind == buffer.Row && e.State() != buffer.Assumed }
	if s.Begun() {
		// What was learned before may have been written over since.
		l.items = nil
	} else {
		l.keepRowsOf(s.buffer)
	}
	l.learn(conflict)
	l.sent = s.buffer
	// The conflict tells only of one batch, and the guesses of the later ones are untested.
	l.readFirst = l.readFirst || s.attempt.spilled
	// The longer a statement takes, the less likely it is ever to find all its rows unchanged.
	if s.Atomic && (s.retries.failures >= promptRetries || large && conflict.Any(isStaleRow)) {
		l.lockTargets, l.lockSources = true, l.lockSources || conflict.Any(isSource)
	}
	s.undoAttempt()
	if !s.retries.pace(ctx, s.manager.store, s.progress.rows) {
		return false
	}
	// What a conflict returned is worth acting on only at once.
	if s.retries.failures > promptRetries {
		for id := range l.items {
			l.items[id] = nil
		}
	}
	return true
}

func (l *lessons) note(id string, item attr.Item) {
	if l.items == nil {
		l.items = map[string]attr.Item{}
	}
	l.items[id] = item
}

func (l *lessons) learn(conflict *buffer.ConflictError) {
	for e, item := range conflict.Items {
		l.note(e.ID, item)
	}
	// The next attempt may act on a guess and not write the item, so it must not make an untested one again.
	for _, e := range conflict.Untested {
		if e.Kind != buffer.Count && !e.Fresh && (e.Stored() == nil || !e.Stored().Exists()) {
			l.note(e.ID, nil)
		}
	}
}

// keepRowsOf spares the next attempt reading again the rows that this one was to write.
func (l *lessons) keepRowsOf(b *buffer.Buffer) {
	for _, c := range b.Journal() {
		if e := c.Entry; e.Kind == buffer.Row && e.Stored().Exists() {
			l.note(e.ID, e.Stored().Item)
		}
	}
}
