package storage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// errAgain ends an attempt that has learned enough for the next to do better.
var errAgain = errors.New("the statement must run again")

// errReread ends an attempt that should read its ranges once more. That is no failure, and needs no pause.
var errReread = errors.New("the statement must read its ranges again")

// phantomError says that a row has entered a range that was read.
type phantomError struct{ table string }

func (e phantomError) Error() string { return "a row has entered a range of " + e.table }

func breaksConstraint(err error) bool {
	broken, ok := errors.AsType[*sqlerr.Error](err)
	return ok && broken.SQLState == "23000" || sqlerr.CheckViolated.Matches(err)
}

// isBadValue reports whether an error is of the SQL standard's class "data exception", as an overflow is.
func isBadValue(err error) bool {
	bad, ok := errors.AsType[*sqlerr.Error](err)
	return ok && strings.HasPrefix(bad.SQLState, "22")
}

// isStale reports whether a statement met a newer definition. An error that is worded for the user does not count.
func isStale(err error) bool {
	_, explained := errors.AsType[*sqlerr.Error](err)
	return !explained && errors.Is(err, schema.ErrStale)
}

func restart(cause error, format string, args ...any) error {
	return sqlerr.Conflict.Wrap(cause, "%s; try restarting transaction", fmt.Sprintf(format, args...))
}

// explain words an error of the layers below for the user.
func explain(ctx context.Context, err error) error {
	if _, explained := errors.AsType[*sqlerr.Error](err); explained || err == nil {
		return err
	}
	if conflict, ok := errors.AsType[*buffer.ConflictError](err); ok && ctx.Err() == nil {
		return explainConflict(conflict)
	}
	if phantom, ok := errors.AsType[phantomError](err); ok && ctx.Err() == nil {
		return restart(nil, "Another transaction put a row into a range of '%s' that this one had read", phantom.table)
	}
	if large, ok := errors.AsType[*kv.TooLargeError](err); ok {
		return explainTooLarge(large)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kv.ErrLocked):
		return sqlerr.LockNoWait.New("Statement aborted because lock(s) could not be acquired immediately and NOWAIT is set.")
	case errors.Is(err, kv.ErrTimeout):
		return sqlerr.LockWaitTimeout.New("Lock wait timeout exceeded; try restarting transaction")
	case errors.Is(err, kv.ErrDeadlock):
		return restart(nil, "Deadlock found when trying to get lock")
	case errors.Is(err, kv.ErrLockLost):
		return restart(nil, "The transaction has lost a lock, as happens when its process is silent for too long")
	case errors.Is(err, kv.ErrContended), errors.Is(err, errAgain):
		return restart(nil, "Other writers kept changing the rows until the retry deadline")
	case errors.Is(err, schema.ErrStale):
		return restart(err, "A table's definition changed while it was in use")
	default:
		return err
	}
}

func explainConflict(conflict *buffer.ConflictError) error {
	for e := range conflict.Items {
		what := [...]string{buffer.Row: "a row", buffer.Guard: "a unique value", buffer.Count: "the references to a row"}[e.Kind]
		return restart(nil, "Another transaction changed %s of '%s' first", what, e.Owner.Name)
	}
	return restart(nil, "Another transaction changed a row first")
}

func explainTooLarge(e *kv.TooLargeError) error {
	size := fmt.Sprintf("%d items", e.Items)
	if e.Items <= store.MaxTransactionItems {
		size = fmt.Sprintf("%d bytes in %d items", e.Bytes, e.Items)
	}
	why := "its database has storage format 1: run monosql upgrade, or"
	if e.Table.Foreign {
		why = "it is an attached table:"
	}
	return sqlerr.TooLarge.New("The write needs %s, and one DynamoDB transaction holds %d items and %d bytes. More needs locks, which %s "+
		"cannot take, since %s write fewer rows at a time, or turn monosql_atomic_statements off. Nothing was written",
		size, store.MaxTransactionItems, store.MaxTransactionSize, e.Table.Name, why)
}

// needsLocks refuses what only locks could do safely on a table that takes none.
func needsLocks(t *table.Table, what string) error {
	if t.Attached {
		return sqlerr.Unsupported("%s on the attached table '%s', whose other writers would not respect a lock", what, t.Name)
	}
	return sqlerr.Unsupported("%s on '%s' until its database has storage format 2: run monosql upgrade", what, t.Name)
}
