// Package buffer holds a transaction's read set and write set. It sends no requests.
//
// Each item that the transaction meets has an [Entry]. Its writes are a journal
// of changes to entries, which can be undone back to any [Mark]. A buffer
// that outgrows memory can [Buffer.Spill], and then keeps only its latest part there.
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
	// bytes is the memory that the images take, of which account has been charged some or all.
	bytes, charged int
	account        *memory.Account
	// statementsEnded tells which spilled entries are active.
	statementsEnded int64
	spilled         *spilled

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

// IsBefore reports whether any change lies between the mark and a later one.
func (m Mark) IsBefore(other Mark) bool { return m.changes < other.changes }

// Reads is how many items had joined the read set by then.
func (m Mark) Reads() int { return m.reads }

// HasWrites reports whether anything had been written by then.
func (m Mark) HasWrites() bool { return m.changes > 0 }

// Entry returns the entry of an item, which it makes if need be.
func (b *Buffer) Entry(t *table.Table, kind Kind, ref kv.Ref) (e *Entry) {
	id := ref.ID()
	if b.entries == nil {
		b.entries = map[string]*Entry{}
	}
	switch e = b.lookUp(id); {
	case e == nil:
		e = b.newEntries.New()
		e.Ref, e.ID, e.Kind, e.Owner = ref, id, kind, t
		if kind == Count {
			e.current = Absent
		}
		b.entries[id] = e
	case e.spilled:
		b.bringBack(e)
		b.entries[id] = e
	}
	b.activate(e)
	return e
}

// Find returns the entry with an id if it is in memory, or nil.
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

// Journal returns the changes that are in memory, oldest first.
func (b *Buffer) Journal() []Change { return b.journal }

// ChangesSince yields the end of the journal. The entries of changes that have spilled are only for reading, and their parents are left out.
func (b *Buffer) ChangesSince(m Mark) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for position := m.changes; position < b.spilledMark().changes; position++ {
			if !yield(b.spilledChange(position)) {
				return
			}
		}
		slices.Values(b.journal[b.resident(m).changes:])(yield)
	}
}

// Reads returns the entries in memory that the commit must verify, and perhaps some that have been locked since.
func (b *Buffer) Reads() []*Entry { return b.reads }

// Rows counts the rows that are written, verified or locked.
func (b *Buffer) Rows() int { return b.rows }

// Items counts all the items that take part in the commit.
func (b *Buffer) Items() int { return b.items }

// WrittenRows counts the rows that are written.
func (b *Buffer) WrittenRows() (n int) {
	for e := range b.Outlines() {
		if e.Kind == Row && e.Written() {
			n++
		}
	}
	return n
}

// Now returns the buffer's clock.
func (b *Buffer) Now() Clock { return b.clock }

// Mark returns the present moment.
func (b *Buffer) Mark() Mark {
	m := b.spilledMark()
	return Mark{m.changes + len(b.journal), m.reads + len(b.reads), m.pins + len(b.pins)}
}

// resident returns how much of each list in memory came before a mark.
func (b *Buffer) resident(m Mark) Mark {
	before := b.spilledMark()
	return Mark{max(m.changes-before.changes, 0), max(m.reads-before.reads, 0), max(m.pins-before.pins, 0)}
}

// statement numbers the running statement, from 1.
func (b *Buffer) statement() int64 { return b.statementsEnded + 1 }

// update changes an entry, and keeps the counts and the overlays true.
func (b *Buffer) update(e *Entry, change func()) {
	if e.spilled {
		panic("a change to an entry that has spilled would be lost")
	}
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
	if err := b.account.Grow(b.bytes + bytes - b.charged); err != nil {
		return err
	}
	b.bytes += bytes
	b.charged = b.bytes
	return nil
}

func (b *Buffer) refund(image *Image) { b.give(image.footprint()) }

// give gives back memory.
func (b *Buffer) give(bytes int) {
	if b.bytes -= bytes; b.charged > b.bytes {
		b.account.Shrink(b.charged - b.bytes)
		b.charged = b.bytes
	}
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
		b.update(e, func() { e.state, e.inReadSet = Verified, true })
		b.reads = append(b.reads, e)
	}
}

// Forget makes a count, or an entry that does not override the store, Unknown again.
func (b *Buffer) Forget(e *Entry) {
	b.refund(e.stored)
	e.forget()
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
		e.referrals++
		b.update(parent, func() { parent.dependants++ })
	}
	return nil
}

// UndoWrites takes back the changes since a mark. What was read or locked since stays so.
func (b *Buffer) UndoWrites(to Mark) {
	kept := b.resident(to).changes
	for _, c := range slices.Backward(b.journal[kept:]) {
		b.refund(c.After)
		b.update(c.Entry, func() { c.Entry.takeBack(c.Before, c.Parent != nil) })
		if parent := c.Parent; parent != nil {
			b.update(parent, func() { parent.dependants-- })
		}
	}
	b.journal = b.journal[:kept]
	if to.changes < b.spilledMark().changes {
		b.undoSpilledWrites(to.changes)
	}
}

// UndoReads takes out of the read set what has joined it since a mark, and unpins what was pinned since. Locks stay.
func (b *Buffer) UndoReads(to Mark) {
	unpin := func(e *Entry) {
		if !e.spilled {
			b.refund(e.pinned)
		}
		e.pinned = nil
	}
	kept := b.resident(to)
	for _, e := range b.reads[kept.reads:] {
		b.update(e, e.leaveReadSet)
	}
	for _, e := range b.pins[kept.pins:] {
		unpin(e)
		b.activate(e)
	}
	b.reads, b.pins = b.reads[:kept.reads], b.pins[:kept.pins]
	if s := b.spilled; s != nil {
		b.undoSpilled(s.reads, to.reads, (*Entry).leaveReadSet)
		b.undoSpilled(s.pins, to.pins, unpin)
	}
}

// Bytes is the memory that the buffer's rows take.
func (b *Buffer) Bytes() int { return b.bytes }

// StartStatement charges the buffer to a statement's account, which also pays for what the statement adds.
func (b *Buffer) StartStatement(account *memory.Account) error {
	b.account = nil
	if err := account.Grow(b.bytes); err != nil {
		return err
	}
	b.account, b.charged = account, b.bytes
	return nil
}

// EndStatement forgets what the next statement, or the next attempt at this one, should read afresh.
func (b *Buffer) EndStatement() {
	for _, e := range b.active {
		stored := e.stored
		if e.endStatement(); e.stored == nil {
			b.refund(stored)
		}
		// An entry that has spilled before hides its slot.
		if e.isBlank() && e.number == 0 {
			delete(b.entries, e.ID)
		}
	}
	clear(b.active)
	b.active = b.active[:0]
	b.statementsEnded++
	if b.spilled != nil {
		b.spilled.firstActive = 0
	}
}
