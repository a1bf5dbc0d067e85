package spill

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/value"
)

// Codec is how a List keeps its items.
type Codec[T any] struct {
	// Bytes estimates what an item takes in memory.
	Bytes  func(T) int
	Append func([]byte, T) []byte
	// Cut decodes the first item of some bytes, which it may keep, and returns the rest.
	Cut func([]byte) (T, []byte)
}

// Rows is the codec of rows.
var Rows = &Codec[value.Row]{Bytes: memory.RowBytes, Append: appendRow, Cut: cutRow}

func appendRow(data []byte, row value.Row) []byte {
	data = binary.AppendUvarint(data, uint64(len(row)))
	for _, v := range row {
		data = value.AppendTyped(data, v)
	}
	return data
}

func cutRow(data []byte) (value.Row, []byte) {
	row := make(value.Row, (*fields)(&data).number())
	for i := range row {
		row[i], data = value.CutTyped(data)
	}
	return row, data
}

// List takes items with Append, and gives them by position. The first are in memory, and any that come after
// it is full are on disk. Those are quick to read only near one of the last few positions that were read.
type List[T any] struct {
	room  Room
	codec *Codec[T]
	first []T
	// held is what first takes of the room's memory, which other holders may share.
	held   int
	length int

	file   *file
	blocks []blockStart
	// lastBlockBytes is what the items of the last block would take in memory.
	lastBlockBytes int
	// recent has the latest to be read first.
	recent  []block[T]
	scratch []byte
}

// recentBlocks has room for both ends of a window's frame, the row between them, and one more.
const recentBlocks = 4

// blockStart is the position of a block's first item, in the list and in the file.
type blockStart struct {
	position int
	offset   int64
}

// block is the items from a position on.
type block[T any] struct {
	position int
	items    []T
}

// NewList returns a list with no items.
func NewList[T any](room Room, codec *Codec[T]) *List[T] { return &List[T]{room: room, codec: codec} }

// Len returns the number of items.
func (l *List[T]) Len() int { return l.length }

// Spilled reports whether the items have outgrown memory.
func (l *List[T]) Spilled() bool { return l.file != nil }

// Append may keep the item.
func (l *List[T]) Append(item T) error {
	size := l.codec.Bytes(item)
	if l.file == nil {
		admitted, err := l.room.Admit(size)
		if admitted {
			l.first, l.held, l.length = append(l.first, item), l.held+size, l.length+1
			return nil
		}
		if err == nil {
			l.file, err = newFile(l.room)
		}
		if err != nil {
			return err
		}
	}
	if l.blocks == nil || l.lastBlockBytes >= l.room.bufferBytes() {
		l.blocks, l.lastBlockBytes = append(l.blocks, blockStart{l.length, l.file.size}), 0
	}
	l.scratch = l.codec.Append(l.scratch[:0], item)
	l.length, l.lastBlockBytes = l.length+1, l.lastBlockBytes+size
	return l.file.append(l.scratch)
}

// At returns the item at a position, which is less than Len.
func (l *List[T]) At(position int) (item T, err error) {
	if position < len(l.first) {
		return l.first[position], nil
	}
	found := slices.IndexFunc(l.recent, func(b block[T]) bool { return b.position <= position && position < b.position+len(b.items) })
	if found < 0 {
		b, err := l.read(position)
		if err != nil {
			return item, err
		}
		found = min(len(l.recent), recentBlocks-1)
		l.recent = append(l.recent[:found], b)
	}
	b := l.recent[found]
	copy(l.recent[1:found+1], l.recent)
	l.recent[0] = b
	return b.items[position-b.position], nil
}

// read returns the block that has a position.
func (l *List[T]) read(position int) (block[T], error) {
	next := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].position > position })
	start, end := l.blocks[next-1], blockStart{l.length, l.file.size}
	if next < len(l.blocks) {
		end = l.blocks[next]
	}
	data := make([]byte, end.offset-start.offset)
	if _, err := l.file.ReadAt(data, start.offset); err != nil {
		return block[T]{}, err
	}
	items := make([]T, end.position-start.position)
	for i := range items {
		items[i], data = l.codec.Cut(data)
	}
	return block[T]{start.position, items}, nil
}

// Clear frees the memory and the file. The list stays usable.
func (l *List[T]) Clear() {
	// A short list keeps its array, for a holder that fills it many times.
	const mostReused = 64
	l.file.close()
	l.room.Memory.Shrink(l.held)
	reused := l.first
	if cap(reused) > mostReused {
		reused = nil
	}
	clear(reused)
	*l = List[T]{room: l.room, codec: l.codec, first: reused[:0]}
}
