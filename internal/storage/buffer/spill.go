package buffer

import (
	"iter"
	"slices"

	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/support/slab"
)

// spilled is the older part of a buffer, which has left memory.
type spilled struct {
	space      *spill.Space
	batchBytes int
	entries    entryFile
	// resident has, by number, the entries that are back in memory. Their slots are out of date.
	resident map[int]*Entry
	// journal has a savedChange for each change.
	// Reads and pins have the numbers of their entries.
	journal, reads, pins *spill.Numbers
	// firstActive is no more than the number of any entry that the running statement has met, or zero if none has spilled.
	firstActive int
}

// savedChange has the numbers of a change's entry and of its parent, or zero, and the addresses of Before and After.
type savedChange struct{ entry, parent, before, after int64 }

const changeLength = 4

func (s *spilled) changeAt(position int) savedChange {
	var c [changeLength]int64
	s.journal.Read(position*changeLength, c[:])
	return savedChange{c[0], c[1], c[2], c[3]}
}

func (b *Buffer) spilledChange(position int) Change {
	c, file := b.spilled.changeAt(position), &b.spilled.entries
	e := b.numbered(int(c.entry), anyEntry)
	return Change{Entry: e, Before: file.image(e, c.before), After: file.image(e, c.after)}
}

// HasSpilled reports whether Spill has been called.
func (b *Buffer) HasSpilled() bool { return b.spilled != nil }

// Weight is about how much memory a Spill would free.
func (b *Buffer) Weight() int {
	const perEntry = 128
	return b.bytes + perEntry*len(b.entries)
}

// Spill moves all that the buffer has out of memory, and has it yield about batchBytes of entries at a time from now on.
// The entries that it has given out must not be changed afterwards: [Buffer.Entry] brings an item's back.
func (b *Buffer) Spill(space *spill.Space, batchBytes int) {
	if b.spilled == nil {
		b.spilled = &spilled{space: space, entries: newEntryFile(space), journal: space.NewNumbers(), reads: space.NewNumbers(), pins: space.NewNumbers()}
	}
	s := b.spilled
	// Those that were met together come first and in order, so that they are read back from few pages.
	for _, e := range b.active {
		b.evict(e)
	}
	for _, e := range b.entries {
		b.evict(e)
	}
	for _, c := range b.journal {
		parent := 0
		if c.Parent != nil {
			parent = c.Parent.number
		}
		s.journal.Append(int64(c.Entry.number), int64(parent), s.entries.saveImage(c.Before), s.entries.saveImage(c.After))
	}
	for _, e := range b.reads {
		s.reads.Append(int64(e.number))
	}
	for _, e := range b.pins {
		s.pins.Append(int64(e.number))
	}
	for _, o := range b.overlays {
		o.spill(space)
	}
	s.resident, s.batchBytes = map[int]*Entry{}, batchBytes
	b.entries, b.journal, b.reads, b.pins, b.active, b.newEntries = nil, nil, nil, nil, nil, slab.Of[Entry]{}
	b.give(b.bytes)
}

func (b *Buffer) evict(e *Entry) {
	if !e.spilled {
		e.spilled = true
		b.save(e)
	}
}

func (b *Buffer) save(e *Entry) {
	s := b.spilled
	s.entries.save(e, b.statement())
	if e.active && (s.firstActive == 0 || e.number < s.firstActive) {
		s.firstActive = e.number
	}
}

// Close frees what has spilled. Only Find may be called afterwards.
func (b *Buffer) Close() {
	s := b.spilled
	if s == nil {
		return
	}
	s.entries.close()
	s.journal.Close()
	s.reads.Close()
	s.pins.Close()
	for _, o := range b.overlays {
		o.close()
	}
}

// lookUp returns the entry with an id, which is a copy if it has spilled, or nil.
func (b *Buffer) lookUp(id string) *Entry {
	if e := b.entries[id]; e != nil || b.spilled == nil {
		return e
	}
	if number := b.spilled.entries.ids.Find(id); number != 0 {
		return b.numbered(number, anyEntry)
	}
	return nil
}

func anyEntry(*Entry) bool { return true }

// numbered returns an entry that has spilled at some time, or nil if want does not pick its outline.
func (b *Buffer) numbered(number int, want func(outline *Entry) bool) *Entry {
	e := b.spilled.resident[number]
	if e != nil {
		if !want(e) {
			return nil
		}
		return e
	}
	e, slot := b.spilled.entries.outline(number, b.statement())
	if !want(e) {
		return nil
	}
	b.spilled.entries.fill(e, &slot)
	return e
}

