package storage

import (
	"context"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/table"
)

// sampleSize is the most rows that DynamoDB reads at one moment.
const sampleSize = store.MaxTransactionItems

// sample is the rows that a statement outside a transaction has read, as long as they are few.
// A query shows them only if they belong together, and a write commits only if they are unchanged.
type sample struct {
	rows []sampledRow
	// overflowed is set once there are too many.
	overflowed bool
	// bytes is what the rows after the first take.
	bytes int64
}

type sampledRow struct {
	table *table.Table
	// at is set unless the image is of a row that was found. It locates an absent row or guard, or an entry that stood for its row.
	at    *kv.Ref
	image buffer.Image
	// isEntry tells the last from the others.
	isEntry bool
}

func (r *sampledRow) ref() kv.Ref {
	if r.at != nil {
		return *r.at
	}
	return r.table.RefOf(r.image.Item)
}

func (s *sample) add(t *table.Table, row *reader.Row) {
	switch {
	case s.overflowed:
	case len(s.rows) == sampleSize || row.Item == nil && row.Absent == nil:
		s.rows, s.overflowed = nil, true
	case row.Absent != nil:
		s.rows = append(s.rows, sampledRow{table: t, at: row.Absent})
	case row.IsEntry:
		s.rows = append(s.rows, sampledRow{table: t, at: new(t.Entries.RefOf(row.Item)), image: buffer.Image{Item: row.Item}, isEntry: true})
	default:
		s.rows = append(s.rows, sampledRow{table: t, image: buffer.Image{Item: row.Item, Row: row.Values}})
	}
}

// countSample has a server's memory cover the sample, which has just been given a row. A read of one row never waits for that.
func (s *Statement) countSample(row *reader.Row) error {
	sample := &s.attempt.sample
	if !s.Memory.Bounded() || len(sample.rows) < 2 {
		s.sampled.Repay(s.Memory)
		return nil
	}
	sample.bytes += int64(row.Item.Size() + len(row.Values)*memory.ValueBytes)
	return s.sampled.Reach(s.Memory, sample.bytes)
}

// HasReadMany reports whether a statement outside a transaction has read too many rows to check them together.
func (s *Statement) HasReadMany() bool { return s.attempt.sample.overflowed }

// verifySample puts in the read set the rows that a write has read and does not write.
func (s *Statement) verifySample() error {
	// Without locks, a commit has no room for more than one request's items.
	noRoom := s.buffer.Items()+len(s.attempt.sample.rows) > store.MaxTransactionItems && slices.ContainsFunc(s.tables, takesNoLocks)
	if s.attempt.sample.overflowed || noRoom {
		s.ranges = nil
		return nil
	}
	for i := range s.attempt.sample.rows {
		row := &s.attempt.sample.rows[i]
		e := s.entryAt(row.table, row.ref())
		// The write's own condition must be the same as what its source was read as.
		if e.Written() && e.State() != buffer.Unread && !e.StillIs(row.image.Item) {
			return buffer.ConflictOn(e)
		}
		if err := verifyAs(s.buffer, e, &row.image); err != nil {
			return err
		}
	}
	s.ranges.close(s.buffer)
	return nil
}

// checkSample fails a query's attempt if it may show some rows from before a commit and
// some from after. The next attempt is then given the same rows as they stood at one moment.
func (s *Statement) checkSample(ctx context.Context) error {
	rows := s.attempt.sample.rows
	if len(rows) < 2 || !slices.ContainsFunc(rows, s.mayBeTorn) {
		return nil
	}
	var refs []kv.Ref
	positions := map[string]int{}
	for i := range rows {
		ref := rows[i].ref()
		if _, met := positions[ref.ID()]; !met {
			positions[ref.ID()], refs = len(refs), append(refs, ref)
		}
	}
	began := time.Now()
	found, err := s.Items().Snapshot(ctx, refs)
	if err != nil {
		return err
	}
	now := func(row *sampledRow) attr.Item { return found[positions[row.ref().ID()]].Item }
	if !slices.ContainsFunc(rows, func(row sampledRow) bool {
		return row.table.Rows.Versioned && !kv.SameVersion(row.image.Item, now(&row))
	}) {
		return nil
	}
	if slices.ContainsFunc(rows, func(row sampledRow) bool { return row.isEntry }) {
		s.lessons.readsRows = true
		return errAgain
	}
	for i := range rows {
		ref := rows[i].ref()
		rows[i] = sampledRow{table: rows[i].table, at: &ref, image: buffer.Image{Item: now(&rows[i])}}
	}
	s.lessons.snapshot, s.began = rows, began
	return errAgain
}

func (s *Statement) mayBeTorn(row sampledRow) bool {
	fromSnapshot := s.lessons.snapshot != nil && s.buffer.View(true).ImageOf(row.ref().ID()) != nil
	return !fromSnapshot && s.manager.Items.MayOverlap(row.image.Item, s.began)
}

func (s *Statement) pinSnapshot() error {
	for i := range s.lessons.snapshot {
		row := &s.lessons.snapshot[i]
		e := s.entryAt(row.table, row.ref())
		image, err := e.Decode(row.image.Item)
		if err == nil {
			err = s.buffer.Pin(e, image)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
