package store

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// WriteBatch sends up to MaxBatchWrite unconditional puts and deletes of one
// table, each on its own. It reports which are known to be applied.
func (s *Store) WriteBatch(ctx context.Context, permit Permit, actions []Action) ([]bool, error) {
	table, pending, applied := actions[0].Table, actions, make([]bool, len(actions))
	for retry := s.Backoff(); ; {
		requests := make([]types.WriteRequest, len(pending))
		for i, a := range pending {
			if a.Delete {
				requests[i].DeleteRequest = &types.DeleteRequest{Key: itemToSDK(a.Key)}
			} else {
				requests[i].PutRequest = &types.PutRequest{Item: itemToSDK(a.Put)}
			}
		}
		c := newCall(Request{Operation: "BatchWriteItem", Table: table, Items: len(pending), Retry: len(pending) < len(actions)},
			s.client.BatchWriteItem, &dynamodb.BatchWriteItemInput{
				RequestItems:           map[string][]types.WriteRequest{table: requests},
				ReturnConsumedCapacity: types.ReturnConsumedCapacityTotal,
			})
		w := write{store: s, permit: permit, call: c, repeatable: true}
		if err := w.run(ctx); err != nil {
			return applied, err
		}
		undone := map[string]bool{}
		for _, item := range c.reply.unprocessed {
			undone[identityIn(item, actions[0].Key)] = true
		}
		pending = nil
		for i, a := range actions {
			if applied[i] = len(undone) == 0 || !undone[string(a.Key.AppendIdentity(nil))]; !applied[i] {
				pending = append(pending, a)
			}
		}
		if len(pending) == 0 {
			return applied, nil
		}
		s.width.observe(true)
		if !retry.after(ctx, throttled) {
			return applied, explain(ctx, c.Request, errUnprocessed)
		}
	}
}
