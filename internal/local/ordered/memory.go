package ordered

import (
	"sync"

	"github.com/tidwall/btree"
)

type memory struct {
	mu     sync.RWMutex
	spaces trees
}

// NewMemory returns an empty store that lives in memory.
func NewMemory() Store { return &memory{spaces: trees{}} }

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
	clear(m.spaces)
	return nil
}

type trees map[Space]*btree.Map[string, []byte]

func (t trees) Get(space Space, key string) (value []byte) {
	if tree := t[space]; tree != nil {
		value, _ = tree.Get(key)
	}
	return value
}

func (t trees) Range(space Space, span Span, visit func(string, []byte) bool) {
	tree := t[space]
	within := func(key string, value []byte) bool { return span.Contains(key) && visit(key, value) }
	switch {
	case tree == nil:
	case !span.Descending:
		tree.Ascend(span.Low, within)
	case span.High == "":
		tree.Reverse(within)
	default:
		tree.Descend(span.High, func(key string, value []byte) bool { return key == span.High || within(key, value) })
	}
}

func (t trees) Put(space Space, key string, value []byte) {
	if t[space] == nil {
		t[space] = new(btree.Map[string, []byte])
	}
	t[space].Set(key, value)
}

func (t trees) Delete(space Space, key string) {
	if tree := t[space]; tree != nil {
		tree.Delete(key)
	}
}

func (t trees) Drop(space Space) { delete(t, space) }
