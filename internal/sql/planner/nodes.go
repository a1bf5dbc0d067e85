package planner

import (
	"cmp"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/expr"
)

type leaf struct{}

// Inputs implements Node.
func (leaf) Inputs() []Node { return nil }

type unary struct{ Input Node }

// Inputs implements Node.
func (u unary) Inputs() []Node { return []Node{u.Input} }

// Single yields its base, or one row of NULLs if it has none.
type Single struct {
	leaf

	Width int
}

// Describe implements Node.
func (*Single) Describe() string { return "One row" }

// ReadVirtual yields the rows of a table that is computed.
type ReadVirtual struct {
	leaf

	Virtual *Virtual
	Place   Place
	// Used says of each column whether the statement names it.
	Used []bool
	// Equal has what some columns must equal, by their names.
	Equal map[string]expr.Expr
	// Like has the LIKE that some columns must pass, as expr.NewLike makes it.
	Like map[string]expr.Expr
}

// Describe implements Node.
func (n *ReadVirtual) Describe() string { return "Catalog " + n.Virtual.Name }

// Derived yields the rows of a query as a table of the block. The query finds the base in Frame.
type Derived struct {
	unary

	Name  string
	Frame int
	Place Place
}

// Describe implements Node.
func (n *Derived) Describe() string {
	if n.Name == "" {
		return "Result"
	}
	return "Derived " + n.Name
}

// Shared keeps its input's rows for all its readers.
type Shared struct{ unary }

// Describe implements Node.
func (*Shared) Describe() string { return "Shared rows" }

// Materialize reads all its input before it yields a row, so that its reader sees the last value of each variable that the input assigns.
type Materialize struct{ unary }

// Describe implements Node.
func (*Materialize) Describe() string { return "Materialize" }

// Recursive yields the rows of Anchor, and then those of Step for as long as there are any.
type Recursive struct {
	Name         string
	Anchor, Step Node
	Columns      []Column
	// Frame is where Step's LastRound finds the rows. Its one slot tells rounds apart.
	Frame int
	// Distinct reads each column, if no row may repeat.
	Distinct []expr.Expr
	// Strict refuses a value that does not fit its column.
	Strict bool
}

// Describe implements Node.
func (n *Recursive) Describe() string { return "Recursive " + n.Name }

// Inputs implements Node.
func (n *Recursive) Inputs() []Node { return []Node{n.Anchor, n.Step} }

// LastRound yields the rows that the last round of a Recursive did.
type LastRound struct {
	leaf

	Name  string
	Frame int
	Place Place
}

// Describe implements Node.
func (n *LastRound) Describe() string { return "Last round of " + n.Name }

// Filter yields the rows for which all its conditions hold.
type Filter struct {
	unary

	Conditions []*Scalar
}

// Describe implements Node.
func (n *Filter) Describe() string { return "Filter " + conjuncts(n.Conditions) }

func conjuncts(conditions []*Scalar) string {
	return list(conditions, " and ", func(c *Scalar) string {
		if len(conditions) > 1 && len(appendDisjuncts(nil, c.syntax)) > 1 {
			return "(" + c.String() + ")"
		}
		return c.String()
	})
}

// OneTimeFilter opens its input only if its conditions, which read none of its columns, hold.
type OneTimeFilter struct {
	unary

	Conditions []*Scalar
}

// Describe implements Node.
func (n *OneTimeFilter) Describe() string { return "Only if " + conjuncts(n.Conditions) }

// Join opens Right on each row of Left.
type Join struct {
	Left, Right Node
	// Outer yields a row of Left for which Right has none.
	Outer bool
	// Once is set if Left has at most one row.
	Once bool
}

// Describe implements Node.
func (n *Join) Describe() string {
	if n.Outer {
		return "Left join"
	}
	return "Join"
}

// Inputs implements Node.
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// BatchLookup yields its input's rows unchanged, in batches. Before each batch it
// fetches together the keys that opening Right, or evaluating Values, will look up.
type BatchLookup struct {
	unary

	Right  Node
	Values []expr.Expr
}

// Describe implements Node.
func (n *BatchLookup) Describe() string {
	if n.Right == nil {
		return "Batch the keys of subqueries"
	}
	return "Batch the keys of the join"
}

// Hash keeps its input's rows, and yields those that match its base.
type Hash struct {
	unary

	Place Place
	// Keys compare a kept row, on their left, with the base.
	Keys []expr.Comparison
	// Varies lists the values on which the input depends. It is read once for each set of them.
	Varies []Ref

	conditions []*Scalar
}

