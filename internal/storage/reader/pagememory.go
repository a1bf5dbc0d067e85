package reader

import (
	"context"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/memory"
)

const (
	// pageBytes is about what a full page of a Query takes, as a reply and then as rows.
	pageBytes = 2 << 20
	// leastAhead is the budget for reading ahead on a server that has no memory to spare.
	leastAhead = 1 << 20
)

// pageMemory counts a read's pages against a server's memory. Their sizes are not known until they come. So a read
// fans out only as far as there is memory for full pages, and then waits if those that it gets take more.
type pageMemory struct {
	account *memory.Account
	// held is the bytes of the pages that the streams are on.
	held int64
	peak memory.Peak
}

// borrowPages returns nil if there is no server's memory to count against. It may narrow the read and its fetcher.
func (r *read) borrowPages(f *fetcher) (*pageMemory, error) {
	if !r.Memory.Bounded() || len(r.Spans) == 1 && !r.IsRange(0) {
		return nil, nil
	}
	m := &pageMemory{account: r.Memory}
	least, most, perRequest := r.memoryWanted(f.ctx)
	if err := m.peak.Reach(m.account, least); err != nil {
		return nil, err
	}
	if got := m.peak.ReachIfVacant(m.account, most); got < most {
		r.ahead = min(r.ahead, max(got, leastAhead))
		if perRequest > 0 {
			f.ctx = store.WithWidth(f.ctx, int(max(got/perRequest, 1)))
		}
	}
	return m, nil
}

// memoryWanted returns what the read cannot start without, what it could have in flight, and
// how much of that each of its Queries or segments could take. It is zero if it sends no two at once.
func (r *read) memoryWanted(ctx context.Context) (least, most, perRequest int64) {
	if r.Index == nil {
		if r.Limit > 0 {
			return 0, 0, 0
		}
		most = min(r.ahead, maxSegments*segmentShare)
		if size, known := r.reader.sizes.Get(r.Table.Physical); known && size.Units > 0 && !size.AtLeast {
			most = min(most, 2*int64(size.Units)*readUnitBytes)
		}
		return min(most, segmentShare), most, segmentShare
	}
	var ranges, keys int
	for span := range r.Spans {
		if r.IsRange(span) {
			ranges++
		} else {
			keys++
		}
	}
	if ranges > 0 && r.Index.IsConsistent() {
		keys = maxLookups
	}
	if keys > 0 {
		most = r.newPageSizer().inFlight(keys)
	}
	if side := min(ranges, r.reader.store.Width(ctx)); side > 1 {
		items := itemsInFlight / side
		if expected := r.expected(); expected > 0 {
			items = expected
		}
		perRequest = min(2*int64(items)*int64(r.largestItem()), pageBytes)
		most += int64(side) * perRequest
	}
	return 0, most, perRequest
}

// inFlight returns about the most bytes that a lookup of so many keys holds: a page, and the one after it.
func (s *pageSizer) inFlight(keys int) int64 {
	bytesPerKey := s.bytesPerKey
	if bytesPerKey == 0 {
		bytesPerKey = s.read.largestItem()
	}
	if s.read.Limit > 0 {
		keys = min(keys, s.read.Limit)
	}
	return 2 * int64(min(keys, 2*s.keys())) * int64(bytesPerKey)
}

// turnPage counts the page that a stream has moved on to in place of its last, and as much again for those that follow.
func (m *pageMemory) turnPage(s *stream) error {
	if m == nil {
		return nil
	}
	var bytes int64
	for i := range s.page {
		bytes += int64(memory.RowBytes(s.page[i].Values) + s.page[i].Item.Size() + memory.EntryBytes)
	}
	m.held, s.pageBytes = m.held+bytes-s.pageBytes, bytes
	if s.source == nil {
		return m.peak.Reach(m.account, m.held)
	}
	return m.peak.Reach(m.account, 2*m.held+s.fetcher.pagesAhead.Load()*bytes)
}

func (m *pageMemory) repay() {
	if m != nil {
		m.peak.Repay(m.account)
	}
}
