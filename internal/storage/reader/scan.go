package reader

import (
	"math"
	"sync/atomic"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/storage/kv"
)

const (
	// itemsPerSegment is how many items make another segment worth its request.
	itemsPerSegment = 1500
	maxSegments     = 32
	// segmentPage keeps the pages that all segments hold at once small.
	segmentPage = 256
	// drainedPage is for pages that are soon let go.
	drainedPage = 2400
	// segmentShare is how much of the memory budget pays for each segment, whose two pages can have a megabyte each.
	segmentShare = 4 << 20
	// firstSplit is how many ways a table of unknown size is split, once it proves to be more than a page.
	firstSplit = 16
	// onePage is about how many small items a page holds.
	onePage = 5000
	// samplePage is enough items of a large partition to judge how to split it.
	samplePage = 1000
)

// scanShape is how to split a table's next scan.
type scanShape struct {
	segments int
	// fewPartitions is set if the table has many pages in only a few partitions.
	fewPartitions bool
}

// scanner reads a whole table, in as many segments as its size deserves.
type scanner struct {
	*read
	fetcher *fetcher
	meter   store.Meter
	// met holds the ids of the rows that a first page gave before the table was split.
	met map[string]bool
	// probed is how many items that page had.
	probed int
	scanShape
	// items counts what has been read, unfinished the segments still reading, and occupied those that have had an item.
	items, unfinished, occupied atomic.Int64
}

func (r *read) newScanner(f *fetcher) *scanner {
	s := &scanner{read: r, fetcher: f}
	f.ctx = store.WithMeter(f.ctx, &s.meter)
	return s
}

func (s *scanner) start() Sequence {
	shape, _ := s.reader.shapes.Get(s.table.Physical)
	switch {
	case s.Limit > 0 || s.reader.store.Width(s.fetcher.ctx) == 1:
		return s.split(1)
	case shape.segments > 1 && !s.Tentative:
		s.fewPartitions = shape.fewPartitions && s.splitsPartitions(s.fetcher.ctx)
		return s.split(shape.segments)
	default:
		return s.probe()
	}
}

// probe reads one page, which is all that a small table has. A segment cannot
// start where that page ended, so the segments pass over its rows.
func (s *scanner) probe() Sequence {
	s.unfinished.Store(1)
	page, more, err := s.segment(kv.Range{Source: s.from}, math.MaxInt)(s.fetcher.ctx)
	if err != nil {
		return func() (*Row, error) { return nil, err }
	}
	if !more {
		return Of(page)
	}
	s.met = make(map[string]bool, len(page))
	for _, row := range page {
		if row.Item != nil {
			s.met[s.table.RefOf(row.Item).ID()] = true
		}
	}
	s.probed = int(s.items.Swap(0))
	s.occupied.Store(0)
	return then(Of(page), s.split(firstSplit))
}

func (s *scanner) split(segments int) Sequence {
	segments = min(segments, s.reader.store.Width(s.fetcher.ctx), s.mostSegments())
	keep := s.Versions
	if s.Current {
		keep = math.MaxInt
	} else if segments > 1 {
		keep = 0 // The table has far more rows than Versions.
	}
	s.segments = segments
	s.unfinished.Store(int64(segments))
	sources := make([]source, segments)
	for i := range sources {
		sources[i] = s.segment(kv.Range{Source: s.from, Segment: i, Segments: segments, Limit: s.firstLimit(segments)}, keep)
	}
	return interleave(s.fetcher.streams(sources, s.Limit == 0))
}

// mostSegments keeps the pages to a quarter of the budget.
func (s *scanner) mostSegments() int {
	return int(min(max(min(s.ahead, s.Memory.Limit()/2)/segmentShare, 2), maxSegments))
}

func (s *scanner) firstLimit(segments int) int {
	switch {
	case segments == 1:
		return s.Limit
	case s.Drained:
		return drainedPage * s.mostSegments() / segments
	default:
		return segmentPage * s.mostSegments() / segments
	}
}

// segment returns the source of one segment, whose first keep rows keep their items.
func (s *scanner) segment(request kv.Range, keep int) source {
	limit := request.Limit
	if s.fewPartitions {
		request.Limit = samplePage
	} else if s.Tentative && request.Segments > 1 {
		// The segments' first pages come to one between them.
		request.Limit = min(limit, 1+s.probed/request.Segments)
	}
	return (&segment{scanner: s, request: request, limit: limit, keep: keep}).page
}

// finish notes what the scan has shown of the table.
func (s *scanner) finish() {
	items, partitions := int(s.items.Load()), 0
	if s.probed > 0 {
		// Few items can be many pages.
		items = max(items, items/s.probed*onePage)
	}
	if occupied := int(s.occupied.Load()); 0 < occupied && 2*occupied <= s.segments {
		partitions = occupied // A segment has whole partitions, so a table of few fills few.
	}
	s.noteShape(items, partitions)
	s.reader.noteSize(s.Table, notedSize{Size: s.sizeSoFar(), scanned: true})
}

// abandon notes how far a scan has got, if it is closed before its end.
func (s *scanner) abandon() {
	if s.unfinished.Load() > 0 {
		size := s.sizeSoFar()
		size.AtLeast = true
		s.reader.noteSize(s.Table, notedSize{Size: size})
	}
}

func (s *scanner) sizeSoFar() schema.Size {
	size := schema.Size{Rows: float64(s.items.Load()), Units: s.meter.Usage().ReadUnits}
	if s.from.Eventual {
		size.Units *= 2
	}
	return size
}

// noteShape remembers how to split the table's next scan. Partitions is zero unless they are known to be few.
func (r *read) noteShape(items, partitions int) {
	shape := scanShape{segments: 1}
	if items > onePage {
		shape.segments = min(items/itemsPerSegment, maxSegments)
	}
	if partitions > 0 {
		shape = scanShape{segments: min(shape.segments, 2*partitions), fewPartitions: items/partitions > onePage}
	}
	r.reader.shapes.Add(r.table.Physical, shape)
}
