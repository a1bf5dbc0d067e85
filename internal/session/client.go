package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/infoschema"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// Client is whom a session works for, and what they may do.
type Client struct {
	// ID is CONNECTION_ID().
	ID         uint64
	User, Host string
	// Databases, unless nil, are the only ones that the client may use.
	Databases []string
	ReadOnly  bool
	// Caps is nil if the client may give its variables any value.
	Caps *Caps
	// PlanOnly has queries and writes planned, for the Observer to see, and not run.
	PlanOnly bool
	// SeesAll shows the client the digests of other users' statements.
	SeesAll bool

	// FoundRows is Config.FoundRows for this session alone.
	FoundRows bool
	// Collation, if set, is the one that the client asked for as it connected. See [Speaks].
	Collation collations.ID
	// AnyCharset is set if the caller encodes results in [Session.ResultCharset]. Otherwise the session keeps to UTF-8.
	AnyCharset bool
	// MaxPacket is max_allowed_packet, and IdleTimeout, if set, the first value of wait_timeout.
	MaxPacket   int
	IdleTimeout time.Duration
	// Port, MaxConnections and MaxUserConnections are the server's, and otherwise zero.
	Port, MaxConnections, MaxUserConnections int
	// OpenFile is nil unless LOAD DATA LOCAL is allowed.
	OpenFile FileOpener
	// Peers is nil unless the client has come through a server.
	Peers Peers
	// Memory, if set, is the connection's part of a server's memory, on which the session draws.
	Memory *memory.Holder
	// Observer, if set, takes the place of the pool's.
	Observer Observer
}

// Peers are the connections of a server that one client may see and stop.
type Peers interface {
	Processes() []infoschema.Process
	Kill(id uint64, queryOnly bool) error
}

// NewSessionFor is NewSession for someone other than the program itself.
func (p *Pool) NewSessionFor(client Client) *Session {
	client.Observer = cmp.Or(client.Observer, p.config.Observer)
	s := &Session{pool: p, client: client, settings: p.defaults, userVariables: map[string]collatedValue{}, kept: client.Memory.Loan()}
	if client.mayUse(p.config.Database) {
		s.database = p.config.Database
	}
	client.Caps.lower(&s.settings)
	s.settings.anyCharset = client.AnyCharset
	if client.Collation != collations.Unknown {
		s.settings.setNames(client.Collation)
	}
	if client.IdleTimeout > 0 {
		seconds := sqltypes.NewInt64(int64(max(client.IdleTimeout/time.Second, 1)))
		s.settings.remembered = map[string]sqltypes.Value{"wait_timeout": seconds, "interactive_timeout": seconds}
		maps.Copy(s.settings.remembered, p.defaults.remembered)
	}
	return s
}

// WaitTimeout returns the variable wait_timeout.
func (s *Session) WaitTimeout() time.Duration { return s.timeout("wait_timeout") }

// timeout returns a variable that holds a number of seconds.
func (s *Session) timeout(name string) time.Duration {
	const least, most = 1, 365 * 24 * 60 * 60 // MySQL's bounds.
	seconds, err := variables[name].get(&s.settings).ToInt64()
	if err != nil {
		seconds = most
	}
	return time.Duration(min(max(seconds, least), most)) * time.Second
}

func (c *Client) mayUse(database string) bool {
	return c.Databases == nil || slices.Contains(c.Databases, database)
}

// permit comes before any look at a database, so that a refusal does not tell whether it exists.
func (c *Client) permit(database string, change bool) error {
	if !c.mayUse(database) || change && c.ReadOnly {
		return sqlerr.DatabaseDenied.New("Access denied for user '%s'@'%s' to database '%s'", c.User, c.Host, database)
	}
	return nil
}

// permitPlan checks only for writes, since what a plan names was checked as it was looked up.
func (c *Client) permitPlan(plan *planner.Plan) error {
	if c.ReadOnly && writesStored(plan) {
		return sqlerr.TableDenied.New("Write command denied to user '%s'@'%s': the account is read-only", c.User, c.Host)
	}
	return nil
}

// snapshot returns a database's definitions, if the client may use it. Every
// name of a table passes through here, in a view or a cached plan too.
func (s *Session) snapshot(ctx context.Context, database string, reload bool) (*schema.Database, error) {
	if err := s.client.permit(database, false); err != nil {
		return nil, err
	}
	return s.pool.snapshot(ctx, database, reload)
}

func (s *Session) kill(ast *sqlparser.Kill) error {
	if s.client.Peers == nil {
		return sqlerr.Unsupported("KILL outside a server; cancel the statement's context")
	}
	return s.client.Peers.Kill(ast.ProcesslistID, ast.Type == sqlparser.QueryType)
}
