// Package buffer holds a transaction's read set and write set. It does no I/O.
//
// Each item that the transaction meets has an [Entry]. Its writes are a journal
// of changes to entries, which can be undone back to any [Mark].
package buffer

import (
	"iter"
	"slices"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/support/slab"
)

// Buffer is all that a transaction has read and written. The zero Buffer is empty.
type Buffer struct {
	entries map[string]*Entry
	journal []Change
	// reads lists the entries that have become Verified, oldest first. Some may be Locked by now.
	reads []*Entry
	// pins lists the entries that have been pinned, oldest first.
	pins []*Entry
	// active lists the entries that the running statement has met.
	active []*Entry
	// overlays has, by DynamoDB table, the entries that reads see in place of DynamoDB's items.
	overlays map[string]*overlay
	clock    Clock

	// rows and items count the entries that take part in the commit.
	rows, items int
	// bytes is the memory that the images take, which account has been charged.
	bytes   int
	account *memory.Account

	newEntries slab.Of[Entry]
}

// Clock orders the moments at which entries came to override the store.
type Clock uint64

// Change is one entry of the journal.
type Change struct {
	Entry         *Entry
	Before, After *Image
	// Parent, for a new reference, is the row or guard that must exist.
	Parent *Entry
}

// Mark is a moment to which the buffer can be taken back.
type Mark struct{ changes, reads, pins int }

// HasReads reports whether the read set had anything in it by then.
func (m Mark) HasReads() bool { return m.reads > 0 }

// Earlier returns whichever of two marks has fewer changes before it.
func (m Mark) Earlier(other Mark) Mark {
	if other.changes < m.changes {
		return other
	}
	return m
}

// Entry returns the entry of an item, which it makes if need be.
func (b *Buffer) Entry(t *table.Table, kind Kind, ref kv.Ref) *Entry {
	id := ref.ID()
	e := b.entries[id]
	if e == nil {
		if b.entries == nil {
			b.entries = map[string]*Entry{}
		}
		e = b.newEntries.New()
		e.Ref, e.ID, e.Kind, e.Owner = ref, id, kind, t
		if kind == Count {
			e.current = Absent
		}
		b.entries[id] = e
	}
	b.activate(e)
	return e
}

// Find returns the entry with an id, or nil.
func (b *Buffer) Find(id string) *Entry { return b.entries[id] }

// Reserve makes room for some more written rows at once.
func (b *Buffer) Reserve(rows int) {
	if b.entries == nil {
		b.entries = make(map[string]*Entry, rows)
	}
	b.journal, b.active = slices.Grow(b.journal, rows), slices.Grow(b.active, rows)
}

func (b *Buffer) activate(e *Entry) {
	if !e.active {
		e.active, b.active = true, append(b.active, e)
	}
}

// Journal returns the changes so far, oldest first.
func (b *Buffer) Journal() []Change { return b.journal }

// ChangesSince returns the end of the journal.
func (b *Buffer) ChangesSince(m Mark) []Change { return b.journal[m.changes:] }

// Reads returns the entries that the commit must verify, and perhaps some that have been locked since.
func (b *Buffer) Reads() []*Entry { return b.reads }

// Protected yields the entries that are verified or locked, in no order.
func (b *Buffer) Protected() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, e := range b.entries {
			if e.Protected() && !yield(e) {
				return
			}
		}
	}
}

// Active returns the entries that the running statement has met.
func (b *Buffer) Active() []*Entry { return b.active }

// Rows counts the rows that are written, verified or locked.
func (b *Buffer) Rows() int { return b.rows }

// Items counts all the items that take part in the commit.
func (b *Buffer) Items() int { return b.items }

// WrittenRows counts the rows that are written.
func (b *Buffer) WrittenRows() (n int) {
	for _, e := range b.entries {
		if e.Kind == Row && e.Written() {
			n++
		}
	}
	return n
}

// Now returns the buffer's clock.
func (b *Buffer) Now() Clock { return b.clock }

// Mark returns the present moment.
func (b *Buffer) Mark() Mark { return Mark{len(b.journal), len(b.reads), len(b.pins)} }

// update changes an entry, and keeps the counts and the overlays true.
func (b *Buffer) update(e *Entry, change func()) {
	b.count(e, -1)
	overrode := e.OverridesStore()
	change()
	b.count(e, 1)
	b.activate(e)
	if e.OverridesStore() && !overrode {
		b.clock++
		e.since = b.clock
	}
	if e.OverridesStore() {
		b.show(e)
	}
}

func (b *Buffer) count(e *Entry, n int) {
	if e.OverridesStore() || e.dependants > 0 {
		b.items += n
	}
	if e.OverridesStore() && e.Kind == Row {
		b.rows += n
	}
}

func (b *Buffer) charge(bytes int) error {
	if err := b.account.Grow(bytes); err != nil {
		return err
	}
	b.bytes += bytes
	return nil
}

