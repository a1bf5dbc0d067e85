// Package writer inserts, updates and deletes rows in a transaction's buffer,
// and holds them to their constraints. It reads what it must, and writes nothing to DynamoDB.
package writer

import (
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/refcount"
	"github.com/monosql/monosql/internal/storage/table"
)

// Settings are how one statement wants its rows written.
type Settings struct {
	table.Evaluator
	ForeignKeyChecks bool
}

// Writer serves one attempt at one statement. It keeps the rows that it is given, and fills in their generated columns.
type Writer struct {
	Settings
	// Log, if set, is told of each write as the statement asked for it.
	Log func(Intent)
	// WritesUnchangedRows gives a row a new version even if an update changes nothing, so that two such updates conflict.
	WritesUnchangedRows bool

	items      *Loader
	guards     guards
	references references
	cascade    cascade
}

// New returns a Writer. It finds the children of a cascade with rows.
func New(items *Loader, settings Settings, counts *refcount.Counts, rows *reader.Reader) *Writer {
	w := &Writer{Settings: settings, items: items}
	w.guards = guards{items: items, zone: settings.Env.Zone}
	w.references = references{items: items, counts: counts, checks: settings.ForeignKeyChecks}
	w.cascade = cascade{writer: w, children: children{references: &w.references, rows: rows}}
	return w
}

// Held is a row that a statement may update or delete.
type Held struct{ Entry *buffer.Entry }

// IsInMemory is false of the zero Held, and of a row that has spilled since it was held.
func (h Held) IsInMemory() bool { return h.Entry != nil && !h.Entry.HasSpilled() }

// Row returns the row as it now stands, or nil if the statement has deleted it.
func (h Held) Row() value.Row { return h.Entry.Current().Row }

// Clash is a row that stands in the way of an insert.
type Clash struct {
	// Index is the primary or unique key that both rows have the same value in.
	Index *schema.Index
	// Err is error 1062.
	Err error

	entry *buffer.Entry
}

// Insert adds a row, or returns the first one in its way. With fresh set, its
// primary key was just generated and is not looked up before the commit.
func (w *Writer) Insert(t *table.Table, row value.Row, fresh bool) (*Clash, error) {
	return w.insert(t, row, fresh, nil)
}

// InsertKeeping is Insert for a row whose item is also to have some attributes that are no column's.
func (w *Writer) InsertKeeping(t *table.Table, row value.Row, keep attr.Item) (*Clash, error) {
	return w.insert(t, row, false, keep)
}

func (w *Writer) insert(t *table.Table, row value.Row, fresh bool, keep attr.Item) (*Clash, error) {
	e, err := w.prepare(t, row)
	if err != nil {
		return nil, err
	}
	if fresh && w.items.mayAssume(e) {
		e.Fresh = true
		if err := w.items.Buffer.Assume(e, buffer.Absent); err != nil {
			return nil, err
		}
	}
	if clash, err := w.clash(e, row); clash != nil || err != nil {
		return clash, err
	}
	w.log(Intent{Table: t, Row: row})
	return nil, w.replace(nil, e, row, keep)
}

// Upsert puts a row in place of any that has its primary key.
func (w *Writer) Upsert(t *table.Table, row value.Row) error {
	e, err := w.prepare(t, row)
	if err != nil {
		return err
	}
	if t.RowsAreIndependent() && !t.Attached && e.Current() == nil && !w.items.Locks {
		if err := w.items.Buffer.Overwrite(e); err != nil {
			return err
		}
	}
	before, err := w.items.readOrGuessFree(e)
	if err != nil {
		return err
	}
	w.log(Intent{Table: t, Row: row, Upsert: true})
	w.items.observe(e)
	if !before.Exists() {
		return w.replace(nil, e, row, nil)
	}
	return w.rewrite(e, e, row, nil)
}

func (w *Writer) prepare(t *table.Table, row value.Row) (*buffer.Entry, error) {
	if err := t.Complete(w.Evaluator, row); err != nil {
		return nil, err
	}
	if err := t.Layout.CheckIndexKeys(row, nil); err != nil {
		return nil, err
	}
	return w.items.RowEntry(t, row)
}

func (w *Writer) clash(e *buffer.Entry, row value.Row) (*Clash, error) {
	t := e.Owner
	if _, err := w.items.readOrGuessFree(e); err != nil {
		return nil, err
	}
	// A generated key decides nothing unless it is written, and the write has its own condition.
	if !e.Fresh || e.State() != buffer.Assumed {
		w.items.observe(e)
	}
	if e.Occupied() {
		return &Clash{t.Primary, w.guards.duplicate(t, t.Primary, row), e}, nil
	}
	for _, index := range t.Uniques {
		owner, err := w.guards.ownerOfValue(t, index, row)
		if err != nil {
			return nil, err
		}
		if owner != nil {
			return &Clash{index, w.guards.duplicate(t, index, row), owner}, nil
		}
	}
	return nil, nil
}

// Existing takes hold of the row that an insert clashed with.
func (w *Writer) Existing(clash *Clash) (Held, error) {
	e := clash.entry
	if _, err := w.items.read(e); err != nil {
		return Held{}, err
	}
	// The guard was read first, and its row may have moved on since.
	if clash.Index != e.Owner.Primary && !w.guards.names(e, clash.Index) {
		return Held{}, buffer.ConflictOn(e)
	}
	w.items.observe(e)
	return Held{e}, nil
}

