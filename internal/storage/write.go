package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/commit"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/storage/writer"
)

// Write is one attempt's changes to rows, each made inside a Step. If it may spill, those are made by WriteInRuns.
type Write struct {
	*writer.Writer
	statement *Statement
	items     writer.Loader
	resume    Resumption
	steps     []step
	// runLength is how many rows to write before the buffer may next spill.
	runLength int
	// overwrite, if set, takes the rows in place of the buffer.
	overwrite *commit.Overwrite
}

// step is the work done for one row of a statement.
type step struct {
	number int
	// subject is the row that the step was to change, if it was there before.
	subject  *buffer.Entry
	affected int64
	// end is the position in the journal where the step stops.
	end int
}

// Write starts the attempt's changes. Outside a transaction, Run commits them.
func (s *Statement) Write(ctx context.Context, settings writer.Settings, resume Resumption) *Write {
	w := &Write{statement: s, resume: resume}
	w.items = writer.Loader{
		Ctx: ctx, Tx: s.workspace, Buffer: s.buffer, Store: s.manager.store, Learned: s.lessons.items, Sent: s.lessons.sent,
		Locks: s.locksTargets(), MayGuess: s.tx == nil && !s.lessons.readFirst && !s.locksTargets(),
		Verifies: s.tx != nil && s.mode.Isolation != ReadCommitted,
	}
	if w.items.Locks && !s.lessons.readFirst {
		w.items.Guessing = writer.GuessForLocks
	}
	w.Writer = writer.New(&w.items, settings, s.manager.Counts, s.manager.rows)
	if tx := s.tx; tx != nil {
		w.WritesUnchangedRows = !tx.mode.Pessimistic
		if tx.mode.Isolation == ReadCommitted {
			w.Log = tx.noteIntent
		}
	}
	s.attempt.write = w
	return w
}

// noteIntent keeps none for a transaction that has spilled, since they would all be in memory.
func (tx *Tx) noteIntent(intent writer.Intent) {
	if !tx.buffer.HasSpilled() {
		tx.intents = append(tx.intents, intent)
	}
}

// Step makes the changes for one row, which are undone if it fails, and are never
// committed apart. Change returns how many rows the statement should report.
func (w *Write) Step(number int, subject writer.Held, change func() (affected int64, err error)) error {
	s := w.statement
	if w.Finished(number) {
		return nil
	}
	if err := w.items.Ctx.Err(); err != nil {
		return err
	}
	start := mark{buffer: s.buffer.Mark()}
	if s.tx != nil {
		start = s.tx.mark()
	}
	affected, err := change()
	if err == nil {
		err = s.CheckLimit()
	}
	switch {
	case err == nil:
		w.steps = append(w.steps, step{number, subject.Entry, affected, len(s.buffer.Journal())})
	case s.tx != nil:
		s.tx.undoWrites(start)
	default:
		s.buffer.UndoWrites(start.buffer)
	}
	return err
}

// Finished reports whether an earlier attempt has written a step.
func (w *Write) Finished(number int) bool { return w.statement.progress.finished[number] }

// Hold takes hold of a row that a ForWrite read has returned, and reports whether that is the
// first time for one of the statement's targets. LoadHeld must follow before any Step.
func (w *Write) Hold(t *table.Table, row value.Row, target int) (_ writer.Held, first bool, _ error) {
	e, err := w.items.RowEntry(t, row)
	if err != nil {
		return writer.Held{}, false, err
	}
	if image := w.statement.attempt.candidates.get(e.ID); e.Current() == nil && image != nil {
		err = w.statement.buffer.Fill(e, image)
	}
	first = e.HeldBy&(1<<target) == 0
	e.Observed, e.HeldBy = true, e.HeldBy|1<<target
	return writer.Held{Entry: e}, first, err
}

// HoldAgain brings back a row that has left memory since Hold.
func (w *Write) HoldAgain(t *table.Table, row value.Row) (writer.Held, error) {
	e, err := w.items.RowEntry(t, row)
	return writer.Held{Entry: e}, err
}

