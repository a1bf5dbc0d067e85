package buffer

import (
	"iter"
	"maps"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/table"
)

// View is what a read sees in place of DynamoDB's items. It stays as it was when the read began.
type View struct {
	buffer *Buffer
	// plain is set for a read that sees pinned rows.
	plain bool
	asOf  Clock
}

// View returns the view of a read that begins now. Only a plain read sees pinned rows.
func (b *Buffer) View(plain bool) View { return View{b, plain, b.clock} }

// Image returns what the read sees of an item, or nil if that is whatever DynamoDB has.
func (v View) Image(e *Entry) *Image {
	switch {
	case e == nil:
		return nil
	case v.plain && !e.Written() && e.pinned != nil && e.pinnedSince <= v.asOf:
		return e.pinned
	case !e.OverridesStore() || e.since > v.asOf:
		return nil
	case e.Occupied():
		return e.current
	default:
		return Absent
	}
}

// ImageOf is Image for the item with an id.
func (v View) ImageOf(id string) *Image { return v.Image(v.buffer.lookUp(id)) }

// Size is at least how many of a table's rows and guards the read sees something else in place of.
func (v View) Size(t *table.Table) int {
	switch o := v.buffer.overlays[t.Physical]; {
	case o == nil:
		return 0
	case o.spilled == nil:
		return len(o.shown)
	default:
		return len(o.shown) + o.spilled.shown.Len()
	}
}

// Rows yields the rows of a table that the read sees in the buffer. Given the values of an
// index's first columns, it may leave out the rows that differ in the first.
func (v View) Rows(t *table.Table, index *schema.Index, first value.Row) iter.Seq[*Image] {
	return func(yield func(*Image) bool) {
		o := v.buffer.overlays[t.Physical]
		if o == nil {
			return
		}
		group := ""
		if len(first) == 0 {
			index = nil
		} else {
			group = groupOf(t, index, t.RowWith(index.Parts[:1], first))
		}
		for e := range o.group(v.buffer, t, index, group) {
			if image := v.Image(e); image != nil && image.Row != nil && !yield(image) {
				return
			}
		}
	}
}

// overlay finds the entries of one table that reads may see.
type overlay struct {
	// shown gains an entry each time that what reads see of it changes.
	shown   []*Entry
	indexes map[*schema.Index]*overlayIndex
	spilled *spilledOverlay
}

// group yields each entry of a group once.
func (o *overlay) group(b *Buffer, t *table.Table, index *schema.Index, group string) iter.Seq[*Entry] {
	resident := o.indexBy(t, index).groups[group]
	if o.spilled == nil {
		return maps.Keys(resident)
	}
	return func(yield func(*Entry) bool) {
		met := numberSet{}
		for e := range resident {
			if met.add(e.number); !yield(e) {
				return
			}
		}
		for number := range o.spilled.group(b, t, index, group) {
			if met.add(int(number)) && !yield(b.numbered(int(number), anyEntry)) {
				return
			}
		}
	}
}

// overlayIndex groups entries by each value that they have had in an index's first column.
// It is brought up to date only when it is read, so a transaction that only writes pays nothing.
type overlayIndex struct {
	groups map[string]map[*Entry]struct{}
	// upTo is how many of the overlay's shown entries it has.
	upTo int
}

func (b *Buffer) show(e *Entry) {
	if e.Kind == Count {
		return
	}
	o := b.overlays[e.Owner.Physical]
	if o == nil {
		if b.overlays == nil {
			b.overlays = map[string]*overlay{}
		}
		o = new(overlay)
		b.overlays[e.Owner.Physical] = o
	}
	o.shown = append(o.shown, e)
}

func (o *overlay) indexBy(t *table.Table, index *schema.Index) *overlayIndex {
	x := o.indexes[index]
	if x == nil {
		if o.indexes == nil {
			o.indexes = map[*schema.Index]*overlayIndex{}
		}
		x = &overlayIndex{groups: map[string]map[*Entry]struct{}{}}
		o.indexes[index] = x
	}
	for _, e := range o.shown[x.upTo:] {
		for group := range groupsOf(t, index, e) {
			x.add(group, e)
		}
	}
	x.upTo = len(o.shown)
	return x
}

func (x *overlayIndex) add(group string, e *Entry) {
	if x.groups[group] == nil {
		x.groups[group] = map[*Entry]struct{}{}
	}
	x.groups[group][e] = struct{}{}
}

// groupsOf yields the groups in which a read may look for an entry.
func groupsOf(t *table.Table, index *schema.Index, e *Entry) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, image := range []*Image{e.current, e.pinned} {
			if image != nil && image.Row != nil && !yield(groupOf(t, index, image.Row)) {
				return
			}
		}
	}
}

func groupOf(t *table.Table, index *schema.Index, row value.Row) string {
	if index == nil {
		return ""
	}
	packed, _ := codec.PackParts(t.Table, index.Parts[:1], row)
	return string(packed)
}
