package exec

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"sort"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// copiedIndex finds the rows of a tableCopy by their packed keys. It is sorted and hashed only once that is needed.
type copiedIndex struct {
	of      *tableCopy
	index   *schema.Index
	parts   []schema.KeyPart
	entries []copiedEntry
	sorted  bool
	// hashed has a table for each number of leading parts that has been looked up.
	hashed []runTable
	// low and high are room for the ends of a span.
	low, high []byte
}

// copiedEntry locates a packed row, and its key within that.
type copiedEntry struct {
	row              arenaRef
	keyStart, keyEnd uint32
}

// runTable is a hash table, with open addressing, of the runs of entries that share their leading parts.
type runTable []entryRun

// entryRun is empty in a free slot.
type entryRun struct{ start, end uint32 }

// copiedEntryBytes includes an entry's share of a runTable.
const copiedEntryBytes = 12 + 16

var runSeed = maphash.MakeSeed()

func (x *copiedIndex) add(e copiedEntry) {
	if len(x.entries) == cap(x.entries) {
		x.entries = slices.Grow(x.entries, len(x.entries)/2)
	}
	x.entries = append(x.entries, e)
}

func (x *copiedIndex) bytes() int { return cap(x.entries) * copiedEntryBytes }

func (x *copiedIndex) keyOf(e copiedEntry) []byte { return x.of.rows.from(e.row)[e.keyStart:e.keyEnd] }

// find returns the entries of a span, in the index's order.
func (x *copiedIndex) find(span value.Span) []copiedEntry {
	if !x.index.IsConsistent() && span.Equal[0].IsNull() {
		return nil
	}
	x.low, x.high = codec.AppendEnds(x.low[:0], x.high[:0], x.of.table, x.parts, span)
	if len(span.Equal) > 0 && span.Low == nil && span.High == nil {
		return x.withPrefix(x.low, len(span.Equal))
	}
	x.sort()
	entries := x.entries[x.before(x.entries, x.low):]
	if len(x.high) == 0 {
		return entries
	}
	// Most spans are short, so their end is looked for close by.
	reach := 2
	for reach < len(entries) && bytes.Compare(x.keyOf(entries[reach-1]), x.high) < 0 {
		reach *= 2
	}
	return entries[:x.before(entries[:min(reach, len(entries))], x.high)]
}

// sort leaves the entries that earlier readers hold as they are.
func (x *copiedIndex) sort() {
	if x.sorted {
		return
	}
	if x.hashed != nil {
		x.entries = slices.Clone(x.entries)
	}
	x.sorted, x.hashed = true, nil
	slices.SortFunc(x.entries, func(a, b copiedEntry) int { return bytes.Compare(x.keyOf(a), x.keyOf(b)) })
}

// before counts the entries whose keys are less than one.
func (x *copiedIndex) before(entries []copiedEntry, key []byte) int {
	return sort.Search(len(entries), func(i int) bool { return bytes.Compare(x.keyOf(entries[i]), key) >= 0 })
}

// withPrefix returns the entries whose keys begin with some whole parts.
func (x *copiedIndex) withPrefix(prefix []byte, parts int) []copiedEntry {
	if parts >= len(x.hashed) || x.hashed[parts] == nil {
		x.hash(parts)
	}
	table := x.hashed[parts]
	for slot := table.slotOf(prefix); table[slot].end > 0; slot = table.after(slot) {
		if run := table[slot]; bytes.HasPrefix(x.keyOf(x.entries[run.start]), prefix) {
			return x.entries[run.start:run.end]
		}
	}
	return nil
}

//nolint:gosec // There are fewer entries than bytes in the copy.
func (x *copiedIndex) hash(parts int) {
	// A whole key is unique, so its entry needs no neighbours.
	whole := parts == len(x.parts)
	if !whole {
		x.sort()
	}
	row := make(value.Row, len(x.of.table.Columns))
	var prefix []byte
	table := make(runTable, 1+len(x.entries)*2)
	for start := 0; start < len(x.entries); {
		key, end := x.keyOf(x.entries[start]), start+1
		if !whole {
			x.of.decode(row, x.of.rows.from(x.entries[start].row))
			prefix = codec.AppendParts(prefix[:0], x.of.table, x.parts[:parts], row)
			for key = prefix; end < len(x.entries) && bytes.HasPrefix(x.keyOf(x.entries[end]), prefix); {
				end++
			}
		}
		table.add(key, entryRun{uint32(start), uint32(end)})
		start = end
	}
	if x.hashed == nil {
		x.hashed = make([]runTable, len(x.parts)+1)
	}
	x.hashed[parts] = table
}

func (t runTable) slotOf(key []byte) uint64 {
	slot, _ := bits.Mul64(maphash.Bytes(runSeed, key), uint64(len(t)))
	return slot
}

func (t runTable) after(slot uint64) uint64 {
	if slot++; slot == uint64(len(t)) {
		return 0
	}
	return slot
}

func (t runTable) add(key []byte, run entryRun) {
	slot := t.slotOf(key)
	for t[slot].end > 0 {
		slot = t.after(slot)
	}
	t[slot] = run
}
