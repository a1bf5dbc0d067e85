package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// hashTable is a table that a cache holds. Its files last until both the cache and its readers are done with it.
type hashTable struct {
	*spill.Table
	users int
}

// newHashTable returns the table that fill makes, with the cache as its one user.
func newHashTable(room spill.Room, fill func(*spill.Table) error) (*hashTable, error) {
	table := spill.NewTable(room)
	err := fill(table)
	if err == nil {
		err = table.Finish()
	}
	if err != nil {
		table.Close()
		return nil, err
	}
	return &hashTable{table, 1}, nil
}

func (t *hashTable) release() {
	if t.users--; t.users == 0 {
		t.Close()
	}
}

func (t *hashTable) open(r *run, key []byte) (Rows, error) {
	cursor, err := t.Find(key)
	if err != nil {
		return nil, err
	}
	t.users++
	return &hashRows{r, t, cursor}, nil
}

// hashRows are the rows of one key.
type hashRows struct {
	run *run
	// table is nil after Close.
	table  *hashTable
	cursor spill.Cursor
}

func (h *hashRows) Next() (value.Row, error) {
	if err := h.run.checkCancelled(); err != nil {
		return nil, err
	}
	return h.cursor.Next()
}

func (h *hashRows) Close() {
	if h.table != nil {
		h.table.release()
		h.table, h.cursor = nil, spill.Cursor{}
	}
}

func leftOf(c expr.Comparison) expr.Expr { return c.Left }

func rightOf(c expr.Comparison) expr.Expr { return c.Right }

// matchKey appends the key of one side of some equalities, unless a NULL makes it match nothing.
func matchKey(env *expr.Env, key []byte, equalities []expr.Comparison, side func(expr.Comparison) expr.Expr, row value.Row) ([]byte, bool, error) {
	for _, c := range equalities {
		v, err := side(c).Eval(env, row)
		if v.IsNull() || err != nil {
			return key, false, err
		}
		key = value.AppendKey(key, c.Type, v)
	}
	return key, true, nil
}

func openHash(r *run, n *planner.Hash, base value.Row, want demand) (Rows, error) {
	var space [64]byte
	key, ok, err := matchKey(r.env, space[:0], n.Keys, rightOf, base)
	if !ok {
		return rowsOf(nil), err
	}
	table, err := entry(&r.hashes, planner.Node(n)).get(r, n.Varies, base, "a hash join", func(held *memory.Account) (*hashTable, error) {
		return newHashTable(r.roomIn(held, n), func(table *spill.Table) error { return fillHash(r, n, base, table) })
	})
	if err != nil {
		return nil, err
	}
	rows, err := table.open(r, key)
	if err != nil {
		return nil, err
	}
	return placed(want, rows, base, n.Place), nil
}

func fillHash(r *run, n *planner.Hash, base value.Row, table *spill.Table) error {
	var key []byte
	narrows := n.Place.Columns < n.Place.Width
	return r.each(n.Input, base, demand{transient: narrows, drained: r.mayDrain(), order: r.wholeInputOrder()}, func(row value.Row) (err error) {
		var ok bool
		key, ok, err = matchKey(r.env, key[:0], n.Keys, leftOf, row)
		if !ok {
			return err
		}
		if narrows {
			row = slices.Clone(row[n.Place.Offset:][:n.Place.Columns])
		}
		return table.Add(key, row)
	})
}

func openShared(r *run, n *planner.Shared) (Rows, error) {
	table, err := entry(&r.hashes, planner.Node(n)).get(r, nil, nil, "a common table expression", func(held *memory.Account) (*hashTable, error) {
		return newHashTable(r.roomIn(held, n), func(table *spill.Table) error {
			return r.each(n.Input, nil, demand{order: r.wholeInputOrder()}, func(row value.Row) error { return table.Add(nil, row) })
		})
	})
	if err != nil {
		return nil, err
	}
	return table.open(r, nil)
}
