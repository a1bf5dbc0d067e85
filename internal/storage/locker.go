package storage

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
)

// lockBatch is the most rows that a read locks side by side.
const lockBatch = 1000

// rowLocker is the stage of a cursor that locks rows, and replaces each with the row as it stands under its lock.
// It locks no more at a time than the caller is expected to take.
type rowLocker struct {
	cursor *Cursor
	input  stage
	// ready holds the rows that are locked and match, and returned counts those that have been passed on.
	ready     []*reader.Row
	returned  int
	exhausted bool
}

// lockCandidate is a row on its way to being locked.
type lockCandidate struct {
	row     *reader.Row
	matches bool
	entry   *buffer.Entry
}

func (l *rowLocker) next() (*reader.Row, bool, error) {
	for len(l.ready) == 0 && !l.exhausted {
		batch, err := l.gather()
		if err == nil {
			err = l.lock(batch)
		}
		if err != nil {
			return nil, false, err
		}
	}
	if len(l.ready) == 0 {
		return nil, false, nil
	}
	row := l.ready[0]
	l.ready, l.returned = l.ready[1:], l.returned+1
	return row, true, nil
}

func (l *rowLocker) batchSize() int {
	switch read := &l.cursor.read; {
	case read.PerSpan > 0 && (len(read.Spans) > 1 || read.Limit == 0):
		return 1
	case read.Limit > l.returned:
		return min(read.Limit-l.returned, lockBatch)
	case read.Limit > 0:
		return min(l.returned, lockBatch)
	default:
		return lockBatch
	}
}

// gather takes the next rows. A row that comes twice, for two spans, starts no second request.
func (l *rowLocker) gather() (batch []lockCandidate, _ error) {
	for size, bytes := l.batchSize(), 0; len(batch) < size && !l.cursor.statement.fillsBatch(len(batch), bytes); {
		row, matches, err := l.input()
		if row == nil || err != nil {
			l.exhausted = true
			return batch, err
		}
		batch = append(batch, lockCandidate{row, matches, l.cursor.entryOf(row)})
		bytes += memory.RowBytes(row.Values)
	}
	return batch, nil
}

func (l *rowLocker) lock(batch []lockCandidate) error {
	c, s := l.cursor, l.cursor.statement
	var requests []kv.LockRequest
	positions, newRows := map[*buffer.Entry]int{}, 0
	for _, candidate := range batch {
		e := candidate.entry
		if _, asked := positions[e]; !asked && e.State() != buffer.Locked && l.isWorthAsking(candidate) {
			positions[e], requests = len(requests), append(requests, l.request(candidate))
			if e.Kind == buffer.Row && !e.OverridesStore() {
				newRows++
			}
		}
	}
	if err := s.checkRoomFor(newRows); err != nil {
		return err
	}
	results, waited, err := s.locks.Lock(c.ctx, requests, c.read.Wait)
	if err != nil {
		return err
	}
	if waited {
		l.noteDisturbance()
	}
	var (
		unwanted  []kv.Ref
		misplaced bool
	)
	for _, candidate := range batch {
		e, result := candidate.entry, kv.LockResult{}
		if i, asked := positions[e]; asked {
			result = results[i]
		}
		keep, err := l.accept(candidate, result)
		if errors.Is(err, errReread) {
			misplaced = true
		} else if err != nil {
			return err
		}
		if !keep && result.Locked && e.State() != buffer.Locked {
			unwanted = append(unwanted, e.Ref)
		}
	}
	if err := s.locks.Unlock(c.ctx, unwanted...); err != nil || !misplaced {
		return err
	}
	return errReread
}

// isWorthAsking is false of a unique value that was found free, and that the read would leave unlocked.
func (l *rowLocker) isWorthAsking(candidate lockCandidate) bool {
	return candidate.entry.Kind == buffer.Row || l.cursor.policy.keepsMisses || candidate.row.Lock != nil
}

func (l *rowLocker) request(candidate lockCandidate) kv.LockRequest {
	c, e := l.cursor, candidate.entry
	return kv.LockRequest{
		Ref: e.Ref, Seen: candidate.row.Lock,
		ExpectAbsent:  e.Kind == buffer.Guard || e.OverridesStore() && !e.Stored().Exists(),
		OnlyIfPresent: !e.OverridesStore() && !l.keepsMiss(candidate.row),
		// The commit would notice if such a row had come to match, so the wait only spares it that failure.
		Optional: !candidate.matches && c.protected != nil && c.statement.tx != nil && c.read.IsRange(candidate.row.Span),
	}
}

