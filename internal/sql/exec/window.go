package exec

import (
	"bytes"
	"slices"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// windowRows yields the rows of one partition at a time.
type windowRows struct {
	*partition

	keys  []planner.SortKey
	input *spill.Sorter
	// ahead is the first entry of the next partition.
	ahead spill.Entry
	// results has a column for each function, and taken counts the rows that have been given theirs.
	results []column
	taken   int
}

func openWindow(r *run, n *planner.Window) (Rows, error) {
	w := &windowRows{partition: newPartition(r, n), input: spill.NewSorter(r.room(n, "a window"), 0), results: make([]column, len(n.Functions))}
	for i := range w.results {
		w.results[i].repeats = spill.NewList(w.room(), repeats)
	}
	for _, key := range n.Partition {
		w.keys = append(w.keys, planner.SortKey{Value: key})
	}
	_, err := sorted(w.input, func() error { return addByKeys(r, w.input, n.Input, slices.Concat(w.keys, n.Order)) })
	if err == nil {
		w.ahead, err = w.input.NextEntry()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *windowRows) Next() (value.Row, error) {
	if w.taken == w.rows.Len() {
		if w.ahead.Row == nil {
			return nil, nil
		}
		if err := w.nextPartition(); err != nil {
			return nil, err
		}
	}
	row, err := w.rows.At(w.taken)
	for i := 0; i < len(w.results) && err == nil; i++ {
		row[w.node.Functions[i].Slot], err = w.results[i].next()
	}
	if err != nil {
		return nil, err
	}
	w.taken++
	return row, nil
}

func (w *windowRows) nextPartition() error {
	w.clear()
	prefix, err := appendSortKey(w.run.env, nil, w.keys, w.ahead.Row)
	if err != nil {
		return err
	}
	for more := true; more; more = w.ahead.Row != nil && bytes.HasPrefix(w.ahead.Key, prefix) {
		if err := w.takePeers(); err != nil {
			return err
		}
	}
	for i, call := range w.node.Functions {
		if err := w.compute(call, &w.results[i]); err != nil {
			return err
		}
	}
	return nil
}

// takePeers moves the next row of the input to the partition, with those that tie with it.
func (w *windowRows) takePeers() (err error) {
	start := w.rows.Len()
	for key := w.ahead.Key; w.ahead.Row != nil && bytes.Equal(w.ahead.Key, key); {
		if err := w.rows.Append(widened(w.ahead.Row, w.node.Width)); err != nil {
			return err
		}
		if w.ahead, err = w.input.NextEntry(); err != nil {
			return err
		}
	}
	return w.ties.Append(extent{start, w.rows.Len()})
}

func (w *windowRows) clear() {
	w.partition.clear()
	for i := range w.results {
		w.results[i].clear()
	}
	w.taken = 0
}

func (w *windowRows) Close() {
	w.input.Close()
	w.clear()
}
