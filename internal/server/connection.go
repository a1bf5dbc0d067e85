package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"vitess.io/vitess/go/mysql"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// connection is one client. To vitess it is a socket, whose Read waits for the
// next message and validates it. One goroutine runs it; others use only status and close.
type connection struct {
	net.Conn
	server   *Server
	id       uint32
	wire     *wire
	protocol *mysql.Conn
	// account and session are nil until the client has proved who it is.
	account *Account
	session *session.Session
	// ctx ends with the connection, and its cause says why.
	ctx    context.Context //nolint:containedctx // It lives as long as the connection does.
	cancel context.CancelCauseFunc

	greeted bool
	// unread is what vitess has yet to read of the last message.
	unread   []byte
	hangUp   hangUpWatch
	files    localFiles
	prepared preparedStatements
	status   status
	// memory is the connection's part of the server's. Its session has loans too.
	memory               *memory.Holder
	packet, preparedLoan memory.Loan
}

func (s *Server) newConnection(socket net.Conn) *connection {
	c := &connection{Conn: socket, server: s, wire: newWire(socket, s.config.Limits.Stall)}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.memory = s.memory.NewHolder(c.ctx)
	c.ctx, c.packet, c.preparedLoan = memory.WithHolder(c.ctx, c.memory), c.memory.Loan(), c.memory.Loan()
	s.connections.add(c)
	s.admission.arrive(c)
	return c
}

func connectionOf(c *mysql.Conn) *connection { return c.GetRawConn().(*connection) }

func (c *connection) logIn(account *Account) error {
	if id := c.protocol.CharacterSet; id != 0 && !session.Speaks(id) {
		return sqlerr.Unsupported("the client's character set, that of collation %d; connect with utf8mb4", id)
	}
	limits := c.server.config.Limits
	if err := c.server.admission.admit(c, account); err != nil {
		c.server.refused(c.RemoteAddr(), tooManyConnections, "user", account.User)
		return err
	}
	var openFile session.FileOpener
	if c.server.config.LocalInfile {
		openFile = c.openFile
	}
	c.session = c.server.pool.NewSessionFor(session.Client{
		ID: uint64(c.id), User: account.User, Host: hostOf(c.RemoteAddr()), Databases: account.Databases, ReadOnly: account.ReadOnly,
		SeesAll: account.User == Root, Caps: account.caps(c.server.pool.Caps()), MaxUserConnections: account.MaxConnections,
		FoundRows: c.protocol.Capabilities&mysql.CapabilityClientFoundRows != 0, Collation: c.protocol.CharacterSet, AnyCharset: true,
		MaxPacket: limits.Packet, IdleTimeout: limits.Idle, OpenFile: openFile, Port: portOf(c.LocalAddr()), MaxConnections: limits.Connections,
		Peers: peers{&c.server.connections, account.User}, Observer: observer{c}, Memory: c.memory,
	})
	c.status.setUser(account.User, c.protocol.Attributes)
	c.publish()
	c.server.config.Log.Debug("connected", "connection", c.id, "address", c.RemoteAddr().String(), "user", account.User, "tls", c.wire.sequenceOffset != 0)
	return nil
}

func portOf(address net.Addr) int {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.Port
	}
	return 0
}

// publish shows the session's state to the client, in the flags of its replies, and to SHOW PROCESSLIST.
func (c *connection) publish() {
	c.protocol.StatusFlags = 0
	if c.session.Autocommit() {
		c.protocol.StatusFlags |= mysql.ServerStatusAutocommit
	}
	if c.session.InTransaction() {
		c.protocol.StatusFlags |= mysql.ServerStatusInTrans
	}
	// Clients escape their strings by this flag.
	if c.session.Dialect().NoBackslashEscapes {
		c.protocol.StatusFlags |= mysql.ServerStatusNoBackslashEscapes
	}
	c.status.setDatabase(c.session.Database())
}

