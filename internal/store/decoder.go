package store

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/mailru/easyjson/jlexer"

	"github.com/monosql/monosql/internal/attr"
)

// decoder reads DynamoDB's JSON without copying its strings.
type decoder struct {
	scanner
	// open holds the attributes of the items and lists being read.
	open attr.Item
	// slab backs finished ones, and blobs the binary values, so that a page costs a few allocations.
	slab  attr.Item
	blobs []byte
}

// pushItem adds an item's attributes to open.
func (d *decoder) pushItem() {
	for more := d.enter('{', '}'); more; more = d.more('}') {
		d.pushValue(d.name())
	}
}

func (d *decoder) item() attr.Item {
	start := len(d.open)
	d.pushItem()
	return d.finish(start)
}

// passingItem returns an item that lasts until the next is read.
func (d *decoder) passingItem() attr.Item {
	d.pushItem()
	item := d.open
	d.open = d.open[:0]
	return item
}

// finish moves the attributes pushed since start into an item of their own.
func (d *decoder) finish(start int) attr.Item {
	const largestSlab = 1024
	size := len(d.open) - start
	if size == 0 {
		return nil
	}
	if cap(d.slab)-len(d.slab) < size {
		d.slab = make(attr.Item, 0, max(size, min(2*cap(d.slab), largestSlab)))
	}
	d.slab = append(d.slab, d.open[start:]...)
	d.open = d.open[:start]
	return slices.Clip(d.slab[len(d.slab)-size:])
}

// pushValue reads a value in its wrapper, as in {"N": "1"}.
func (d *decoder) pushValue(name string) {
	switch {
	case d.takeText(`{"S":`):
		d.push(name, attr.String, d.text(), nil)
	case d.takeText(`{"N":`):
		d.push(name, attr.Number, d.text(), nil)
	default:
		d.expect('{')
		d.pushBare(name, d.name())
	}
	d.expect('}')
}

func (d *decoder) pushBare(name, kind string) {
	switch kind {
	case "S":
		d.push(name, attr.String, d.text(), nil)
	case "N":
		d.push(name, attr.Number, d.text(), nil)
	case "B":
		d.push(name, attr.Binary, d.blob(), nil)
	case "BOOL":
		d.lex(func(l *jlexer.Lexer) { d.push(name, attr.Bool, strconv.AppendBool(nil, l.Bool()), nil) })
	case "NULL":
		d.skip()
		d.push(name, attr.Null, nil, nil)
	case "M":
		d.push(name, attr.Map, nil, d.item())
	case "L":
		d.push(name, attr.List, nil, d.members(func() { d.pushValue("") }))
	case "SS", "NS", "BS":
		d.push(name, setKinds[kind], nil, d.members(func() { d.pushBare("", kind[:1]) }))
	default:
		d.fail(fmt.Errorf("unknown attribute type %q", kind))
	}
}

var setKinds = map[string]attr.Kind{"SS": attr.StringSet, "NS": attr.NumberSet, "BS": attr.BinarySet}

// push fills an attribute in place, which is much faster than copying one in.
func (d *decoder) push(name string, kind attr.Kind, data []byte, elements attr.Item) {
	d.open = slices.Grow(d.open, 1)[:len(d.open)+1]
	a := &d.open[len(d.open)-1]
	a.Name, a.Value.Kind, a.Value.Data, a.Value.Elements = name, kind, data, elements
}

func (d *decoder) members(push func()) attr.Item {
	start := len(d.open)
	d.array(push)
	return d.finish(start)
}

func (d *decoder) blob() []byte {
	const largestSlab = 4 << 10
	text := d.text()
	if cap(d.blobs)-len(d.blobs) < len(text) {
		d.blobs = make([]byte, 0, max(len(text), min(2*cap(d.blobs), largestSlab)))
	}
	start := len(d.blobs)
	var err error
	d.blobs, err = base64.StdEncoding.AppendDecode(d.blobs, text)
	d.fail(err)
	return slices.Clip(d.blobs[start:])
}
