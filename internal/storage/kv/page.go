package kv

import (
	"context"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
)

// Range asks for one page of a Query or a Scan.
type Range struct {
	Source
	// Index names a global secondary index, whose entries may be out of date.
	Index string
	// Keys selects a Query. Without it, the table is scanned.
	Keys       *attr.KeyRange
	Descending bool
	// Segment is which of Segments shares of a Scan to read.
	Segment, Segments int
	// Limit, if not zero, is the most items to read.
	Limit int
	// After is the key at which the previous page ended.
	After attr.Item
	// Filter, if set, lets DynamoDB leave out the items that fail it. A locked item comes all the same, since a log may have replaced it.
	Filter store.Condition
}

func (r Range) filter() store.Condition {
	if r.Filter == nil || r.Table.Foreign {
		return r.Filter
	}
	return store.Or(r.Filter, store.Exists(codec.LockAttribute))
}

func (r Range) raw() store.Range {
	return store.Range{
		Source: r.Source.raw(), Index: r.Index, Keys: r.Keys, Descending: r.Descending,
		Segment: r.Segment, Segments: r.Segments, Limit: r.Limit, After: r.After, Filter: r.filter(),
	}
}

// Sink takes a page's items in order as they are decoded, which spares holding them all.
type Sink interface {
	// Begin voids the items so far, as after a failed attempt. It is told about how many will come.
	Begin(expected int)
	// Add may keep the item's values, but not the item. The item is nil for a placeholder.
	Add(Found)
	// End is told how many items the filter has left out.
	End(rejected int)
}

// Stream reads one page of a range into a sink. It returns the key at which the page ends, or nil after the last.
func (r Reader) Stream(ctx context.Context, request Range, sink Sink) (next attr.Item, err error) {
	filter := &lockFilter{table: request.Table, sink: sink}
	raw := request.raw()
	raw.Sink = filter
	page, err := r.db.store.Page(ctx, raw)
	if err != nil {
		return nil, err
	}
	found, err := r.resolvePage(ctx, request, filter.held)
	for _, f := range found {
		if f.Item != nil || f.Lock != nil {
			sink.Add(f)
		}
	}
	sink.End(page.Scanned - page.Count)
	return page.Next, err
}

// resolvePage takes the entries of an index as they stand. They lag anyway, and a caller who minds reads their items.
func (r Reader) resolvePage(ctx context.Context, request Range, stored []attr.Item) ([]Found, error) {
	if request.Index == "" {
		resolver := resolver{Reader: r}
		return resolver.resolve(ctx, stored, func(int) *Table { return request.Table })
	}
	found := make([]Found, len(stored))
	for i, entry := range stored {
		found[i].Item = entry
		if lock := lockOn(request.Table, entry); lock != nil {
			found[i] = Found{withoutLock(entry), lock}
		}
	}
	return found, nil
}

// lockFilter passes items on until it meets a locked one. It holds back the rest, to keep their order.
type lockFilter struct {
	table *Table
	sink  Sink
	held  []attr.Item
}

func (f *lockFilter) Begin(expected int) {
	f.held = nil
	f.sink.Begin(expected)
}

func (f *lockFilter) Add(item attr.Item) {
	if f.held != nil || item.Get(codec.LockAttribute).Exists() && !f.table.Foreign {
		f.held = append(f.held, slices.Clone(item))
	} else {
		f.sink.Add(Found{Item: item})
	}
}

// Page reads one page of a range. It returns the key at which the page ends, or nil after the last.
func (r Reader) Page(ctx context.Context, request Range) (found []Found, next attr.Item, err error) {
	page, err := r.db.store.Page(ctx, request.raw())
	if err != nil {
		return nil, nil, err
	}
	found, err = r.resolvePage(ctx, request, page.Items)
	return slices.DeleteFunc(found, func(f Found) bool { return f.Item == nil && f.Lock == nil }), page.Next, err
}

func itemsOf(found []Found) []attr.Item {
	items := make([]attr.Item, 0, len(found))
	for _, f := range found {
		if f.Item != nil {
			items = append(items, f.Item)
		}
	}
	return items
}

// Count returns how many committed items a range has. DynamoDB counts each page that has no lock in it.
func (r Reader) Count(ctx context.Context, request Range) (int64, error) {
	request.Attributes = request.Table.Key
	var total int64
	for {
		raw := request.raw()
		raw.CountOnly = true
		if !request.Table.Foreign {
			raw.Filter = unlocked
		}
		page, err := r.db.store.Page(ctx, raw)
		if err == nil && page.Count < page.Scanned {
			var found []Found
			found, page.Next, err = r.Page(ctx, request)
			page.Count = len(itemsOf(found))
		}
		total += int64(page.Count)
		if err != nil || page.Next == nil {
			return total, err
		}
		request.After = page.Next
	}
}
