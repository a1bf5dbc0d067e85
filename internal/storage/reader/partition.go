package reader

import (
	"context"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/storage/kv"
)

const (
	// partitionWidth is how many pages of one partition are read at once. AWS serves a partition at 12 pages a second.
	partitionWidth = 8
	// mostPieces is the most pieces that one is split into.
	mostPieces = 16
	// pageShare is how much of the memory budget pays for each page that is fetched ahead, up to mostPieces of them.
	pageShare = 16 << 20
)

// partitionRead reads the rest of a large partition in order, several ranges of sort keys at a time. It knows
// nothing of where the keys lie, so a piece that proves to be more than a page is split again.
type partitionRead struct {
	fetcher *fetcher
	// sink is copied for each page.
	sink   rowSink
	pieces []*piece
	// taken counts the pages that have been returned.
	taken int64
}

// piece is a range of sort keys, whose first page is fetched ahead.
type piece struct {
	stream
	arrived *fetched
	// rest is the ranges that are left after that page.
	rest []kv.Range
}

// splitsPartitions reports whether the caller will take all of a large partition, so that reading far ahead wastes nothing.
func (r *read) splitsPartitions(ctx context.Context) bool {
	return r.Limit == 0 && r.PerSpan == 0 && !r.Descending && len(r.table.Rows.Key) > 1 && r.reader.store.Width(ctx) > 1
}

// readInPieces returns the source of some ranges of one partition, which are in order.
func readInPieces(f *fetcher, sink rowSink, ranges []kv.Range) source {
	p := &partitionRead{fetcher: f, sink: sink}
	p.pieces = p.piecesOf(ranges)
	return p.page
}

func (p *partitionRead) piecesOf(ranges []kv.Range) []*piece {
	pieces := make([]*piece, len(ranges))
	for i, request := range ranges {
		one := &piece{}
		one.stream = stream{fetcher: p.fetcher, source: func(ctx context.Context) ([]Row, bool, error) {
			sink := p.sink
			rows, next, err := sink.fill(ctx, request)
			if next != nil {
				one.rest, _, err = sink.splitRest(ctx, request, next)
			}
			return rows, false, err
		}}
		pieces[i] = one
	}
	return pieces
}

func (p *partitionRead) page(context.Context) ([]Row, bool, error) {
	p.prefetch()
	head := p.pieces[0]
	if head.pending != nil || head.arrived != nil {
		p.fetcher.pagesAhead.Add(-1)
	}
	p.await(0)
	if head.arrived.err != nil {
		return nil, false, head.arrived.err
	}
	p.pieces, p.taken = slices.Delete(p.pieces, 0, 1), p.taken+1
	p.prefetch()
	return head.arrived.page, len(p.pieces) > 0, nil
}

// await gets a piece's page, and lists after it the pieces that are left of its range.
func (p *partitionRead) await(i int) {
	if one := p.pieces[i]; one.arrived == nil {
		one.arrived = new(one.fetch())
		p.pieces = slices.Insert(p.pieces, i+1, p.piecesOf(one.rest)...)
	}
}

// prefetch starts the first pieces that have not been, as far as there is memory for their pages.
func (p *partitionRead) prefetch() {
	most := min(p.sink.ahead/pageShare, mostPieces)
	if p.sink.Tentative {
		most = min(most, 1+p.taken)
	}
	// The list grows as pages arrive.
	for i := 0; i < partitionWidth && i < len(p.pieces); i++ {
		switch one := p.pieces[i]; {
		case len(one.pending) > 0:
			p.await(i)
		case one.arrived == nil && one.pending == nil && p.fetcher.pagesAhead.Load() < most:
			p.fetcher.pagesAhead.Add(1)
			one.prefetch()
		}
	}
}

// splitRest divides what is left of a Query after the sink's page into ranges of about a page each.
// It also returns the key of the last item in them, if it finds one.
func (k *rowSink) splitRest(ctx context.Context, request kv.Range, reached attr.Item) (ranges []kv.Range, last attr.Item, err error) {
	keys := *request.Keys
	backwards := kv.Range{Source: request.Source, Keys: &keys, Descending: true, Limit: 1}
	if _, last, err = k.Items.Page(ctx, backwards); err != nil {
		return nil, nil, err
	}
	request.After, request.Limit = reached, 0
	for _, point := range k.table.Layout.SplitPoints(k.first.Get(keys.SortName), reached.Get(keys.SortName), last.Get(keys.SortName), mostPieces) {
		ranges = append(ranges, upTo(request, point))
		request.After = attr.Item{keys.Partition, {Name: keys.SortName, Value: point}}
	}
	return append(ranges, request), last, nil
}

// upTo ends a Query at a sort key, which it includes.
func upTo(request kv.Range, high attr.Value) kv.Range {
	keys := *request.Keys
	keys.High, request.Keys = high, &keys
	return request
}
