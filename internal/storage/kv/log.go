package kv

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"iter"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/s2"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/cache"
)

const (
	// bucketSize is about how many bytes of items a reader fetches to find one.
	bucketSize = 128 << 10
	// bucketItems bounds the memory that a bucket of very small items takes once it is read.
	bucketItems = 2048
	// bucketsAtOnce bounds the memory that writing a log takes.
	bucketsAtOnce = 16
	// pieceSize leaves an item room for its key.
	pieceSize     = attr.MaxItemSize - 1<<10
	dataAttribute = "data"
	cachedBuckets = 64
)

// logSize is the grid of items that a log may take: some buckets, each cut into at most some pieces.
type logSize struct{ buckets, pieces int }

func bucketsFor(items, bytes int) int { return max(items/bucketItems, bytes/bucketSize) + 1 }

func bucketOf(id string, buckets int) int {
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return int(hash.Sum32() % uint32(buckets)) //nolint:gosec // There are few buckets.
}

// bucket holds the bytes of some of a log's entries, by the ids of their items.
type bucket map[string][]byte

// entry returns the zero entry for an item that has none.
func (b bucket) entry(id string) logEntry {
	p := entryParser{data: b[id]}
	return p.entry()
}

type bucketID struct {
	owner  string
	number int
}

// logStore writes, reads and deletes the logs of large commits.
type logStore struct {
	store *store.Store
	cache *lru.Cache[bucketID, bucket]
	// recovering has the expired owners whose logs the pool has set out to finish.
	recovering *lru.Cache[string, bool]
}

func newLogStore(s *store.Store) *logStore {
	return &logStore{store: s, cache: cache.New[bucketID, bucket](cachedBuckets), recovering: cache.New[string, bool](cachedBuckets)}
}

func pieceAt(o owner, bucket, piece int) store.Location {
	name := binary.AppendUvarint(binary.AppendUvarint([]byte(o.id+":"), uint64(bucket)), uint64(piece)) //nolint:gosec // Neither is negative.
	return store.Location{Table: o.home, Key: codec.BookkeepingKey(codec.CommitLog, 0, 0, name)}
}

// write stores a log. It returns the log's size even if it fails, so that the log can be deleted.
func (l *logStore) write(ctx context.Context, o owner, buckets int, members func(bucket int) iter.Seq[*heldLock]) (_ logSize, err error) {
	pieces := make([]int, buckets)
	for first := 0; first < buckets && err == nil; first += bucketsAtOnce {
		err = l.store.Parallel(ctx, min(bucketsAtOnce, buckets-first), func(ctx context.Context, i int) (err error) {
			pieces[first+i], err = l.writeBucket(ctx, o, first+i, encodeBucket(members(first+i)))
			return err
		})
	}
	return logSize{buckets, slices.Max(pieces)}, err
}

// writeBucket returns how many pieces the bucket has, even if it fails.
func (l *logStore) writeBucket(ctx context.Context, o owner, number int, data []byte) (pieces int, _ error) {
	cut := slices.Collect(slices.Chunk(data, pieceSize))
	for i, piece := range cut {
		at := pieceAt(o, number, i)
		item := at.Key.With(dataAttribute, attr.B(piece)).With(piecesAttribute, integer(len(cut)))
		if _, err := l.store.Write(ctx, nil, store.Action{Location: at, Put: item, Idempotent: true}); err != nil {
			return len(cut), err
		}
	}
	return len(cut), nil
}

// bucketRoom is where a bucket is put together and compressed.
type bucketRoom struct{ plain, compressed []byte }

var bucketRooms = sync.Pool{New: func() any { return new(bucketRoom) }}

func encodeBucket(members iter.Seq[*heldLock]) []byte {
	room, _ := bucketRooms.Get().(*bucketRoom)
	defer bucketRooms.Put(room)
	room.plain = room.plain[:0]
	for lock := range members {
		entry := lock.logEntry()
		room.plain = entry.append(room.plain)
	}
	room.compressed = s2.EncodeSnappy(room.compressed[:cap(room.compressed)], room.plain)
	return slices.Clone(room.compressed)
}

// bucketWith returns the bucket of a committed log that would have an item. It is nil if the log is gone.
func (l *logStore) bucketWith(ctx context.Context, o owner, r record, id string) (bucket, error) {
	if r.logSize().buckets == 0 {
		return nil, nil
	}
	key := bucketID{o.id, bucketOf(id, r.logSize().buckets)}
	if cached, ok := l.cache.Get(key); ok {
		return cached, nil
	}
	entries, err := l.read(ctx, o, key.number)
	if entries != nil {
		l.cache.Add(key, entries)
	}
	return entries, err
}

// read returns nil if any of the bucket has been deleted, which happens only once the whole log is applied.
func (l *logStore) read(ctx context.Context, o owner, number int) (bucket, error) {
	var compressed []byte
	for i, pieces := 0, 1; i < pieces; i++ {
		at := pieceAt(o, number, i)
		item, err := l.store.Get(ctx, store.Source{Table: at.Table}, at.Key)
		if item == nil {
			return nil, err
		}
		compressed, pieces = append(compressed, item.Get(dataAttribute).Data...), integerIn(item.Get(piecesAttribute))
	}
	data, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, damagedLog(o, err)
	}
	entries, err := parseEntries(data)
	if err != nil {
		return nil, damagedLog(o, err)
	}
	return entries, nil
}

func damagedLog(o owner, cause error) error {
	return sqlerr.DamagedItem.Wrap(cause, "The log of transaction %s in %s is damaged: %v", o.id, o.home, cause)
}

// mostPieces returns how many pieces the largest bucket has, which only a committed record says.
func (l *logStore) mostPieces(ctx context.Context, o owner, buckets int) (most int, _ error) {
	keys := make([]attr.Item, buckets)
	for n := range keys {
		keys[n] = pieceAt(o, n, 0).Key
	}
	first, err := l.store.GetMany(ctx, store.Source{Table: o.home, Attributes: []string{keys[0][0].Name, piecesAttribute}}, keys)
	for _, piece := range first {
		most = max(most, integerIn(piece.Get(piecesAttribute)))
	}
	return most, err
}

// keys returns the keys of all the pieces that a log of this size may have.
func (size logSize) keys(o owner) (keys []attr.Item) {
	for n := range size.buckets {
		for i := range max(size.pieces, 1) {
			keys = append(keys, pieceAt(o, n, i).Key)
		}
	}
	return keys
}
