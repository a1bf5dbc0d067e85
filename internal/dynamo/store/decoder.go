package store

import (
	"fmt"
	"slices"
	"strconv"

	"vitess.io/vitess/go/hack"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/support/jsontext"
	"github.com/monosql/monosql/internal/support/slab"
)

// usualItem is enough attributes for most items.
const usualItem = 12

// decoder reads DynamoDB's JSON. What it returns shares nothing with the document, which is
// mostly names and brackets. So a row that is kept holds on to little more than its own values.
type decoder struct {
	jsontext.Scanner
	body inflow
	// longest is the most bytes that an item of a page has taken.
	longest int
	// open holds the attributes of the items and lists being read.
	open  attr.Item
	items slab.Of[attr.Attribute]
	texts slab.Bytes
	// openings has room, among many items, for how the last one's first attributes began. Most items begin theirs alike.
	openings []opening
}

// opening is the JSON of a scalar attribute up to its text, as in "id":{"N":"
type opening struct {
	json, name string
	kind       attr.Kind
}

// readOn has the scanner go on at some bytes before the end of what it has, and gives it more of the body.
func (d *decoder) readOn(kept, more int) {
	d.Resume(d.body.advance(kept, more))
	d.Fail(d.body.err)
}

// readAll gives the scanner all that is left of the body.
func (d *decoder) readAll() {
	if !d.body.ended && !d.Failed() {
		d.readOn(len(d.Rest()), toEnd)
	}
}

// left returns about how many bytes have not been decoded.
func (d *decoder) left() int { return len(d.Rest()) + d.body.unread }

// pushPageItem is pushItem for an item that is in no other, where the body may not have been read as far as the item's end.
func (d *decoder) pushPageItem() {
	rest := len(d.Rest())
	for retry := false; ; retry = true {
		if !d.body.ended && (retry || rest < 2*d.longest) {
			d.readOn(rest, max(rest, portion))
			d.open, rest = d.open[:0], len(d.Rest())
		}
		// The comma or bracket that follows must be there too.
		if d.pushItem(); d.Peek() != 0 || d.body.ended {
			d.longest = max(d.longest, rest-len(d.Rest()))
			return
		}
	}
}

// expectMany prepares for a list of items.
func (d *decoder) expectMany() {
	const usualAttributes, few = 32, 2 << 10
	if len(d.Rest()) > few && d.openings == nil {
		d.openings = make([]opening, usualAttributes)
	}
}

// pushItem adds an item's attributes to open.
func (d *decoder) pushItem() {
	for more := !d.Null() && d.Enter('{', '}'); more; more = d.Take("},") || d.leaveValue() {
		if i := len(d.open); i >= len(d.openings) {
			d.pushContent(d.name())
		} else if earlier := &d.openings[i]; earlier.kind != attr.Absent && d.Take(earlier.json) {
			d.pushScalar(earlier.name, earlier.kind)
		} else {
			d.pushNoting(earlier)
		}
	}
}

// leaveValue ends an attribute, and reports whether its item has another.
func (d *decoder) leaveValue() bool {
	d.Expect('}')
	return d.More('}')
}

func (d *decoder) name() string { return hack.String(d.texts.Clone(hack.StringBytes(d.Name()))) }

// pushNoting reads an attribute up to the end of its wrapper, and notes how it begins if it is a scalar.
func (d *decoder) pushNoting(noted *opening) {
	rest := d.Rest()
	name := d.name()
	kind := d.takeWrapper()
	if kind == attr.Absent {
		d.pushContent(name)
		return
	}
	*noted = opening{hack.String(d.texts.Clone(rest[:len(rest)-len(d.Rest())])), name, kind}
	d.pushScalar(name, kind)
}

// takeWrapper passes a scalar's wrapper up to its text, if that comes next with no space.
func (d *decoder) takeWrapper() attr.Kind {
	switch {
	case d.Take(`{"S":"`):
		return attr.String
	case d.Take(`{"N":"`):
		return attr.Number
	case d.Take(`{"B":"`):
		return attr.Binary
	default:
		return attr.Absent
	}
}

func (d *decoder) item() attr.Item {
	start := len(d.open)
	d.pushItem()
	return d.finish(start)
}

// finish moves the attributes pushed since start into an item of their own.
func (d *decoder) finish(start int) attr.Item {
	if len(d.open) == start {
		return nil
	}
	item := d.items.Take(len(d.open) - start)
	copy(item, d.open[start:])
	d.open = d.open[:start]
	return item
}

// pushContent reads a value up to the end of its wrapper, which is the brace that closes {"N": "1"}.
func (d *decoder) pushContent(name string) {
	if kind := d.takeWrapper(); kind != attr.Absent {
		d.pushScalar(name, kind)
	} else {
		d.Expect('{')
		d.pushBare(name, d.Name())
	}
}

// pushScalar reads a string, a number or a binary whose opening quote has been passed.
func (d *decoder) pushScalar(name string, kind attr.Kind) {
	if text := d.RestOfText(); kind == attr.Binary {
		d.push(name, kind, d.FromBase64(text), nil)
	} else {
		d.push(name, kind, d.texts.Clone(text), nil)
	}
}

func (d *decoder) pushBare(name, kind string) {
	switch kind {
	case "S", "N", "B":
		d.Expect('"')
		d.pushScalar(name, kinds[kind])
	case "BOOL":
		d.push(name, attr.Bool, strconv.AppendBool(nil, d.Bool()), nil)
	case "NULL":
		d.Skip()
		d.push(name, attr.Null, nil, nil)
	case "M":
		d.push(name, attr.Map, nil, d.item())
	case "L":
		d.push(name, attr.List, nil, d.members(func() { d.pushContent(""); d.Expect('}') }))
	case "SS", "NS", "BS":
		d.push(name, kinds[kind], nil, d.members(func() { d.pushBare("", kind[:1]) }))
	default:
		d.Fail(fmt.Errorf("unknown attribute type %q", kind))
	}
}

var kinds = map[string]attr.Kind{
	"S": attr.String, "N": attr.Number, "B": attr.Binary, "SS": attr.StringSet, "NS": attr.NumberSet, "BS": attr.BinarySet,
}

func (d *decoder) push(name string, kind attr.Kind, data []byte, elements attr.Item) {
	if len(d.open) == cap(d.open) {
		d.open = slices.Grow(d.open, max(len(d.open), usualItem))
	}
	d.open = d.open[:len(d.open)+1]
	// The place has mostly held the same attribute of the item before, and to store a pointer is slow while the collector runs.
	a := &d.open[len(d.open)-1]
	if a.Name != name {
		a.Name = name
	}
	if a.Value.Elements != nil || elements != nil {
		a.Value.Elements = elements
	}
	a.Value.Kind, a.Value.Data = kind, data
}

func (d *decoder) members(push func()) attr.Item {
	start := len(d.open)
	d.Array(push)
	return d.finish(start)
}

// field reads an object for the sake of one field.
func (d *decoder) field(name string, read func()) {
	d.Object(func(field string) {
		if field == name {
			read()
		} else {
			d.Skip()
		}
	})
}
