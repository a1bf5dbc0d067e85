package reader

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// Count has DynamoDB count the rows of a request. It reports false, and sends nothing, if the answer might differ from the rows'.
func (r *Reader) Count(ctx context.Context, t *table.Table, request Request, options Options) (n int64, ok bool, err error) {
	read := r.prepare(new(read), t, request, options)
	ranges, ok := read.countable()
	if !ok {
		return 0, false, nil
	}
	var total atomic.Int64
	err = r.store.Parallel(ctx, len(ranges), func(ctx context.Context, i int) error {
		n, err := options.Items.Count(ctx, ranges[i])
		total.Add(n)
		return err
	})
	switch {
	case err != nil:
	case read.Index == nil:
		read.noteShape(int(total.Load()), 0)
	case read.Index.IsConsistent():
		err = read.confirmIndex(ctx)
	}
	return total.Load(), true, err
}

// countable returns the ranges whose items are exactly the rows of the read, if there are such.
func (r *read) countable() ([]kv.Range, bool) {
	if r.PerSpan > 0 || r.table.RowExpiry != "" {
		return nil, false
	}
	var ranges []kv.Range
	if r.Index == nil {
		shape, _ := r.reader.shapes.Get(r.table.Physical)
		for i := range max(shape.segments, 1) {
			ranges = append(ranges, kv.Range{Source: r.from, Segment: i, Segments: shape.segments})
		}
		return ranges, true
	}
	if r.Index.IsConsistent() {
		return r.countableEntries()
	}
	if r.Index != r.Table.Primary && (r.Current || r.reader.recent.any(r.table.Physical) || r.hidesPlaceholders()) {
		return nil, false
	}
	for i, span := range r.Spans {
		if !r.IsRange(i) || !r.table.Layout.Exact(r.Index, span) {
			return nil, false
		}
		if keys, ok := r.table.Layout.Range(r.Index, span); ok {
			ranges = append(ranges, kv.Range{Source: r.from, Index: r.Index.Physical, Keys: &keys})
		}
	}
	return ranges, true
}

// countableEntries leaves out a range that a row can move in, where DynamoDB might count the row twice.
func (r *read) countableEntries() (all []kv.Range, ok bool) {
	if r.rowsCanMove() {
		return nil, false
	}
	for i, span := range r.Spans {
		ranges, exact := r.table.Layout.EntryRanges(r.Index, span)
		if !exact || !r.IsRange(i) {
			return nil, false
		}
		for _, keys := range ranges {
			all = append(all, kv.Range{Source: kv.Source{Table: r.table.Entries, Eventual: r.from.Eventual}, Keys: &keys})
		}
	}
	return all, true
}

// hidesPlaceholders reports whether the index can list a placeholder without the attribute that marks it as one.
func (r *read) hidesPlaceholders() bool {
	partition, _ := r.table.Layout.KeySchema(r.Index)
	return r.Index.KeysOnly && r.table.Rows.Lockable && slices.Contains(r.table.Rows.Key, partition.Name)
}
