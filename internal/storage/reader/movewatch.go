package reader

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/moves"
)

// moveWatch finds the rows that may have moved from one place in a read's spans to another.
type moveWatch struct {
	*read
	// since is when the notices were last read, or the read began.
	since time.Time
	// byShard has the key ranges of the spans.
	byShard map[int][]attr.KeyRange
}

// next returns the rows that may have moved since the last call. A row may come twice.
func (w *moveWatch) next(ctx context.Context) (rows []kv.Ref, _ error) {
	if w.byShard == nil {
		w.listRanges()
	}
	since, shards := w.since, slices.Sorted(maps.Keys(w.byShard))
	w.since = time.Now()
	noticed := make([][]moves.Move, len(shards))
	err := w.reader.store.Parallel(ctx, len(shards), func(ctx context.Context, i int) (err error) {
		noticed[i], err = moves.Since(ctx, w.reader.store, w.table.Entries, w.Index, shards[i], since, func(move moves.Move) bool {
			arrives := func(to int) bool { return anyHolds(w.byShard[to], move.To) }
			return anyHolds(w.byShard[shards[i]], move.From) && slices.ContainsFunc(shards, arrives)
		})
		return err
	})
	for _, move := range slices.Concat(noticed...) {
		rows = append(rows, w.table.RefOf(move.Row))
	}
	return rows, err
}

func (w *moveWatch) listRanges() {
	w.byShard = map[int][]attr.KeyRange{}
	for _, span := range w.Spans {
		ranges, _ := w.table.Layout.EntryRanges(w.Index, span)
		for _, r := range ranges {
			shard := codec.ShardOf(attr.Item{r.Partition})
			w.byShard[shard] = append(w.byShard[shard], r)
		}
	}
}

func anyHolds(ranges []attr.KeyRange, key []byte) bool {
	return slices.ContainsFunc(ranges, func(r attr.KeyRange) bool {
		return bytes.Compare(r.Low.Data, key) <= 0 && (!r.High.Exists() || bytes.Compare(key, r.High.Data) <= 0)
	})
}
