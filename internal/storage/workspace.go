package storage

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/commit"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// workspace is all that a transaction, or a statement outside any, has read,
// written and locked. It implements writer.Transaction.
type workspace struct {
	manager  *Manager
	mode     Mode
	buffer   *buffer.Buffer
	locks    *kv.Txn
	ranges   protectedRanges
	admitted admitted
	// tables holds the definitions that have been used.
	tables   []*schema.Table
	rowLimit int
	// space is nil until something spills.
	space *spill.Space
}

func (m *Manager) newWorkspace(mode Mode) workspace {
	return workspace{manager: m, mode: mode, buffer: new(buffer.Buffer), locks: m.Items.Begin(kv.Options{})}
}

// close frees the workspace's locks, unless it has committed, and its temporary file.
func (w *workspace) close(ctx context.Context) {
	w.locks.Rollback(ctx)
	w.buffer.Close()
}

// Table fails with schema.ErrStale if the workspace has rows of another definition of the table.
func (w *workspace) Table(definition *schema.Table) (*table.Table, error) {
	i := slices.IndexFunc(w.tables, func(t *schema.Table) bool { return t == definition || t.Physical == definition.Physical })
	if i < 0 {
		w.tables = append(w.tables, definition)
	} else if w.tables[i].Revision != definition.Revision {
		return nil, schema.ErrStale
	}
	return w.manager.Tables.Get(definition)
}

// entryAt returns the entry of what a read of a table has looked for, which is one of its rows or its guards.
func (w *workspace) entryAt(t *table.Table, ref kv.Ref) *buffer.Entry {
	if ref.Table.Name != t.Physical {
		return w.buffer.Entry(t, buffer.Guard, ref)
	}
	return w.buffer.Entry(t, buffer.Row, ref)
}

func (w *workspace) Items() kv.Reader { return w.locks.Reader() }

func (w *workspace) RowLimit() int { return w.rowLimit }

func (w *workspace) CheckLimit() error { return w.checkRoomFor(0) }

// checkRoomFor refuses some more rows if they would take the transaction past its limit.
func (w *workspace) checkRoomFor(more int) error {
	rows := w.buffer.Rows() + more
	if w.rowLimit == 0 || rows <= w.rowLimit {
		return nil
	}
	written := w.buffer.WrittenRows()
	return sqlerr.TooLarge.New("Transaction needs at least %d rows (%s written, %s read), and monosql_max_transaction_rows is %d; "+
		"the statement was undone", rows, english.Plural(written, "row", ""), english.Plural(rows-written, "row", ""), w.rowLimit)
}

// checkCommittable refuses at once a transaction that has grown past one request, and has written a table that takes no locks.
func (w *workspace) checkCommittable() error {
	if w.buffer.Items() <= store.MaxTransactionItems || !slices.ContainsFunc(w.tables, takesNoLocks) {
		return nil
	}
	for e := range w.buffer.Outlines() {
		if e.Written() && !e.Table.Lockable {
			return &kv.TooLargeError{Table: e.Table, Items: w.buffer.Items()}
		}
	}
	return nil
}

func takesNoLocks(t *schema.Table) bool { return t.Attached || t.Format < schema.Format2 }

// commit writes the buffer, provided that what was read still holds.
func (w *workspace) commit(ctx context.Context) (commit.Outcome, error) {
	writes := w.buffer.Mark().HasWrites()
	strict := w.mode.Isolation == Serializable && (w.buffer.Mark().HasReads() || len(w.ranges) > 0) || writes && w.ranges.anyStrict()
	if writes {
		if err := w.ranges.lockIndexRanges(ctx, w.locks); err != nil {
			return commit.Outcome{}, err
		}
	} else if w.mode.Isolation != Serializable && (w.buffer.Mark().Reads() > 1 || len(w.ranges) > 0) {
		// A commit that has verified its reads comes before any that then changes them. Without a wait for it, this could see only the later one.
		strict, w.locks.PassesLargeCommits = true, true
		w.ranges.makeStrict()
	}
	outcome, err := w.manager.Committer.Commit(ctx, w.locks, commit.Whole(w.buffer), w.protection(strict))
	if strict && !writes && sqlerr.TableDenied.Matches(err) {
		// A role that may only read cannot clear away a dead owner's lock, and need not wait for a commit that will never come.
		return w.manager.Committer.Commit(ctx, w.locks, commit.Whole(w.buffer), w.protection(false))
	}
	return outcome, err
}

// verify fails as commit would if something that was read no longer holds.
func (w *workspace) verify(ctx context.Context) error {
	return w.manager.Committer.Verify(ctx, w.locks, commit.Reads(w.buffer), w.protection(false))
}

func (w *workspace) protection(strict bool) commit.Protection {
	protection := commit.Protection{Strict: strict, Tables: w.protectedTables()}
	if len(w.ranges) > 0 {
		protection.VerifyRanges = func(ctx context.Context) ([]*kv.Lock, error) { return w.ranges.verify(ctx, w, strict) }
	}
	return protection
}

// protectedTables returns the tables in which rows or ranges are verified or locked.
func (w *workspace) protectedTables() (tables []*schema.Table) {
	add := func(t *table.Table) {
		if !slices.Contains(tables, t.Table) {
			tables = append(tables, t.Table)
		}
	}
	for e := range w.buffer.Outlines() {
		if e.Protected() {
			add(e.Owner)
		}
	}
	for _, r := range w.ranges {
		add(r.table)
	}
	return tables
}
