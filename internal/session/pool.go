// Package session runs statements. It holds what MySQL keeps for a connection,
// such as variables and the open transaction, and hands each statement to the
// layer that does its work. It is the one entry for every kind of client, so it
// knows nothing of database/sql or of the wire protocol.
package session

import (
	"context"
	"maps"
	"slices"

	"github.com/monosql/monosql/internal/catalog"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/schemachange"
	"github.com/monosql/monosql/internal/sql/digest"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/profile"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/storage/check"
	"github.com/monosql/monosql/internal/storage/jobs"
	"github.com/monosql/monosql/internal/support/panics"
)

// Config is what the sessions of a pool have in common.
type Config struct {
	// Database is where sessions begin. It reads as empty until its first DDL creates it.
	Database string
	// Profile has the pool's first values.
	Profile profile.Profile
	// Variables are the values with which sessions begin, in place of the profile's.
	Variables map[string]string
	// FoundRows makes an UPDATE count the rows that it matches, not those it changes.
	FoundRows bool
	// Interpolates lets an argument stand wherever a literal can, unless the statement was prepared.
	Interpolates bool
	// OpenFile, if set, serves the program's own sessions, and never a server's clients.
	OpenFile FileOpener
	// Observer, if set, is told of every statement.
	Observer Observer

	Catalog      catalog.Config
	Transactions storage.Config
	// BackfillRate is the most rows that a schema change rewrites in a second.
	BackfillRate int
	// Progress, if set, is told how schema changes advance.
	Progress func(schemachange.Progress)
}

// Validate fails if a variable is unknown or has a bad value.
func (c Config) Validate() error {
	_, err := c.defaults()
	return err
}

// defaults sets the variables in the order of their names, which puts a collation after its character set.
func (c Config) defaults() (settings, error) {
	defaults := defaultSettings(c.Profile)
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		if err := defaults.set(name, settingValue(c.Variables[name])); err != nil {
			return settings{}, err
		}
	}
	return defaults, nil
}

// Pool makes sessions, which share its caches. It is safe for concurrent use.
type Pool struct {
	config   Config
	defaults settings
	catalog  *catalog.Catalog
	manager  *storage.Manager
	checker  *check.Checker
	changer  *schemachange.Changer

	statements *cache[statementKey, *syntax.Statement]
	plans      *cache[planKey, *planner.Plan]
	digests    digest.Table
}

// NewPool sends no request.
func NewPool(s *store.Store, config Config) (*Pool, error) {
	defaults, err := config.defaults()
	if err != nil {
		return nil, err
	}
	config.Catalog.Collation = defaults.serverCollation
	p := &Pool{
		config:     config,
		defaults:   defaults,
		statements: newCache[statementKey, *syntax.Statement](),
		plans:      newCache[planKey, *planner.Plan](),
	}
	p.catalog = catalog.New(s, config.Catalog)
	p.manager = storage.NewManager(s, p.catalog, config.Transactions)
	runner := jobs.New(p.manager, config.BackfillRate)
	p.checker = check.New(p.manager, runner)
	p.changer = schemachange.New(p.catalog, runner, p.checker, config.Progress)
	return p, nil
}

// NewSession returns a session with the pool's variables and database.
func (p *Pool) NewSession() *Session { return p.NewSessionFor(p.OwnClient()) }

// OwnClient returns the program itself as a client.
func (p *Pool) OwnClient() Client {
	return Client{ID: uint64(newConnectionID()), User: "monosql", Host: "localhost", MaxPacket: syntax.MaxStatementBytes, OpenFile: p.config.OpenFile}
}

// Ping proves that DynamoDB answers and that the pool's catalog may be read.
func (p *Pool) Ping(ctx context.Context) error {
	s := p.NewSession()
	defer s.Close()
	return s.Ping(ctx)
}

// Store is the pool's way to DynamoDB, for the tools that look beneath SQL.
func (p *Pool) Store() *store.Store { return p.catalog.Store() }

// Close stops what the pool runs in the background. Close its sessions first.
func (p *Pool) Close() {
	p.manager.Close()
	p.catalog.Close()
}

// statementKey has a statement's text and, if that is a translation, its source, which names the columns.
type statementKey struct{ sql, source string }

// parse is syntax.Parse with a cache. The loan pays for a new tree.
func (p *Pool) parse(sql string, loan *memory.Loan) (*syntax.Statement, error) {
	return p.parseOnce(statementKey{sql: sql}, loan, func() (*syntax.Statement, error) { return syntax.Parse(sql) })
}

func (p *Pool) parseTranslation(t *syntax.Translation, loan *memory.Loan) (*syntax.Statement, error) {
	if !t.Changed() {
		return p.parse(t.SQL, loan)
	}
	return p.parseOnce(statementKey{t.SQL, t.Source}, loan, t.Parse)
}

func (p *Pool) parseOnce(key statementKey, loan *memory.Loan, parse func() (*syntax.Statement, error)) (stmt *syntax.Statement, err error) {
	if stmt, ok := p.statements.get(key); ok {
		return stmt, nil
	}
	if err := payToParse(loan, key.sql); err != nil {
		return nil, err
	}
	defer panics.Recover(&err)
	if stmt, err = parse(); err == nil {
		stmt.Digest = syntax.DigestOf(key.sql)
		p.statements.add(key, stmt, len(key.sql)+len(key.source), stmt.Tokens)
	}
	return stmt, err
}
