package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// setStore keeps the rows of a subquery under IN, ANY or ALL, in memory or on disk.
type setStore struct {
	keys                    *spill.Map
	members, whole, partial rowList
}

// rowList is a list whose rows do not keep DynamoDB's replies in memory.
type rowList struct {
	*spill.List[value.Row]
	memory *memory.Account
}

func (l rowList) Append(row value.Row) error {
	if l.memory.Copies(l.Len()) && !l.Spilled() {
		row = slices.Clone(row)
		memory.Detach(row, nil)
	}
	return l.List.Append(row)
}

func (l rowList) each(visit func(value.Row) error) error {
	for i := range l.Len() {
		row, err := l.At(i)
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func newSetStore(room spill.Room) *setStore {
	list := func() rowList { return rowList{spill.NewList(room, spill.Rows), room.Memory} }
	return &setStore{spill.NewMap(room), list(), list(), list()}
}

func (s *setStore) parts() expr.SetStore {
	return expr.SetStore{Keys: s.keys, Members: s.members, Whole: s.whole, Partial: s.partial}
}

// Spilled may be called on a nil store.
func (s *setStore) Spilled() bool {
	return s != nil && (s.keys.Spilled() || s.members.Spilled() || s.whole.Spilled() || s.partial.Spilled())
}

// release may be called on a nil store.
func (s *setStore) release() {
	if s == nil {
		return
	}
	s.members.Clear()
	s.whole.Clear()
	s.partial.Clear()
	s.keys.Clear() // It comes last, since it releases all of the room's memory.
}
