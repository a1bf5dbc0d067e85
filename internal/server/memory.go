package server

import (
	"context"
	"errors"

	"vitess.io/vitess/go/mysql"
)

const (
	// MinMemory is the least Limits.Memory.
	MinMemory = 128 << 20
	// programBytes is for the program's code, which Go's limit does not count, and its caches.
	programBytes = 64 << 20
	// packetCopies counts a command as it is received, as vitess reads it, and as the string or the arguments that it becomes.
	packetCopies = 3
	// A shortPacket fits the buffer that a connection keeps, and is not counted.
	shortPacket = 4 << 10
)

// countedBytes returns how much of the process's memory the connections may be
// counted to hold. The rest is for garbage, and for what the counts leave out.
func (l Limits) countedBytes() int64 { return (l.Memory - programBytes) / 2 }

// GoMemoryLimit returns the soft limit at which Go's collector keeps the process under Limits.Memory.
// It is for the program to set, since it applies to the whole process.
func (s *Server) GoMemoryLimit() int64 { return (s.config.Limits.Memory - programBytes) / 8 * 7 }

// unaffordable is why a command could not be received. Its bytes have been passed over, so the connection can go on.
type unaffordable struct{ error }

func (u unaffordable) Unwrap() error { return u.error }

// readCommand waits for the memory of each packet of a command before it reads it.
func (c *connection) readCommand() ([]byte, error) {
	var code byte
	message, err := c.wire.read(c.server.config.Limits.Packet, func(size int) error {
		if size <= shortPacket {
			return nil
		}
		if code == 0 {
			code = c.wire.peek()
		}
		ctx, cancel := context.WithCancel(c.ctx)
		defer cancel()
		c.status.setCancel(cancel)
		defer c.status.setCancel(nil)
		c.session.LimitWaits(ctx)
		return c.packet.Grow(packetCopies * int64(size))
	})
	// The client awaits no answer to an argument that it sends ahead, so only the end of the connection can tell it.
	if refused, ok := errors.AsType[unaffordable](err); ok && code == mysql.ComStmtSendLongData {
		return nil, refused.error
	}
	return message, err
}

// readFilePacket reads a part of the file of a LOAD DATA, whose statement waits for its memory.
func (c *connection) readFilePacket() ([]byte, error) {
	c.packet.Set(0)
	return c.wire.read(c.server.config.Limits.Packet, func(size int) error { return c.packet.Grow(packetCopies * int64(size)) })
}

// rest gives back the memory of the last command, but for what its prepared statements keep.
func (c *connection) rest() {
	c.preparedLoan.Set(c.prepared.bytes())
	c.packet.Set(0)
	c.memory.Rest()
}
