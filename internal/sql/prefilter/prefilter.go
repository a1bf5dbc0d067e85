// Package prefilter works out, from the arguments at hand, the FilterExpression of a planned
// read. That keeps every item whose row may match, and perhaps others. It reads nothing itself.
package prefilter

import (
	"slices"
	"strings"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
)

const (
	// maxTests keeps an expression within DynamoDB's 4 KB and 300 operators, since a test takes at most 45 bytes and 3 of them.
	maxTests = 80
	// maxValueBytes is far below DynamoDB's limit, since the values go with every page.
	maxValueBytes = 16 << 10
)

// Of returns a read's filter, or nil, and the conditions that went into it.
func Of(n *planner.Read, layout *codec.Layout, env *expr.Env) (filter *attr.Filter, sent []*planner.Scalar) {
	b := binder{layout, env.Trial()}
	var kept test
	for _, p := range n.Prefilters {
		t := b.bind(p.Test)
		if b.env.Complained() {
			break // The condition must meet its rows, and say so itself.
		}
		if t.filter == nil {
			continue
		}
		t = allOf(kept, t)
		whole := t.orUnusual()
		if tests, bytes := sizeOf(whole); tests <= maxTests && bytes <= maxValueBytes {
			kept, filter, sent = t, whole, append(sent, p.Condition)
		}
	}
	return filter, sent
}

// Describe returns what EXPLAIN adds to the line of a read, if it has a filter.
func Describe(node planner.Node, env *expr.Env) string {
	n, ok := node.(*planner.Read)
	if !ok || n.Prefilters == nil {
		return ""
	}
	_, sent := Of(n, codec.NewLayout(n.Table), env)
	if sent == nil {
		return ""
	}
	conditions := make([]string, len(sent))
	for i, c := range sent {
		conditions[i] = "(" + c.String() + ")"
	}
	return ", with a filter for " + strings.Join(conditions, " and ")
}

func sizeOf(f *attr.Filter) (tests, valueBytes int) {
	if f.Parts == nil {
		return 1, len(f.Value.Data)
	}
	for _, part := range f.Parts {
		moreTests, moreBytes := sizeOf(part)
		tests, valueBytes = tests+moreTests, valueBytes+moreBytes
	}
	return tests, valueBytes
}

// test is a part of a filter, with the columns that it names. The zero test keeps everything.
type test struct {
	filter  *attr.Filter
	columns []codec.Filterable
}

// orUnusual also keeps each item with an attribute that the test cannot judge.
// That is one which takes a column's initial value, is stored in another type or is damaged.
func (t test) orUnusual() *attr.Filter {
	alternatives := []*attr.Filter{t.filter}
	for _, c := range t.columns {
		unusual := &attr.Filter{Test: attr.OtherKind, Name: c.Attribute, Value: attr.Value{Kind: c.Kind}}
		if c.AbsentIsNull {
			unusual = &attr.Filter{Test: attr.All, Parts: []*attr.Filter{unusual, {Test: attr.Exists, Name: c.Attribute}}}
		}
		alternatives = append(alternatives, unusual)
	}
	return &attr.Filter{Test: attr.Any, Parts: alternatives}
}

func keepsAll(t test) bool { return t.filter == nil }

func allOf(tests ...test) test { return joined(attr.All, slices.DeleteFunc(tests, keepsAll)) }

func anyOf(tests ...test) test {
	if slices.ContainsFunc(tests, keepsAll) {
		return test{}
	}
	return joined(attr.Any, tests)
}

func joined(junction attr.FilterTest, tests []test) (all test) {
	if len(tests) == 0 {
		return all
	}
	all.filter = &attr.Filter{Test: junction}
	for _, t := range tests {
		all.filter.Parts = append(all.filter.Parts, t.filter)
		for _, c := range t.columns {
			if !slices.Contains(all.columns, c) {
				all.columns = append(all.columns, c)
			}
		}
	}
	return all
}
