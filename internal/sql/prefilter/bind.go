package prefilter

import (
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
)

// binder gives the tests of a plan their attributes and their constants.
type binder struct {
	layout *codec.Layout
	env    *expr.Trial
}

// bind evaluates even the constants that it cannot use, to learn whether they warn.
func (b binder) bind(t *planner.ColumnTest) test {
	if t == nil {
		return test{}
	}
	parts := make([]test, len(t.Parts))
	for i, part := range t.Parts {
		parts[i] = b.bind(part)
	}
	var (
		v     sqltypes.Value
		order int
	)
	switch t.Kind {
	case planner.TestAll:
		return allOf(parts...)
	case planner.TestAny:
		return anyOf(parts...)
	case planner.TestIsNull, planner.TestNotNull:
	case planner.TestLike:
		pattern, _ := b.env.Probe(t.Probe)
		v = b.env.LikePrefix(pattern, t.Escape)
	default:
		v, order = b.env.Probe(t.Probe)
	}
	c, ok := b.layout.Filterable(t.Column)
	if !ok {
		return test{}
	}
	return test{filterOf(c, t.Kind, v, order), []codec.Filterable{c}}
}

// filterOf returns nil if DynamoDB cannot make a test. The constant is v if order is 0, and otherwise lies just beyond v, as expr.Probe tells.
func filterOf(c codec.Filterable, kind planner.TestKind, v sqltypes.Value, order int) *attr.Filter {
	switch {
	case kind == planner.TestIsNull:
		return &attr.Filter{Test: attr.Missing, Name: c.Attribute}
	case kind == planner.TestNotNull:
		return &attr.Filter{Test: attr.Exists, Name: c.Attribute}
	case kind == planner.TestLike && v.Len() == 0, kind == planner.TestNotEqual && order != 0:
		return nil
	}
	if stored, ok := c.Encode(v); ok && c.Ordered {
		return &attr.Filter{Test: comparisonFor(kind, order), Name: c.Attribute, Value: stored}
	}
	if kind == planner.TestEqual || kind == planner.TestLike {
		return byInitial(c, v)
	}
	return nil
}

func comparisonFor(kind planner.TestKind, order int) attr.FilterTest {
	switch kind {
	case planner.TestLike:
		return attr.BeginsWith
	case planner.TestNotEqual:
		return attr.NotEqual
	case planner.TestLess, planner.TestLessOrEqual:
		if order > 0 || order == 0 && kind == planner.TestLess {
			return attr.Less
		}
		return attr.LessOrEqual
	case planner.TestGreater, planner.TestGreaterOrEqual:
		if order < 0 || order == 0 && kind == planner.TestGreater {
			return attr.Greater
		}
		return attr.GreaterOrEqual
	default:
		return attr.Equal
	}
}

// byInitial serves a collation that DynamoDB does not know. It rejects the texts that begin with a plain character which v does not.
func byInitial(c codec.Filterable, v sqltypes.Value) *attr.Filter {
	initials := c.Initials(v)
	if initials == nil {
		return nil
	}
	alternatives := []*attr.Filter{
		{Test: attr.Less, Name: c.Attribute, Value: attr.S(string(codec.FirstPlain))},
		{Test: attr.GreaterOrEqual, Name: c.Attribute, Value: attr.S(string(codec.LastPlain + 1))},
	}
	for _, initial := range initials {
		alternatives = append(alternatives, &attr.Filter{Test: attr.BeginsWith, Name: c.Attribute, Value: attr.S(string(initial))})
	}
	return &attr.Filter{Test: attr.Any, Parts: alternatives}
}
