package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/backoff"
)

// Connection is what a wait for a table lock must know of the connection that waits.
type Connection struct {
	// Locks are the connection's own, which do not hold it up. They may be nil.
	Locks *TableLocks
	// LockWaitTimeout bounds a wait. Zero means no bound.
	LockWaitTimeout time.Duration
}

type connectionKey struct{}

// WithConnection returns the context for one statement of a connection.
func WithConnection(ctx context.Context, connection Connection) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection)
}

func connectionIn(ctx context.Context) Connection {
	connection, _ := ctx.Value(connectionKey{}).(Connection)
	return connection
}

// mayBlock reports whether the state has anything that could hold up a statement.
func (s *State) mayBlock() bool {
	return len(s.tableLocks) > 0 || s.wasLocked && (s.Upgrading || s.copiedTable() != 0)
}

// blocks reports whether a connection with some locks of its own must wait before it uses this database's tables.
func (s *State) blocks(own *TableLocks, uses []TableUse) bool {
	return s.locksOut(own, uses) || slices.ContainsFunc(uses, s.pauses)
}

// locksOut reports whether another connection's table lock excludes any of the uses.
func (s *State) locksOut(own *TableLocks, uses []TableUse) bool {
	return slices.ContainsFunc(uses, func(use TableUse) bool {
		excludes := func(lock storedLock) bool { return (own == nil || lock.holder != own.holder) && lock.excludes(use) }
		return use.Table.Database == s.Name && slices.ContainsFunc(s.tableLocks, excludes)
	})
}

// pauses reports whether a use must wait for an upgrade or a copy.
func (s *State) pauses(use TableUse) bool {
	return use.Write && use.Table.Database == s.Name && s.wasLocked && (s.Upgrading || use.Table.ID == s.copiedTable())
}

// MayBlock reports whether any of the tables is in a database that had a lock when it was last
// read. It sends no request, and spares most statements the call of AwaitTables.
func (c *Catalog) MayBlock(tables []*schema.Table) bool {
	return slices.ContainsFunc(tables, func(t *schema.Table) bool {
		s := c.cache(t.Database).current.Load()
		return s != nil && s.mayBlock()
	})
}

// AwaitTables waits until no other connection's lock excludes the uses. It fails with error 1205 after the connection's timeout.
func (c *Catalog) AwaitTables(ctx context.Context, uses []TableUse) error {
	own := connectionIn(ctx).Locks
	return waitFor(ctx, func() (bool, error) {
		for _, use := range uses {
			cache, one := c.cache(use.Table.Database), []TableUse{use}
			s, err := c.snapshot(ctx, cache, false)
			if err == nil && s.blocks(own, one) {
				s, err = c.snapshot(ctx, cache, true)
			}
			if err != nil || s.blocks(own, one) {
				return false, err
			}
		}
		return true, nil
	})
}

// waitFor polls until try succeeds or fails, or the connection's timeout has passed.
func waitFor(ctx context.Context, try func() (bool, error)) error {
	defer memory.Pause(ctx)()
	began, timeout := time.Now(), connectionIn(ctx).LockWaitTimeout
	poll := backoff.Backoff{First: 10 * time.Millisecond, Longest: longestPoll}
	for {
		if done, err := try(); done || err != nil {
			return err
		}
		pause := poll.Next()
		if timeout > 0 {
			left := timeout - time.Since(began)
			if left <= 0 {
				return sqlerr.LockWaitTimeout.New("Lock wait timeout exceeded; try restarting transaction")
			}
			pause = min(pause, left)
		}
		if err := backoff.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// waitForWrites waits until no write can still arrive that was confirmed before a database's
// last change: until a moment one lease after that or, among peers, until those writes have ended.
func (c *Catalog) waitForWrites(ctx context.Context, database string, leaseEnd time.Time) error {
	if c.config.Peers != nil {
		return c.cache(database).notifier.drain(ctx)
	}
	return backoff.Sleep(ctx, time.Until(leaseEnd))
}

// lockedError has a schema change let go of what it holds, wait for tables, and start again.
type lockedError struct{ uses []TableUse }

func (*lockedError) Error() string { return "another connection has locked a table" }

// RequireUnlocked fails if a connection has locked a table that is to be changed. If that
// connection is another, Edit waits for it and then starts again, so call this before any change.
func (e *Editor) RequireUnlocked(ctx context.Context, ids ...schema.ID) error {
	own, tables := connectionIn(ctx).Locks, e.link().byID
	var uses []TableUse
	for _, id := range ids {
		use := TableUse{Table: tables[id], Write: true}
		if locked, write := own.Mode(use.Table); locked && !write {
			return own.Permit(use)
		}
		uses = append(uses, use)
	}
	if e.locksOut(own, uses) {
		return &lockedError{uses}
	}
	return nil
}
