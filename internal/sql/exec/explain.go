package exec

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/table"
)

func openExplain(r *run, n *planner.Explain, want demand) (Rows, error) {
	if n.Format == planner.ExplainTraditional {
		return rowsOf(r.plan.Table(n.Input)), nil
	}
	if n.Analyze {
		r.profile = &profile{nodes: map[planner.Node]*nodeProfile{}}
		if err := r.each(n.Input, nil, want, func(value.Row) error { return nil }); err != nil {
			return nil, err
		}
	}
	steps := r.plan.Steps(n.Input, func(node planner.Node) planner.Annotation {
		if planner.IsWrite(n.Input) {
			return planner.Annotation{Notes: prices(node)}
		}
		return planner.Annotation{Suffix: r.tables.describePrefilter(node) + r.copies.describe(node) + r.profile.describe(node)}
	})
	lines := steps.Lines()
	if n.Format == planner.ExplainJSON {
		var document strings.Builder
		encoder := json.NewEncoder(&document)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(steps); err != nil {
			return nil, err
		}
		lines = []string{strings.TrimSpace(document.String())}
	}
	var rows []value.Row
	for _, line := range lines {
		rows = append(rows, value.Row{sqltypes.MakeTrusted(sqltypes.Text, []byte(line))})
	}
	return rowsOf(rows), nil
}

// prices says what a row costs in each table that a node writes.
func prices(node planner.Node) (lines []string) {
	add := func(rows string, price table.Price) {
		lines = append(lines, fmt.Sprintf("For each row of %s, up to %s", rows, price))
	}
	for t, price := range Prices(node) {
		add(t.Name, price)
	}
	if n, ok := node.(*planner.Insert); ok && len(n.Assignments) > 0 {
		add(n.Table.Name+" that exists", updatePrice(n.Target))
	}
	return lines
}

// Prices yields each table that a node writes, with the price of a row. That of an INSERT is for a new row.
func Prices(node planner.Node) iter.Seq2[*schema.Table, table.Price] {
	var targets []planner.Target
	price := updatePrice
	switch n := node.(type) {
	case *planner.Insert:
		targets, price = []planner.Target{n.Target}, func(t planner.Target) table.Price { return table.InsertPrice(t.Table) }
	case *planner.Update:
		targets = n.Targets
	case *planner.Delete:
		targets, price = n.Targets, func(t planner.Target) table.Price { return table.DeletePrice(t.Table) }
	}
	return func(yield func(*schema.Table, table.Price) bool) {
		for _, target := range targets {
			if !yield(target.Table, price(target)) {
				return
			}
		}
	}
}

func updatePrice(target planner.Target) table.Price {
	var assigned []int
	for _, a := range target.Assignments {
		assigned = append(assigned, a.Column)
	}
	return table.UpdatePrice(target.Table, assigned)
}
