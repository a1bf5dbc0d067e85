package expression

import (
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/local/number"
	"github.com/monosql/monosql/internal/dynamo/local/wire"
)

var (
	errMissingOperand = wire.Invalid("The provided expression refers to an attribute that does not exist in the item")
	errOperandType    = wire.Invalid("An operand in the update expression has an incorrect data type")
	errInvalidPath    = wire.Invalid("The document path provided in the update expression is invalid for update")
	errTooLarge       = wire.Invalid("Item size to update has exceeded the maximum allowed size")
)

// Update is a change to one item. Its actions are in the order of their paths.
type Update struct {
	bound
	// Targets are the paths that it writes.
	Targets *Projection
}

func newUpdate(b bound) (*Update, error) {
	b.roots = slices.Clone(b.roots)
	slices.SortFunc(b.roots, func(x, y *node) int { return comparePaths(b.paths[x.args[0].slot], b.paths[y.args[0].slot]) })
	written := make([]path, len(b.roots))
	for i, action := range b.roots {
		written[i] = b.paths[action.args[0].slot]
	}
	targets, err := newProjection(written)
	return &Update{b, targets}, err
}

// assignment gives a path a value, or removes it if the value is absent.
type assignment struct {
	path  path
	value attr.Value
}

// Apply returns the updated item. Both it and the old one are sorted by name.
// Every operand, and every list index, refers to the item as it was.
func (u *Update) Apply(old attr.Item) (attr.Item, error) {
	const usualActions = 16
	assignments, assigned := make([]assignment, 0, usualActions), 0
	for _, action := range u.roots {
		target := u.paths[action.args[0].slot]
		value, err := u.outcome(action, target, old)
		if err != nil {
			return nil, err
		}
		assigned += value.Size()
		if assigned > attr.MaxItemSize {
			return nil, errTooLarge
		}
		if len(target)+depth(value)-1 > wire.MaxDepth {
			return nil, wire.ErrTooDeep
		}
		assignments = append(assignments, assignment{target, value})
	}
	updated, err := assignAttributes(old, assignments)
	if err == nil && updated.Size() > attr.MaxItemSize {
		err = errTooLarge
	}
	return updated, err
}

// assignAttributes merges sorted assignments into a sorted item.
func assignAttributes(old attr.Item, assignments []assignment) (attr.Item, error) {
	updated := make(attr.Item, 0, len(old)+len(assignments))
	for len(assignments) > 0 {
		a := attr.Attribute{Name: assignments[0].path[0].name}
		for ; len(old) > 0 && old[0].Name < a.Name; old = old[1:] {
			updated = append(updated, old[0])
		}
		if len(old) > 0 && old[0].Name == a.Name {
			a, old = old[0], old[1:]
		}
		alike := sharingStep(assignments, 0)
		var err error
		if a.Value, err = assign(a.Value, assignments[:alike], 1); err != nil {
			return nil, err
		}
		if a.Value.Exists() {
			updated = append(updated, a)
		}
		assignments = assignments[alike:]
	}
	return append(updated, old...), nil
}

// sharingStep counts the first assignments whose paths take the same step at a level.
func sharingStep(assignments []assignment, level int) int {
	n := 1
	for n < len(assignments) && assignments[n].path[level] == assignments[0].path[level] {
		n++
	}
	return n
}

func depth(v attr.Value) int {
	deepest := 0
	if v.Kind == attr.List || v.Kind == attr.Map {
		for _, element := range v.Elements {
			deepest = max(deepest, depth(element.Value))
		}
	}
	return deepest + 1
}

// assign returns a copy of v with the sorted assignments made, whose paths lead
// into v from the given level on.
func assign(v attr.Value, assignments []assignment, level int) (attr.Value, error) {
	first := &assignments[0]
	if len(first.path) == level {
		return first.value, nil
	}
	if v.Kind != first.path[level].container() {
		return v, errInvalidPath
	}
	elements := append(make(attr.Item, 0, len(v.Elements)+len(assignments)), v.Elements...)
	for len(assignments) > 0 {
		next, alike := assignments[0].path[level], sharingStep(assignments, level)
		at := next.find(v)
		if at < 0 {
			at, elements = len(elements), append(elements, attr.Attribute{Name: next.name})
		}
		var err error
		if elements[at].Value, err = assign(elements[at].Value, assignments[:alike], level+1); err != nil {
			return v, err
		}
		assignments = assignments[alike:]
	}
	v.Elements = slices.DeleteFunc(elements, func(a attr.Attribute) bool { return !a.Value.Exists() })
	return v, nil
}

// outcome returns what an action leaves in place of the current value.
func (u *Update) outcome(action *node, target path, old attr.Item) (attr.Value, error) {
	if action.op == opRemove {
		return attr.Value{}, nil
	}
	operand, err := u.evaluate(action.args[1], old)
	if err != nil || action.op == opSet {
		return operand, err
	}
	current := *target.get(old)
	switch {
	case action.op == opAdd && !current.Exists():
		return operand, nil
	case !current.Exists():
		return current, nil
	case current.Kind != operand.Kind:
		return current, errOperandType
	case current.Kind == attr.Number:
		return numberValue(number.Add(current.Data, operand.Data))
	case action.op == opAdd:
		current.Elements = slices.Concat(current.Elements, without(operand, current))
	default:
		current.Elements = without(current, operand)
		if len(current.Elements) == 0 {
			return attr.Value{}, nil
		}
	}
	return current, nil
}

// without returns the members of a set that another lacks.
func without(set, other attr.Value) attr.Item {
	excluded := make(map[string]bool, len(other.Elements))
	for _, member := range other.Elements {
		excluded[string(member.Value.Data)] = true
	}
	return slices.DeleteFunc(slices.Clone(set.Elements), func(member attr.Attribute) bool { return excluded[string(member.Value.Data)] })
}

func (u *Update) evaluate(n *node, old attr.Item) (attr.Value, error) {
	switch n.op {
	case opValue:
		return *u.value(n.slot), nil
	case opPath:
		if v := *u.paths[n.slot].get(old); v.Exists() {
			return v, nil
		}
		return attr.Value{}, errMissingOperand
	case opIfNotExists:
		if v := *u.paths[n.args[0].slot].get(old); v.Exists() {
			return v, nil
		}
		return u.evaluate(n.args[1], old)
	}
	a, err := u.evaluate(n.args[0], old)
	if err != nil {
		return a, err
	}
	b, err := u.evaluate(n.args[1], old)
	switch {
	case err != nil:
		return b, err
	case a.Kind != b.Kind || !slices.Contains(operandKinds[n.op], a.Kind):
		return a, errOperandType
	case n.op == opPlus:
		return numberValue(number.Add(a.Data, b.Data))
	case n.op == opMinus:
		return numberValue(number.Subtract(a.Data, b.Data))
	case len(a.Elements)+len(b.Elements) > attr.MaxItemSize:
		return a, errTooLarge
	default:
		return attr.Value{Kind: attr.List, Elements: slices.Concat(a.Elements, b.Elements)}, nil
	}
}

func numberValue(text []byte, err error) (attr.Value, error) {
	if err != nil {
		return attr.Value{}, wire.Invalid("%v", err)
	}
	return attr.Value{Kind: attr.Number, Data: text}, nil
}
