package reader

import (
	"context"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/storage/kv"
)

// segment reads one share of a scan. DynamoDB gives all of a partition to one
// segment, which therefore reads a large one by Queries, and then scans on from its end.
type segment struct {
	*scanner
	request kv.Range
	// limit is the size of an ordinary page.
	limit int
	// keep is how many more rows keep their items.
	keep     int
	hadItems bool
	// partition is the source of the large partition that is being read, if any.
	partition source
}

func (s *segment) page(ctx context.Context) ([]Row, bool, error) {
	if s.partition != nil {
		rows, more, err := s.partition(ctx)
		if !more {
			s.partition = nil
		}
		return rows, true, err
	}
	sink := new(s.newSink())
	sink.isSample = s.fewPartitions && s.request.After == nil
	rows, next, err := sink.fill(ctx, s.request)
	if err != nil {
		return nil, false, err
	}
	s.keep -= len(rows)
	if sink.items > 0 && !s.hadItems {
		s.hadItems = true
		s.occupied.Add(1)
	}
	if next != nil {
		return rows, true, s.advance(ctx, sink, next)
	}
	if s.unfinished.Add(-1) == 0 {
		s.finish()
	}
	return rows, false, nil
}

func (s *segment) newSink() rowSink {
	return rowSink{read: s.read, met: s.met, keep: s.keep, isLarge: s.segments > 1, counted: &s.items}
}

// advance decides how to read on after a page.
func (s *segment) advance(ctx context.Context, page *rowSink, reached attr.Item) error {
	key := s.table.Rows.Key
	partition := attr.Attribute{Name: key[0], Value: reached.Get(key[0])}
	inOnePartition := page.items > 1 && page.first.Get(key[0]).Equal(partition.Value)
	wasFullPage := s.request.Limit == 0 && s.request.After != nil
	if s.request.Segments < 2 {
		s.limit = grow(s.limit)
	}
	if s.request.After = reached; s.Tentative && s.request.Limit > 0 {
		s.request.Limit = min(2*s.request.Limit, s.limit)
	} else {
		s.request.Limit = s.limit
	}
	if !inOnePartition || s.unfinished.Load() > partitionWidth || !s.splitsPartitions(ctx) {
		return nil
	}
	if !wasFullPage && !s.fewPartitions {
		s.request.Limit = 0
		return nil
	}
	query := kv.Range{Source: s.from, Keys: &attr.KeyRange{Partition: partition, SortName: key[1]}}
	ranges, last, err := page.splitRest(ctx, query, reached)
	if last != nil && attr.Compare(reached.Get(key[1]), last.Get(key[1])) < 0 {
		ranges[len(ranges)-1] = upTo(ranges[len(ranges)-1], last.Get(key[1]))
		s.partition, s.request.After = readInPieces(s.fetcher, s.newSink(), ranges), last
	}
	return err
}