func (c *connection) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		var err error
		if c.unread, err = c.nextMessage(); err != nil {
			c.fail(err)
			return 0, io.EOF
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if len(c.unread) == 0 {
		c.unread = nil
	}
	return n, nil
}

func (c *connection) Write(p []byte) (int, error) {
	if !c.files.offered && c.server.config.LocalInfile {
		c.files.offered, p = true, offerLocalFiles(p)
	}
	c.memory.Pause()
	defer c.memory.Resume()
	n, err := c.wire.write(p)
	if err != nil {
		c.close(err)
	}
	return n, err
}

func (c *connection) nextMessage() ([]byte, error) {
	config := &c.server.config
	if !c.greeted {
		c.greeted = true
		answer, err := c.wire.readGreeting(config.TLS, config.AllowPlaintext)
		c.files.accepted = len(answer) > headerSize && answer[headerSize]&localFilesCapability != 0
		return answer, err
	}
	if !c.wire.loginDeadline.IsZero() {
		return c.wire.read(maxLoginPacket, nil)
	}
	c.memory.Pause()
	defer c.memory.Resume()
	if c.files.receiving {
		return c.readFilePacket()
	}
	return c.nextCommand()
}

// nextCommand answers those that vitess must not see, and returns the first that it may.
func (c *connection) nextCommand() ([]byte, error) {
	for {
		c.rest()
		if err := c.awaitCommand(); err != nil {
			return nil, err
		}
		var refusal *sqlerr.Error
		message, err := c.readCommand()
		switch _, unpaid := errors.AsType[unaffordable](err); {
		case unpaid:
			refusal = numbered(err)
		case err != nil:
			return nil, err
		case message[3] != 0:
			return nil, errOutOfOrder
		default:
			refusal = c.validate(message[headerSize:])
		}
		if refusal == nil {
			return message, c.intercept(message[headerSize:])
		}
		if _, err := c.wire.write(errorPacket(c.wire.sequence, refusal)); err != nil {
			return nil, err
		}
	}
}

func (c *connection) awaitCommand() error {
	busy := c.session.InTransaction() || c.session.HoldsLock()
	c.status.setBusy(busy)
	if !busy && c.server.stopping.Load() {
		return errStopping
	}
	if err := c.SetReadDeadline(time.Now().Add(min(c.session.WaitTimeout(), c.server.config.Limits.Idle))); err != nil {
		return err
	}
	c.hangUp.await()
	err := c.wire.await()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errIdle
	}
	c.status.setBusy(true)
	return errors.Join(err, context.Cause(c.ctx))
}

// command runs work in a context that KILL cancels, and so does the client's hanging up.
func (c *connection) command(work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	c.status.setCancel(cancel)
	defer c.status.setCancel(nil)
	if !c.wire.loginDeadline.IsZero() {
		return work(ctx)
	}
	if err := c.watchForHangUp(); err != nil {
		return err
	}
	defer c.hangUp.stop()
	return work(ctx)
}

// fail ends the connection, and tells the client why if it is waiting to hear.
func (c *connection) fail(err error) {
	if reason, ok := errors.AsType[*sqlerr.Error](err); ok {
		c.cancel(err)
		c.wire.reject(reason)
	}
	c.close(err)
}

// close is safe to call from any goroutine. The first reason stands.
func (c *connection) close(reason error) {
	c.cancel(reason)
	_ = c.Close()
}

// end rolls back what the client has left open, and frees its locks.
func (c *connection) end() {
	defer c.server.connections.remove(c)
	defer c.server.admission.leave(c)
	c.close(io.EOF)
	if c.session != nil {
		c.session.Close()
	}
	c.prepared = preparedStatements{}
	c.rest()
	reason := context.Cause(c.ctx)
	if refusal, ok := refusalFor(reason); ok {
		c.server.refused(c.RemoteAddr(), refusal, "connection", c.id)
	} else {
		c.server.config.Log.Debug("disconnected", "connection", c.id, "reason", reason.Error())
	}
}
