package storage

import (
	"context"
	"slices"

	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
)

// Lock is a SELECT's locking clause.
type Lock uint8

// The clauses.
const (
	NoLock Lock = iota
	ForShare
	ForUpdate
)

// Read asks for some rows of a table, as the statement's transaction sees them.
type Read struct {
	reader.Request
	Lock Lock
	Wait kv.WaitPolicy
	// ForWrite says that the statement may update or delete the rows, and Written that it writes this table in any way.
	ForWrite, Written bool
	// Ordered says that the statement relies on the order of the index.
	Ordered bool
	// Transient says that the caller is done with each row before it takes the next, which may then overwrite it.
	Transient bool
	// Filter, if set, picks the rows. One that it rejects is no more tracked than a row outside the range.
	Filter Filter
	// SortKey, if set, gives the rows an order of its own. It is for a read that Tracks, and that has a Limit.
	SortKey func(value.Row) []byte
}

// Filter is the conditions on one table's rows.
type Filter interface {
	Matches(value.Row) (bool, error)
	// MayMatch is true of any row that matches, and can still be asked once the statement has ended.
	MayMatch(value.Row) bool
	// KeyMayMatch is true of any row with the same primary key as one that matches.
	KeyMayMatch(value.Row) bool
}

func (r *Read) keyMayMatch(row *reader.Row) bool {
	return r.Filter == nil || row.Values == nil || r.Filter.KeyMayMatch(row.Values)
}

// Tracks reports whether each row that a read returns is a cost to the transaction, so that it is best given its Filter and SortKey.
func (s *Statement) Tracks(read *Read) bool {
	return s.tx != nil || s.Writes && !read.ForWrite || s.trackingFor(read, false) == locked
}

// TakeForEmpty has the attempt find no rows in a table, without asking DynamoDB. It is for a query outside a transaction.
func (s *Statement) TakeForEmpty(t *schema.Table) { s.attempt.empty = append(s.attempt.empty, t) }

func (s *Statement) isTakenForEmpty(t *schema.Table) bool { return slices.Contains(s.attempt.empty, t) }

// Size returns what is known of a table's size.
func (m *Manager) Size(ctx context.Context, t *schema.Table) schema.Size {
	return m.rows.Size(ctx, t)
}

// Size is Manager.Size.
func (s *Statement) Size(ctx context.Context, t *schema.Table) schema.Size {
	return s.manager.Size(ctx, t)
}

// Read starts reading. The rows include the transaction's own writes.
func (s *Statement) Read(ctx context.Context, read Read) (*Cursor, error) {
	c, err := s.newCursor(ctx, read)
	if err != nil {
		return nil, err
	}
	return c, c.open()
}

func (s *Statement) newCursor(ctx context.Context, read Read) (*Cursor, error) {
	t, err := s.Table(read.Table)
	if err != nil {
		return nil, err
	}
	policy, err := s.policyFor(t, &read)
	if err != nil {
		return nil, err
	}
	if s.tx != nil && (!read.ForWrite || read.HasRange()) {
		s.tx.readAfter = len(s.tx.intents)
	}
	c := s.blankCursor()
	c.ctx, c.statement, c.table, c.read, c.policy = ctx, s, t, read, policy
	c.view = s.buffer.View(!policy.current || s.tx == nil)
	return c, nil
}

// Count returns how many rows Read would return. DynamoDB counts them where its answer is sure to be the same.
func (s *Statement) Count(ctx context.Context, read Read) (int64, error) {
	if s.isTakenForEmpty(read.Table) {
		return 0, nil
	}
	read.Columns, read.MergeFrom = []int{}, 0
	c, err := s.newCursor(ctx, read)
	if err != nil {
		return 0, err
	}
	if c.policy.tracking < verified && !c.policy.protectsRanges && c.view.Size(c.table) == 0 {
		if n, counted, err := s.manager.rows.Count(ctx, c.table, read.Request, c.readerOptions()); counted || err != nil {
			return n, err
		}
		if read.Index != nil && read.Index.IsConsistent() {
			c.policy.tracking = untracked
		}
	}
	if err := c.open(); err != nil {
		return 0, err
	}
	defer c.Close()
	for n := int64(0); ; n++ {
		if row, err := c.Next(); row == nil {
			return n, err
		}
	}
}
