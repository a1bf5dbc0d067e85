package store

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/mailru/easyjson/jlexer"

	"github.com/monosql/monosql/internal/attr"
)

// decoder reads DynamoDB's JSON without copying its strings.
type decoder struct {
	jlexer.Lexer
	// open holds the attributes of the items and lists being read.
	open attr.Item
	// slab backs finished ones, and blobs the binary values, so that a page costs a few allocations.
	slab  attr.Item
	blobs []byte
}

func (d *decoder) object(each func(field string)) {
	if d.IsNull() {
		d.Skip()
		return
	}
	for d.Delim('{'); !d.IsDelim('}'); d.WantComma() {
		field := d.UnsafeFieldName(false)
		d.WantColon()
		each(field)
	}
	d.Delim('}')
}

// field reads an object for the sake of one field.
func (d *decoder) field(name string, read func()) {
	d.object(func(field string) {
		if field == name {
			read()
		} else {
			d.SkipRecursive()
		}
	})
}

func (d *decoder) array(each func()) {
	if d.IsNull() {
		d.Skip()
		return
	}
	for d.Delim('['); !d.IsDelim(']'); d.WantComma() {
		each()
	}
	d.Delim(']')
}

func (d *decoder) item() attr.Item {
	start := len(d.open)
	d.object(func(name string) { d.push(name, d.value()) })
	return d.finish(start)
}

// passingItem returns an item that lasts until the next is read.
func (d *decoder) passingItem() attr.Item {
	d.object(func(name string) { d.push(name, d.value()) })
	item := d.open
	d.open = d.open[:0]
	return item
}

func (d *decoder) push(name string, value attr.Value) {
	d.open = append(d.open, attr.Attribute{Name: name, Value: value})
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

func (d *decoder) value() attr.Value {
	d.Delim('{')
	kind := d.UnsafeFieldName(true)
	d.WantColon()
	v := d.valueOf(kind)
	d.WantComma()
	d.Delim('}')
	return v
}

func (d *decoder) valueOf(kind string) attr.Value {
	switch kind {
	case "S":
		return attr.Value{Kind: attr.String, Data: slices.Clip(d.UnsafeBytes())}
	case "N":
		return attr.Value{Kind: attr.Number, Data: slices.Clip(d.UnsafeBytes())}
	case "B":
		return attr.B(d.blob())
	case "BOOL":
		return attr.Value{Kind: attr.Bool, Data: slices.Clip(d.Raw())}
	case "NULL":
		d.Skip()
		return attr.Value{Kind: attr.Null}
	case "M":
		return attr.Value{Kind: attr.Map, Elements: d.item()}
	case "L":
		return d.list(attr.List, "")
	case "SS":
		return d.list(attr.StringSet, "S")
	case "NS":
		return d.list(attr.NumberSet, "N")
	case "BS":
		return d.list(attr.BinarySet, "B")
	default:
		d.AddError(fmt.Errorf("unknown attribute type %q", kind))
		return attr.Value{}
	}
}

func (d *decoder) blob() []byte {
	const largestSlab = 4 << 10
	text := d.UnsafeBytes()
	if cap(d.blobs)-len(d.blobs) < len(text) {
		d.blobs = make([]byte, 0, max(len(text), min(2*cap(d.blobs), largestSlab)))
	}
	start := len(d.blobs)
	var err error
	if d.blobs, err = base64.StdEncoding.AppendDecode(d.blobs, text); err != nil {
		d.AddError(err)
	}
	return slices.Clip(d.blobs[start:])
}

// list reads a List, or a set whose members are all of one kind.
func (d *decoder) list(kind attr.Kind, memberKind string) attr.Value {
	start := len(d.open)
	d.array(func() {
		if kind == attr.List {
			d.push("", d.value())
		} else {
			d.push("", d.valueOf(memberKind))
		}
	})
	return attr.Value{Kind: kind, Elements: d.finish(start)}
}
