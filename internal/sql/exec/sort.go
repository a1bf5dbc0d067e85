package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

func appendSortKey(env *expr.Env, key []byte, keys []planner.SortKey, row value.Row) ([]byte, error) {
	for _, k := range keys {
		v, err := k.Value.Expr.Eval(env, row)
		if err != nil {
			return nil, err
		}
		start := len(key)
		key = value.AppendKey(key, k.Value.Expr.Type(), v)
		if k.Descending {
			reverseOrder(key[start:])
		}
	}
	return key, nil
}

// reverseOrder makes a part of a key sort the other way.
func reverseOrder(part []byte) {
	for i := range part {
		part[i] = ^part[i]
	}
}

// sorted yields the rows that fill adds to a sorter.
func sorted(s *spill.Sorter, fill func() error) (Rows, error) {
	err := fill()
	if err == nil {
		err = s.Sort()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// queued yields the rows that fill has given to keep, in that order.
func queued(room spill.Room, fill func(keep func(value.Row) error) error) (Rows, error) {
	s := spill.NewSorter(room, 0)
	return sorted(s, func() error { return fill(func(row value.Row) error { return s.Add(nil, row) }) })
}

// addByKeys adds all of an operator's rows to a sorter.
func addByKeys(r *run, s *spill.Sorter, input planner.Node, keys []planner.SortKey) error {
	var key []byte
	return r.each(input, nil, demand{order: r.wholeInputOrder()}, func(row value.Row) (err error) {
		if key, err = appendSortKey(r.env, key[:0], keys, row); err != nil {
			return err
		}
		return s.Add(key, row)
	})
}

// sorterFor returns a sorter that keeps no more rows than its reader can take.
func sorterFor(want demand, room spill.Room) *spill.Sorter {
	if want.exact {
		return spill.NewSorter(room, want.rows)
	}
	return spill.NewSorter(room, 0)
}

func openSort(r *run, n *planner.Sort, want demand) (Rows, error) {
	isComputed := func(key planner.SortKey) bool { return !key.Value.IsColumn() }
	if read, conditions, ok := filteredRead(n.Input); ok && want.exact && !slices.ContainsFunc(n.Keys, isComputed) && r.tables.tracks(read) {
		return openPushedDown(r, read, nil, atMost(want.rows), pushdown{conditions, n.Keys})
	}
	s := sorterFor(want, r.room(n, "sorting"))
	if n.Kept != nil {
		return sortNarrowed(r, s, n, want)
	}
	return sorted(s, func() error { return addByKeys(r, s, n.Input, n.Keys) })
}

// sortNarrowed holds only the kept slots of each row, since a join's or a group's has a place for every column of its tables.
func sortNarrowed(r *run, s *spill.Sorter, n *planner.Sort, want demand) (Rows, error) {
	var key []byte
	rows, err := sorted(s, func() error {
		return r.each(n.Input, nil, demand{order: r.wholeInputOrder(), transient: true}, func(row value.Row) (err error) {
			if key, err = appendSortKey(r.env, key[:0], n.Keys, row); err != nil {
				return err
			}
			narrow := make(value.Row, len(n.Kept))
			for i, slot := range n.Kept {
				narrow[i] = row[slot]
			}
			return s.Add(key, narrow)
		})
	})
	if err != nil {
		return nil, err
	}
	p := placer{at: planner.Place{Width: n.Kept[len(n.Kept)-1] + 1}, transient: want.transient}
	return transform(rows, func(narrow value.Row) (value.Row, error) {
		row := p.room()
		for i, slot := range n.Kept {
			row[slot] = narrow[i]
		}
		return row, nil
	}), nil
}
