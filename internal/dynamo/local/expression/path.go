package expression

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// step leads into a map by name or, if it has none, into a list by index.
type step struct {
	name  string
	index int
}

type path []step

func (p path) String() string {
	parts := make([]string, len(p))
	for i, s := range p {
		parts[i] = cmp.Or(s.name, "["+strconv.Itoa(s.index)+"]")
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func comparePaths(a, b path) int {
	return slices.CompareFunc(a, b, func(x, y step) int {
		return cmp.Or(strings.Compare(x.name, y.name), cmp.Compare(x.index, y.index))
	})
}

// container is the kind of value that the step can lead into.
func (s step) container() attr.Kind {
	if s.name == "" {
		return attr.List
	}
	return attr.Map
}

// find returns the position among v's elements that the step leads to, or -1.
func (s step) find(v attr.Value) int {
	switch {
	case v.Kind != s.container():
		return -1
	case v.Kind == attr.Map:
		return v.Elements.Index(s.name)
	case s.index < len(v.Elements):
		return s.index
	default:
		return -1
	}
}

func document(item attr.Item) attr.Value { return attr.Value{Kind: attr.Map, Elements: item} }

// absent is never changed.
var absent attr.Value

// get returns the value that the path leads to, which must not be changed. A path begins with a name.
func (p path) get(item attr.Item) *attr.Value {
	at := item.Index(p[0].name)
	for _, s := range p[1:] {
		if at < 0 {
			break
		}
		item, at = item[at].Value.Elements, s.find(item[at].Value)
	}
	if at < 0 {
		return &absent
	}
	return &item[at].Value
}

// Projection is a set of paths of which none leads into another.
type Projection struct {
	// paths are sorted, which puts those that clash next to each other.
	paths  []path
	nested bool
}

func newProjection(paths []path) (*Projection, error) {
	slices.SortFunc(paths, comparePaths)
	p := &Projection{paths: paths}
	for i, b := range paths {
		p.nested = p.nested || len(b) > 1
		if i == 0 {
			continue
		}
		a, shared := paths[i-1], 0
		for shared < len(a) && a[shared] == b[shared] {
			shared++
		}
		const advice = "with each other; must remove or rewrite one of these paths"
		if shared == len(a) {
			return nil, fmt.Errorf("Two document paths overlap %s; path one: %s, path two: %s", advice, a, b)
		}
		if a[shared].container() != b[shared].container() {
			return nil, fmt.Errorf("Two document paths conflict %s; path one: %s, path two: %s", advice, a, b)
		}
	}
	return p, nil
}

// Nested reports whether some path selects only part of an attribute.
func (p *Projection) Nested() bool { return p.nested }

// Includes reports whether some path begins with the attribute.
func (p *Projection) Includes(name string) bool {
	const fewPaths = 16
	if len(p.paths) <= fewPaths {
		return mentions(p.paths, name)
	}
	_, found := slices.BinarySearchFunc(p.paths, name, func(p path, name string) int { return strings.Compare(p[0].name, name) })
	return found
}

func mentions(paths []path, name string) bool {
	for _, p := range paths {
		if p[0].name == name {
			return true
		}
	}
	return false
}

// Attributes yields the attribute with which each path begins.
func (p *Projection) Attributes(yield func(string) bool) { attributes(p.paths, yield) }

func attributes(paths []path, yield func(string) bool) {
	for _, p := range paths {
		if !yield(p[0].name) {
			return
		}
	}
}

// Apply returns the parts of the item that the paths lead to.
func (p *Projection) Apply(item attr.Item) attr.Item {
	return project(document(item), p.paths, 0).Elements
}

// project keeps those parts of v that the paths reach from their given depth on.
func project(v attr.Value, paths []path, depth int) attr.Value {
	if len(paths[0]) == depth {
		return v
	}
	var kept attr.Value
	for len(paths) > 0 {
		next, alike := paths[0][depth], 1
		for alike < len(paths) && paths[alike][depth] == next {
			alike++
		}
		if at := next.find(v); at >= 0 {
			if part := project(v.Elements[at].Value, paths[:alike], depth+1); part.Exists() {
				kept.Kind, kept.Elements = v.Kind, append(kept.Elements, attr.Attribute{Name: next.name, Value: part})
			}
		}
		paths = paths[alike:]
	}
	return kept
}
