package exec

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
)

// spanCache keeps the rows of each span that a read with varying keys has fetched.
type spanCache struct {
	tables *tableReader
	// capacity is how many bytes the cache keeps from one batch to the next.
	capacity int64
	node     *planner.Read
	spans    map[string]*cachedSpan
	bytes    int64
	peak     memory.Peak
	// missing are the spans to fetch next, and want is how much of each.
	missing []*cachedSpan
	want    demand
	key     []byte
}

type cachedSpan struct {
	span  value.Span
	rows  []value.Row
	state spanState
}

type spanState uint8

const (
	unknown spanState = iota
	missing
	present
	// tooLarge spans are streamed each time that they are needed.
	tooLarge
)

// find returns the rows of some spans, if it has them all. If note is set, it adds
// those that it lacks to the ones to fetch.
func (c *spanCache) find(spans []value.Span, want demand, note bool) (rows []value.Row, found bool) {
	found = true
	for _, span := range spans {
		c.key = appendSpan(c.key[:0], span)
		f := c.spans[string(c.key)]
		if f == nil {
			if !note {
				return nil, false
			}
			f = entry(&c.spans, string(c.key))
			span.Equal = slices.Clone(span.Equal)
			f.span, c.bytes = span, c.bytes+int64(len(c.key)+memory.RowBytes(span.Equal)+2*memory.EntryBytes)
		}
		if f.state == unknown && note {
			f.state, c.missing, c.want = missing, append(c.missing, f), want
		}
		found = found && f.state == present
		if len(spans) == 1 {
			return f.rows, found
		}
		rows = append(rows, f.rows...)
	}
	return rows, found
}

func appendSpan(key []byte, span value.Span) []byte {
	key = appendExact(key, span.Equal)
	for _, bound := range [...]*value.Bound{span.Low, span.High} {
		switch {
		case bound == nil:
			key = append(key, 'o')
		case bound.Partial:
			key = appendExact(append(key, 'p'), bound.Values)
		case bound.Exclusive:
			key = appendExact(append(key, 'x'), bound.Values)
		default:
			key = appendExact(append(key, 'i'), bound.Values)
		}
	}
	return key
}

func appendExact(key []byte, values value.Row) []byte {
	key = binary.AppendUvarint(key, uint64(len(values)))
	for _, v := range values {
		key = appendBytes(key, v)
	}
	return key
}

// fetch reads the missing spans together, until the cache is full.
func (c *spanCache) fetch() error {
	if len(c.missing) == 0 {
		return nil
	}
	defer c.forget()
	defer c.tables.run.profile.addTimeSince(c.node, time.Now())
	copies := &c.tables.run.copies
	if copied, err := copies.insteadOfLookups(c.node, len(c.missing)); copied != nil || err != nil {
		c.spans, c.bytes = nil, 0
		return err
	}
	spans := make([]value.Span, len(c.missing))
	for i, f := range c.missing {
		spans[i] = f.span
	}
	read := c.tables.request(c.node, spans, c.want)
	read.Limit = 0
	var meter store.Meter
	cursor, err := c.tables.dataOf(c.node).Read(store.WithMeter(c.tables.contextOf(c.node, c.node), &meter), read)
	if err != nil {
		return err
	}
	defer func() { copies.noteLookups(c.node, len(spans), meter.Usage()) }()
	defer cursor.Close()
	return c.fill(cursor)
}

func (c *spanCache) fill(cursor *storage.Cursor) error {
	done := 0
	for {
		row, err := cursor.Next()
		if err != nil {
			return err
		}
		reached := len(c.missing)
		if row != nil {
			reached = cursor.Span()
		}
		for ; done < reached; done++ {
			c.missing[done].state = present
		}
		if row == nil {
			return nil
		}
		f := c.missing[reached]
		f.rows, c.bytes = append(f.rows, row), c.bytes+int64(memory.RowBytes(row))
		if err := c.peak.Reach(c.tables.run.memory, c.bytes); err != nil {
			return err
		}
		if c.full() {
			if reached == 0 {
				f.state, f.rows = tooLarge, nil
			}
			return nil
		}
	}
}

// forget drops the spans that are still to be fetched.
func (c *spanCache) forget() {
	for _, f := range c.missing {
		if f.state == missing {
			f.state, f.rows = unknown, nil
		}
	}
	c.missing = c.missing[:0]
}

// full reports whether the last fetch stopped early.
func (c *spanCache) full() bool { return c.bytes > 2*c.capacity }

// makeRoom starts the cache over if the next batch might not fit.
func (c *spanCache) makeRoom() {
	if c.bytes > c.capacity && len(c.missing) == 0 {
		clear(c.spans)
		c.bytes = 0
	}
}
