// Package reader reads a table's committed rows: by key, by range or by scan,
// a page ahead of need and side by side. It knows nothing of transactions.
package reader

import (
	"context"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/support/cache"
)

// Definitions says whether an index is still in force. A query can outlast one, whose items are then deleted under it.
type Definitions interface {
	// ConfirmIndex returns schema.ErrStale if some of an index's items may have been deleted by now.
	ConfirmIndex(ctx context.Context, t *schema.Table, index *schema.Index) error
}

// Reader is what the reads of one pool share. It is safe for concurrent use.
type Reader struct {
	store       *store.Store
	definitions Definitions
	recent      *RecentWrites
	// shapes notes how each table's last scan was worth splitting.
	shapes *lru.Cache[string, scanShape]
	// rowSizes notes the bytes of a row, among those that were last fetched by key.
	rowSizes *lru.Cache[projection, int]
	sizes    *lru.Cache[string, notedSize]
}

// New returns a Reader whose index reads are sure to find the recent writes.
func New(s *store.Store, definitions Definitions, recent *RecentWrites) *Reader {
	const remembered = 4096
	return &Reader{
		store: s, definitions: definitions, recent: recent,
		shapes: cache.New[string, scanShape](remembered), rowSizes: cache.New[projection, int](remembered),
		sizes: cache.New[string, notedSize](remembered),
	}
}

// Options say how much of each row a read needs.
type Options struct {
	// Items is how the items are read.
	Items kv.Reader
	// Current keeps each row's item, and reads it from the table even if an index has a copy.
	Current bool
	// Whole reads every attribute, whatever Columns says.
	Whole bool
	// Versions is how many of the first rows keep their item, with its key and version, without Current.
	Versions int
	// Absences also yields a row for each whole key that has no item, and for each placeholder in a range.
	Absences bool
	// Unread yields each whole primary key as if it were absent, with no request.
	Unread bool
	// EntriesSuffice lets the entries of a consistent index stand for their rows, if they have the Columns.
	EntriesSuffice bool
	// FollowsMoves misses no row whose entry moves while a consistent index is read.
	FollowsMoves bool
	// Transient is set if the caller is done with each Row and its Values before it takes the next. Their bytes still last.
	Transient bool
	// Memory pays for remembering which rows a consistent index has given, and in a server for the pages.
	Memory *memory.Account
	// Skip, if not nil, marks the whole keys that need not be looked up, by their positions in Spans.
	Skip []bool
	// Known has, by id, the items that need not be read again. A nil one must be.
	Known map[string]attr.Item
}

// Row is a row of a span, or the absence of one.
type Row struct {
	// Values is as wide as the table. For an absence it has only the key, and is nil if even that is not known.
	Values value.Row
	// Item is nil unless Options ask for it.
	Item attr.Item
	Span int
	// Absent, if set, is the row or the guard that was not found.
	Absent *kv.Ref
	// Lock is another transaction's lock on the item, if any.
	Lock *kv.Lock
	// IsEntry is set if Item, Absent and Lock are of the row's entry in a consistent index.
	IsEntry bool
	// Late is set on a row that has moved to a place which the read had passed, and so comes out of order.
	Late bool
}

// Sequence returns its next row, or nil after the last.
type Sequence func() (*Row, error)

// Rows streams the rows of a Request.
type Rows struct {
	Next    Sequence
	read    read
	fetcher fetcher
	// index is set for a read of a consistent index, unless it is of one whole unique key.
	index *indexRead
	// scan is set for a read of the whole table.
	scan *scanner
}

// Disturbed reports whether the read has met an entry that its row no longer has. A commit was then at work in its range.
func (r *Rows) Disturbed() bool { return r.index != nil && r.index.disturbed.Load() }

// Close stops the requests in flight. It may be called more than once.
func (r *Rows) Close() {
	r.fetcher.stop()
	r.fetcher.memory.repay()
	r.Next = Empty
	if r.index != nil {
		r.index.held.Release()
	}
	if r.scan != nil {
		r.scan.abandon()
	}
}

// Empty is the sequence with no rows.
func Empty() (*Row, error) { return nil, nil }

// read is what the sources of one Request share. They run on other goroutines, so it is never changed.
type read struct {
	Request
	Options
	reader *Reader
	table  *table.Table
	from   kv.Source
	// decoded is Columns and the index's, or nil for all.
	decoded []int
	// laterAttributes is the projection of the pages after the first, which need no versions.
	laterAttributes []string
	// fromKey, if set, gives the columns of a long read that are not among decoded.
	fromKey *codec.KeyIntegers
	// began is the moment by which rows are judged to have expired, if they can.
	began attr.Value
	// ahead is the memory budget by which the pages in flight are sized.
	ahead int64
}

// Open starts reading.
func (r *Reader) Open(ctx context.Context, t *table.Table, request Request, options Options) *Rows {
	rows := new(Rows)
	r.OpenIn(ctx, rows, t, request, options)
	return rows
}