// bringBack makes a copy the entry of its item. The next charge pays for it.
func (b *Buffer) bringBack(e *Entry) {
	e.spilled, e.active = false, false
	b.spilled.resident[e.number] = e
	b.bytes += e.footprint()
}

// Outlines yields every entry, in no order. One that has spilled lacks its key, its id and its images.
func (b *Buffer) Outlines() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, e := range b.entries {
			if !yield(e) {
				return
			}
		}
		for number := 1; b.spilled != nil && number <= b.spilled.entries.len(); number++ {
			if b.spilled.resident[number] != nil {
				continue
			}
			if e, _ := b.spilled.entries.outline(number, b.statement()); !yield(e) {
				return
			}
		}
	}
}

// Batches yields the entries whose outlines want picks, as many at a time as memory allows. They are only for reading.
func (b *Buffer) Batches(want func(outline *Entry) bool) iter.Seq[[]*Entry] {
	var resident []*Entry
	for _, e := range b.entries {
		if want(e) {
			resident = append(resident, e)
		}
	}
	return b.batches(resident, 1, want)
}

// ActiveBatches is Batches for the entries that the running statement has met. The
// caller may change those that it is given and spill, if want then no longer picks them.
func (b *Buffer) ActiveBatches(want func(outline *Entry) bool) iter.Seq[[]*Entry] {
	first := 0
	if b.spilled != nil {
		first = b.spilled.firstActive
	}
	resident := slices.DeleteFunc(slices.Clone(b.active), func(e *Entry) bool { return !want(e) })
	return b.batches(resident, first, func(e *Entry) bool { return e.active && want(e) })
}

// batches yields some entries in memory, even if there are none, and then those that have spilled from a number on, unless that is zero.
func (b *Buffer) batches(resident []*Entry, first int, want func(*Entry) bool) iter.Seq[[]*Entry] {
	isWanted := func(e *Entry) bool { return e.spilled && want(e) }
	return func(yield func([]*Entry) bool) {
		if !yield(resident) || b.spilled == nil || first == 0 {
			return
		}
		const perEntry = 1 << 10 // It is what becomes of an entry in a commit.
		for s, number := b.spilled, first; number <= s.entries.len(); {
			var batch []*Entry
			for bytes := 0; bytes < s.batchBytes && number <= s.entries.len(); number++ {
				if e := b.numbered(number, isWanted); e != nil {
					batch, bytes = append(batch, e), bytes+perEntry+e.footprint()
				}
			}
			if len(batch) > 0 && !yield(batch) {
				return
			}
		}
	}
}

// revise is update for a change that takes something back from an entry that has spilled at some time.
func (b *Buffer) revise(number int64, change func(*Entry)) {
	e := b.numbered(int(number), anyEntry)
	if !e.spilled {
		b.update(e, func() { change(e) })
		return
	}
	b.count(e, -1)
	change(e)
	b.count(e, 1)
	e.active = true
	b.save(e)
}

// undoSpilledWrites takes back the spilled changes after the first few.
func (b *Buffer) undoSpilledWrites(kept int) {
	s := b.spilled
	for position := b.spilledMark().changes - 1; position >= kept; position-- {
		c := s.changeAt(position)
		b.revise(c.entry, func(e *Entry) { e.takeBack(s.entries.image(e, c.before), c.parent != 0) })
		if c.parent != 0 {
			b.revise(c.parent, func(e *Entry) { e.dependants-- })
		}
	}
	s.journal.Truncate(kept * changeLength)
	// A row may be back at a value that it had before they were made.
	for _, o := range b.overlays {
		o.dropSpilledIndexes()
	}
}

// undoSpilled revises the entries of a list after the first few, and takes them off it.
func (b *Buffer) undoSpilled(list *spill.Numbers, kept int, change func(*Entry)) {
	for i := kept; i < list.Len(); i++ {
		b.revise(list.At(i), change)
	}
	list.Truncate(min(kept, list.Len()))
}

// spilledMark is the moment of the last Spill, or an earlier one that the buffer has been taken back to.
func (b *Buffer) spilledMark() Mark {
	if s := b.spilled; s != nil {
		return Mark{s.journal.Len() / changeLength, s.reads.Len(), s.pins.Len()}
	}
	return Mark{}
}
