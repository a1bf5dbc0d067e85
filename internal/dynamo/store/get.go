package store

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// MaxBatchGet is the most keys that one BatchGetItem takes.
const MaxBatchGet = 100

// Source says where and how items are read.
type Source struct {
	Table string
	// Attributes, if not nil, are the only ones wanted. They include the key.
	Attributes []string
	// Eventual reads at half the price, and may miss the latest writes.
	Eventual bool
}

// Get returns the item with the key, or nil.
func (s *Store) Get(ctx context.Context, from Source, key attr.Item) (attr.Item, error) {
	if s.config.SeparateReads || MeterFrom(ctx).CapsReads() {
		return s.getAlone(ctx, from, key)
	}
	s.gets.reads.Add(1)
	defer s.gets.reads.Add(-1)
	if waiter, batched := s.gets.join(from, key); batched {
		return s.getBatched(ctx, waiter, key)
	}
	defer s.gets.finish(nil)
	return s.getAlone(ctx, from, key)
}

func (s *Store) getAlone(ctx context.Context, from Source, key attr.Item) (attr.Item, error) {
	var p placeholders
	input := &dynamodb.GetItemInput{
		TableName: &from.Table, Key: attr.ToSDK(key), ConsistentRead: new(!from.Eventual),
		ProjectionExpression: p.projection(from.Attributes), ReturnConsumedCapacity: types.ReturnConsumedCapacityTotal,
	}
	input.ExpressionAttributeNames = p.sdkNames()
	c := newCall(Request{Operation: "GetItem", Table: from.Table, Items: 1}, s.client.GetItem, input)
	if err := s.repeat(ctx, c); err != nil || len(c.reply.items) == 0 {
		return nil, err
	}
	return c.reply.items[0], nil
}

// GetMany returns an item, or nil, for each of the keys, which must differ.
func (s *Store) GetMany(ctx context.Context, from Source, keys []attr.Item) ([]attr.Item, error) {
	if len(keys) == 1 {
		item, err := s.Get(ctx, from, keys[0])
		return []attr.Item{item}, err
	}
	items := make([]attr.Item, len(keys))
	err := s.Parallel(ctx, (len(keys)+MaxBatchGet-1)/MaxBatchGet, func(ctx context.Context, batch int) error {
		start := batch * MaxBatchGet
		end := min(start+MaxBatchGet, len(keys))
		return s.batchGet(ctx, from, keys[start:end], items[start:end])
	})
	return items, err
}

func (s *Store) batchGet(ctx context.Context, from Source, keys, items []attr.Item) error {
	positions := make(map[string]int, len(keys))
	var room [usualIdentity]byte
	for i, key := range keys {
		positions[string(key.AppendIdentity(room[:0]))] = i
	}
	for retry, pending := s.retrier(), keys; ; {
		c := batchGetCall(s.client, from, pending)
		c.Retry = len(pending) < len(keys)
		if err := s.repeat(ctx, c); err != nil {
			return err
		}
		for _, item := range c.reply.items {
			if i, ok := positions[string(appendIdentity(room[:0], item, keys[0]))]; ok {
				items[i] = item
			}
		}
		pending = c.reply.unprocessed
		if len(pending) == 0 {
			return nil
		}
		if !retry.afterPart(ctx, c, contended) {
			return explain(ctx, c.Request, errUnprocessed)
		}
	}
}

// usualIdentity is enough bytes for the identity of most keys.
const usualIdentity = 128

// appendIdentity identifies an item by the attributes that another key of its table has.
func appendIdentity(out []byte, item, like attr.Item) []byte {
	for i := range like {
		out = item.Get(like[i].Name).AppendIdentity(out)
	}
	return out
}

// Location names one item.
type Location struct {
	Table string
	Key   attr.Item
}

// AlwaysFitSnapshot is how many items of any size fit one Snapshot.
const AlwaysFitSnapshot = MaxTransactionSize / attr.MaxItemSize

// ErrSnapshotTooLarge is the cause of Snapshot's error if the items exceed 4 MB
// together. Whole items count, whichever attributes are wanted.
var ErrSnapshotTooLarge = errors.New("the items of a snapshot exceed 4 MB")

// Snapshot returns up to 100 items, or nil for each that is absent, as they
// all stood at one moment. Attributes, if not nil, are the only ones wanted. They include the keys.
func (s *Store) Snapshot(ctx context.Context, locations []Location, attributes []string) ([]attr.Item, error) {
	input := &dynamodb.TransactGetItemsInput{ReturnConsumedCapacity: types.ReturnConsumedCapacityTotal}
	for _, at := range locations {
		var p placeholders
		get := &types.Get{TableName: &at.Table, Key: attr.ToSDK(at.Key)}
		get.ProjectionExpression = p.projection(attributes)
		get.ExpressionAttributeNames = p.sdkNames()
		input.TransactItems = append(input.TransactItems, types.TransactGetItem{Get: get})
	}
	c := newCall(Request{Operation: "TransactGetItems", Table: locations[0].Table, Items: len(locations)}, s.client.TransactGetItems, input)
	err := s.repeat(ctx, c)
	if isValidation(err, "too large", "4 mb", "4mb") {
		return nil, sqlerr.TooLarge.Wrap(errors.Join(ErrSnapshotTooLarge, err), "The %d items to be read at one moment exceed DynamoDB's limit of 4 MB", len(locations))
	}
	return c.reply.items, err
}
