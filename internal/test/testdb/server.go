// Package testdb is the harness of this module's own tests: a DynamoDB, any
// number of pools on it, and for each pool a network that can fail and that
// records what is sent.
package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/catalog"
	"github.com/monosql/monosql/internal/dynamo/backend"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/profile"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// EndpointVariable holds the URL of a DynamoDB that New uses in place of the embedded engine.
const EndpointVariable = "MONOSQL_TEST_ENDPOINT"

// Lease is that of a test's database where pools do not share an engine's news, unless a pool sets another.
const Lease = 200 * time.Millisecond

// Scans is the parameter that allows full scans.
const Scans = "monosql_full_tbl_scan=on"

// Spilling is the parameter under which a write of a few dozen rows spills.
const Spilling = "monosql_memory_budget=200000"

// Server is a DynamoDB with one database for one test.
type Server struct {
	// Engine is nil if the server is the one that EndpointVariable names.
	Engine *local.Engine
	// Client reaches the server as another program would, past all pools.
	Client *dynamodb.Client
	// Database is "test" on an engine, and a random name on a shared server.
	Database string
	// Unchecked spares the database the monosql.Check that otherwise ends the
	// test, for one that damages items on purpose or has very many.
	Unchecked bool
	// OneAtATime has each pool opened from now on wait for a reply before it sends again, as moto needs.
	OneAtATime bool
	// Tolerated are the faults that the check may find, such as orphans after foreign_key_checks=0.
	Tolerated []monosql.Fault

	t     testing.TB
	peers *catalog.Peers
	// parameters come before those of each pool.
	parameters []string
}

// New returns the server that EndpointVariable names, or else Embedded's.
func New(t testing.TB) *Server {
	t.Helper()
	endpoint := os.Getenv(EndpointVariable)
	if endpoint == "" {
		return Embedded(t)
	}
	remote, err := backend.Remote{Endpoint: endpoint}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeOrFail(t, remote.Close) })
	s := &Server{Client: remote.Client, Database: "test_" + strings.ToLower(rand.Text()[:10]), t: t}
	janitor := s.Open()
	if err := janitor.PingContext(t.Context()); err != nil {
		t.Fatalf("%s: %v", EndpointVariable, err)
	}
	t.Cleanup(func() {
		if _, err := janitor.Exec("DROP DATABASE IF EXISTS " + s.Database); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.check)
	return s
}

// Embedded returns a new engine whose pools tell each other of schema changes, so that DDL never waits.
func Embedded(t testing.TB) *Server {
	t.Helper()
	s := Leased(t)
	s.peers = new(catalog.Peers)
	return s
}

// Leased returns a new engine whose pools are as separate processes: they learn
// of schema changes only when their leases end.
func Leased(t testing.TB) *Server {
	t.Helper()
	engine, err := local.Open(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeOrFail(t, engine.Close) })
	s := &Server{Engine: engine, Client: backend.InProcess(engine), Database: "test", t: t}
	t.Cleanup(s.check)
	return s
}

