package ordered

import (
	"encoding/binary"
	"sync"

	"github.com/tidwall/btree"
)

type memory struct {
	mu     sync.RWMutex
	spaces *trees
}

// NewMemory returns an empty store that lives in memory.
func NewMemory() Store { return &memory{spaces: &trees{bySpace: map[Space]*btree.BTreeG[entry]{}}} }

func (m *memory) View(read func(Reader) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return read(m.spaces)
}

func (m *memory) Update(write func(Writer) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return write(m.spaces)
}

func (m *memory) Close() error {
	clear(m.spaces.bySpace)
	return nil
}

// Bytes returns about how much memory a store from NewMemory holds, and 0 for any other.
func Bytes(s Store) int {
	m, ok := s.(*memory)
	if !ok {
		return 0
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.spaces.bytes
}

type trees struct {
	bySpace map[Space]*btree.BTreeG[entry]
	bytes   int
}

// entry repeats the start of its key, which in a table is a hash. So a search
// seldom reads the keys that it passes, each of which would miss the CPU's cache.
type entry struct {
	head  uint64
	key   string
	value []byte
}

func entryOf(key string, value []byte) entry {
	var head [8]byte
	copy(head[:], key)
	return entry{binary.BigEndian.Uint64(head[:]), key, value}
}

// size allows for the tree's nodes, which are seldom full.
func (e entry) size() int {
	const inTree = 96
	return inTree + len(e.key) + cap(e.value)
}

func before(a, b entry) bool { return a.head < b.head || a.head == b.head && a.key < b.key }

func (t *trees) Get(space Space, key string) []byte {
	var found entry
	if tree := t.bySpace[space]; tree != nil {
		found, _ = tree.Get(entryOf(key, nil))
	}
	return found.value
}

func (t *trees) Range(space Space, span Span, visit func(string, []byte) bool) {
	tree := t.bySpace[space]
	within := func(e entry) bool { return span.Contains(e.key) && visit(e.key, e.value) }
	switch {
	case tree == nil:
	case !span.Descending:
		high := entryOf(span.High, nil)
		tree.Ascend(entryOf(span.Low, nil), func(e entry) bool { return (span.High == "" || before(e, high)) && visit(e.key, e.value) })
	case span.High == "":
		tree.Reverse(within)
	default:
		tree.Descend(entryOf(span.High, nil), func(e entry) bool { return e.key == span.High || within(e) })
	}
}

func (t *trees) Put(space Space, key string, value []byte) {
	if t.bySpace[space] == nil {
		t.bySpace[space] = btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
	}
	e := entryOf(key, value)
	if old, replaced := t.bySpace[space].Set(e); replaced {
		t.bytes -= old.size()
	}
	t.bytes += e.size()
}

func (t *trees) Delete(space Space, key string) {
	if tree := t.bySpace[space]; tree != nil {
		if old, found := tree.Delete(entryOf(key, nil)); found {
			t.bytes -= old.size()
		}
	}
}

func (t *trees) Drop(space Space) {
	if tree := t.bySpace[space]; tree != nil {
		tree.Scan(func(e entry) bool { t.bytes -= e.size(); return true })
	}
	delete(t.bySpace, space)
}
