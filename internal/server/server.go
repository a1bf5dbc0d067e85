// Package server speaks MySQL's protocol, through vitess, on behalf of package
// session. It has no SQL logic, and keeps nothing that outlives a connection.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/mysql"
	vtlog "vitess.io/vitess/go/vt/log"
	"vitess.io/vitess/go/vt/vtenv"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/syntax"
)

// Limits bound what clients can take. One that is zero has its default.
type Limits struct {
	// Connections counts those that have logged in. As many again may be logging in.
	Connections int
	// Packet is max_allowed_packet.
	Packet int
	// Memory bounds the bytes that the process takes, if it also sets [Server.GoMemoryLimit].
	Memory int64
	// Idle is the longest wait for a command. A session can shorten it by wait_timeout.
	Idle time.Duration
	// Stall is the time in which a client must log in, or move each 64 KiB of a command or a reply.
	Stall time.Duration
	// Grace is how long statements and transactions may go on once the server is stopping.
	Grace time.Duration
}

// DefaultLimits have MySQL's packet size and idle time.
var DefaultLimits = Limits{
	Connections: 2000, Packet: syntax.MaxStatementBytes, Memory: 4 << 30,
	Idle: 8 * time.Hour, Stall: 30 * time.Second, Grace: 25 * time.Second,
}

// minPacket is the least max_allowed_packet, as in MySQL.
const minPacket = 1 << 10

func (l Limits) orDefaults() (Limits, error) {
	d := DefaultLimits
	l = Limits{
		cmp.Or(l.Connections, d.Connections), cmp.Or(l.Packet, d.Packet), cmp.Or(l.Memory, d.Memory),
		cmp.Or(l.Idle, d.Idle), cmp.Or(l.Stall, d.Stall), cmp.Or(l.Grace, d.Grace),
	}
	if l.Memory < MinMemory {
		return l, fmt.Errorf("the server's memory must be at least %d bytes, not %d", MinMemory, l.Memory)
	}
	if l.Packet < minPacket || l.Packet > d.Packet {
		return l, fmt.Errorf("the packet size must be from %d to %d bytes, not %d", minPacket, d.Packet, l.Packet)
	}
	if l.Connections < 0 || min(l.Idle, l.Stall, l.Grace) < 0 {
		return l, errors.New("a limit on connections or time cannot be negative")
	}
	return l, nil
}

// Config is who may connect, and how.
type Config struct {
	RootPassword string
	// Accounts are those besides root.
	Accounts []Account
	// TLS, if set, is required of every client, unless AllowPlaintext is set.
	TLS            *tls.Config
	AllowPlaintext bool
	// LocalInfile allows LOAD DATA LOCAL, for which the client sends a file of its own.
	LocalInfile bool
	Limits      Limits
	// Log, if set, never receives a value from a statement or a row.
	Log *slog.Logger
}

// CheckAddress refuses to let unencrypted traffic leave the machine unasked.
func (c Config) CheckAddress(address *net.TCPAddr) error {
	if c.TLS == nil && !c.AllowPlaintext && !address.IP.IsLoopback() {
		return fmt.Errorf("%s is not a loopback address: give --tls-cert and --tls-key, or --allow-plaintext", address)
	}
	return nil
}

// Server serves one pool, once.
type Server struct {
	config   Config
	accounts map[string]*Account
	env      *vtenv.Environment
	metrics  *metrics
	pool     *session.Pool
	memory   *memory.Bound

	connections registry
	admission   admission
	stopping    atomic.Bool
}

// silenceVitess stops its logs, which quote whole packets and go to files in the temporary directory.
var silenceVitess = sync.OnceFunc(func() {
	discard := func(string, ...slog.Attr) {}
	vtlog.Info, vtlog.Warn, vtlog.Error = discard, discard, discard //nolint:reassign // Its only other switch is a command-line flag.
})

// New returns a server for a pool, which must stay open until Serve has returned.
func New(pool *session.Pool, config Config) (_ *Server, err error) {
	silenceVitess()
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{config: config, pool: pool}
	if s.config.Limits, err = config.Limits.orDefaults(); err != nil {
		return nil, err
	}
	// A deadlock over memory must end before the lock waits that are caught in it time out.
	s.memory = memory.NewBound(s.config.Limits.countedBytes(), s.config.Limits.Stall/3)
	s.metrics = newMetrics(s.connections.count)
	s.metrics.watchMemory(s.memory, s.config.Limits.countedBytes())
	s.admission = admission{limit: s.config.Limits.Connections, byAccount: map[*Account]int{}}
	if s.accounts, err = indexAccounts(config.RootPassword, config.Accounts); err != nil {
		return nil, err
	}
	if s.env, err = vtenv.New(vtenv.Options{MySQLServerVersion: expr.Version}); err != nil {
		return nil, err
	}
	return s, nil
}

// Serve accepts clients until ctx is done. It then closes the listener, gives
// running work the grace period, and returns when every connection has ended.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	// The rows of a slow query wait this long for others to share their packet.
	const flushDelay = 100 * time.Millisecond
	const readBuffer = 1 << 10 // The wire has the whole command in memory already.
	protocol, err := mysql.NewListenerWithConfig(mysql.ListenerConfig{
		Listener: patientListener{listener, s}, AuthServer: authenticator{s}, Handler: handler{s.env},
		ConnReadBufferSize: readBuffer, FlushDelay: flushDelay, MultiQuery: true,
	})
	if err != nil {
		return err
	}
	if s.config.TLS != nil {
		// Setting this only makes the greeting offer TLS. The type wire does the handshake.
		protocol.TLSConfig.Store(s.config.TLS)
	}
	defer context.AfterFunc(ctx, protocol.Close)()
	protocol.Accept()
	s.drain()
	return nil
}

func (s *Server) drain() {
	s.stopping.Store(true)
	s.config.Log.Info("stopping", "connections", s.connections.count())
	for _, c := range s.connections.all() {
		c.status.ifIdle(func() { c.close(errStopping) })
	}
	overdue := time.AfterFunc(s.config.Limits.Grace, func() {
		for _, c := range s.connections.all() {
			c.close(errGraceEnded)
		}
	})
	defer overdue.Stop()
	s.connections.open.Wait()
}

// patientListener outlasts a failure to accept, such as a lack of file descriptors.
type patientListener struct {
	net.Listener
	server *Server
}

// Accept fails only when the listener has closed, since vitess gives up at the first error.
func (l patientListener) Accept() (net.Conn, error) {
	const pause = 100 * time.Millisecond
	for {
		socket, err := l.Listener.Accept()
		switch {
		case err == nil:
			return l.server.newConnection(socket), nil
		case errors.Is(err, net.ErrClosed):
			return nil, err
		}
		l.server.config.Log.Error("cannot accept", "error", err)
		time.Sleep(pause)
	}
}
