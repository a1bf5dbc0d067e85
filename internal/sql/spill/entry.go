package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/value"
)

// Entry is a row with a key whose byte order is the row's order.
type Entry struct {
	Key []byte
	Row value.Row
	// Arrival counts the rows that came before this one. It breaks ties.
	Arrival int
}

// Bytes estimates what it takes to keep the entry.
func (e Entry) Bytes() int { return len(e.Key) + memory.RowBytes(e.Row) + memory.EntryBytes }

func compareEntries(a, b Entry) int {
	if order := bytes.Compare(a.Key, b.Key); order != 0 {
		return order
	}
	return cmp.Compare(a.Arrival, b.Arrival)
}

// entryFile is a file of entries. Each is its length, its key, its arrival, its width, and the type and bytes of each value.
type entryFile struct {
	*file
	scratch []byte
}

func newEntryFile(room Room) (entryFile, error) {
	f, err := newFile(room)
	return entryFile{file: f}, err
}

func appendSized(data, field []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

func (f *entryFile) add(e Entry) error {
	data := appendSized(f.scratch[:0], e.Key)
	data = appendRow(binary.AppendUvarint(data, uint64(e.Arrival)), e.Row)
	f.scratch = data
	var length [binary.MaxVarintLen64]byte
	if err := f.append(binary.AppendUvarint(length[:0], uint64(len(data)))); err != nil {
		return err
	}
	return f.append(data)
}

// extent is the bytes of a file from start up to end.
type extent struct{ start, end int64 }

func (f *entryFile) read(part extent, bufferBytes int) entryReader {
	length := part.end - part.start
	return entryReader{bufio.NewReaderSize(io.NewSectionReader(f.file, part.start, length), int(min(length, int64(bufferBytes))))}
}

type entryReader struct{ source *bufio.Reader }

// next returns an entry with a nil Row after the last.
func (r entryReader) next() (e Entry, err error) {
	length, err := binary.ReadUvarint(r.source)
	if errors.Is(err, io.EOF) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	data := make(fields, length)
	if _, err := io.ReadFull(r.source, data); err != nil {
		return e, err
	}
	e.Key, e.Arrival = data.sized(), data.number()
	e.Row, _ = cutRow(data)
	return e, nil
}

// fields is what is left to decode of an entry.
type fields []byte

func (f *fields) number() int {
	n, size := binary.Uvarint(*f)
	*f = (*f)[size:]
	return int(n)
}

func (f *fields) sized() []byte {
	n := f.number()
	field := (*f)[:n:n]
	*f = (*f)[n:]
	return field
}
