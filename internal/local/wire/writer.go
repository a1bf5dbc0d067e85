package wire

import (
	"github.com/mailru/easyjson/jwriter"

	"github.com/monosql/monosql/internal/attr"
)

// Writer builds JSON, and places the commas.
type Writer struct {
	out jwriter.Writer
	// follows is set when the next member or element needs a comma.
	follows bool
}

// NewWriter returns an empty Writer.
func NewWriter() *Writer { return &Writer{out: jwriter.Writer{NoEscapeHTML: true}} }

// Bytes finishes the document.
func (w *Writer) Bytes() []byte { return w.out.Buffer.BuildBytes() }

// next returns the writer with which to write exactly one value.
func (w *Writer) next() *jwriter.Writer {
	if w.follows {
		w.out.RawByte(',')
	}
	w.follows = true
	return &w.out
}

// Open begins an object or an array.
func (w *Writer) Open(bracket byte) {
	w.next().RawByte(bracket)
	w.follows = false
}

// Close ends an object or an array.
func (w *Writer) Close(bracket byte) {
	w.out.RawByte(bracket)
	w.follows = true
}

// Name begins a member of an object.
func (w *Writer) Name(name string) *Writer {
	w.next().String(name)
	w.out.RawByte(':')
	w.follows = false
	return w
}

// Field begins a member whose value is a scalar.
func (w *Writer) Field(name string) *jwriter.Writer { return w.Name(name).next() }

// Raw writes a value that is JSON already.
func (w *Writer) Raw(json []byte) { w.next().Buffer.AppendBytes(json) }

// Item writes an item.
func (w *Writer) Item(item attr.Item) {
	w.Open('{')
	for i := range item {
		w.Name(item[i].Name).value(item[i].Value)
	}
	w.Close('}')
}

func (w *Writer) value(v attr.Value) {
	w.Open('{')
	w.Name(v.Kind.String()).content(v)
	w.Close('}')
}

func (w *Writer) content(v attr.Value) {
	switch v.Kind {
	case attr.String, attr.Number:
		w.next().String(text(v.Data))
	case attr.Binary:
		if len(v.Data) == 0 {
			w.next().String("")
		} else {
			w.next().Base64Bytes(v.Data)
		}
	case attr.Bool:
		w.Raw(v.Data)
	case attr.Null:
		w.next().Bool(true)
	case attr.Map:
		w.Item(v.Elements)
	default:
		w.Open('[')
		for _, element := range v.Elements {
			if v.Kind == attr.List {
				w.value(element.Value)
			} else {
				w.content(element.Value)
			}
		}
		w.Close(']')
	}
}
