//go:build unix

package main

import "context"

const (
	// few is how many operations one run of a lone client does, and many that of a crowd.
	few, many = 40, 20_000
	// widest is how many requests tuned SDK code has in flight.
	widest   = 128
	bulkRows = 5000
	// joins is how many one run does. A single one may end just before its garbage is collected.
	joins = 4
)

var workloads = []workload{
	{
		name: "Point read", must: 0.95, operations: few, prepare: filled(few, 0, 1),
		driver: repeated(few, 1, selectOne), sdk: repeated(few, 1, getItem),
	},
	{
		name: "Insert", must: 0.95, operations: few, prepare: filled(0, 0, 1),
		driver: repeated(few, 1, insertOne), sdk: repeated(few, 1, putItem),
	},
	{
		name: "Direct update", must: 0.95, operations: few, prepare: filled(few, 0, 1),
		driver: repeated(few, 1, updateOne), sdk: repeated(few, 1, updateItem),
	},
	{
		name: "Point read among 256 goroutines", cpu: true, must: 6, operations: many, prepare: filled(many, 0, 1),
		driver: repeated(many, 256, selectOne), sdk: repeated(many, 256, getItem),
	},
	{
		name: "10,000 rows of one partition", cpu: true, must: 3, operations: 5, prepare: filled(0, 10_000, 10_000),
		driver: repeated(5, 1, selectPartition), sdk: repeated(5, 1, queryPartition(unmarshal)), tuned: repeated(5, 1, queryPartition(decodeByHand)),
	},
	{
		name: "Join of 100 parents to 1,000 children", must: 8, operations: joins, prepare: filled(parents, 1000, 10),
		driver: repeated(joins, 1, selectJoin), sdk: repeated(joins, 1, queryEachParent(1, unmarshal)),
		tuned: repeated(joins, 1, queryEachParent(widest, decodeByHand)),
	},
	{
		name: "GROUP BY over 60,000 rows", must: 4, prepare: filled(60_000, 0, 1),
		driver: selectGroups, sdk: scanGroups(1, nil, unmarshal), tuned: scanGroups(32, new("city, balance"), decodeByHand),
	},
	{
		name: "Upsert of 5,000 rows", must: 8, prepare: filled(0, 0, 1),
		driver: insertMany(upsert), sdk: batchWrite(1, marshal), tuned: batchWrite(widest, encodeByHand),
	},
	{
		name: "Strict INSERT of 5,000 rows", must: 2, prepare: filled(0, 0, 1),
		driver: insertMany(""), sdk: transactPuts(1, marshal), tuned: transactPuts(widest, encodeByHand),
	},
	{
		name: "Transfer in a transaction", must: 0.95, operations: few, prepare: filled(few+1, 0, 1),
		driver: repeated(few, 1, transferInSQL), sdk: repeated(few, 1, transferInSDK(1)), tuned: repeated(few, 1, transferInSDK(2)),
	},
}

// operation is done on the row with an id.
type operation func(ctx context.Context, r *rig, id int64) (checksum int64, _ error)

func repeated(n, goroutines int, do operation) contender {
	return func(ctx context.Context, r *rig) (int64, error) {
		return sum(n, goroutines, func(i int64) (int64, error) { return do(ctx, r, i+1) })
	}
}