// InFormat1 creates the server's database in the storage format of the first release. Call it before any DDL.
func (s *Server) InFormat1() *Server {
	s.t.Helper()
	config := catalog.Config{Format: schema.Format1, Peers: s.peers, Lease: s.Config().Lease}
	pool, err := session.NewPool(store.New(s.Client, store.Config{}), session.Config{Profile: profile.Default(), Catalog: config})
	if err != nil {
		s.t.Fatal(err)
	}
	defer pool.Close()
	creator := pool.NewSession()
	defer creator.Close()
	script := creator.Script(session.Text{SQL: "CREATE DATABASE " + s.Database}, session.Arguments{})
	if _, err := script.Finish(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	return s
}

// Like returns a new engine that imitates a real server, such as local.LikeAWS()
// or local.LikeDynamoDBLocal(). Its pools are as Leased's. AWS takes minutes over
// a schema change, so run the test under synctest.Test, or set TimeScale.
func Like(t testing.TB, imitation local.Faults) *Server {
	t.Helper()
	s := Leased(t)
	s.Engine.SetFaults(imitation)
	return s
}

// check holds the database to its constraints, once the test's pools have closed.
func (s *Server) check() {
	if s.Unchecked || s.t.Failed() {
		return
	}
	if s.Engine != nil {
		s.Engine.SetFaults(local.Faults{})
	}
	report, err := monosql.Check(context.Background(), s.Open().DB, monosql.CheckOptions{})
	if err != nil && !sqlerr.UnknownDatabase.Matches(err) {
		s.t.Errorf("checking the database: %v", err)
	}
	for _, problem := range report.Problems {
		if !slices.Contains(s.Tolerated, problem.Fault) {
			s.t.Errorf("checking the database: %v", problem)
		}
	}
}

// Open is New(t).Open.
func Open(t testing.TB, parameters ...string) *DB {
	t.Helper()
	return New(t).Open(parameters...)
}

// Open returns a new pool, which closes with the test. Each parameter is a DSN's name=value.
func (s *Server) Open(parameters ...string) *DB {
	s.t.Helper()
	return s.OpenConfig(s.Config(parameters...))
}

// Config returns the configuration that Open would use.
func (s *Server) Config(parameters ...string) monosql.Config {
	s.t.Helper()
	config, err := monosql.ParseDSN("monosql:///" + s.Database + "?" + strings.Join(slices.Concat(s.parameters, parameters), "&"))
	if err != nil {
		s.t.Fatal(err)
	}
	if config.Lease == 0 && s.peers == nil {
		config.Lease = Lease
	}
	return config
}

// OpenConfig is Open for a configuration, whose Client it sets.
func (s *Server) OpenConfig(config monosql.Config) *DB {
	s.t.Helper()
	network := flaky.New(s.Client.Options().HTTPClient, flaky.Faults{})
	wire := &tap{next: network, peers: s.peers, serial: s.OneAtATime}
	config.Client = dynamodb.New(s.Client.Options(), func(options *dynamodb.Options) { options.HTTPClient = wire })
	connector, err := monosql.NewConnector(config)
	if err != nil {
		s.t.Fatal(err)
	}
	pool := sql.OpenDB(connector)
	s.t.Cleanup(func() {
		closeOrFail(s.t, pool.Close)
		network.Wait()
	})
	return &DB{DB: pool, Runner: On(s.t, pool), Server: s, Network: network, Sessions: session.PoolOf(connector), tap: wire}
}

func closeOrFail(t testing.TB, closer func() error) {
	if err := closer(); err != nil {
		t.Error(err)
	}
}

// DB is a pool.
type DB struct {
	*sql.DB
	Runner
	Server *Server
	// Network holds the faults of this pool alone. Those of the server are set on its Engine.
	Network *flaky.Client
	// Sessions is the same pool, as the command and the server use it.
	Sessions *session.Pool

	tap *tap
}

// Record returns the requests that the pool sends while work runs.
func (db *DB) Record(work func()) Requests {
	record := new(Requests)
	db.tap.change(func() { db.tap.record = record })
	defer db.tap.change(func() { db.tap.record = nil })
	work()
	var sent Requests
	db.tap.change(func() { sent = *record })
	return sent
}

// Intercept has each of the pool's requests shown to hook before it is sent. If
// hook returns a response, the request gets that and is not sent. A nil hook ends this.
func (db *DB) Intercept(hook func(Request) *http.Response) {
	db.tap.change(func() { db.tap.hook = hook })
}

// Connection returns one of the pool's connections, which closes with the test.
func (db *DB) Connection() *Conn {
	db.t.Helper()
	conn, err := db.Conn(db.t.Context())
	if err != nil {
		db.t.Fatal(err)
	}
	db.t.Cleanup(func() { _ = conn.Close() }) // The test may have closed it.
	return &Conn{Conn: conn, Runner: On(db.t, conn)}
}

// Session returns a new session of the pool, which closes with the test.
func (db *DB) Session() *session.Session {
	s := db.Sessions.NewSession()
	db.t.Cleanup(s.Close)
	return s
}

// Conn is a connection, for variables and for transactions begun by SQL.
type Conn struct {
	*sql.Conn
	Runner
}
