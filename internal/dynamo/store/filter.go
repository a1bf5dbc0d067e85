package store

import "github.com/monosql/monosql/internal/dynamo/attr"

var filterOperators = map[attr.FilterTest]Operator{
	attr.Equal: Equal, attr.NotEqual: NotEqual, attr.Less: Less, attr.LessOrEqual: LessOrEqual, attr.Greater: Greater, attr.GreaterOrEqual: GreaterOrEqual,
}

// Passes holds if an item passes a filter.
func Passes(f *attr.Filter) Condition {
	parts := make([]Condition, len(f.Parts))
	for i, part := range f.Parts {
		parts[i] = Passes(part)
	}
	switch f.Test {
	case attr.All:
		return And(parts...)
	case attr.Any:
		return Or(parts...)
	case attr.Exists:
		return Exists(f.Name)
	case attr.Missing:
		return Missing(f.Name)
	case attr.OtherKind:
		return Not(HasKind(f.Name, f.Value.Kind))
	case attr.BeginsWith:
		return BeginsWith(f.Name, f.Value)
	default:
		return Compare(f.Name, filterOperators[f.Test], f.Value)
	}
}
