package exec

import (
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/prefilter"
	"github.com/monosql/monosql/internal/storage/reader"
)

// mayPrefilter is false in a transaction, which must know of the rows that it rejects.
func (t *tableReader) mayPrefilter(n *planner.Read) bool {
	return n.Prefilters != nil && !t.tracks(n)
}

// prefilterOf returns the filter to send with a read, or nil.
func (t *tableReader) prefilterOf(n *planner.Read) *reader.Filter {
	if !t.mayPrefilter(n) {
		return nil
	}
	table, err := t.dataOf(n).Table(n.Table)
	if err != nil {
		return nil // The read reports it.
	}
	expression, _ := prefilter.Of(n, table.Layout, t.run.env)
	return reader.NewFilter(expression)
}

// describePrefilter returns what EXPLAIN adds to the line of a read that sends a filter.
func (t *tableReader) describePrefilter(node planner.Node) string {
	n, ok := node.(*planner.Read)
	if !ok || !t.mayPrefilter(n) || t.run.profile.usedCopy(n) || t.run.profile == nil && n.Index == nil && t.run.copies.isReadAgain(n) {
		return ""
	}
	return prefilter.Describe(n, t.run.env)
}
