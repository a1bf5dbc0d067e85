package storage

import (
	"context"
	"encoding/binary"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/table"
)

// ownRows is the rows that a transaction sees in place of DynamoDB's, in the order of a request.
type ownRows struct {
	order *reader.Request
	rows  []reader.Row
	// sorter takes the rows of a buffer that has spilled.
	sorter *spill.Sorter
	// count is how many rows have been added, and err the first failure to.
	count int
	err   error
}

func (s *Statement) newOwnRows(ctx context.Context) *ownRows {
	if !s.buffer.HasSpilled() {
		return new(ownRows)
	}
	room := spill.Room{Context: ctx, Memory: s.held.For("the transaction's own rows"), Disk: s.Disk}
	return &ownRows{sorter: spill.NewSorter(room, 0)}
}

// find takes the rows that a view has in a request's spans. It also marks the whole keys of which DynamoDB need not be asked.
func (o *ownRows) find(view buffer.View, t *table.Table, request *reader.Request) (_ reader.Sequence, skip []bool) {
	if o.order = request; request.Index == nil {
		o.order = &reader.Request{Table: request.Table, Index: request.Table.Primary}
		for image := range view.Rows(t, nil, nil) {
			o.add(image, 0)
		}
		return o.sorted(), nil
	}
	skip = make([]bool, len(request.Spans))
	for i, span := range request.Spans {
		var byKey *buffer.Image
		if !request.IsRange(i) {
			if ref, ok := request.Locate(t, i); ok {
				byKey = view.ImageOf(ref.ID())
			}
		}
		before := o.count
		if request.Index == t.Primary && !request.IsRange(i) {
			if byKey != nil && byKey.Exists() && t.Layout.Matcher(request.Index, span)(byKey.Row) {
				o.add(byKey, i)
			}
		} else {
			matches := t.Layout.Matcher(request.Index, span)
			for image := range view.Rows(t, request.Index, span.Equal) {
				if matches(image.Row) {
					o.add(image, i)
				}
			}
		}
		// A guard that exists leads to its row, which the view has or not in its own right.
		skip[i] = !request.IsRange(i) && o.count > before || byKey != nil && (!byKey.Exists() || request.Index == t.Primary)
	}
	return o.sorted(), skip
}

// add gives the sorter a row with one more value, which has its span and its item.
func (o *ownRows) add(image *buffer.Image, span int) {
	row := reader.Row{Values: image.Row, Item: image.Item, Span: span}
	if o.count++; o.sorter == nil {
		o.rows = append(o.rows, row)
	} else if o.err == nil {
		extra := kv.AppendItem(binary.AppendVarint(nil, int64(span)), image.Item)
		o.err = o.sorter.Add(o.order.Position(&row), append(slices.Clip(image.Row), sqltypes.MakeTrusted(sqltypes.VarBinary, extra)))
	}
}

func (o *ownRows) sorted() reader.Sequence {
	if o.sorter == nil {
		o.order.Sort(o.rows)
		return reader.Of(o.rows)
	}
	if o.err == nil {
		o.err = o.sorter.Sort()
	}
	return o.nextSorted
}

func (o *ownRows) nextSorted() (*reader.Row, error) {
	if o.err != nil {
		return nil, o.err
	}
	values, err := o.sorter.Next()
	if values == nil || err != nil {
		return nil, err
	}
	last := len(values) - 1
	span, size := binary.Varint(values[last].Raw())
	item, _ := kv.CutItem(values[last].Raw()[size:])
	return &reader.Row{Values: values[:last:last], Item: item, Span: int(span)}, nil
}

// close may be called on nil.
func (o *ownRows) close() {
	if o != nil && o.sorter != nil {
		o.sorter.Close()
	}
}
