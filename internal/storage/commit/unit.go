package commit

import (
	"iter"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/support/slab"
)

// Unit is a run of a buffer's journal that is committed as one: a transaction,
// a statement, or some rows of a statement that need not be atomic.
type Unit struct {
	edits  []*edit
	byItem map[*buffer.Entry]*edit
	room   slab.Of[edit]
	// hasReads is set if the unit verifies a read set.
	hasReads bool
	// followed is set if a later unit may write the same items, and so needs their new versions.
	followed bool
	// batches takes the place of the edits if they are too many for memory.
	batches iter.Seq[*Unit]
}

// edit is all that a unit does to one item.
type edit struct {
	*buffer.Entry
	// before and after are nil unless the item is changed.
	before, after *buffer.Image
	// isParent is set if new references need the item to exist. ChildCounts lists their counts, unless the buffer has spilled.
	isParent    bool
	childCounts []*edit
	// needsParent is set on a count that has such a reference.
	needsParent bool
	// verified is set if the item must be as it was read.
	verified bool
}

// Whole returns the unit of all that a buffer has written and read.
func Whole(b *buffer.Buffer) *Unit {
	if b.HasSpilled() {
		return ofSpilled(b, func(e *buffer.Entry) bool { return e.Written() || e.HasDependants() || e.InReadSet() }, wholeEdit)
	}
	u := &Unit{edits: make([]*edit, 0, b.Items()), byItem: make(map[*buffer.Entry]*edit, b.Items())}
	u.add(b.Journal())
	for _, e := range u.edits {
		if e.after != nil && e.Kind != buffer.Count {
			e.before = e.Stored()
		}
	}
	u.addReads(b)
	return u
}

// Reads returns the unit of a buffer's read set alone.
func Reads(b *buffer.Buffer) *Unit {
	if b.HasSpilled() {
		return ofSpilled(b, (*buffer.Entry).InReadSet, func(e *buffer.Entry) edit { return edit{Entry: e, verified: true} })
	}
	u := new(Unit)
	u.addReads(b)
	return u
}

// ofSpilled returns the unit of some entries of a buffer whose journal is not in memory. It has batches unless it may fit one request.
func ofSpilled(b *buffer.Buffer, want func(*buffer.Entry) bool, editOf func(*buffer.Entry) edit) *Unit {
	unitOf := func(entries []*buffer.Entry) *Unit {
		u, room := &Unit{edits: make([]*edit, len(entries)), hasReads: b.Mark().HasReads()}, make([]edit, len(entries))
		for i, e := range entries {
			room[i], u.edits[i] = editOf(e), &room[i]
		}
		return u
	}
	if b.Items() <= store.MaxTransactionItems {
		return unitOf(slices.Concat(slices.Collect(b.Batches(want))...))
	}
	return &Unit{batches: func(yield func(*Unit) bool) {
		for entries := range b.Batches(want) {
			if !yield(unitOf(entries)) {
				return
			}
		}
	}}
}

// wholeEdit is all that a transaction does to an item.
func wholeEdit(e *buffer.Entry) edit {
	whole := edit{Entry: e, isParent: e.HasDependants(), needsParent: e.NeedsParent(), verified: e.InReadSet()}
	switch {
	case !e.Written():
	case e.Kind == buffer.Count:
		whole.before, whole.after = buffer.Absent, e.Current()
	default:
		whole.before, whole.after = e.Stored(), e.Current()
	}
	return whole
}

func (u *Unit) addReads(b *buffer.Buffer) {
	for _, e := range b.Reads() {
		u.editOf(e).verified, u.hasReads = true, true
	}
}

func (u *Unit) editOf(e *buffer.Entry) *edit {
	if known := u.byItem[e]; known != nil {
		return known
	}
	if u.byItem == nil {
		u.byItem = map[*buffer.Entry]*edit{}
	}
	added := u.room.New()
	added.Entry = e
	u.edits, u.byItem[e] = append(u.edits, added), added
	return added
}

func (u *Unit) add(changes []buffer.Change) {
	for _, c := range changes {
		e := u.editOf(c.Entry)
		if e.before == nil {
			e.before = c.Before
		}
		e.after = c.After
		if c.Parent == nil {
			continue
		}
		e.needsParent = true
		if parent := u.editOf(c.Parent); !slices.Contains(parent.childCounts, e) {
			parent.isParent, parent.childCounts = true, append(parent.childCounts, e)
		}
	}
}

// WrittenRows counts the rows that the unit changes.
func (u *Unit) WrittenRows() (n int64) {
	for _, e := range u.edits {
		if e.Kind == buffer.Row && e.after != nil {
			n++
		}
	}
	return n
}

// survey is what must be known of a whole unit before any of it is sent.
type survey struct {
	// leased leaves out of tables those that are only read, which another session may have locked for reading.
	tables, leased []*schema.Table
	// lostParent is a row or guard that was there when a child referred to it, and has since been read as absent. No commit can hold to both.
	lostParent *buffer.Entry
}

func (u *Unit) survey() (s survey) {
	s.add(u.edits)
	if u.batches != nil {
		for batch := range u.batches {
			s.add(batch.edits)
		}
	}
	return s
}

func (s *survey) add(edits []*edit) {
	for _, e := range edits {
		t := e.Owner.Table
		if !slices.Contains(s.tables, t) {
			s.tables = append(s.tables, t)
		}
		if (e.after != nil || e.isParent) && !slices.Contains(s.leased, t) {
			s.leased = append(s.leased, t)
		}
		if s.lostParent == nil && e.isParent && e.after == nil && e.Protected() && !e.Stored().Exists() {
			s.lostParent = e.Entry
		}
	}
}