// LoadHeld reads again the held rows that were read too long ago to be remembered. Seen has each as the statement read it.
func (w *Write) LoadHeld(held []writer.Held, seen func(i int) value.Row) error {
	var (
		positions []int
		entries   []*buffer.Entry
	)
	for i, h := range held {
		if h.Entry.Current() == nil {
			positions, entries = append(positions, i), append(entries, h.Entry)
		}
	}
	if err := w.items.Load(entries); err != nil {
		return err
	}
	for _, i := range positions {
		if !table.SameValues(seen(i), held[i].Row()) {
			return buffer.ConflictOn(held[i].Entry)
		}
	}
	return nil
}

// HoldItems takes hold of the rows of some items that the caller has just read. A later
// attempt reads them afresh, and leaves out those that are gone or are written already.
func (w *Write) HoldItems(t *table.Table, items []attr.Item) ([]writer.Held, error) {
	s := w.statement
	var entries []*buffer.Entry
	for _, item := range items {
		e := s.buffer.Entry(t, buffer.Row, t.RefOf(item))
		if s.Begun() && s.progress.unfinished[e.ID].Table == nil {
			continue
		}
		if s.retries.failures == 0 {
			if err := w.items.Fill(e, item); err != nil {
				return nil, err
			}
		}
		entries = append(entries, e)
	}
	err := w.items.Load(entries)
	var held []writer.Held
	for _, e := range entries {
		if err == nil && e.Current().Exists() {
			e.Observed, held = true, append(held, writer.Held{Entry: e})
		}
	}
	return held, err
}

// OverwriteAll says that every Step will Upsert a row of one table, and lets those go without a buffer where they can.
func (w *Write) OverwriteAll(t *table.Table, rows int) bool {
	if s := w.statement; s.tx == nil && !s.Atomic && rows > 1 && t.RowsAreIndependent() && !t.Attached {
		w.overwrite, w.steps = &commit.Overwrite{Table: t, Rows: make([]value.Row, 0, rows)}, make([]step, 0, rows)
	}
	return w.overwrite != nil
}

// Upsert puts a row in place of any that has its primary key.
func (w *Write) Upsert(t *table.Table, row value.Row) error {
	if w.overwrite == nil {
		return w.Writer.Upsert(t, row)
	}
	if err := t.Complete(w.Evaluator, row); err != nil {
		return err
	}
	w.overwrite.Rows = append(w.overwrite.Rows, row)
	return nil
}

// finish completes an attempt that has made its steps, or has stopped with an error.
func (w *Write) finish(ctx context.Context, err error) error {
	s := w.statement
	s.lessons.items = w.items.Learned
	switch {
	case w.overwrite != nil:
		return w.commitOverwrite(ctx, err)
	case (breaksConstraint(err) || isBadValue(err)) && w.items.Untested && !s.Begun():
		// A wrong guess may hide the error that MySQL would report first.
		return writer.ErrReadFirst
	case breaksConstraint(err) && s.tx != nil:
		// The error tells the application of a row, which must then stay as it is.
		return cmp.Or(w.lockActive(ctx, func(e *buffer.Entry) bool { return e.Observed }, w.lockAtOnce), err)
	case err != nil:
		return err
	}
	// Rows that IGNORE has skipped were read, and no step has counted them.
	if err := s.CheckLimit(); err != nil {
		return err
	}
	if err := w.lockChanges(ctx); err != nil {
		return err
	}
	if s.tx != nil {
		s.progress.add(w.steps)
		return s.checkCommittable()
	}
	if s.Pessimistic {
		if _, err := s.admit(ctx, nil, w.hasGuessed()); err != nil {
			return err
		}
	}
	if !s.Atomic && len(w.steps) > 1 && !s.locks.HoldsLocks() {
		return w.commitParts(ctx)
	}
	return w.commitWhole(ctx)
}

