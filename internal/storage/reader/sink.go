package reader

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/storage/kv"
)

// rowSink decodes one page's items as they arrive.
type rowSink struct {
	*read
	span int
	// met holds the ids of rows to pass over.
	met map[string]bool
	// keep is how many of the page's first rows keep their items.
	keep int
	// isLarge is set if the table is known to have many pages, and isSample if the page is to show where the keys lie.
	isLarge, isSample bool
	// counted, if set, adds up the items of a scan's pages.
	counted *atomic.Int64

	decoder codec.Decoder
	rows    []Row
	keyText []byte
	// items counts the page's items, whether or not they were sent and became rows, and rejected those that were not sent.
	items, rejected int
	// first is the key of the first row, or the one before the page if a filter may have left that out.
	first attr.Item
	err   error
}

func (k *rowSink) Begin(expected int) {
	k.rows, k.items, k.first, k.err = k.emptyPage(k.rows, expected), 0, nil, nil
}

func (k *rowSink) Add(found kv.Found) {
	k.items++
	if k.err != nil {
		return
	}
	item := found.Item
	if item == nil || k.expired(item) {
		k.addAbsence(found.Lock)
		return
	}
	if k.first == nil {
		k.first = slices.Clone(k.table.RefOf(item).Key)
	}
	if k.met != nil && k.met[k.table.RefOf(item).ID()] {
		return
	}
	row := Row{Span: k.span, Lock: found.Lock}
	row.Values, k.err = k.decoder.DecodeInto(spareValues(k.rows), item)
	if k.fromKey != nil && k.err == nil {
		k.keyText, k.err = k.fromKey.Fill(row.Values, item, k.keyText)
	}
	if len(k.rows) < k.keep {
		row.Item = slices.Clone(item)
	}
	k.rows = append(k.rows, row)
}

func (k *rowSink) End(rejected int) { k.items, k.rejected = k.items+rejected, rejected }

func (k *rowSink) addAbsence(lock *kv.Lock) {
	if row, ok := k.lockedAbsence(lock, k.span); ok {
		k.rows = append(k.rows, row)
	}
}

// fill reads a page. It returns the key at which the page ends, or nil after the last.
func (k *rowSink) fill(ctx context.Context, request kv.Range) (rows []Row, next attr.Item, err error) {
	if k.keep <= 0 && k.laterAttributes != nil {
		request.Attributes = k.laterAttributes
	}
	k.decoder = codec.Decoder{Layout: k.table.Layout, Columns: k.decoded}
	if !k.isSample {
		request.Filter = k.filterNow(k.isLarge)
	}
	if next, err = k.Items.Stream(ctx, request, k); err != nil {
		return nil, nil, err
	}
	k.Prefilter.notePage(k.items, k.items-k.rejected)
	if k.counted != nil {
		k.counted.Add(int64(k.items))
	}
	if k.rejected > 0 && request.After != nil {
		k.first = request.After
	}
	return k.rows, next, k.err
}
