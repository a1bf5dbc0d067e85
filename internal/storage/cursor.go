package storage

import (
	"context"

	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/table"
)

// Cursor streams the rows of a Read. A row passes through these stages, of which most reads need only the first:
// the stored rows, the transaction's own in place of some, the filter, the sort, the lock, and its tracking.
type Cursor struct {
	ctx       context.Context //nolint:containedctx // It lives as long as the cursor does.
	statement *Statement
	table     *table.Table
	read      Read
	policy    policy
	view      buffer.View

	// stored is zero until the cursor asks DynamoDB.
	stored reader.Rows
	own    *ownRows
	next   stage
	span   int
	// taken counts the rows of each span that have been returned, if the reader does not keep to PerSpan itself.
	taken map[int]int
	// protected is the range that the commit will verify, if any.
	protected *protectedRange
}

// stage returns the next row, or nil after the last. A row that does not match is
// one that must be tracked or waited for all the same, such as a key that is absent.
type stage func() (row *reader.Row, matches bool, err error)

func (c *Cursor) open() error {
	if c.policy.tracking == locked && c.read.Wait == kv.Wait {
		if err := c.statement.admitBeforeLocking(c.ctx); err != nil {
			return err
		}
	}
	if c.policy.protectsRanges {
		c.protected = c.statement.protect(c)
	}
	// The lock comes before the read, so that an insert either sees the lock or is seen by the read.
	if r := c.protected; r != nil && r.lockable && !r.stopsShort() {
		r.lock(c.ctx, c.statement.locks)
	}
	rows, err := c.openRows()
	if err != nil {
		return err
	}
	c.next = c.filtered(rows)
	if c.read.SortKey != nil {
		c.next = (&topRows{cursor: c, input: c.next}).next
	}
	if c.policy.tracking == locked {
		c.statement.attempt.locks = true
		c.next = (&rowLocker{cursor: c, input: c.next}).next
	}
	return nil
}

func (c *Cursor) readerOptions() reader.Options {
	s, tracking := c.statement, c.policy.tracking
	keepsRows := c.read.ForWrite || tracking > sampled || tracking == sampled && s.Writes
	options := reader.Options{
		Items: s.Items(), Known: s.lessons.items,
		Current: s.tx != nil || s.Writes || tracking == locked || c.view.Size(c.table) > 0, Whole: keepsRows,
		Absences: keepsRows && (tracking != untracked || c.policy.yieldsToLocks), Unread: tracking == locked && c.read.SortKey == nil,
		EntriesSuffice: tracking <= sampled && !s.Writes && !c.policy.followsMoves && !s.lessons.readsRows && c.view.Size(c.table) == 0,
		FollowsMoves:   c.policy.followsMoves, Memory: s.Memory,
	}
	// A query's sample needs only the items of its rows. Any other tracking keeps their values.
	options.Transient = c.read.Transient && !options.Current && !keepsRows && c.read.SortKey == nil && c.protected == nil
	if tracking == sampled && !s.attempt.sample.overflowed {
		// A range may begin with a row that is not in its span.
		options.Versions = sampleSize - len(s.attempt.sample.rows) + 1
	}
	return options
}

// openRows starts reading the stored rows, with the transaction's own in their place.
func (c *Cursor) openRows() (reader.Sequence, error) {
	s, request, options := c.statement, c.read.Request, c.readerOptions()
	if s.isTakenForEmpty(request.Table) {
		return reader.Of(nil), nil
	}
	if c.read.ForWrite && s.progress.unfinished != nil && s.attempt.write.resume == ByRow {
		return c.unfinishedRows()
	}
	overridden := c.view.Size(c.table)
	if request.PerSpan > 0 && (overridden > 0 || c.policy.tracking > sampled) {
		c.taken, request.PerSpan = map[int]int{}, request.PerSpan+overridden
	}
	if c.policy.tracking == locked || c.read.Filter != nil {
		request.Limit, request.PerSpan = max(request.Limit, request.PerSpan), 0
	}
	if c.read.SortKey != nil {
		request.Limit = 0
	} else if request.Index == nil && request.Limit == 0 && c.policy.tracking >= verified && s.rowLimit > 0 && c.read.Filter == nil {
		request.Limit = s.rowLimit + 1
	}
	var own reader.Sequence
	if overridden > 0 {
		c.own.close()
		c.own = s.newOwnRows(c.ctx)
		own, options.Skip = c.own.find(c.view, c.table, &request)
	}
	s.manager.rows.OpenIn(c.ctx, &c.stored, c.table, request, options)
	rows := c.stored.Next
	if request.Index != nil && request.Index.IsConsistent() {
		rows = c.besideCommits(rows)
	}
	if overridden == 0 {
		return rows, nil
	}
	return request.Merge(c.withoutOverridden(rows), own), nil
}