func (l *rowLocker) keepsMiss(row *reader.Row) bool {
	return l.cursor.policy.keepsMisses && !l.cursor.read.IsRange(row.Span)
}

// noteDisturbance has a range or an order read again, since the transaction that was in its way may have changed other rows of it.
func (l *rowLocker) noteDisturbance() {
	if c := l.cursor; c.read.Wait != kv.SkipLocked && (c.read.HasRange() || c.read.SortKey != nil) {
		c.statement.attempt.disturbed = true
	}
}

// accept takes in what locking a candidate has found, and reports whether its lock is to be kept.
func (l *rowLocker) accept(candidate lockCandidate, result kv.LockResult) (keep bool, _ error) {
	e, b := candidate.entry, l.cursor.statement.buffer
	switch {
	case e.State() == buffer.Locked:
		return true, l.yield(candidate, e.Current())
	case !result.Locked:
		return false, l.noteMissing(candidate, result)
	case e.OverridesStore() && e.State() != buffer.Unread && !e.StillIs(result.Item):
		return true, buffer.ConflictOn(e)
	}
	stored, err := e.Decode(result.Item)
	if err != nil {
		return true, err
	}
	current, ready := stored, len(l.ready)
	if e.Written() {
		current = e.Current()
	}
	err = l.yield(candidate, current)
	if err == nil && len(l.ready) == ready && !e.OverridesStore() && !l.keepsMiss(candidate.row) {
		return false, nil
	}
	return true, cmp.Or(b.Lock(e, stored), err)
}

// noteMissing deals with a candidate that was skipped, or that is absent and stays unlocked.
func (l *rowLocker) noteMissing(candidate lockCandidate, result kv.LockResult) error {
	if result.Skipped || candidate.row.Absent != nil {
		return nil
	}
	return l.noteMoved(candidate)
}

// noteMoved deals with a row that has left its span since it was read. Another may have its unique value by now.
func (l *rowLocker) noteMoved(candidate lockCandidate) error {
	l.noteDisturbance()
	if read := &l.cursor.read; read.Index != nil && read.Index != read.Table.Primary && !read.IsRange(candidate.row.Span) {
		return errAgain
	}
	return nil
}

// isMisplaced reports whether a row has moved to another of the spans of a consistent index, or within one whose order matters.
func (l *rowLocker) isMisplaced(candidate lockCandidate, now *buffer.Image) bool {
	c, row := l.cursor, candidate.row
	index := c.read.Index
	if index == nil || !index.IsConsistent() || row.Absent != nil || candidate.entry.Written() || c.table.SameRow(row.Item, now.Item) {
		return false
	}
	holds := func(span value.Span) bool { return c.table.Layout.Matcher(index, span)(now.Row) }
	if !holds(c.read.Spans[row.Span]) {
		return slices.ContainsFunc(c.read.Spans, holds)
	}
	return c.read.Ordered && !bytes.Equal(c.read.Position(row), c.read.Position(&reader.Row{Values: now.Row, Span: row.Span}))
}

// yield passes on a locked row if it matches as it now stands.
func (l *rowLocker) yield(candidate lockCandidate, now *buffer.Image) error {
	c, row := l.cursor, candidate.row
	switch {
	case candidate.entry.Kind == buffer.Guard && now.Exists() && candidate.entry.State() != buffer.Locked:
		return errAgain // A row has taken the value since it was looked up.
	case candidate.entry.Kind == buffer.Guard, !now.Exists() && row.Absent != nil:
		return nil
	case !now.Exists():
		return l.noteMoved(candidate)
	case l.isMisplaced(candidate, now):
		if c.read.Wait == kv.SkipLocked {
			return nil
		}
		return errReread // The row stays locked, so the next attempt finds it in its place.
	case c.read.Index != nil && !c.table.Layout.Matcher(c.read.Index, c.read.Spans[row.Span])(now.Row):
		return l.noteMoved(candidate)
	}
	matches := candidate.matches
	if row.Absent != nil || !candidate.entry.Written() && !c.table.SameRow(row.Item, now.Item) {
		if c.read.IsRange(row.Span) || c.read.SortKey != nil {
			l.noteDisturbance()
		}
		row = &reader.Row{Values: now.Row, Item: now.Item, Span: row.Span}
		var err error
		if matches, err = c.matches(row); err != nil {
			return err
		}
	}
	if matches {
		l.ready = append(l.ready, row)
	}
	return nil
}
