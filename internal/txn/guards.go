package txn

import (
	"github.com/monosql/monosql/codec"
	"github.com/monosql/monosql/internal/attr"
	"github.com/monosql/monosql/internal/schema"
	"github.com/monosql/monosql/internal/store"
	"github.com/monosql/monosql/internal/value"
)

// A guard is the item that stands for one value of a unique key. It names the row that has the value.
const (
	guardKind      = 'u'
	ownerAttribute = "row"
)

// guardAt locates the guard of a row's value. A value with a NULL in it has none.
func (t *table) guardAt(index *schema.Index, row value.Row) (store.Location, bool) {
	packed, hasNull := codec.PackParts(t.Table, index.Parts, row)
	return store.Location{Table: t.bookkeeping, Key: codec.BookkeepingKey(guardKind, index.ID, 0, packed)}, !hasNull
}

func guardFor(key, owner attr.Item) *image {
	return &image{item: key.With(ownerAttribute, attr.Value{Kind: attr.Map, Elements: owner})}
}

// ownerOf returns the key of the row that a guard names, or nil if there is no guard.
func (t *table) ownerOf(guard attr.Item) attr.Item {
	if guard == nil {
		return nil
	}
	return t.layout.KeyOf(guard.Get(ownerAttribute).Elements)
}

// holdsGuard reports whether a stored row has the value that a guard stands for.
func (t *table) holdsGuard(item attr.Item, index *schema.Index, guard attr.Item) (bool, error) {
	if item == nil {
		return false, nil
	}
	columns := make([]int, len(index.Parts))
	for i, part := range index.Parts {
		columns[i] = part.Column
	}
	row, err := t.layout.Decode(item, columns)
	if err != nil {
		return false, err
	}
	at, ok := t.guardAt(index, row)
	return ok && at.Key.Equal(guard), nil
}

func (w *Writer) guardHeld(h holder, index *schema.Index) *slot {
	if h.row == nil || !index.Covers(h.epoch) {
		return nil
	}
	at, ok := h.slot.table.guardAt(index, h.row)
	if !ok {
		return nil
	}
	return w.tx.slot(h.slot.table, guardItem, at)
}

func (w *Writer) guardOf(s *slot, index *schema.Index) *slot {
	return w.guardHeld(holder{s, s.current.row, epochOf(s.current.item)}, index)
}

// ownerOfValue returns the row that has a new row's value of a unique key, or nil.
func (w *Writer) ownerOfValue(t *table, index *schema.Index, row value.Row) (*slot, error) {
	at, ok := t.guardAt(index, row)
	if !ok {
		return nil, nil
	}
	guard := w.tx.slot(t, guardItem, at)
	current, err := w.know(guard, absent)
	if err != nil || !current.exists() {
		return nil, err
	}
	w.observe(guard)
	return w.tx.slot(t, rowItem, store.Location{Table: t.Physical, Key: t.ownerOf(current.item)}), nil
}

func (w *Writer) moveGuards(old, next holder) error {
	t := tableOf(old, next)
	for _, index := range t.uniques {
		from, to := w.guardHeld(old, index), w.guardHeld(next, index)
		if from == to && old.slot == next.slot {
			continue
		}
		if from != nil {
			if err := w.releaseGuard(from, old.slot); err != nil {
				return err
			}
		}
		if to == nil {
			continue
		}
		current, err := w.know(to, absent)
		if err != nil {
			return err
		}
		if current.exists() && !t.ownerOf(current.item).Equal(next.slot.Key) {
			w.observe(to)
			return w.duplicate(t, index, next.row)
		}
		to.disputed = to.disputed || current.exists()
		w.tx.record(to, guardFor(to.Key, next.slot.Key), nil)
	}
	return nil
}

// releaseGuard needs no read: a row's guard names that row, unless a restored
// table has brought duplicates, and then the commit says so.
func (w *Writer) releaseGuard(guard, owner *slot) error {
	if _, refused := w.tx.learned[guard.id]; guard.current == nil && !refused && guard.dependants == 0 {
		guard.stored = guardFor(guard.Key, owner.Key)
		guard.current = guard.stored
	}
	current, err := w.know(guard, nil)
	if err != nil {
		return err
	}
	if owner.table.ownerOf(current.item).Equal(owner.Key) {
		current = absent
	} else {
		guard.disputed = true
	}
	w.tx.record(guard, current, nil)
	return nil
}
