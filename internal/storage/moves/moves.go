// Package moves lets a read of a consistent index find the rows that have moved past it.
//
// A Query is no snapshot. If a row's entry moves from a place that a read has yet to
// reach to one that it has passed, the read meets neither. So before a commit moves
// entries, it posts a notice of them, which says by when the commit will be sent. A read
// that must miss no row looks at the notices afterwards, and fetches their rows by key.
package moves

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/storage/kv"
)

const (
	// shortestTerm is the least time for which a notice allows its commit to be sent.
	shortestTerm = time.Second
	// retention is how long a notice is kept. A read looks for notices far more often.
	retention = time.Hour
	// noticeBytes bounds one notice, so that a request can hold as many as DynamoDB allows.
	noticeBytes = 64 << 10

	movesAttribute = "moves"
)

// Move is one entry's change of place.
type Move struct {
	// From and To are sort keys of the entry table.
	From, To []byte
	// Row is the key of the entry's row.
	Row attr.Item
}

func (m Move) encode() attr.Attribute {
	fields := attr.Item{{Value: attr.B(m.From)}, {Value: attr.B(m.To)}, {Value: attr.Value{Kind: attr.Map, Elements: m.Row}}}
	return attr.Attribute{Value: attr.Value{Kind: attr.List, Elements: fields}}
}

// source is a shard that entries move out of.
type source struct {
	table *kv.Table
	index schema.ID
	shard int
}

type notice struct {
	source
	moves attr.Item
	bytes int
}

// Batch is some or all of the moves of one commit. The zero Batch has none.
type Batch struct {
	notices []*notice
	// open has the last notice of each source.
	open map[source]*notice
}

// Add notes that a row's entry moves.
func (b *Batch) Add(index *schema.Index, from, to kv.Ref, row attr.Item) {
	at := source{from.Table, index.ID, codec.ShardOf(from.Key)}
	move := Move{from.Key.Get(schema.EntryOrder).Data, to.Key.Get(schema.EntryOrder).Data, row}.encode()
	n := b.open[at]
	if n == nil || n.bytes >= noticeBytes {
		if b.open == nil {
			b.open = map[source]*notice{}
		}
		n = &notice{source: at}
		b.open[at], b.notices = n, append(b.notices, n)
	}
	n.moves, n.bytes = append(n.moves, move), n.bytes+attr.Item{move}.Size()
}

// Units returns the least that posting the notices costs.
func (b *Batch) Units() (units int) {
	for _, n := range b.notices {
		units += n.bytes/1024 + 1
	}
	return units
}

// Announcement posts the notices of one commit. The zero Announcement has none.
type Announcement struct {
	// widest is the most notices that a batch has, and bytes the size of all.
	widest, bytes int
	// until is the moment by which the posted notices say that the commit will be sent.
	until time.Time
}

// Allow allows time for posting a batch.
func (a *Announcement) Allow(b *Batch) {
	a.widest = max(a.widest, len(b.notices))
	for _, n := range b.notices {
		a.bytes += n.bytes
	}
}

// HasMoves reports whether there is anything to post.
func (a *Announcement) HasMoves() bool { return a.widest > 0 }

// Permit returns a permit that agrees only while the notices are posted and in force. Each calls post with every batch.
func (a *Announcement) Permit(db *kv.DB, permit store.Permit, each func(post func(*Batch) error) error) store.Permit {
	return func(ctx context.Context) (func(), error) {
		for term := shortestTerm * time.Duration(1+max(a.widest, a.bytes/noticeBytes)/store.MaxBatchWrite); ; term *= 2 {
			if time.Now().After(a.until) {
				until := time.Now().Add(term)
				if err := each(func(b *Batch) error { return b.post(ctx, db, until) }); err != nil {
					return nil, err
				}
				a.until = until
			}
			release, err := permit(ctx)
			if err != nil || !time.Now().After(a.until) {
				return release, err
			}
			release()
		}
	}
}

func (b *Batch) post(ctx context.Context, db *kv.DB, until time.Time) error {
	byTable := map[*kv.Table][]attr.Item{}
	for _, n := range b.notices {
		byTable[n.table] = append(byTable[n.table], attr.Item{
			codec.Shard(codec.MoveNotice, n.index, n.shard).Partition,
			{Name: schema.EntryOrder, Value: attr.B(append(timeKey(until), rand.Text()[:16]...))},
			{Name: movesAttribute, Value: attr.Value{Kind: attr.List, Elements: n.moves}},
			{Name: schema.GuardExpiry, Value: attr.N(strconv.FormatInt(until.Add(retention).Unix(), 10))},
		})
	}
	for table, items := range byTable {
		// The commit holds a turn of its own group while it waits for these.
		if err := db.Post(store.WithGroup(ctx), table, items); err != nil {
			return err
		}
	}
	return nil
}

// timeKey is six bytes of milliseconds since 1970, which begin a notice's sort key.
func timeKey(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(t.UnixMilli()))[2:] //nolint:gosec // No clock is before 1970.
}

// Since returns the wanted moves out of a shard that may have been committed since a moment.
func Since(ctx context.Context, s *store.Store, entries *kv.Table, index *schema.Index, shard int, moment time.Time, want func(Move) bool) (moves []Move, _ error) {
	keys := codec.Shard(codec.MoveNotice, index.ID, shard)
	keys.Low = attr.B(timeKey(moment.Add(-kv.ClockMargin)))
	err := s.Pages(ctx, store.Range{Source: store.Source{Table: entries.Name}, Keys: &keys}, func(page store.Page) error {
		for _, item := range page.Items {
			for _, move := range item.Get(movesAttribute).Elements {
				fields := move.Value.Elements
				if len(fields) != 3 {
					continue
				}
				if m := (Move{fields[0].Value.Data, fields[1].Value.Data, fields[2].Value.Elements}); want(m) {
					moves = append(moves, m)
				}
			}
		}
		return nil
	})
	return moves, err
}
