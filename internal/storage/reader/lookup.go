package reader

import (
	"bytes"
	"context"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// lookup returns the source of a run of spans that are whole primary or unique keys.
func (r *read) lookup(first, end int) source {
	if end-first == 1 {
		return func(ctx context.Context) ([]Row, bool, error) {
			page, err := r.lookUp(ctx, []int{first}, nil)
			return page, false, err
		}
	}
	spans := make([]int, end-first)
	for i := range spans {
		spans[i] = first + i
	}
	sizer, wanted, sorted := r.newPageSizer(), maxLookups, false
	if r.Limit > 0 && r.MergeFrom == 0 {
		wanted = r.Limit
	}
	return func(ctx context.Context) ([]Row, bool, error) {
		size := min(wanted, sizer.keys(), len(spans))
		if r.MergeFrom > 0 && size < len(spans) {
			if !sorted {
				r.sortSpans(spans)
				sorted = true
			}
			size = r.withTies(spans, size)
		}
		page, err := r.lookUp(ctx, spans[:size], sizer)
		spans, wanted = spans[size:], grow(wanted)
		if r.MergeFrom > 0 {
			r.Sort(page)
		}
		return page, len(spans) > 0, err
	}
}

// keyOf returns as much of a row as a span that is a whole key tells.
func (r *read) keyOf(span int) value.Row { return r.table.RowWith(r.Index.Parts, r.Spans[span].Equal) }

// sortSpans puts whole keys in the order in which their rows are merged.
func (r *read) sortSpans(spans []int) {
	keys := make([]Row, len(spans))
	for i, span := range spans {
		keys[i] = Row{Values: r.keyOf(span), Span: span}
	}
	r.Sort(keys)
	for i := range keys {
		spans[i] = keys[i].Span
	}
}

// withTies extends a page of sorted unique keys to those that only their rows' primary keys can order.
func (r *read) withTies(spans []int, size int) int {
	if r.Index == r.Table.Primary {
		return size
	}
	position := func(i int) []byte { return r.Position(&Row{Values: r.keyOf(spans[i])}) }
	for last := position(size - 1); size < len(spans) && bytes.Equal(last, position(size)); {
		size++
	}
	return size
}

// Locate returns the row or the guard that a span which is a whole key names, if any row can have that key.
func (r *Request) Locate(t *table.Table, span int) (kv.Ref, bool) {
	if r.Index != r.Table.Primary {
		return t.GuardRef(r.Index, t.RowWith(r.Index.Parts, r.Spans[span].Equal))
	}
	keys, ok := t.Layout.Range(r.Index, r.Spans[span])
	key := attr.Item{keys.Partition}
	if keys.SortName != "" {
		key = append(key, attr.Attribute{Name: keys.SortName, Value: keys.Low})
	}
	return kv.Ref{Table: t.Rows, Key: key}, ok
}

// lookUp fetches a page, and tells the sizer, if there is one, how large its rows are.
func (r *read) lookUp(ctx context.Context, wanted []int, sizer *pageSizer) ([]Row, error) {
	spans, refs := make([]int, 0, len(wanted)), make([]kv.Ref, 0, len(wanted))
	for _, span := range wanted {
		if ref, ok := r.Locate(r.table, span); ok && (r.Skip == nil || !r.Skip[span]) {
			spans, refs = append(spans, span), append(refs, ref)
		}
	}
	found, err := r.fetch(ctx, refs)
	if err != nil {
		return nil, err
	}
	if sizer != nil {
		sizer.note(found)
	}
	page := make([]Row, 0, len(found))
	for i, span := range spans {
		row, ok, err := r.decodeLookedUp(found[i], refs[i], span)
		if err != nil {
			return nil, err
		}
		if ok {
			page = append(page, row)
		}
	}
	return page, nil
}

func (r *read) decodeLookedUp(found kv.Found, ref kv.Ref, span int) (row Row, ok bool, err error) {
	if found.Item == nil || r.expired(found.Item) {
		if !r.Absences {
			return Row{}, false, nil
		}
		return Row{Values: r.keyOf(span), Span: span, Absent: new(ref), Lock: found.Lock}, true, nil
	}
	if row, _, err = r.decode(found, span); err != nil {
		return Row{}, false, err
	}
	// A key says less than its span if it was cut short, or if the span goes on beyond a unique key's own columns.
	whole := r.Index == r.Table.Primary && ref.Key.Size() < attr.MaxSortKeySize
	return row, whole || r.table.Layout.Matcher(r.Index, r.Spans[span])(row.Values), nil
}

// fetch returns the row that each of some primary keys or guards leads to.
func (r *read) fetch(ctx context.Context, refs []kv.Ref) ([]kv.Found, error) {
	switch {
	case r.Index != r.Table.Primary:
		return r.fetchByGuard(ctx, refs)
	case r.Unread:
		return make([]kv.Found, len(refs)), nil
	default:
		return GetEach(ctx, r.Items, r.from, refs, r.Known)
	}
}

// GetEach reads items of one table whose keys may repeat. It does not read those that are known, by their ids.
func GetEach(ctx context.Context, items kv.Reader, from kv.Source, refs []kv.Ref, known map[string]attr.Item) ([]kv.Found, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	if len(refs) == 1 && len(known) == 0 {
		return items.Get(ctx, from, refs[0].Key)
	}
	var distinct []attr.Item
	ids, positions := make([]string, len(refs)), make(map[string]int, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID()
		if _, repeated := positions[ids[i]]; !repeated && known[ids[i]] == nil {
			positions[ids[i]], distinct = len(distinct), append(distinct, ref.Key)
		}
	}
	fetched, err := items.Get(ctx, from, distinct...)
	if err != nil {
		return nil, err
	}
	found := make([]kv.Found, len(refs))
	for i, id := range ids {
		if item := known[id]; item != nil {
			found[i].Item = item
		} else {
			found[i] = fetched[positions[id]]
		}
	}
	return found, nil
}

// fetchByGuard returns the row that holds each guard. Where there is none, it gives the guard's lock.
func (r *read) fetchByGuard(ctx context.Context, guards []kv.Ref) ([]kv.Found, error) {
	from := kv.Source{Table: r.table.Bookkeeping}
	if r.Index.IsConsistent() {
		from.Table = r.table.Entries
	}
	found, err := GetEach(ctx, r.Items, from, guards, nil)
	if err == nil {
		err = r.confirmIndex(ctx)
	}
	if err != nil {
		return nil, err
	}
	var (
		owned  []int
		owners []kv.Ref
	)
	for i := range found {
		if owner := r.table.OwnerOf(r.table.GuardExpiry.Unexpired(found[i].Item)); owner != nil {
			owned, owners = append(owned, i), append(owners, kv.Ref{Table: r.table.Rows, Key: owner})
		}
		found[i].Item = nil
	}
	rows, err := GetEach(ctx, r.Items, kv.Source{Table: r.from.Table, Attributes: r.from.Attributes}, owners, r.Known)
	for n := 0; n < len(owned) && err == nil; n++ {
		found[owned[n]], err = r.followGuard(ctx, guards[owned[n]], owners[n], rows[n])
	}
	return found, err
}

// followGuard returns the row that holds a guard, given the one that it named.
// If that lacks the value, a transaction came between the two reads or is only
// half visible, so both are read again at one moment.
func (r *read) followGuard(ctx context.Context, guard, owner kv.Ref, row kv.Found) (kv.Found, error) {
	for consistent := false; owner.Key != nil; {
		if holds, err := r.table.HasIndexItem(row.Item, r.Index, guard.Key); holds || err != nil {
			return row, err
		}
		if consistent {
			break // The guard has been left behind by its row.
		}
		both, err := r.Items.Snapshot(ctx, []kv.Ref{guard, owner})
		if err != nil {
			return kv.Found{}, err
		}
		named := r.table.OwnerOf(both[0].Item)
		consistent, owner.Key, row = named.Equal(owner.Key), slices.Clip(named), both[1]
	}
	return kv.Found{}, nil
}
