package storage

import (
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
)

// refOf locates a row's item, or the row or guard that was found absent.
func (c *Cursor) refOf(row *reader.Row) kv.Ref {
	if row.Absent != nil {
		return *row.Absent
	}
	return c.table.RefOf(row.Item)
}

func (c *Cursor) entryOf(row *reader.Row) *buffer.Entry {
	return c.statement.entryAt(c.table, c.refOf(row))
}

func imageOf(row *reader.Row) *buffer.Image {
	if row.Absent != nil {
		return buffer.Absent
	}
	return &buffer.Image{Item: row.Item, Row: row.Values}
}

// track does what the read's policy says about a row that it has found, or a key that it has found absent.
func (c *Cursor) track(row *reader.Row) error {
	s := c.statement
	switch c.policy.tracking {
	case untracked:
		if c.read.ForWrite {
			s.attempt.candidates.add(c.refOf(row).ID(), imageOf(row))
			c.noteRecentCommit(row)
		}
	case sampled:
		s.attempt.sample.add(c.table, row)
		return s.countSample(row)
	case pinned:
		if e := c.entryOf(row); !e.Written() {
			return s.buffer.Pin(e, imageOf(row))
		}
	case verified:
		return c.verify(row)
	case locked:
	}
	return nil
}

// noteRecentCommit has a write outside a transaction read its range again if a row is
// from a commit that may have been under way, whose other rows the read may have passed.
func (c *Cursor) noteRecentCommit(row *reader.Row) {
	s := c.statement
	if s.tx != nil || !s.Atomic || s.mode.Isolation == ReadCommitted || !c.read.IsRange(row.Span) || !s.manager.Items.MayOverlap(row.Item, s.began) {
		return
	}
	version := string(kv.VersionOf(row.Item))
	if !s.lessons.commits[version] {
		if s.lessons.commits == nil {
			s.lessons.commits = map[string]bool{}
		}
		s.lessons.commits[version], s.attempt.disturbed = true, true
	}
}

func (c *Cursor) verify(row *reader.Row) error {
	s, e := c.statement, c.entryOf(row)
	if err := verifyAs(s.buffer, e, imageOf(row)); err != nil {
		return err
	}
	if c.policy.touches && e.Kind == buffer.Row && e.Current().Exists() && !e.Written() {
		s.tx.touched = true
		if err := s.buffer.Write(e, e.Current(), nil); err != nil {
			return err
		}
	}
	return s.CheckLimit()
}

// verifyAs puts an item in the read set with the content that has just been read, unless the transaction has met it before.
func verifyAs(b *buffer.Buffer, e *buffer.Entry, read *buffer.Image) error {
	switch {
	case !e.OverridesStore():
		if err := b.Fill(e, read); err != nil {
			return err
		}
	case !e.Written() && !e.StillIs(read.Item):
		return buffer.ConflictOn(e)
	}
	b.Verify(e)
	return nil
}
