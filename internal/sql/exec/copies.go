package exec

import (
	"math"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// copyShare is the part of the memory budget that a statement's copies may fill together.
const copyShare = 4

// copies decides, while a query runs, which tables to scan once into memory: those that it would
// otherwise scan again, and those whose lookups are about to cost more than a scan.
type copies struct {
	tables *tableReader
	uses   map[*schema.Table]*tableUse
	memory *memory.Account
	scans  openScans
}

// tableUse is how a statement has used one table so far.
type tableUse struct {
	// spent is what the lookups of some keys have cost.
	spent, keys float64
	// loading is set while a scan waits for more lookups to justify the rest of it, and copied once it has ended.
	loading *loading
	copied  *tableCopy
	// uncopyable is set if there is no room for a copy, or no right to scan.
	uncopyable bool
}

// loading is a scan into a copy.
type loading struct {
	into   *tableCopy
	scan   Rows
	meter  store.Meter
	memory *memory.Account
}

// mayServe reports whether a read could take its rows from a copy. Those of a transaction must each be tracked.
func (c *copies) mayServe(n *planner.Read) bool {
	plan := c.tables.run.plan
	return plan.AllowScan && !plan.Writes() && !n.Table.Temporary && n.MergeFrom == 0 && !n.Lock.Locks() && !c.tables.tracks(n)
}

// of returns the copy that serves a read, or nil.
func (c *copies) of(n *planner.Read) *tableCopy {
	if use := c.uses[n.Table]; use != nil && n.MergeFrom == 0 && !n.Lock.Locks() {
		return use.copied
	}
	return nil
}

// serveSubqueries reports whether copies answer all the reads of subqueries whose keys vary.
func (c *copies) serveSubqueries() bool {
	var lacksCopy func(planner.Node) bool
	lacksCopy = func(node planner.Node) bool {
		if n, ok := node.(*planner.Read); ok {
			return n.Varies != nil && c.of(n) == nil
		}
		_, shared := node.(*planner.Shared)
		return !shared && slices.ContainsFunc(node.Inputs(), lacksCopy)
	}
	return c.uses != nil && !slices.ContainsFunc(c.tables.run.plan.Subqueries, func(s *planner.Subquery) bool { return lacksCopy(s.Root) })
}

// noteLookups adds to a table's account what some of its keys have cost.
func (c *copies) noteLookups(n *planner.Read, keys int, usage store.Usage) {
	use := entry(&c.uses, n.Table)
	use.spent += c.unitsOf(usage) + planner.RequestCost*float64(usage.Requests)
	use.keys += float64(keys)
}

// unitsOf returns what some requests would have cost if they were strongly consistent, as sizes are.
func (c *copies) unitsOf(usage store.Usage) float64 {
	if c.tables.eventual {
		return 2 * usage.ReadUnits
	}
	return usage.ReadUnits
}

func (c *copies) sizeOf(t *schema.Table) schema.Size { return c.tables.data.Size(c.tables.run.ctx, t) }

// insteadOfLookups returns a copy of a table, if a scan costs less than some keys and those that are likely to follow them.
// The table's size may be wrong, so the scan goes on only for as long as that holds.
func (c *copies) insteadOfLookups(n *planner.Read, keys int) (*tableCopy, error) {
	if copied := c.of(n); copied != nil || !c.mayServe(n) {
		return copied, nil
	}
	// A query of a few rows shows them as of one moment, which a scan's rows would be too many for.
	if !c.tables.eventual && !c.tables.data.HasReadMany() {
		return nil, nil
	}
	use := entry(&c.uses, n.Table)
	pending := use.costOfKey(n) * float64(keys)
	// Trying a scan wastes at least a page, which only a scan far larger can afford before the lookups have cost as much.
	early := use.spent+pending < planner.PageCost
	if use.uncopyable || early && c.trifle() < planner.PageCost {
		return nil, nil
	}
	avoidable, size := pending+c.costAhead(use.spent, pending), c.sizeOf(n.Table)
	if size.AtLeast {
		size.Units *= 2
	}
	if early {
		if avoidable < planner.PageCost || size.Units > c.trifle() {
			return nil, nil
		}
		avoidable = min(avoidable, size.Units)
	}
	if use.loading == nil && avoidable < size.Units {
		return nil, nil
	}
	const growth = 1.25
	unkept, err := c.load(n, size.AtLeast || size.Units < 4*planner.PageCost, max(avoidable, growth*size.Units, planner.PageCost))
	if unkept != nil {
		unkept.Close()
	}
	if sqlerr.TableDenied.Matches(err) {
		return nil, nil // The role may look keys up, but not scan.
	}
	return use.copied, err
}

// trifle returns how many units are little beside the scan whose rows are being joined, if there is one.
func (c *copies) trifle() float64 {
	const share = 8
	if len(c.scans) == 0 {
		return 0
	}
	return c.sizeOf(c.scans[len(c.scans)-1].table).Units / share
}

func (u *tableUse) costOfKey(n *planner.Read) float64 {
	if u.keys == 0 {
		return n.CostOfKey()
	}
	return u.spent / u.keys
}

// costAhead guesses what a table's later lookups will cost. With no scan to tell, it is as much again as has been spent.
func (c *copies) costAhead(spent, pending float64) float64 {
	if len(c.scans) == 0 {
		return spent
	}
	scan := c.scans[len(c.scans)-1]
	size := c.sizeOf(scan.table)
	share, known := scan.shareTaken(size)
	if !known {
		return spent
	}
	// The later keys may only repeat these, so the guess stays near what the statement is sure to spend.
	const most = 4
	return min((spent+pending)*(1-share)/share, most*(spent+pending)+2*size.Units)
}

// insteadOfScan returns a table's rows by way of a copy, if there is one or the statement may need the table again. Otherwise it returns nil.
func (c *copies) insteadOfScan(n *planner.Read, want demand) (rows Rows, err error) {
	if c.of(n) == nil && want.rows == 0 && c.isReadAgain(n) {
		rows, err = c.load(n, false, math.Inf(1))
	}
	if copied := c.of(n); copied != nil {
		c.tables.run.profile.noteCopy(n)
		return copied.all(want.transient), nil
	}
	return rows, err
}

func (c *copies) isReadAgain(n *planner.Read) bool {
	needsAll := func(other *planner.Read) bool { return other != n && (other.Index == nil || other.Varies != nil) }
	return c.mayServe(n) && slices.ContainsFunc(c.tables.run.plan.ReadsOf(n.Table), needsAll) && !entry(&c.uses, n.Table).uncopyable
}

// load scans on into a table's copy, until that is whole or has cost some units. If it
// outgrows the memory that copies may have, load returns its rows followed by the others.
func (c *copies) load(n *planner.Read, tentative bool, mostUnits float64) (unkept Rows, err error) {
	use := entry(&c.uses, n.Table)
	if use.loading == nil {
		if use.loading, err = c.startLoading(n, tentative); err != nil {
			return nil, err
		}
	}
	l := use.loading
	for rows := 0; rows%64 != 0 || c.unitsOf(l.meter.Usage()) <= mostUnits; rows++ {
		row, err := l.scan.Next()
		if row == nil && err == nil {
			l.scan.Close()
			use.loading, use.copied = nil, l.into
			return nil, nil
		}
		if err == nil {
			l.into.add(row)
		}
		if err != nil || !c.afford(l.memory, l.into.bytes()) {
			l.memory.Release()
			use.loading, use.uncopyable = nil, true
			if err != nil {
				l.scan.Close()
				return nil, err
			}
			kept := transform(l.scan, func(row value.Row) (value.Row, error) { return slices.Clone(row), nil })
			return followedBy(l.into.all(false), kept), nil
		}
	}
	return nil, nil
}

func (c *copies) startLoading(n *planner.Read, tentative bool) (*loading, error) {
	t := c.tables
	if c.memory == nil {
		c.memory = t.run.memory.For("copies of tables")
	}
	l := &loading{into: newTableCopy(t.run.plan.ReadsOf(n.Table)), memory: c.memory.For("a copy of a table")}
	request := t.request(n, nil, demand{drained: true})
	request.Columns, request.Tentative, request.Transient = l.into.columns, tentative, true
	scan, err := t.data.Read(store.WithMeter(t.contextOf(n, n), &l.meter), request)
	if err != nil {
		return nil, err
	}
	l.scan = scan
	return l, nil
}

// afford has a copy's account hold some bytes, and reports whether there is room for them.
func (c *copies) afford(held *memory.Account, bytes int) bool {
	more := bytes - int(held.Held())
	return more == 0 || c.memory.Held()+int64(more) <= min(c.memory.Limit()/copyShare, math.MaxInt32) && held.Vacant(more) && held.Grow(more) == nil
}

// close stops the scans that are still waiting.
func (c *copies) close() {
	for _, use := range c.uses {
		if use.loading != nil {
			use.loading.scan.Close()
			use.loading = nil
		}
	}
}

// describe returns what EXPLAIN adds to the line of a read that may turn to a scan, or that has.
func (c *copies) describe(node planner.Node) string {
	n, ok := node.(*planner.Read)
	profile := c.tables.run.profile
	switch {
	case !ok || !c.mayServe(n):
		return ""
	case profile.usedCopy(n):
		return ", from a Scan into memory"
	case profile == nil && (n.MayHaveManyKeys() || n.MayBeWide()):
		return ", or Scan if that costs less"
	default:
		return ""
	}
}
