package wire

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// Record is a stored item; nil is an absent one. It holds the item's billed
// size, then each attribute's name and the JSON of its value, all after their
// lengths as varints. Reads therefore copy values without decoding them.
type Record []byte

// NewRecord encodes an item.
func NewRecord(item attr.Item) Record {
	const usualRecord, overhead = 1 << 10, 16
	w, _ := valueWriters.Get().(*attr.Writer)
	defer valueWriters.Put(w)
	size := item.Size()
	record := slices.Grow(make([]byte, 0, usualRecord), size+overhead*len(item))
	record = binary.AppendUvarint(record, uint64(size))
	for i := range item {
		w.Reset()
		w.Value(&item[i].Value)
		record = append(binary.AppendUvarint(record, uint64(len(item[i].Name))), item[i].Name...)
		record = append(binary.AppendUvarint(record, uint64(w.Len())), w.Bytes()...)
	}
	return append(Record(nil), record...)
}

var valueWriters = sync.Pool{New: func() any { return new(attr.Writer) }}

// Size is the item's size as DynamoDB limits and bills it.
func (r Record) Size() int {
	size, _ := binary.Uvarint(r)
	return int(size)
}

// start returns where the first attribute begins.
func (r Record) start() int {
	_, n := binary.Uvarint(r)
	return n
}

// attribute returns the name, and the JSON of the value, that begin at a position, which it moves to the next.
func (r Record) attribute(at *int) (name string, value []byte) {
	nameStart, nameEnd := r.field(*at)
	start, end := r.field(nameEnd)
	*at = end
	return text(r[nameStart:nameEnd]), r[start:end]
}

// field returns where the bytes lie whose length is at a position.
func (r Record) field(at int) (start, end int) {
	length := 0
	for shift := 0; ; shift += 7 {
		b := r[at]
		at++
		if length |= int(b&0x7f) << shift; b < 0x80 {
			return at, at + length
		}
	}
}

// storedValue decodes a value of a record, which was checked as it came in.
func storedValue(json []byte) attr.Value {
	const opening, closing = len(`{"N":"`), len(`"}`)
	if json[len(`{"N`)] == '"' {
		switch kind := json[len(`{"`)]; {
		case kind == 'N':
			return attr.Value{Kind: attr.Number, Data: slices.Clip(json[opening : len(json)-closing])}
		case kind == 'S' && bytes.IndexByte(json, '\\') < 0:
			return attr.Value{Kind: attr.String, Data: slices.Clip(json[opening : len(json)-closing])}
		}
	}
	d := newDecoder(json)
	return d.value(1)
}

// Item decodes the attributes that keep accepts, or all if it is nil. The item
// shares the record's bytes.
func (r Record) Item(keep func(name string) bool) attr.Item {
	if r == nil {
		return nil
	}
	item := make(attr.Item, 0, 2*usualAttributes)
	for at := r.start(); at < len(r); {
		if name, value := r.attribute(&at); keep == nil || keep(name) {
			item = append(item, attr.Attribute{Name: name, Value: storedValue(value)})
		}
	}
	return append(attr.Item(nil), item...)
}

// Write writes the attributes that keep accepts, or all if it is nil, as an item.
func (r Record) Write(w *attr.Writer, keep func(name string) bool) {
	w.Open('{')
	for at := r.start(); at < len(r); {
		if name, value := r.attribute(&at); keep == nil || keep(name) {
			w.Name(name).Raw(value)
		}
	}
	w.Close('}')
}

// text views bytes that are never changed as a string.
func text(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
