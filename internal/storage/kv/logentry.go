package kv

import (
	"encoding/binary"
	"errors"
	"slices"

	"vitess.io/vitess/go/hack"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
)

// logEntry is what a large commit does to one item.
type logEntry struct {
	store.Location
	// lock is the lock that the item has until the entry is applied.
	lock string
	// item is nil for a deletion. If versioned is set, it lacks its version, which is in the record.
	item      attr.Item
	versioned bool
}

// content returns the item that the entry leaves.
func (e *logEntry) content(version Version) attr.Item {
	if e.item == nil || !e.versioned {
		return e.item
	}
	return slices.Concat(e.item, attr.Item{version.attribute()})
}

// stamp makes the version part of the entry's item, in the room at its end if it has any.
func (e *logEntry) stamp(version Version) {
	if e.item != nil && e.versioned {
		e.item, e.versioned = append(e.item, version.attribute()), false
	}
}

// action applies the entry, unless someone has done so already.
func (e *logEntry) action(version Version) store.Action {
	return store.Action{
		Location: e.Location, Put: e.content(version), Delete: e.item == nil, Condition: lockIs(e.lock),
		Idempotent: true, WasApplied: neverApplied,
	}
}

// append adds the entry's bytes, which docs/internals/storage-bookkeeping.md specifies.
func (e *logEntry) append(out []byte) []byte {
	out = appendBytes(appendBytes(append(out, flag(e.versioned)), e.Table), e.lock)
	return AppendItem(AppendItem(out, e.Key), e.item)
}

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// AppendItem adds an item's bytes as a log has them.
func AppendItem(out []byte, item attr.Item) []byte {
	out = binary.AppendUvarint(out, uint64(len(item)))
	for i := range item {
		v := &item[i].Value
		out = append(appendBytes(out, item[i].Name), byte(v.Kind))
		if hasElements(v.Kind) {
			out = AppendItem(out, v.Elements)
		} else {
			out = appendBytes(out, v.Data)
		}
	}
	return out
}

// CutItem returns the item that AppendItem has put at the start of data, which it shares, and the rest.
func CutItem(data []byte) (item attr.Item, rest []byte) {
	p := entryParser{data: data}
	item = p.item()
	return item, p.data
}

func hasElements(kind attr.Kind) bool { return kind >= attr.List }

func parseEntries(data []byte) (bucket, error) {
	entries, p := bucket{}, entryParser{data: data}
	for len(p.data) > 0 {
		start := p.data
		e := p.entry()
		entries[idOf(e.Location)] = start[:len(start)-len(p.data)]
	}
	return entries, p.err
}

// entryParser reads what append wrote. After an error it has no data, and returns zero values.
type entryParser struct {
	data []byte
	err  error
}

func (p *entryParser) fail() { p.data, p.err = nil, errors.New("it ends in the middle of an entry") }

func (p *entryParser) entry() (e logEntry) {
	e.versioned = p.byte() == 1
	e.Table = string(p.bytes())
	e.lock = string(p.bytes())
	e.Key = p.item()
	e.item = p.item()
	return e
}

func (p *entryParser) byte() byte {
	if len(p.data) == 0 {
		p.fail()
		return 0
	}
	b := p.data[0]
	p.data = p.data[1:]
	return b
}

func (p *entryParser) number() uint64 {
	n, size := binary.Uvarint(p.data)
	if size <= 0 {
		p.fail()
		return 0
	}
	p.data = p.data[size:]
	return n
}

// length reads a number of bytes or attributes, neither of which can exceed the bytes that are left.
func (p *entryParser) length() int {
	n := p.number()
	if n > uint64(len(p.data)) {
		p.fail()
		return 0
	}
	return int(n) //nolint:gosec // It is at most a length.
}

func (p *entryParser) bytes() []byte {
	n := p.length()
	data := p.data[:n:n]
	p.data = p.data[n:]
	return data
}

func (p *entryParser) item() attr.Item {
	n := p.length()
	if n == 0 {
		return nil
	}
	// The room at the end is for a version.
	item := make(attr.Item, 0, n+1)
	for range n {
		a := attr.Attribute{Name: hack.String(p.bytes())}
		a.Value.Kind = attr.Kind(p.byte())
		if hasElements(a.Value.Kind) {
			a.Value.Elements = p.item()
		} else {
			a.Value.Data = p.bytes()
		}
		item = append(item, a)
	}
	return item
}
