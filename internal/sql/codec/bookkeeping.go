package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/schema"
)

// BookkeepingKind says what an item of a database's bookkeeping table or entry table is for.
// docs/internals/storage-bookkeeping.md and storage-indexes.md specify each.
type BookkeepingKind byte

// The kinds of bookkeeping item.
const (
	IDCounter         BookkeepingKind = 'a'
	DeleteNotice      BookkeepingKind = 'd'
	IndexEntry        BookkeepingKind = 'e'
	IndexRangeLock    BookkeepingKind = 'g'
	NamedLock         BookkeepingKind = 'l'
	MoveNotice        BookkeepingKind = 'm'
	WriteMarks        BookkeepingKind = 'n'
	ReferenceCount    BookkeepingKind = 'r'
	RangeLocks        BookkeepingKind = 's'
	TransactionRecord BookkeepingKind = 't'
	UniqueGuard       BookkeepingKind = 'u'
	CommitLog         BookkeepingKind = 'w'
)

// A bookkeeping key is a kind, four bytes of its owner's id, a shard, and a value.
const (
	shardOffset = 5
	valueOffset = 6
)

// BookkeepingKey returns the key of a bookkeeping item. A long value is replaced by its hash.
func BookkeepingKey(kind BookkeepingKind, owner schema.ID, shard uint8, packed []byte) attr.Item {
	if len(packed) > maxBookkeepingValue {
		hash := sha256.Sum256(packed)
		packed = append([]byte{afterAll}, hash[:]...)
	}
	key := binary.BigEndian.AppendUint32(append(make([]byte, 0, valueOffset+len(packed)), byte(kind)), uint32(owner))
	return attr.Item{{Name: schema.BookkeepingKey, Value: attr.B(append(append(key, shard), packed...))}}
}

// ParseBookkeepingKey says what an item of the bookkeeping table is, and whose. The kind is zero if its key is too short.
func ParseBookkeepingKey(item attr.Item) (kind BookkeepingKind, owner schema.ID, packed []byte) {
	key := item.Get(schema.BookkeepingKey).Data
	if len(key) < valueOffset {
		return 0, 0, nil
	}
	return BookkeepingKind(key[0]), schema.ID(binary.BigEndian.Uint32(key[1:])), key[valueOffset:]
}

// WithShard returns the key of another shard of a bookkeeping item.
func WithShard(item attr.Item, shard uint8) attr.Item {
	key := slices.Clone(item.Get(schema.BookkeepingKey).Data)
	key[shardOffset] = shard
	return attr.Item{{Name: schema.BookkeepingKey, Value: attr.B(key)}}
}