func (b *Buffer) refund(image *Image) {
	b.bytes -= image.footprint()
	b.account.Shrink(image.footprint())
}

// learn gives an entry what DynamoDB has, or is taken to have. It does not disturb the transaction's own changes.
func (b *Buffer) learn(e *Entry, state State, stored *Image) error {
	if err := b.charge(stored.footprint() - e.stored.footprint()); err != nil {
		return err
	}
	b.update(e, func() {
		e.state, e.stored = state, stored
		if e.Kind != Count && !e.Written() {
			e.current = stored
		}
	})
	return nil
}

// Assume takes a guess for the content of an Unknown item.
func (b *Buffer) Assume(e *Entry, guess *Image) error { return b.learn(e, Assumed, guess) }

// Fill gives the content that has been read to a count, or to an entry that does not override the store.
func (b *Buffer) Fill(e *Entry, read *Image) error { return b.learn(e, Cached, read) }

// Overwrite readies an Unknown item to be written without a read.
func (b *Buffer) Overwrite(e *Entry) error { return b.learn(e, Unread, Absent) }

// Lock notes that an item is locked with some content, which must be the stored one if the entry overrides the store.
func (b *Buffer) Lock(e *Entry, content *Image) error { return b.learn(e, Locked, content) }

// Verify adds an Assumed or Cached item to the read set. It leaves any other as it is.
func (b *Buffer) Verify(e *Entry) {
	if e.state == Assumed || e.state == Cached {
		b.update(e, func() { e.state = Verified })
		b.reads = append(b.reads, e)
	}
}

// Forget makes a count, or an entry that does not override the store, Unknown again.
func (b *Buffer) Forget(e *Entry) {
	b.refund(e.stored)
	e.state, e.stored = Unknown, nil
	if e.Kind != Count {
		e.current = nil
	}
}

// Pin has plain reads go on seeing some content of an item, unless they have seen one already.
func (b *Buffer) Pin(e *Entry, content *Image) error {
	if e.pinned != nil {
		return nil
	}
	if err := b.charge(content.footprint()); err != nil {
		return err
	}
	b.clock++
	e.pinned, e.pinnedSince = content, b.clock
	b.pins = append(b.pins, e)
	b.show(e)
	return nil
}

// Write changes an item whose content is known. A new reference names its parent.
func (b *Buffer) Write(e *Entry, after *Image, parent *Entry) error {
	if err := b.charge(after.footprint()); err != nil {
		return err
	}
	b.journal = append(b.journal, Change{Entry: e, Before: e.current, After: after, Parent: parent})
	b.update(e, func() { e.current, e.changes = after, e.changes+1 })
	if parent != nil {
		b.update(parent, func() { parent.dependants++ })
	}
	return nil
}

// UndoWrites takes back the changes since a mark. What was read or locked since stays so.
func (b *Buffer) UndoWrites(to Mark) {
	for _, c := range slices.Backward(b.journal[to.changes:]) {
		e := c.Entry
		b.refund(c.After)
		b.update(e, func() {
			e.current, e.changes = c.Before, e.changes-1
			if !e.Written() && e.Kind != Count {
				e.current = e.stored
			}
		})
		if !e.Written() && e.state == Unread {
			b.Forget(e)
		}
		if parent := c.Parent; parent != nil {
			b.update(parent, func() { parent.dependants-- })
		}
	}
	b.journal = b.journal[:to.changes]
}

// UndoReads takes out of the read set what has joined it since a mark, and unpins what was pinned since. Locks stay.
func (b *Buffer) UndoReads(to Mark) {
	for _, e := range b.reads[to.reads:] {
		if e.state == Verified {
			b.update(e, func() { e.state = Cached })
		}
	}
	for _, e := range b.pins[to.pins:] {
		b.refund(e.pinned)
		e.pinned = nil
		b.activate(e)
	}
	b.reads, b.pins = b.reads[:to.reads], b.pins[:to.pins]
}

// Bytes is the memory that the buffer's rows take.
func (b *Buffer) Bytes() int { return b.bytes }

// StartStatement charges the buffer to a statement's account, which also pays for what the statement adds.
func (b *Buffer) StartStatement(account *memory.Account) error {
	b.account = nil
	if err := account.Grow(b.bytes); err != nil {
		return err
	}
	b.account = account
	return nil
}

// EndStatement forgets what the next statement, or the next attempt at this one, should read afresh.
func (b *Buffer) EndStatement() {
	for _, e := range b.active {
		e.active, e.Observed = false, false
		if e.Kind == Count || !e.OverridesStore() {
			b.Forget(e)
		}
		if e.Counted != nil {
			// No index has the children that the transaction wrote.
			e.Children = slices.DeleteFunc(e.Children, func(child *Entry) bool { return !child.OverridesStore() })
		}
		if !e.OverridesStore() && e.dependants == 0 && e.pinned == nil {
			delete(b.entries, e.ID)
		}
	}
	clear(b.active)
	b.active = b.active[:0]
}
