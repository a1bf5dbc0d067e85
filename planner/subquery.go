package planner

// Subquery is a query that an expression evaluates.
type Subquery struct {
	Root Node
}
