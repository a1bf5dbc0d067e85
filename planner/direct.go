package planner

// Direct is a write of one row that needs no read.
type Direct struct{}
