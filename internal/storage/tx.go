package storage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/writer"
)

// Tx is a transaction. It belongs to one goroutine at a time, and ends with Commit or Rollback.
type Tx struct {
	workspace
	savepoints []savepoint
	// intents are the writes as their statements asked for them, kept under ReadCommitted until the buffer spills.
	intents []writer.Intent
	// readAfter is how many of the intents came before the last statement that read other rows.
	readAfter int
	// touched is set once FOR UPDATE has written a row in place of locking it.
	touched bool
}

// mark is a moment in a transaction.
type mark struct {
	buffer          buffer.Mark
	intents, ranges int
}

type savepoint struct {
	name string
	mark
}

// Begin starts a transaction. It sends nothing.
func (m *Manager) Begin(mode Mode) *Tx { return &Tx{workspace: m.newWorkspace(mode)} }

func (tx *Tx) mark() mark { return mark{tx.buffer.Mark(), len(tx.intents), len(tx.ranges)} }

func (tx *Tx) undoWrites(to mark) {
	tx.buffer.UndoWrites(to.buffer)
	tx.admitted.undo(to.buffer)
	tx.intents, tx.readAfter = tx.intents[:to.intents], min(tx.readAfter, to.intents)
}

func (tx *Tx) undoReads(to mark) {
	tx.buffer.UndoReads(to.buffer)
	tx.ranges = tx.ranges[:to.ranges]
}

// Bytes is the memory that the transaction's rows take.
func (tx *Tx) Bytes() int {
	if tx.space == nil {
		return tx.buffer.Bytes()
	}
	return tx.buffer.Bytes() + tx.space.CachedBytes()
}

// Savepoint names the present moment, in place of any earlier one of that name.
func (tx *Tx) Savepoint(name string) {
	if i := tx.savepointNamed(name); i >= 0 {
		tx.savepoints = slices.Delete(tx.savepoints, i, i+1)
	}
	tx.savepoints = append(tx.savepoints, savepoint{name, tx.mark()})
}

// RollbackTo undoes the writes since a savepoint, and reports whether there is
// one. What was read or locked since stays so.
func (tx *Tx) RollbackTo(ctx context.Context, name string) bool {
	i := tx.savepointNamed(name)
	if i >= 0 {
		to := tx.savepoints[i].mark
		tx.ranges[to.ranges:].noteUndone(tx.buffer.ChangesSince(to.buffer))
		tx.undoWrites(to)
		tx.releaseUndone(ctx)
		tx.savepoints = tx.savepoints[:i+1]
		tx.buffer.EndStatement()
	}
	return i >= 0
}

// Release forgets a savepoint and those after it, and reports whether there was one.
func (tx *Tx) Release(name string) bool {
	i := tx.savepointNamed(name)
	if i >= 0 {
		tx.savepoints = tx.savepoints[:i]
	}
	return i >= 0
}

func (tx *Tx) savepointNamed(name string) int {
	return slices.IndexFunc(tx.savepoints, func(s savepoint) bool { return strings.EqualFold(s.name, name) })
}

// Verify returns error 1213 if the transaction has read something that no longer holds, and so cannot commit.
func (tx *Tx) Verify(ctx context.Context) error {
	if err := tx.locks.ConfirmLocks(ctx); err != nil {
		return explain(ctx, err)
	}
	return explain(ctx, tx.verify(ctx))
}

// Rollback ends the transaction, and frees its locks. If ctx is done first, that goes on in the background.
func (tx *Tx) Rollback(ctx context.Context) { tx.close(ctx) }

// Commit ends the transaction, having written all of it or none.
func (tx *Tx) Commit(ctx context.Context, settings Settings) (err error) {
	tx.locks.Options = settings.lockOptions()
	defer func() {
		tx.close(ctx)
		err = explain(ctx, err)
	}()
	if err := tx.admitBeforeCommit(ctx); err != nil {
		return err
	}
	for retry := tx.manager.store.Backoff(); ; {
		_, err := tx.commit(ctx)
		conflict, ok := errors.AsType[*buffer.ConflictError](err)
		if !ok || !tx.mayRebase(conflict) || !retry.Wait(ctx) {
			return err
		}
		if err := tx.rebase(ctx); err != nil {
			return err
		}
	}
}

func (tx *Tx) mayRebase(conflict *buffer.ConflictError) bool {
	return tx.mode.Isolation == ReadCommitted && !tx.touched && !tx.buffer.HasSpilled() && !conflict.Any((*buffer.Entry).Protected)
}

// rebase makes the transaction's writes again on the rows as they now stand, so that the later committer overwrites.
func (tx *Tx) rebase(ctx context.Context) error {
	tx.buffer.UndoWrites(buffer.Mark{})
	tx.buffer.EndStatement()
	_ = tx.buffer.StartStatement(nil) // The statements have paid for the same rows, and no account refuses nothing.
	items := &writer.Loader{Ctx: ctx, Tx: &tx.workspace, Buffer: tx.buffer, Store: tx.manager.store}
	var rows []*buffer.Entry
	for _, intent := range tx.intents {
		if intent.Old == nil {
			continue
		}
		if e, err := items.RowEntry(intent.Table, intent.Old); err == nil {
			rows = append(rows, e)
		}
	}
	err := items.Load(rows)
	for i := 0; i < len(tx.intents) && err == nil; i++ {
		intent := tx.intents[i]
		intent.Exact, intent.Settings.Env.Context = i < tx.readAfter, ctx
		w := writer.New(items, intent.Settings, tx.manager.Counts, tx.manager.rows)
		w.WritesUnchangedRows = true
		err = w.Redo(intent)
	}
	if broken, ok := errors.AsType[*sqlerr.Error](err); ok && breaksConstraint(err) {
		return sqlerr.Conflict.Wrap(err, "After another transaction's changes: %s; try restarting transaction", broken.Message)
	}
	return err
}
