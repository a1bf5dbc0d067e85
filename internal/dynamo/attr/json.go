package attr

import (
	"encoding/base64"
	"strconv"

	"vitess.io/vitess/go/hack"

	"github.com/monosql/monosql/internal/support/jsontext"
)

// Writer builds the JSON of DynamoDB's API, and places the commas. The zero Writer is empty.
type Writer struct {
	out []byte
	// follows is set when the next member or element needs a comma.
	follows bool
}

// Reset empties the Writer and keeps its room.
func (w *Writer) Reset() { w.out, w.follows = w.out[:0], false }

// Len is how many bytes have been written.
func (w *Writer) Len() int { return len(w.out) }

// Bytes returns the document, which lasts until Reset.
func (w *Writer) Bytes() []byte { return w.out }

// next returns the document so far, to which exactly one value must be added.
func (w *Writer) next() []byte {
	if w.follows {
		return append(w.out, ',')
	}
	w.follows = true
	return w.out
}

// Open begins an object or an array.
func (w *Writer) Open(bracket byte) { w.out, w.follows = append(w.next(), bracket), false }

// Close ends an object or an array.
func (w *Writer) Close(bracket byte) { w.out, w.follows = append(w.out, bracket), true }

// Name begins a member of an object.
func (w *Writer) Name(name string) *Writer {
	w.out, w.follows = append(jsontext.AppendString(w.next(), name), ':'), false
	return w
}

// String writes a JSON string.
func (w *Writer) String(text string) { w.out = jsontext.AppendString(w.next(), text) }

// Bool writes true or false.
func (w *Writer) Bool(b bool) { w.out = strconv.AppendBool(w.next(), b) }

// Int writes a JSON number.
func (w *Writer) Int(n int) { w.out = strconv.AppendInt(w.next(), int64(n), 10) }

// Float64 writes a JSON number, which must be finite.
func (w *Writer) Float64(n float64) { w.out = strconv.AppendFloat(w.next(), n, 'g', -1, 64) }

// Raw writes a value, or members, that are JSON already.
func (w *Writer) Raw(json []byte) { w.out = append(w.next(), json...) }

// RawMember writes a member whose name and value are JSON already.
func (w *Writer) RawMember(name, value []byte) {
	w.out = append(append(append(w.next(), name...), ':'), value...)
}

// Item writes an item.
func (w *Writer) Item(item Item) { w.out = item.appendJSON(w.next()) }

// Value writes a value in its wrapper.
func (w *Writer) Value(v *Value) { w.out = v.appendJSON(w.next()) }

func (item Item) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i := range item {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(jsontext.AppendString(out, item[i].Name), ':')
		out = item[i].Value.appendJSON(out)
	}
	return append(out, '}')
}

// openings begin each kind's wrapper, as in {"N":
var openings = func() (all [len(kindNames)]string) {
	for kind, name := range kindNames {
		all[kind] = `{"` + name + `":`
	}
	return all
}()

// appendJSON appends the value in its wrapper, as in {"N":"1"}.
func (v *Value) appendJSON(out []byte) []byte {
	return append(v.appendContent(append(out, openings[v.Kind]...)), '}')
}

func (v *Value) appendContent(out []byte) []byte {
	switch v.Kind {
	case String, Number:
		return jsontext.AppendString(out, hack.String(v.Data))
	case Binary:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), v.Data), '"')
	case Bool:
		return append(out, v.Data...)
	case Null:
		return append(out, "true"...)
	case Map:
		return v.Elements.appendJSON(out)
	}
	out = append(out, '[')
	for i := range v.Elements {
		if i > 0 {
			out = append(out, ',')
		}
		if element := &v.Elements[i].Value; v.Kind == List {
			out = element.appendJSON(out)
		} else {
			out = element.appendContent(out)
		}
	}
	return append(out, ']')
}
