// Package temporary keeps a session's temporary tables.
//
// Each is the one table of an embedded engine of its own, under the same catalog and storage as any
// other table. So it has the same constraints, indexes and DDL, and dropping it in the middle of a
// transaction disturbs nothing else. None of its requests leaves the process, or is metered.
package temporary

import (
	"cmp"
	"context"
	"math"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"vitess.io/vitess/go/mysql/collations"

	"github.com/monosql/monosql/internal/catalog"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/schemachange"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/profile"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/storage/check"
	"github.com/monosql/monosql/internal/storage/jobs"
)

// Overhead is about what a table takes besides its items.
const Overhead = 64 << 10

// Table is a temporary table.
type Table struct {
	Definition *schema.Table
	// Database has this table alone.
	Database *schema.Database

	engine  *local.Engine
	catalog *catalog.Catalog
	manager *storage.Manager
	changer *schemachange.Changer
	// tx has the changes that are not committed. It is nil until a statement uses the table.
	tx *storage.Tx
}

func newTable(collation collations.ID) (*Table, error) {
	engine, err := local.Open(local.Options{})
	if err != nil {
		return nil, err
	}
	// The client uses no address, and signs nothing.
	s := store.New(dynamodb.New(dynamodb.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), Credentials: aws.AnonymousCredentials{}, HTTPClient: engine,
	}), store.Config{})
	t := &Table{engine: engine, catalog: catalog.New(s, catalog.Config{Collation: collation, Peers: new(catalog.Peers)})}
	t.manager = storage.NewManager(s, t.catalog, storage.Config{})
	runner := jobs.New(t.manager, math.MaxInt32)
	t.changer = schemachange.New(t.catalog, runner, check.New(t.manager, runner), nil)
	return t, nil
}

// define cannot be cancelled, since it waits for nothing and must not stop half way.
func (t *Table) define(database string, parsed *syntax.Statement, in schemachange.Session) error {
	ctx := context.Background()
	in.Home, in.Permit, in.Temporary, in.Indexes = database, nil, true, profile.ConsistentIndexes
	failure := t.changer.Define(ctx, parsed, in)
	// Even a change that was undone leaves a new definition.
	db, err := t.catalog.Database(ctx, database, true)
	if err == nil && len(db.Tables()) == 1 {
		t.Database, t.Definition = db, db.Tables()[0]
		t.Definition.Temporary = true
	}
	return cmp.Or(failure, err)
}

// Statement starts a statement's use of the table. No other session can reach it, so nothing is locked or verified.
func (t *Table) Statement(writes bool, account *memory.Account) *storage.Statement {
	if t.tx == nil {
		t.tx = t.manager.Begin(storage.Mode{Isolation: storage.ReadCommitted})
	}
	return t.tx.Statement(storage.Settings{Writes: writes, Atomic: true, MayScan: true, Memory: account})
}

// NextAutoID returns the id that the table's next row would be given.
func (t *Table) NextAutoID() (uint64, error) {
	return t.manager.NextAutoID(context.Background(), t.Definition)
}

func (t *Table) commit() error {
	tx := t.tx
	if t.tx = nil; tx == nil {
		return nil
	}
	return tx.Commit(context.Background(), storage.Settings{MayScan: true})
}

func (t *Table) rollback() {
	if t.tx != nil {
		t.tx.Rollback(context.Background())
		t.tx = nil
	}
}

func (t *Table) close() {
	t.rollback()
	t.manager.Close()
	t.catalog.Close()
	_ = t.engine.Close() // An engine in memory has nothing to fail at.
}