// Columns says which columns an update or a deletion has to do with.
type Columns struct {
	// Assigned are those that it sets, and Read those that its WHERE and its expressions read.
	Assigned, Read []int
}

// Update gives a row new values, and reports whether any differs.
func (w *Writer) Update(held Held, row value.Row, columns Columns) (bool, error) {
	e := held.Entry
	if err := e.Owner.Complete(w.Evaluator, row); err != nil {
		return false, err
	}
	w.log(Intent{Table: e.Owner, Old: held.Row(), OldItem: e.Stored().Item, Row: row, Columns: columns})
	if !table.SameValues(row, held.Row()) {
		return true, w.update(e, row)
	}
	if w.WritesUnchangedRows && !e.Owner.Attached && e.State() != buffer.Locked {
		return false, w.items.Buffer.Write(e, e.Current(), nil)
	}
	return false, nil
}

// Delete removes a row, and reports whether it was still there.
func (w *Writer) Delete(held Held, columns Columns) (bool, error) {
	e := held.Entry
	if held.Row() == nil {
		return false, nil
	}
	w.log(Intent{Table: e.Owner, Old: held.Row(), OldItem: e.Stored().Item, Columns: columns})
	return true, w.cascade.remove(e)
}

// Refresh rewrites a row under its table's present definition, unless that would change nothing but its version.
func (w *Writer) Refresh(held Held) error {
	e, b := held.Entry, w.items.Buffer
	old, start, changes := e.Current(), b.Mark(), len(b.Journal())
	row := slices.Clone(old.Row)
	if err := e.Owner.Complete(w.Evaluator, row); err != nil {
		return err
	}
	if err := w.update(e, row); err != nil {
		return err
	}
	differs := func(a attr.Attribute) bool {
		return e.Owner.Layout.Owns(a.Name) && !e.Current().Item.Get(a.Name).Equal(old.Item.Get(a.Name))
	}
	unchanged := len(b.Journal()) == changes+1 && !slices.ContainsFunc(slices.Concat(old.Item, e.Current().Item), differs)
	if unchanged && !e.Owner.LacksEntries(table.EpochOf(old.Item)) {
		b.UndoWrites(start)
	}
	return nil
}

// update writes a completed row in place of an entry's.
func (w *Writer) update(from *buffer.Entry, row value.Row) (err error) {
	t, to := from.Owner, from
	if !table.SameKey(t.Primary, row, from.Current().Row) {
		if to, err = w.items.RowEntry(t, row); err != nil {
			return err
		}
	}
	return w.rewrite(from, to, row, from.Current().Item)
}

// rewrite replaces a row, and has its children follow any key that changes.
func (w *Writer) rewrite(from, to *buffer.Entry, row value.Row, keep attr.Item) error {
	t, old := from.Owner, from.Current().Row
	if err := w.cascade.restrictUpdate(from, row); err != nil {
		return err
	}
	if to != from {
		if t.Attached {
			// The move would lose what others write meanwhile to attributes that are no column's.
			return sqlerr.Unsupported("changing the primary key of a row of the attached table '%s'", t.Name)
		}
		if _, err := w.items.readOrGuessFree(to); err != nil {
			return err
		}
		w.items.observe(to)
		if to.Occupied() {
			return w.guards.duplicate(t, t.Primary, row)
		}
	}
	if err := w.replace(from, to, row, keep); err != nil {
		return err
	}
	return w.cascade.update(from, old, row)
}

// replace is the one way in which a row changes. It takes the row out of from,
// puts one into to, and moves their guards and references along. Either entry
// may be nil. The new item keeps the attributes of keep that are not ours.
func (w *Writer) replace(from, to *buffer.Entry, row value.Row, keep attr.Item) error {
	var old, next rowState
	if from != nil {
		old = stateOf(from)
		if old.epoch > from.Owner.Epoch && !from.Owner.Attached {
			return schema.ErrStale
		}
		if from != to {
			if err := w.items.Buffer.Write(from, buffer.Absent, nil); err != nil {
				return err
			}
		}
	}
	if to != nil {
		next = rowState{to, row, to.Owner.Epoch}
		if err := w.put(to, row, keep); err != nil {
			return err
		}
	}
	if err := w.guards.move(old, next); err != nil {
		return err
	}
	if err := w.references.move(old, next); err != nil {
		return err
	}
	return w.items.Tx.CheckLimit()
}

func (w *Writer) put(e *buffer.Entry, row value.Row, keep attr.Item) error {
	t := e.Owner
	if t.Attached && keep == nil {
		keep = e.Stored().Item
	}
	item, err := t.Encode(nil, row, keep)
	if err != nil {
		return err
	}
	if err := t.CheckSize(item.Size()); err != nil {
		return err
	}
	return w.items.Buffer.Write(e, &buffer.Image{Item: item, Row: row}, nil)
}

// rowState is a row as its constraints see it. The zero rowState is no row.
type rowState struct {
	entry *buffer.Entry
	row   value.Row
	epoch uint32
}

func stateOf(e *buffer.Entry) rowState { return stateIn(e, e.Current()) }

func stateIn(e *buffer.Entry, image *buffer.Image) rowState {
	return rowState{e, image.Row, table.EpochOf(image.Item)}
}

func tableOf(a, b rowState) *table.Table {
	if a.entry != nil {
		return a.entry.Owner
	}
	return b.entry.Owner
}
