// Package commit turns a buffer's changes to rows, guards and counts into writes of
// items and of index entries, each conditional on what the transaction took the item to be.
package commit

import (
	"context"
	"errors"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/refcount"
	"github.com/monosql/monosql/internal/support/backoff"
)

// Definitions says whether the definitions that a write was made under are still in force.
type Definitions interface {
	reader.Definitions
	// Confirm returns schema.ErrStale unless the tables are current and their lease has
	// a margin left. The caller calls release when its attempt at a write has ended.
	Confirm(ctx context.Context, tables []*schema.Table) (release func(), err error)
	// ConfirmReads is Confirm for tables that are only read.
	ConfirmReads(ctx context.Context, tables []*schema.Table) error
	// AreStale reports whether any of the tables has been changed or dropped, and does not trust a cache.
	AreStale(ctx context.Context, tables []*schema.Table) bool
}

// Committer is the one way in which a pool writes rows. It is safe for concurrent use.
type Committer struct {
	db          *kv.DB
	definitions Definitions
	counts      *refcount.Counts
	recent      *reader.RecentWrites
}

// New returns a Committer that tells recent of each row that it writes.
func New(db *kv.DB, definitions Definitions, counts *refcount.Counts, recent *reader.RecentWrites) *Committer {
	return &Committer{db, definitions, counts, recent}
}

// Permit returns the permit of a write to some tables.
func (c *Committer) Permit(tables ...*schema.Table) store.Permit {
	return func(ctx context.Context) (func(), error) { return c.definitions.Confirm(ctx, tables) }
}

// permitReading is Permit for a write that rests on reads of some tables.
func (c *Committer) permitReading(read, written []*schema.Table) store.Permit {
	return func(ctx context.Context) (func(), error) {
		release, err := c.definitions.Confirm(ctx, written)
		if err != nil {
			return nil, err
		}
		if err := c.definitions.ConfirmReads(ctx, read); err != nil {
			release()
			return nil, err
		}
		return release, nil
	}
}

// UnlessStale replaces the error for a missing table or a damaged item with schema.ErrStale if the catalog explains it.
func (c *Committer) UnlessStale(ctx context.Context, err error, tables ...*schema.Table) error {
	if !errors.Is(err, store.ErrNoTable) && !sqlerr.DamagedItem.Matches(err) {
		return err
	}
	if c.definitions.AreStale(ctx, tables) {
		return schema.ErrStale
	}
	return err
}

// Protection is what a commit does for its transaction's reads, beyond checking the read set.
type Protection struct {
	// VerifyRanges and Strict are as in a kv.Commit.
	VerifyRanges kv.Verification
	Strict       bool
	// Tables must be unchanged, since a table that was replaced or an index that was dropped would pass any check.
	Tables []*schema.Table
}

// Outcome describes a commit that has succeeded.
type Outcome struct {
	// RowGone is set if the unit's one row is gone, but perhaps not by its doing.
	RowGone bool
}

// clashesBeforeSpreading keeps one chance meeting from costing a count its shards' price.
const clashesBeforeSpreading = 2

// Commit writes a unit, and ends its transaction. After a *buffer.ConflictError
// the transaction may commit another unit. Any error but an unknown outcome means that nothing was written.
func (c *Committer) Commit(ctx context.Context, txn *kv.Txn, u *Unit, protection Protection) (Outcome, error) {
	whole := u.survey()
	if whole.lostParent != nil {
		return Outcome{}, buffer.ConflictOn(whole.lostParent)
	}
	// A commit that writes nothing asks for no permit.
	if err := c.definitions.ConfirmReads(ctx, protection.Tables); err != nil {
		return Outcome{}, err
	}
	var retry backoff.Backoff
	for clashes := 0; ; {
		s, err := c.submit(u)
		if err != nil {
			return Outcome{}, err
		}
		receipt, err := txn.Commit(ctx, s.describe(ctx, whole.leased, protection))
		rejection, rejected := errors.AsType[*store.RejectionError](err)
		if !rejected {
			if err == nil || errors.Is(err, sqlerr.ErrUnknownOutcome) {
				s.noteOutcome(receipt)
			}
			return Outcome{RowGone: receipt.Gone}, c.UnlessStale(ctx, err, whole.tables...)
		}
		if conflict := c.conflict(s.last, rejection); conflict != nil {
			return Outcome{}, conflict
		}
		if len(rejection.Contended) == 0 {
			continue
		}
		// Any wait for a lock came before the first clash, and does not count toward the deadline.
		if clashes == 0 {
			retry = c.db.Store().Backoff()
		}
		if !retry.Wait(ctx) {
			return Outcome{}, errors.Join(kv.ErrContended, ctx.Err())
		}
		clashes++
		if clashes >= clashesBeforeSpreading {
			if err := c.spread(ctx, s.last, rejection.Contended); err != nil {
				return Outcome{}, err
			}
		}
	}
}

// Verify returns a *buffer.ConflictError if a unit's reads no longer hold. It writes nothing.
func (c *Committer) Verify(ctx context.Context, txn *kv.Txn, u *Unit, protection Protection) error {
	if err := c.definitions.ConfirmReads(ctx, protection.Tables); err != nil {
		return err
	}
	s, err := c.submit(u)
	if err != nil {
		return err
	}
	whole := u.survey()
	err = txn.Verify(ctx, s.describe(ctx, whole.leased, protection))
	if rejection, rejected := errors.AsType[*store.RejectionError](err); rejected {
		return c.conflict(s.last, rejection)
	}
	return c.UnlessStale(ctx, err, whole.tables...)
}

// spread gives shards to the counts whose heads other transactions were writing too.
func (c *Committer) spread(ctx context.Context, r *request, contended []int) error {
	for _, i := range contended {
		if count := r.edits[i]; r.writes[i].Key.Equal(count.Key) {
			if err := c.counts.Spread(ctx, count.Ref, count.ForeignKey); err != nil {
				return err
			}
		}
	}
	return nil
}

// conflict returns nil if only the pool's hints were wrong, and drops those.
func (c *Committer) conflict(r *request, rejection *store.RejectionError) *buffer.ConflictError {
	items := map[*buffer.Entry]attr.Item{}
	for i, item := range rejection.Failed {
		if e := r.edits[i]; r.hinted[e] {
			c.counts.Forget(e.ID)
		} else {
			items[e.Entry] = item
		}
	}
	if len(items) == 0 {
		return nil
	}
	conflict := &buffer.ConflictError{Items: items}
	for _, i := range rejection.Untested {
		conflict.Untested = append(conflict.Untested, r.edits[i].Entry)
	}
	return conflict
}

// noteOutcome tells the pool's caches of a request that was applied or may have been.
func (c *Committer) noteOutcome(u *Unit, r *request, receipt kv.Receipt) {
	for i, e := range r.edits {
		switch w := &r.writes[i]; {
		case w.IsCheck():
		case w.Table == e.Owner.Rows:
			c.recent.Note(e.Owner, e.Ref, e.after.Item, receipt.Version, kv.VersionOf(w.Old))
			if u.followed && w.Put != nil && w.Table.Versioned {
				e.after.Item = kv.Stamped(w.Put, w.Old, receipt.Version)
			}
		case e.Kind == buffer.Count && w.Update == nil:
			c.counts.Forget(e.ID)
		case e.Kind == buffer.Count && e.needsParent && !r.hinted[e]:
			c.counts.NoteLive(e.ID)
		}
	}
}