// Describe implements Node.
func (n *Hash) Describe() string {
	if n.Keys == nil {
		return "Keep rows"
	}
	return "Hash " + conjuncts(n.conditions)
}

// Project yields the values of a select list.
type Project struct {
	unary

	Values []expr.Expr
}

// Describe implements Node. It is empty, since EXPLAIN leaves the node out.
func (*Project) Describe() string { return "" }

// Computed is a value that an operator stores in its rows.
type Computed struct {
	Value *Scalar
	Slot  int
}

func (c Computed) String() string { return c.Value.String() }

// Compute widens each row and stores some values in it.
type Compute struct {
	unary

	Values []Computed
	Width  int
}

// Describe implements Node.
func (n *Compute) Describe() string { return "Compute " + list(n.Values, ", ", Computed.String) }

// AggregateCall is one use of an aggregate function.
type AggregateCall struct {
	Function *expr.Aggregate
	Slot     int

	result *Scalar
	// column is set if the argument is just a column.
	column *field
}

// Aggregate yields the first row of each group, widened, with its keys and aggregates.
type Aggregate struct {
	unary

	Keys  []Computed
	Calls []*AggregateCall
	Width int
	// Streaming is set if the rows of a group come together.
	Streaming bool
	// Rollup adds a group for each prefix of the keys, and stores its length in LevelSlot.
	Rollup    bool
	LevelSlot int
}

// Describe implements Node.
func (n *Aggregate) Describe() string {
	text := "Aggregate"
	if n.Calls != nil {
		text += " " + list(n.Calls, ", ", func(c *AggregateCall) string { return c.result.String() })
	}
	if len(n.Keys) > 0 {
		text += " by " + list(n.Keys, ", ", Computed.String)
	}
	switch {
	case n.Rollup:
		text += " with rollup"
	case n.Streaming:
		text += ", streaming"
	}
	return text
}

// ShowsOrder reports whether the order of the input can change the result, or that of its groups.
func (n *Aggregate) ShowsOrder() bool {
	return len(n.Keys) > 0 || slices.ContainsFunc(n.Calls, func(c *AggregateCall) bool {
		switch c.result.syntax.(type) {
		case *sqlparser.GroupConcatExpr, *sqlparser.JSONArrayAgg, *sqlparser.JSONObjectAgg:
			return true
		}
		return false
	})
}

// Count yields one row, whose Slots hold how many rows Read has. DynamoDB counts them.
type Count struct {
	leaf

	Read  *Read
	Slots []int
	Width int
}

// Describe implements Node.
func (n *Count) Describe() string { return "Count by " + n.Read.Describe() }

// Distinct yields the first of the rows that agree in Keys.
type Distinct struct {
	unary

	Keys []expr.Expr
}

// Describe implements Node.
func (*Distinct) Describe() string { return "Distinct" }

// Concat yields the rows of each part in turn.
type Concat struct{ Parts []Node }

// Describe implements Node.
func (*Concat) Describe() string { return "Union all" }

// Inputs implements Node.
func (n *Concat) Inputs() []Node { return n.Parts }

// SortKey is an entry of ORDER BY.
type SortKey struct {
	Value      *Scalar
	Descending bool
}

func (k SortKey) String() string {
	if k.Descending {
		return k.Value.String() + " desc"
	}
	return k.Value.String()
}

func sortValues(keys []SortKey) []*Scalar {
	return mapped(keys, func(k SortKey) *Scalar { return k.Value })
}

// Sort orders its input, and leaves ties as they came. Under a Limit it keeps only the first rows.
type Sort struct {
	unary

	Keys []SortKey
	// Kept, unless it is nil, lists in order the only slots that are read after the sort.
	Kept []int
}

// Describe implements Node.
func (n *Sort) Describe() string { return "Sort " + list(n.Keys, ", ", SortKey.String) }

// Limit yields some of its input's rows, and reads no further.
type Limit struct {
	unary

	expr.Limit
	// KeyOrder is set if a scan's first rows are those of its primary key, even if all must be read to find them.
	KeyOrder bool
	// Outermost is set for the statement's own, whose offset FOUND_ROWS() includes.
	Outermost bool

	// text is the clause's operands, for EXPLAIN. It is empty for a limit of 1 that the planner added.
	text string
}

// Describe implements Node.
func (n *Limit) Describe() string { return "Limit " + cmp.Or(n.text, "1") }

// Explain yields a line for each operator of its input. With Analyze, it runs them first.
type Explain struct {
	unary

	Analyze bool
	// Format can have it yield a table of reads or one document instead.
	Format ExplainFormat
}

// Describe implements Node.
func (*Explain) Describe() string { return "Explain" }
