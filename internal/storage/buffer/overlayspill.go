package buffer

import (
	"iter"

	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/storage/table"
)

// spilledOverlay is the part of an overlay whose entries have spilled, and that knows them by number.
type spilledOverlay struct {
	shown   *spill.Numbers
	indexes map[*schema.Index]*spilledIndex
}

// spilledIndex is an overlayIndex in a temporary file.
type spilledIndex struct {
	groups  *spill.Keys
	members *spill.Lists
	upTo    int
}

// numberSet is a set of entries' numbers, which takes a bit for each where they are close together.
type numberSet map[int]uint64

func (s numberSet) add(number int) (isNew bool) {
	word, bit := number/64, uint64(1)<<(number%64)
	isNew = s[word]&bit == 0
	s[word] |= bit
	return isNew
}

// spill follows that of the entries.
func (o *overlay) spill(space *spill.Space) {
	if o.spilled == nil {
		o.spilled = &spilledOverlay{shown: space.NewNumbers(), indexes: map[*schema.Index]*spilledIndex{}}
	}
	// An entry that the buffer had dropped has no number.
	listed := numberSet{}
	for _, e := range o.shown {
		if e.number != 0 && listed.add(e.number) {
			o.spilled.shown.Append(int64(e.number))
		}
	}
	o.shown, o.indexes = nil, nil
}

func (o *overlay) dropSpilledIndexes() {
	if o.spilled == nil {
		return
	}
	for _, x := range o.spilled.indexes {
		x.groups.Close()
		x.members.Close()
	}
	clear(o.spilled.indexes)
}

func (o *overlay) close() {
	if o.dropSpilledIndexes(); o.spilled != nil {
		o.spilled.shown.Close()
	}
}

// group yields the numbers of the entries in a group, some more than once.
func (o *spilledOverlay) group(b *Buffer, t *table.Table, index *schema.Index, group string) iter.Seq[int64] {
	if index != nil {
		x := o.indexBy(b, t, index)
		return x.members.Members(x.groups.Find(group))
	}
	return func(yield func(int64) bool) {
		for i := range o.shown.Len() {
			if !yield(o.shown.At(i)) {
				return
			}
		}
	}
}

func (o *spilledOverlay) indexBy(b *Buffer, t *table.Table, index *schema.Index) *spilledIndex {
	x := o.indexes[index]
	if x == nil {
		x = &spilledIndex{groups: b.spilled.space.NewKeys(), members: b.spilled.space.NewLists()}
		o.indexes[index] = x
	}
	for ; x.upTo < o.shown.Len(); x.upTo++ {
		number := o.shown.At(x.upTo)
		for group := range groupsOf(t, index, b.numbered(int(number), anyEntry)) {
			x.members.Add(x.groups.Add(group), number)
		}
	}
	return x
}
