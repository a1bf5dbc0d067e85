package local

import (
	"math"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/local/ordered"
	"github.com/monosql/monosql/internal/dynamo/local/table"
	"github.com/monosql/monosql/internal/dynamo/local/wire"
)

const maxPageSize = megabyte

// The choices of Select.
const selectAll, selectProjected, selectSpecific, selectCount = "ALL_ATTRIBUTES", "ALL_PROJECTED_ATTRIBUTES", "SPECIFIC_ATTRIBUTES", "COUNT"

// page is one Query or Scan.
type page struct {
	target
	index *table.Index
	// fetches is set if a local index lacks something that is asked for, so that
	// each item comes from the table.
	fetches bool
	// partition is empty for a Scan.
	partition string
	// tested takes what the filter reads, and shown what is returned unless the projection is nested.
	tested, shown *wire.Selection
}

func (c *call) query() error {
	if !c.KeyCondition.Set && c.TableName.Set {
		return wire.Invalid("Either the KeyConditions or KeyConditionExpression parameter must be specified in the request.")
	}
	p, err := c.newPage()
	if err != nil {
		return err
	}
	span, err := p.index.Key.Span(p.exprs.KeyCondition)
	if err != nil {
		return err
	}
	if err := p.checkQueryFilter(); err != nil {
		return err
	}
	span.Descending, p.partition = c.Descending, table.Partition(span.Low)
	return c.read(p, span)
}

func (p *page) checkQueryFilter() error {
	if p.exprs.Filter == nil {
		return nil
	}
	for name := range p.exprs.Filter.Attributes {
		if p.index.Key.Has(name) {
			return wire.Invalid("Filter Expression can only contain non-primary key attributes: Primary key attribute: %s", name)
		}
		if !p.table.Projects(p.index, name) {
			return wire.InvalidParameter("Secondary index %s does not project one or more filter attributes: [%s]", p.index.Name, name)
		}
	}
	return nil
}

func (c *call) scan() error {
	segment, total := c.Segment, c.TotalSegments
	switch {
	case segment.Set && !total.Set:
		return wire.Invalid("The TotalSegments parameter is required but was not present in the request when Segment parameter is present")
	case total.Set && !segment.Set:
		return wire.Invalid("The Segment parameter is required but was not present in the request when parameter TotalSegments is present")
	case total.Set && segment.Value >= total.Value:
		return wire.Invalid("The Segment parameter is zero-based and must be less than parameter TotalSegments: Segment: %d is not less than TotalSegments: %d", segment.Value, total.Value)
	}
	p, err := c.newPage()
	if err != nil {
		return err
	}
	return c.read(p, table.Segment(segment.Value, max(total.Value, 1)))
}

func (c *call) newPage() (*page, error) {
	t, err := c.target(c.Request)
	if err != nil {
		return nil, err
	}
	p := &page{target: t, index: &t.table.Index}
	if c.IndexName.Set {
		p.index = t.table.Find(c.IndexName.Value)
		switch {
		case p.index == nil:
			return nil, wire.Invalid("The table does not have the specified index: %s", c.IndexName.Value)
		case p.index.Building():
			return nil, wire.Invalid("Cannot read from backfilling global secondary index: %s", p.index.Name)
		case p.index.Scope == table.Global && c.ConsistentRead:
			return nil, wire.Invalid("Consistent reads are not supported on global secondary indexes")
		}
	}
	if filter := p.exprs.Filter; filter != nil {
		p.tested = wire.Select(filter.Reads)
	}
	if projection := p.exprs.Projection; projection == nil {
		p.shown = wire.Select(nil)
	} else if !projection.Nested() {
		p.shown = wire.Select(projection.Includes)
	}
	return p, p.checkSelection()
}

