package wire

import (
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/support/jsontext"
)

// Selection takes the same attributes of many records. Most have the same names in the same places,
// so it remembers what it has made of each. It must not outlast the records that it has been given.
type Selection struct {
	// keep is nil if all are taken.
	keep func(name string) bool
	// last has the name that was last met at each position.
	last []selectedName
	item attr.Item
}

type selectedName struct {
	name string
	kept bool
	// json is the name in quotes, once it has been written.
	json []byte
}

// Select returns the selection of the attributes that keep accepts, or of all if it is nil.
func Select(keep func(name string) bool) *Selection { return &Selection{keep: keep} }

// at returns what to do with a record's ith attribute.
func (s *Selection) at(i int, name string) *selectedName {
	if i == len(s.last) {
		s.last = append(slices.Grow(s.last, usualAttributes), selectedName{})
	}
	selected := &s.last[i]
	if selected.name != name {
		selected.name, selected.kept, selected.json = name, s.keep == nil || s.keep(name), selected.json[:0]
	}
	return selected
}

// Write is [Record.Write].
func (s *Selection) Write(w *attr.Writer, r Record) {
	w.Open('{')
	for i, at := 0, r.start(); at < len(r); i++ {
		name, value := r.attribute(&at)
		if selected := s.at(i, name); selected.kept {
			if len(selected.json) == 0 {
				selected.json = jsontext.AppendString(selected.json, selected.name)
			}
			w.RawMember(selected.json, value)
		}
	}
	w.Close('}')
}

// Item is [Record.Item], but the item lasts only until the next call.
func (s *Selection) Item(r Record) attr.Item {
	s.item = s.item[:0]
	for i, at := 0, r.start(); at < len(r); i++ {
		name, value := r.attribute(&at)
		if selected := s.at(i, name); selected.kept {
			s.item = s.item.Extend(selected.name)
			s.item[len(s.item)-1].Value = storedValue(value)
		}
	}
	return s.item
}
