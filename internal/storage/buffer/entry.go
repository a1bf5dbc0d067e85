package buffer

import (
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// Kind says what an item is for.
type Kind uint8

// The kinds of item.
const (
	Row Kind = iota
	Guard
	Count
)

// State says what a transaction knows of an item as DynamoDB has it. Whether it
// has also written the item is a separate matter: see [Entry.Written].
//
//	Unknown ──Assume──▶ Assumed ─┐
//	   │ ╲────Fill────▶ Cached ──┼─Verify─▶ Verified ─┐
//	   └──Overwrite──▶ Unread    └────────────────────┴─Lock─▶ Locked
//
// The first three last only while the item is written, or else to the end of the statement.
type State uint8

const (
	// Unknown means that nothing is known.
	Unknown State = iota
	// Assumed means that the content is a guess, which a commit or a lock must confirm.
	Assumed
	// Cached means that the item has been read.
	Cached
	// Unread means that the item is to be overwritten, whatever it holds.
	Unread
	// Verified means that the item is in the read set: the commit fails if it has changed.
	Verified
	// Locked means that the transaction has the item's lock.
	Locked
)

// Image is an item's content at one moment. It is never changed.
type Image struct {
	// Item is nil if there is none.
	Item attr.Item
	// Row is a row item's columns, all of them.
	Row value.Row
	// Count is what the transaction has done to a reference count.
	Count CountChange

	// address is where the image is in its buffer's file, once it has spilled.
	address int64
}

// Absent is the image of a key that has no item.
var Absent = new(Image)

// Exists reports whether there is an item.
func (i *Image) Exists() bool { return i.Item != nil }

// footprint is about how much memory an item takes, with its row and its entry.
func (i *Image) footprint() int {
	const perItem, perAttribute = 256, 104
	if i == nil || i == Absent {
		return 0
	}
	return perItem + perAttribute*len(i.Item) + i.Item.Size()
}

// CountChange is what a transaction has done to the count of one parent's children.
type CountChange struct {
	// Added is the number of references made, less those removed.
	Added int64
	// Closings counts the times that the parent's key has gone. From the first, the commit needs the stored count to be Base.
	Closings int
	Base     int64
}

// Entry is one item that a transaction has met.
type Entry struct {
	kv.Ref
	ID   string
	Kind Kind
	// Owner is the table of the row or the guard. For a count it is either side of the foreign key.
	Owner *table.Table
	// Counted is set on a count.
	*Counted

	// Disputed is set on a guard that disagreed with a row. One of them may have been
	// read too early, so the commit verifies the guard even if it does not change.
	Disputed bool
	// Fresh is set on a row whose key has just been generated, and so needs no lock.
	Fresh bool
	// Observed is set while a statement's outcome rests on the item.
	Observed bool
	// HeldBy has a bit for each of the running statement's targets that has taken hold of the row.
	HeldBy int64

	state State
	// stored is the item as it was read, and current as the transaction has left it. Both are nil while it is Unknown.
	stored, current *Image
	// pinned is what plain reads go on seeing, with no promise that it is still true.
	pinned *Image
	// since and pinnedSince are the buffer's clock when current and pinned began to hide what DynamoDB has.
	since, pinnedSince Clock
	// changes counts the journal's changes to the item, and dependants those that need it to exist.
	changes, dependants int
	// referrals counts those of the changes that need a parent to exist.
	referrals int
	// number is the entry's in its buffer's file, once it has spilled.
	number int
	// active is set once the running statement has met the item, and inReadSet once it has been Verified.
	active, inReadSet bool
	// spilled is set on what is only a copy of an entry that is not in memory.
	spilled bool
}

// HasSpilled reports whether this is no longer the buffer's entry for its item, and so must not be changed.
func (e *Entry) HasSpilled() bool { return e.spilled }

func (e *Entry) footprint() int {
	bytes := e.stored.footprint() + e.pinned.footprint()
	if e.current != e.stored {
		bytes += e.current.footprint()
	}
	return bytes
}

// forget makes the entry Unknown.
func (e *Entry) forget() {
	e.state, e.stored = Unknown, nil
	if e.Kind != Count {
		e.current = nil
	}
}

// takeBack undoes the last change to the item.
func (e *Entry) takeBack(before *Image, hadParent bool) {
	e.current, e.changes = before, e.changes-1
	if hadParent {
		e.referrals--
	}
	if !e.Written() && e.Kind != Count {
		e.current = e.stored
	}
	if !e.Written() && e.state == Unread {
		e.forget()
	}
}

func (e *Entry) leaveReadSet() {
	if e.inReadSet = false; e.state == Verified {
		e.state = Cached
	}
}

// endStatement drops what is known only for the length of a statement.
func (e *Entry) endStatement() {
	e.active, e.Observed, e.HeldBy = false, false, 0
	if e.Kind == Count || !e.OverridesStore() {
		e.forget()
	}
	if e.Counted != nil {
		// No index has the children that the transaction wrote.
		e.Children = slices.DeleteFunc(e.Children, func(child *Entry) bool { return !child.OverridesStore() })
	}
	if e.isBlank() {
		e.Disputed, e.Fresh = false, false
	}
}

// isBlank reports whether the entry means nothing to a later statement.
func (e *Entry) isBlank() bool { return !e.OverridesStore() && e.dependants == 0 && e.pinned == nil }

// Counted is what a count is of.
type Counted struct {
	ForeignKey *schema.ForeignKey
	// ParentKey holds the values that are referred to, and Children the rows that may be referring.
	ParentKey value.Row
	Children  []*Entry
}

// State returns what is known of the stored item.
func (e *Entry) State() State { return e.state }

// Stored returns the item as it was read or assumed. It is nil if the state is Unknown, and Absent if it is Unread.
func (e *Entry) Stored() *Image { return e.stored }

// Current returns the item as the transaction has left it, or nil if that is not known.
func (e *Entry) Current() *Image { return e.current }

// Written reports whether the item is in the write set.
func (e *Entry) Written() bool { return e.changes > 0 }

// HasDependants reports whether a new child needs the item to exist.
func (e *Entry) HasDependants() bool { return e.dependants > 0 }

// NeedsParent reports whether a count has a new reference, whose parent must exist.
func (e *Entry) NeedsParent() bool { return e.referrals > 0 }

// InReadSet reports whether the item has been Verified, though it may be Locked by now.
func (e *Entry) InReadSet() bool { return e.inReadSet }

// Protected reports whether the item is sure to be as it was read when the transaction commits.
func (e *Entry) Protected() bool { return e.state >= Verified }

// OverridesStore reports whether the transaction sees Current, whatever DynamoDB now holds.
func (e *Entry) OverridesStore() bool { return e.changes > 0 || e.Protected() }

// Expiry returns the attribute by which the item expires.
func (e *Entry) Expiry() table.Expiry {
	return [...]table.Expiry{Row: e.Owner.RowExpiry, Guard: e.Owner.GuardExpiry, Count: ""}[e.Kind]
}

// Occupied reports whether the key has an item, other than one that the transaction has itself written and that has expired.
func (e *Entry) Occupied() bool {
	return e.current.Exists() && (e.changes == 0 || !e.Expiry().Ended(e.current.Item))
}

// StillIs reports whether an item that has just been read is the one that was read or assumed before.
func (e *Entry) StillIs(item attr.Item) bool {
	item = e.Expiry().Unexpired(item)
	if e.Kind == Row {
		return e.Owner.SameRow(e.stored.Item, item)
	}
	return (item == nil) == (e.stored.Item == nil) && e.Owner.OwnerOf(item).Equal(e.Owner.OwnerOf(e.stored.Item))
}

// Decode returns the image of an item that has been read for the entry.
func (e *Entry) Decode(item attr.Item) (*Image, error) {
	item = e.Expiry().Unexpired(item)
	if item == nil {
		return Absent, nil
	}
	if e.Kind != Row {
		return &Image{Item: item}, nil
	}
	row, err := e.Owner.Layout.Decode(item, nil)
	return &Image{Item: item, Row: row}, err
}