func (p *page) checkSelection() error {
	global := p.index.Scope == table.Global
	switch selection := p.Select.Value; {
	case selection == selectSpecific && !p.Projection.Set:
		return wire.Invalid("Must specify the AttributesToGet or ProjectionExpression when choosing to get SPECIFIC_ATTRIBUTES")
	case p.Select.Set && selection != selectSpecific && p.Projection.Set:
		return wire.Invalid("Cannot specify the ProjectionExpression when choosing to get %s", selection)
	case selection == selectProjected && !p.IndexName.Set:
		return wire.Invalid("ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName")
	case p.index.Complete():
	case selection == selectAll && global:
		return wire.InvalidParameter("Select type ALL_ATTRIBUTES is not supported for global secondary index %s because its projection type is not ALL", p.index.Name)
	case selection == selectAll:
		p.fetches = true
	case p.Projection.Set:
		for name := range p.exprs.Projection.Attributes {
			p.fetches = p.fetches || !p.table.Projects(p.index, name)
			if p.fetches && global {
				return wire.InvalidParameter("Global secondary index %s does not project [%s]", p.index.Name, name)
			}
		}
	}
	return nil
}

func (c *call) read(p *page, span ordered.Span) (err error) {
	if c.StartKey != nil {
		if span, err = p.table.Items().After(p.index, span, c.StartKey); err != nil {
			return err
		}
	}
	limit := math.MaxInt
	if c.Limit.Set {
		limit = c.Limit.Value
	}
	if err := c.admit(p.charge(0)); err != nil {
		return err
	}
	return c.engine.store.View(func(r ordered.Reader) error {
		c.fill(p, c.faults.reader(r, p.index, c.ConsistentRead), span, limit)
		return nil
	})
}

func (p *page) charge(units float64) charge {
	return charge{p.table, p.index, p.partition, reading, units}
}

// fill reads one page. Like DynamoDB it does not look ahead, so a page that is
// full has a LastEvaluatedKey even if nothing follows.
func (c *call) fill(p *page, r ordered.Reader, span ordered.Span, limit int) {
	listed := c.Select.Value != selectCount
	if listed {
		c.out.Name("Items").Open('[')
	}
	var last wire.Record
	var scanned, matched, size int
	if cut := c.faults.pageLength(); cut == 0 && c.StartKey != nil {
		last = wire.NewRecord(c.StartKey)
	} else {
		r.Range(p.index.Space, span, func(_ string, entry []byte) bool {
			scanned, size = scanned+1, size+c.entrySize(p, r, entry)
			if record := c.accept(p, r, entry); record != nil {
				matched++
				if listed {
					p.show(c.out, record)
				}
			}
			if scanned >= min(limit, cut) || size >= maxPageSize {
				last = entry
			}
			return last == nil
		})
	}
	if listed {
		c.out.Close(']')
	}
	c.out.Name("Count").Int(matched)
	c.out.Name("ScannedCount").Int(scanned)
	if last != nil {
		last.Write(c.out.Name("LastEvaluatedKey"), func(name string) bool { return p.table.Locates(p.index, name) })
	}
	c.consume(p.charge(readUnits(size, c.ConsistentRead)))
}

func (p *page) show(out *attr.Writer, record wire.Record) {
	if p.shown != nil {
		p.shown.Write(out, record)
	} else {
		project(out, record, p.exprs.Projection)
	}
}

// entrySize is what an index's entry counts towards the size of a page.
func (c *call) entrySize(p *page, r ordered.Reader, entry wire.Record) int {
	if c.faults.WholeItemPages && !p.index.Complete() {
		return max(p.fetch(r, entry).Size(), entry.Size())
	}
	return entry.Size()
}

// fetch returns the table's item for an index's entry.
func (p *page) fetch(r ordered.Reader, entry wire.Record) wire.Record {
	place, _ := p.table.Key.Place(entry.Item(p.table.Key.Has)) // A stored key is valid.
	return r.Get(p.table.Space, place)
}

// accept returns the item for an index's entry, or nil if the filter rejects it.
func (c *call) accept(p *page, r ordered.Reader, record wire.Record) wire.Record {
	if p.fetches {
		record = p.fetch(r, record)
		c.consume(charge{p.table, &p.table.Index, p.partition, reading, readUnits(record.Size(), c.ConsistentRead)})
	}
	if filter := p.exprs.Filter; filter != nil && !filter.Holds(p.tested.Item(record)) {
		return nil
	}
	return record
}
