package exec

import (
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// demand is how many rows an operator's reader wants.
type demand struct {
	// rows is zero if the reader wants all the rows.
	rows int
	// exact is set if the reader will certainly take no more than that.
	exact bool
	// drained is set if the reader takes all the rows at once and keeps few.
	drained bool
	order   scanOrder
	// transient is set if the reader is done with each row before it takes the next, so that one row can be reused.
	transient bool
	// ownsBase is set if nothing needs the base afterwards, so that a transient row can be made in it.
	ownsBase bool
}

// mayDrain reports whether the memory budget has room for the larger pages of a drained scan.
func (r *run) mayDrain() bool { return r.memory.Limit() >= 128<<20 }

func atMost(rows int) demand { return demand{rows: rows, exact: true} }

// roughly is the demand on the input of an operator that may drop rows.
func (d demand) roughly() demand {
	d.exact = false
	return d
}

// openOperator opens the iterator of a plan's node.
func openOperator(r *run, node planner.Node, base value.Row, want demand) (Rows, error) {
	switch node.(type) {
	case *planner.Read, *planner.Hash, *planner.Filter:
	case *planner.Join, *planner.Project, *planner.BatchLookup, *planner.Sort:
		want.ownsBase = false
	default:
		want.transient, want.ownsBase = false, false // The operator may keep the rows of its input.
	}
	switch n := node.(type) {
	case *planner.Read:
		return r.tables.read(n, base, want, pushdown{})
	case *planner.IndexUnion:
		return openIndexUnion(r, n, base, want), nil
	case *planner.Count:
		return r.tables.count(n)
	case *planner.ReadVirtual:
		return openVirtual(r, n, base)
	case *planner.JSONTable:
		return openJSONTable(r, n)
	case *planner.Single:
		return rowsOf([]value.Row{widened(base, n.Width)}), nil
	case *planner.Derived:
		return openDerived(r, n, base, want)
	case *planner.Shared:
		return openShared(r, n)
	case *planner.Materialize:
		return openMaterialize(r, n)
	case *planner.Recursive:
		return openRecursive(r, n, want), nil
	case *planner.LastRound:
		return placed(want, rowsOf(r.recursions.lastRounds[n.Frame]), base, n.Place), nil
	case *planner.OneTimeFilter:
		return openOneTimeFilter(r, n, base, want)
	case *planner.Filter:
		return openFilter(r, n, base, want)
	case *planner.BatchLookup:
		return openBatchLookup(r, n, base, want)
	case *planner.Join:
		return openJoin(r, n, base, want)
	case *planner.Hash:
		return openHash(r, n, base, want)
	case *planner.Aggregate:
		return openAggregate(r, n, want)
	case *planner.Window:
		return openWindow(r, n)
	case *planner.Compute:
		return openCompute(r, n, want)
	case *planner.Distinct:
		return openDistinct(r, n, want)
	case *planner.CountAll:
		return openCountAll(r, n, want)
	case *planner.Sort:
		return openSort(r, n, want)
	case *planner.Limit:
		return openLimit(r, n, want)
	case *planner.Project:
		return openProject(r, n, want)
	case *planner.Concat:
		return openConcat(r, n.Parts, nil, want), nil
	case *planner.CompareSets:
		return openCompareSets(r, n, want)
	case *planner.Explain:
		return openExplain(r, n, want)
	}
	return nil, sqlerr.Internal.New("monosql: %s yields no rows", node.Describe())
}