// OpenIn is Open for a caller that has zero Rows to spare.
func (r *Reader) OpenIn(ctx context.Context, rows *Rows, t *table.Table, request Request, options Options) {
	read := r.prepare(&rows.read, t, request, options)
	rows.fetcher.ctx, rows.fetcher.recycles = ctx, read.Transient
	pages, err := read.borrowPages(&rows.fetcher)
	rows.fetcher.memory = pages
	switch {
	case err != nil:
		rows.Next = func() (*Row, error) { return nil, err }
	case read.Index == nil:
		rows.scan = read.newScanner(&rows.fetcher)
		rows.Next = lazily(rows.scan.start)
	case read.readsEntries():
		rows.index = read.throughEntries(&rows.fetcher)
		rows.Next = rows.index.rows(&rows.fetcher)
	default:
		rows.Next = read.arrange(&rows.fetcher, read.sources(&rows.fetcher), read.MergeFrom > 0)
	}
}

// readsEntries reports whether a read of an index goes through its entries, and not straight to a guard or the rows.
func (r *read) readsEntries() bool {
	return r.Index.IsConsistent() && (len(r.Spans) > 1 || r.HasRange())
}

// prepare fills in a zero read, and returns it.
func (r *Reader) prepare(read *read, t *table.Table, request Request, options Options) *read {
	read.Request, read.Options, read.reader, read.table, read.ahead = request, options, r, t, options.Memory.Limit()
	read.from = kv.Source{Table: t.Rows, Eventual: request.Eventual && !options.Current}
	// A read of another index holds rows back, to fetch or to repair them.
	read.Transient = read.Transient && (read.Index == nil || read.Index == read.Table.Primary)
	// A size that a scan has just found is no guess.
	read.Tentative = read.Tentative && !r.hasScanned(t.Table)
	if t.RowExpiry != "" {
		read.began = table.Moment(time.Now())
	}
	// Over many rows, even our own attributes are worth leaving out.
	many := !read.Current && read.Limit == 0 && (read.Index == nil || len(read.Spans) == 1 && read.IsRange(0))
	if !read.Whole && (many || read.Columns != nil && len(read.Columns) < len(t.Columns)) {
		read.project()
	}
	return read
}

// project leaves out the attributes that neither the caller nor we need.
func (r *read) project() {
	r.decoded = slices.Clone(r.Columns)
	var extra []string
	if r.table.RowExpiry != "" {
		extra = append(extra, string(r.table.RowExpiry))
	}
	if r.Current || r.Index != nil && r.Index != r.Table.Primary {
		extra = append(extra, codec.VersionAttribute)
	}
	if r.Index != nil {
		for _, part := range r.Index.Key() {
			if r.decoded != nil && !slices.Contains(r.decoded, part.Column) {
				r.decoded = append(r.decoded, part.Column)
			}
		}
		if _, sort := r.table.Layout.KeySchema(r.Index); sort.Name != "" && !r.Index.IsConsistent() {
			extra = append(extra, sort.Name)
		}
	}
	if !r.Current && r.Limit == 0 && r.isPrimaryRanges() {
		if fromKey, others, ok := r.table.Layout.KeyIntegers(r.decoded); ok {
			r.fromKey, r.decoded = &fromKey, others
		}
	}
	r.laterAttributes = appendMissing(r.table.Layout.Attributes(r.decoded), extra...)
	r.from.Attributes = r.laterAttributes
	if r.Versions > 0 {
		r.from.Attributes = appendMissing(slices.Clip(r.laterAttributes), codec.VersionAttribute)
	}
}

func appendMissing(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// sources gives each range a query for each of its partitions, and each run of whole keys one lookup, unless they are neighbours.
func (r *read) sources(f *fetcher) []source {
	var sources []source
	for i := 0; i < len(r.Spans); {
		end, shareQuery := r.neighbours(i)
		switch {
		case shareQuery:
			sources = append(sources, r.neighboursQuery(f, i, end))
		case r.IsRange(i) && r.Index.IsConsistent():
			sources = append(sources, r.entryQueries(f.ctx, i)...)
		case r.IsRange(i):
			sources = append(sources, r.query(f, i, r.Spans[i], len(r.Spans)))
		default:
			for end < len(r.Spans) && !r.IsRange(end) {
				next, shareQuery := r.neighbours(end)
				if shareQuery {
					break
				}
				end = next
			}
			sources = append(sources, r.lookup(i, end))
		}
		i = end
	}
	return sources
}

// confirmIndex comes after each request for entries or guards.
func (r *read) confirmIndex(ctx context.Context) error {
	return r.reader.definitions.ConfirmIndex(ctx, r.Table, r.Index)
}

func (r *read) expired(item attr.Item) bool { return r.table.RowExpiry.EndedBy(r.began, item) }

// decode returns the row of what a range has under one key. It reports false if there is none to yield.
func (r *read) decode(found kv.Found, span int) (row Row, ok bool, err error) {
	if found.Item == nil || r.expired(found.Item) {
		row, ok = r.lockedAbsence(found.Lock, span)
		return row, ok, nil
	}
	row = Row{Item: found.Item, Span: span, Lock: found.Lock}
	row.Values, err = r.table.Layout.Decode(found.Item, r.decoded)
	return row, true, err
}

// lockedAbsence returns the row for a key in a range that has a lock and no row. An index has too little of it to give it a place.
func (r *read) lockedAbsence(lock *kv.Lock, span int) (Row, bool) {
	if lock == nil || !r.Absences || r.Index != nil && r.Index != r.Table.Primary {
		return Row{}, false
	}
	return Row{Values: r.table.Layout.KeyValues(lock.Key), Span: span, Absent: &lock.Ref, Lock: lock}, true
}
