package exec

import (
	"slices"
	"strings"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// grouping aggregates rows that come in any order. It yields the groups in the order of their first rows, or under
// ROLLUP in that of their keys. It keeps the groups that fit in memory, and puts off the rows of any others.
type grouping struct {
	*aggregator

	groups []*group
	byKey  map[string]*group
	taken  int
	// later has the rows that are put off, each as a group's row and then its operands. These are
	// evaluated as the row comes, so that their warnings and effects keep their order.
	later *spill.Sorter
	// full is set once the groups in memory have grown too large to take more rows.
	full bool
}

func (h *grouping) open() (Rows, error) {
	n := h.node
	h.byKey = map[string]*group{}
	err := h.run.each(n.Input, nil, demand{drained: h.run.mayDrain(), order: h.inputOrder(), transient: true}, h.take)
	if h.later != nil {
		defer h.release()
		defer h.later.Close()
		if err != nil {
			return nil, err
		}
		return h.finishSpilled()
	}
	if len(n.Keys) == 0 && h.groups == nil {
		h.groups = []*group{h.newGroup(nil, h.groupRow(nil, 0, 0), 0)}
	}
	if n.Rollup {
		slices.SortFunc(h.groups, totalsLast)
	}
	rows := make([]value.Row, len(h.groups))
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = h.finish(h.groups[i])
	}
	if err != nil {
		h.release()
		return nil, err
	}
	return &stream{next: rowsOf(rows).Next, release: h.release}, nil
}

// totalsLast orders groups by their keys, with a total after the groups that it sums up.
func totalsLast(a, b *group) int {
	if strings.HasPrefix(a.key, b.key) || strings.HasPrefix(b.key, a.key) {
		return len(b.key) - len(a.key)
	}
	return strings.Compare(a.key, b.key)
}

// take adds a row to its group, and under ROLLUP to its totals.
func (h *grouping) take(row value.Row) error {
	h.taken++
	lowest := len(h.node.Keys)
	if h.node.Rollup {
		lowest = 0
	}
	err := h.readKey(row)
	for level := len(h.node.Keys); level >= lowest && err == nil; level-- {
		err = h.takeAt(row, level)
	}
	return err
}

func (h *grouping) takeAt(row value.Row, level int) (err error) {
	key := h.key[:h.ends[level]]
	g := h.byKey[string(key)]
	if g == nil && h.later == nil {
		if g, err = h.admit(key, row, level); err != nil {
			return err
		}
	}
	if err := h.readOperands(row); err != nil {
		return err
	}
	if g != nil && !h.full {
		grown, err := h.fold(g, h.operands)
		h.full = grown > 0 && len(h.node.Keys) > 0 && h.room.Crowded()
		return err
	}
	if h.later == nil {
		h.later = spill.NewSorter(h.run.roomIn(h.run.memory.ForOverflow(groupingPurpose), h.node), 0)
	}
	return h.later.Add(key, append(h.groupRow(row, level, len(h.operands)), h.operands...))
}

// admit starts a group in memory. It returns nil if there is no room.
func (h *grouping) admit(key []byte, row value.Row, level int) (*group, error) {
	g := h.newGroup(key, h.groupRow(row, level, 0), len(h.groups))
	if h.room.Memory.Copies(h.taken) {
		memory.Detach(g.row, nil)
	}
	room := h.room
	if len(h.node.Keys) == 0 {
		room.Disk = nil // The only group would be no smaller later.
	}
	if admitted, err := room.Admit(g.bytes); !admitted {
		return nil, err
	}
	h.groups, h.byKey[g.key] = append(h.groups, g), g
	return g, nil
}
