package expression

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// Condition is a test of one item.
type Condition struct{ bound }

func newCondition(b bound) (*Condition, error) { return &Condition{b}, nil }

// Reads reports whether the outcome depends on an attribute.
func (c *Condition) Reads(name string) bool { return mentions(c.paths, name) }

// Attributes yields the attributes that it reads.
func (c *Condition) Attributes(yield func(string) bool) { attributes(c.paths, yield) }

// Holds tests an item, which is nil if it does not exist.
func (c *Condition) Holds(item attr.Item) bool { return c.holds(c.roots[0], item) }

func (c *Condition) holds(n *node, item attr.Item) bool {
	switch n.op {
	case opAnd:
		return c.holds(n.args[0], item) && c.holds(n.args[1], item)
	case opOr:
		return c.holds(n.args[0], item) || c.holds(n.args[1], item)
	case opNot:
		return !c.holds(n.args[0], item)
	}
	left := c.operand(n.args[0], item)
	switch n.op {
	case opExists:
		return left.Exists()
	case opNotExists:
		return !left.Exists()
	case opBetween:
		return compare(opAtLeast, left, c.operand(n.args[1], item)) && compare(opAtMost, left, c.operand(n.args[2], item))
	case opIn:
		return slices.ContainsFunc(n.args[1:], func(choice *node) bool { return compare(opEqual, left, c.operand(choice, item)) })
	default:
		return compare(n.op, left, c.operand(n.args[1], item))
	}
}

// operand returns a pointer, since a filter that copied its values would spend most of its time on that.
func (c *Condition) operand(n *node, item attr.Item) *attr.Value {
	switch n.op {
	case opPath:
		return c.paths[n.slot].get(item)
	case opSize:
		v := c.operand(n.args[0], item)
		if !slices.Contains(operandKinds[opSize], v.Kind) {
			return &absent
		}
		return new(attr.N(strconv.Itoa(len(v.Data) + len(v.Elements))))
	default:
		return c.value(n.slot)
	}
}

// compare applies a test of two operands. With one absent, only <> holds.
func compare(op operator, a, b *attr.Value) bool {
	switch op {
	case opEqual:
		return a.Exists() && a.Equal(*b)
	case opNotEqual:
		return !compare(opEqual, a, b)
	case opType:
		return a.Exists() && b.Kind == attr.String && a.Kind.String() == string(b.Data)
	case opBeginsWith:
		return bothBytes(a, b) && bytes.HasPrefix(a.Data, b.Data)
	case opContains:
		return bothBytes(a, b) && bytes.Contains(a.Data, b.Data) ||
			a.Kind != attr.Map && slices.ContainsFunc(a.Elements, func(e attr.Attribute) bool { return e.Value.Equal(*b) })
	}
	if a.Kind != b.Kind || !slices.Contains(orderedKinds, a.Kind) {
		return false
	}
	switch order := attr.Compare(*a, *b); {
	case order < 0:
		return op == opLess || op == opAtMost
	case order > 0:
		return op == opGreater || op == opAtLeast
	default:
		return op == opAtMost || op == opAtLeast
	}
}

func bothBytes(a, b *attr.Value) bool {
	return a.Kind == b.Kind && (a.Kind == attr.String || a.Kind == attr.Binary)
}

// KeyTerm is what a Query asks of one key attribute. An absent end is unbounded.
type KeyTerm struct {
	Name      string
	Low, High attr.Value
	// Equal marks an equality, Exclusive a strict inequality, and Prefix
	// begins_with, for which both ends are the prefix.
	Equal, Exclusive, Prefix bool
}

var mirrored = map[operator]operator{opEqual: opEqual, opLess: opGreater, opAtMost: opAtLeast, opGreater: opLess, opAtLeast: opAtMost}

func newKeyTerms(b bound) ([]KeyTerm, error) { return b.appendKeyTerms(nil, b.roots[0]) }

func (b *bound) appendKeyTerms(terms []KeyTerm, n *node) ([]KeyTerm, error) {
	op, args := n.op, n.args
	if op == opAnd {
		terms, err := b.appendKeyTerms(terms, args[0])
		if err != nil {
			return nil, err
		}
		return b.appendKeyTerms(terms, args[1])
	}
	if mirror, ok := mirrored[op]; !ok && op != opBetween && op != opBeginsWith {
		return nil, fmt.Errorf("Invalid operator used in KeyConditionExpression: %s", op)
	} else if ok && args[0].op == opValue {
		op, args = mirror, []*node{args[1], args[0]}
	}
	if args[0].op != opPath || slices.ContainsFunc(args[1:], func(arg *node) bool { return arg.op != opValue }) {
		return nil, errors.New("Each condition must compare one key attribute with values")
	}
	key := b.paths[args[0].slot]
	if len(key) > 1 {
		return nil, errors.New("KeyConditionExpressions cannot have conditions on nested attributes")
	}
	if slices.ContainsFunc(terms, func(t KeyTerm) bool { return t.Name == key[0].name }) {
		return nil, errors.New("KeyConditionExpressions must only contain one condition per key")
	}
	term := KeyTerm{Name: key[0].name, Equal: op == opEqual, Exclusive: op == opLess || op == opGreater, Prefix: op == opBeginsWith}
	if op != opLess && op != opAtMost {
		term.Low = b.constant(args[1])
	}
	if op != opGreater && op != opAtLeast {
		term.High = b.constant(args[len(args)-1])
	}
	return append(terms, term), nil
}