// lockChanges locks, in a pessimistic statement, what it has changed, relied on or guessed, and did not lock as it read.
func (w *Write) lockChanges(ctx context.Context) error {
	return w.lockActive(ctx, func(e *buffer.Entry) bool { return e.Written() || e.Observed || e.State() == buffer.Assumed }, w.lock)
}

type lockFunc func(context.Context, []kv.LockRequest) ([]kv.LockResult, error)

// lockActive locks, in a pessimistic statement, those of the items that it has met which matter.
func (w *Write) lockActive(ctx context.Context, matters func(*buffer.Entry) bool, lock lockFunc) error {
	s := w.statement
	if !w.items.Locks {
		return nil
	}
	needsLock := func(e *buffer.Entry) bool {
		return matters(e) && e.Kind != buffer.Count && e.Table.Lockable && e.State() != buffer.Locked && !e.Fresh
	}
	for entries := range s.buffer.ActiveBatches(needsLock) {
		if err := w.lockEntries(ctx, entries, lock); err != nil {
			return err
		}
		if err := s.makeRoom(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Write) lockEntries(ctx context.Context, entries []*buffer.Entry, lock lockFunc) error {
	s := w.statement
	requests := make([]kv.LockRequest, len(entries))
	for i, e := range entries {
		if e.HasSpilled() {
			entries[i] = s.buffer.Entry(e.Owner, e.Kind, e.Ref)
		}
		requests[i] = kv.LockRequest{Ref: e.Ref, ExpectAbsent: !e.Stored().Exists()}
	}
	results, err := lock(ctx, requests)
	conflict := buffer.ConflictOn()
	for i := 0; i < len(entries) && err == nil; i++ {
		if e, item := entries[i], results[i].Item; e.StillIs(item) {
			err = s.buffer.Lock(e, e.Stored())
		} else {
			conflict.Items[e] = item
		}
	}
	if err == nil && len(conflict.Items) > 0 {
		return conflict
	}
	return err
}

func (w *Write) commitWhole(ctx context.Context) error {
	s := w.statement
	if s.buffer.Mark().HasWrites() {
		if err := s.verifySample(); err != nil {
			return err
		}
		outcome, err := s.commit(ctx)
		if err != nil {
			return err
		}
		s.progress.AffectedUnknown = s.progress.AffectedUnknown || outcome.RowGone
	}
	s.progress.add(w.steps)
	return nil
}

func (w *Write) commitOverwrite(ctx context.Context, err error) error {
	s := w.statement
	// A row that cannot be stored comes before the one that stopped the attempt.
	if err := cmp.Or(w.overwrite.Validate(), err); err != nil {
		return err
	}
	s.progress.rows, err = s.manager.Committer.Overwrite(ctx, w.overwrite)
	s.progress.add(w.steps)
	return err
}

// WriteDirectly sends an update or a deletion of one row as one request, and reports whether that has decided the
// statement. If not, nothing is written, and the attempt goes on to Write, which will not read again what this has learned.
func (s *Statement) WriteDirectly(ctx context.Context, t *table.Table, d table.Direct) (decided bool, err error) {
	if s.tx != nil || s.retries.failures > 0 || s.lessons.readFirst {
		return false, nil
	}
	if err := t.Layout.CheckIndexKeys(d.Row, func(column int) bool { return slices.Contains(d.Assigned, column) }); err != nil {
		return false, err
	}
	write, ok := t.DirectWrite(d)
	if !ok {
		return false, nil
	}
	outcome, err := s.manager.Committer.Direct(ctx, s.lockOptions(), t, write)
	if rejection, ok := errors.AsType[*store.RejectionError](err); ok {
		// The row is absent, fails a test, would not change, or needs SQL's own arithmetic.
		row := t.RowExpiry.Unexpired(rejection.Failed[0])
		s.lessons.note(write.ID(), row)
		return row == nil, nil
	}
	if err == nil {
		s.progress.Result = Result{Affected: 1, AffectedUnknown: outcome.RowGone}
	}
	return err == nil, err
}
