package buffer

import (
	"encoding/binary"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// entryFile keeps entries out of memory, each under a number from 1. An entry is a slot
// of fixed size, which points to its key and images, so taking a change back needs no more disk.
type entryFile struct {
	ids   *spill.Keys
	slots *spill.Numbers
	heap  *spill.Heap
	// classes are those that the slots name by position.
	classes []class
	scratch []byte
}

// class is what many entries have in common.
type class struct {
	owner      *table.Table
	table      *kv.Table
	kind       Kind
	foreignKey *schema.ForeignKey
}

type slot [slotLength]int64

// The fields of a slot.
const (
	classField = iota
	flagsField
	keyField
	storedField
	currentField
	pinnedField
	sinceField
	pinnedSinceField
	changesField
	dependantsField
	referralsField
	heldByField
	// statementField is the statement in which the entry is active, or zero.
	statementField
	slotLength
)

// stateBits is how many of the flags field's bits, the lowest, hold the State.
const stateBits = 8

func (e *Entry) flags() [4]*bool { return [...]*bool{&e.Disputed, &e.Fresh, &e.Observed, &e.inReadSet} }

func newEntryFile(space *spill.Space) entryFile {
	return entryFile{ids: space.NewKeys(), slots: space.NewNumbers(), heap: space.NewHeap()}
}

func (f *entryFile) close() {
	f.ids.Close()
	f.slots.Close()
	f.heap.Close()
}

func (f *entryFile) len() int { return f.ids.Len() }

// save writes an entry, which gets its number if it has none.
func (f *entryFile) save(e *Entry, statement int64) {
	if e.number == 0 {
		e.number = f.ids.Add(e.ID)
	}
	var s slot
	f.slots.Read(e.number*slotLength, s[:])
	if s[keyField] == 0 {
		s[classField], s[keyField] = f.saveClass(e), f.saveKey(e)
	}
	s[flagsField] = int64(e.state)
	for i, flag := range e.flags() {
		if *flag {
			s[flagsField] |= 1 << (stateBits + i)
		}
	}
	s[storedField], s[currentField], s[pinnedField] = f.saveImage(e.stored), f.saveImage(e.current), f.saveImage(e.pinned)
	s[sinceField], s[pinnedSinceField] = int64(e.since), int64(e.pinnedSince)
	s[changesField], s[dependantsField], s[referralsField] = int64(e.changes), int64(e.dependants), int64(e.referrals)
	s[heldByField], s[statementField] = e.HeldBy, 0
	if e.active {
		s[statementField] = statement
	}
	f.slots.Set(e.number*slotLength, s[:]...)
}

func (f *entryFile) saveClass(e *Entry) int64 {
	c := class{owner: e.Owner, table: e.Table, kind: e.Kind}
	if e.Counted != nil {
		c.foreignKey = e.ForeignKey
	}
	if !slices.Contains(f.classes, c) {
		f.classes = append(f.classes, c)
	}
	return int64(slices.Index(f.classes, c))
}

// saveKey leaves out a count's children, which are found again when they are needed.
func (f *entryFile) saveKey(e *Entry) int64 {
	f.scratch = kv.AppendItem(f.scratch[:0], e.Key)
	if e.Counted != nil {
		for _, v := range e.ParentKey {
			f.scratch = value.AppendTyped(f.scratch, v)
		}
	}
	return f.heap.Add(f.scratch)
}

// These stand for images in place of addresses.
const (
	noImage     = 0
	absentImage = -1
)

// saveImage writes an image only once. It leaves out the row, which the item holds too.
func (f *entryFile) saveImage(image *Image) int64 {
	switch {
	case image == nil:
		return noImage
	case image == Absent:
		return absentImage
	case image.address == 0:
		f.scratch = kv.AppendItem(f.scratch[:0], image.Item)
		for _, n := range [...]int64{image.Count.Added, int64(image.Count.Closings), image.Count.Base} {
			f.scratch = binary.AppendVarint(f.scratch, n)
		}
		image.address = f.heap.Add(f.scratch)
	}
	return image.address
}

// outline returns a copy of an entry that has no key, id or images, and the slot from which fill gives it those.
func (f *entryFile) outline(number int, statement int64) (e *Entry, s slot) {
	f.slots.Read(number*slotLength, s[:])
	c := &f.classes[s[classField]]
	e = &Entry{
		Ref: kv.Ref{Table: c.table}, Kind: c.kind, Owner: c.owner, HeldBy: s[heldByField], number: number, spilled: true,
		state: State(s[flagsField] & (1<<stateBits - 1)), since: Clock(s[sinceField]), pinnedSince: Clock(s[pinnedSinceField]),
		changes: int(s[changesField]), dependants: int(s[dependantsField]), referrals: int(s[referralsField]), active: s[statementField] == statement,
	}
	for i, flag := range e.flags() {
		*flag = s[flagsField]&(1<<(stateBits+i)) != 0
	}
	return e, s
}

func (f *entryFile) fill(e *Entry, s *slot) {
	key, rest := kv.CutItem(f.heap.Get(s[keyField]))
	e.Key = slices.Clip(key)
	e.ID = e.Ref.ID()
	if fk := f.classes[s[classField]].foreignKey; fk != nil {
		e.Counted = &Counted{ForeignKey: fk}
		for len(rest) > 0 {
			var v sqltypes.Value
			v, rest = value.CutTyped(rest)
			e.ParentKey = append(e.ParentKey, v)
		}
	}
	e.stored, e.pinned = f.image(e, s[storedField]), f.image(e, s[pinnedField])
	if e.current = e.stored; s[currentField] != s[storedField] {
		e.current = f.image(e, s[currentField])
	}
	if !e.active {
		e.endStatement()
	}
}

// image returns one of an entry's images.
func (f *entryFile) image(e *Entry, address int64) *Image {
	switch address {
	case noImage:
		return nil
	case absentImage:
		return Absent
	}
	item, rest := kv.CutItem(f.heap.Get(address))
	var count [3]int64
	for i := range count {
		var size int
		count[i], size = binary.Varint(rest)
		rest = rest[size:]
	}
	image := &Image{Item: item, Count: CountChange{count[0], int(count[1]), count[2]}, address: address}
	if e.Kind == Row && item != nil {
		var err error
		if image.Row, err = e.Owner.Layout.Decode(item, nil); err != nil {
			panic(err) // The item has been decoded before, or was encoded from a row.
		}
	}
	return image
}