// besideCommits deals with what a read of a consistent index meets of the commits that are at work in its range.
func (c *Cursor) besideCommits(rows reader.Sequence) reader.Sequence {
	s, stored := c.statement, &c.stored
	return func() (*reader.Row, error) {
		for {
			row, err := rows()
			if stored.Disturbed() && c.read.Wait != kv.SkipLocked && !c.read.Eventual {
				s.attempt.disturbed = true
			}
			switch {
			case row == nil:
				return nil, err
			case row.Late && (!c.read.ForWrite || c.read.Ordered):
				return nil, errAgain
			case !row.IsEntry || row.Absent == nil:
				return row, nil
			case c.policy.awaitsRanges:
				if err := c.awaitEntry(row.Lock); err != nil {
					return nil, err
				}
			}
		}
	}
}

// awaitEntry waits for a placeholder in an index. That does not say whose entry it will be, so the range is then read again.
func (c *Cursor) awaitEntry(placeholder *kv.Lock) (err error) {
	s, gone := c.statement, true
	if c.protected != nil && s.tx != nil && c.read.Wait == kv.Wait {
		// The commit would notice the new row, so the wait only spares it that failure.
		gone, err = s.locks.AwaitOptionally(c.ctx, placeholder)
	} else {
		err = s.locks.Await(c.ctx, placeholder, c.read.Wait)
	}
	s.attempt.disturbed = s.attempt.disturbed || gone
	return err
}

func (c *Cursor) withoutOverridden(rows reader.Sequence) reader.Sequence {
	return func() (*reader.Row, error) {
		for {
			row, err := rows()
			if row == nil || c.view.ImageOf(c.refOf(row).ID()) == nil {
				return row, err
			}
		}
	}
}

// unfinishedRows reads afresh the only rows that a partly written statement may still write.
func (c *Cursor) unfinishedRows() (reader.Sequence, error) {
	s := c.statement
	scratch := new(buffer.Buffer)
	items := s.attempt.write.items
	items.Buffer = scratch
	var entries []*buffer.Entry
	for _, ref := range s.progress.unfinished {
		entries = append(entries, scratch.Entry(c.table, buffer.Row, ref))
	}
	if err := items.Load(entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		scratch.Verify(e)
	}
	rows, _ := new(ownRows).find(scratch.View(false), c.table, &c.read.Request)
	return rows, nil
}

func (c *Cursor) filtered(rows reader.Sequence) stage {
	return func() (*reader.Row, bool, error) {
		for {
			row, err := rows()
			if row == nil {
				return nil, false, err
			}
			if c.taken != nil && c.taken[row.Span] == c.read.PerSpan {
				continue
			}
			if row.Lock != nil && c.policy.yieldsToLocks && (c.policy.awaitsRanges || !c.read.IsRange(row.Span)) {
				c.statement.lessons.lockTargets = true
				return nil, false, errAgain
			}
			matches, err := c.matches(row)
			if matches || err != nil || !c.read.IsRange(row.Span) || c.mustWaitFor(row) {
				return row, matches, err
			}
		}
	}
}

func (c *Cursor) matches(row *reader.Row) (bool, error) {
	if row.Absent != nil || c.read.Filter == nil {
		return row.Absent == nil, nil
	}
	matches, err := c.read.Filter.Matches(row.Values)
	if !matches && err == nil && c.protected != nil {
		c.protected.noteRejected(row)
	}
	return matches, err
}

// mustWaitFor reports whether a row that does not match may do so once its lock has gone, and the read should wait to see.
func (c *Cursor) mustWaitFor(row *reader.Row) bool {
	return row.Lock != nil && c.policy.tracking == locked && c.policy.awaitsRanges && c.read.keyMayMatch(row)
}

// Next returns nil after the last row. The caller may keep a row unless the Read is Transient, but not change it.
func (c *Cursor) Next() (value.Row, error) {
	defer c.statement.leaveEntries()
	if err := c.statement.useEntries(); err != nil {
		return nil, err
	}
	for {
		row, matches, err := c.next()
		if err != nil {
			return nil, err
		}
		if row == nil {
			c.protected.noteExhausted()
			return nil, nil
		}
		if err := c.track(row); err != nil {
			return nil, err
		}
		if matches {
			c.noteTaken(row)
			return row.Values, nil
		}
	}
}

func (c *Cursor) noteTaken(row *reader.Row) {
	c.span = row.Span
	if c.taken != nil {
		c.taken[row.Span]++
	}
	if c.protected != nil {
		c.protected.noteTaken(row, c.taken != nil && c.taken[row.Span] == c.read.PerSpan)
	}
}

// Span returns the position in Spans of the span that the last row came from.
func (c *Cursor) Span() int { return c.span }

// Close stops the requests in flight. It may be called more than once.
func (c *Cursor) Close() {
	c.stored.Close()
	c.own.close()
	c.protected, c.next = nil, func() (*reader.Row, bool, error) { return nil, false, nil }
}
