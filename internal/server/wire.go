package server

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"vitess.io/vitess/go/mysql"

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

const (
	headerSize = mysql.PacketHeaderSize
	// chunkSize is how much a client must send or take within Limits.Stall.
	chunkSize = 64 << 10
	// maxLoginPacket has room for the 64 KiB of connection attributes that MySQL allows.
	maxLoginPacket = 80 << 10
)

// wire is a client's socket, read a whole message at a time. It stands below
// vitess, which would take a message of any size at any pace. To see the sizes
// it must also be the end of TLS.
type wire struct {
	// stream is the socket, or TLS over it.
	stream net.Conn
	in     *bufio.Reader
	stall  time.Duration
	// loginDeadline is the deadline of all reading and writing until the client has logged in, and then zero.
	loginDeadline time.Time
	// sequenceOffset counts the packets of the login that vitess has not seen, and
	// so how far the client's sequence numbers are ahead of its own.
	sequenceOffset byte
	// sequence is the number of the packet that would answer the last one read.
	sequence byte
	// buffer is reused for messages of ordinary size.
	buffer []byte
}

func newWire(socket net.Conn, stall time.Duration) *wire {
	return &wire{stream: socket, in: bufio.NewReader(socket), stall: stall, loginDeadline: time.Now().Add(stall)}
}

func (w *wire) deadline() time.Time {
	if !w.loginDeadline.IsZero() {
		return w.loginDeadline
	}
	return time.Now().Add(w.stall)
}

// await returns when the client has sent something, or has gone.
func (w *wire) await() error {
	_, err := w.in.Peek(1)
	return err
}

// peek returns the next byte, or zero if it fails, which the next read will too.
func (w *wire) peek() byte {
	if w.stream.SetReadDeadline(w.deadline()) != nil {
		return 0
	}
	next, err := w.in.Peek(1)
	if err != nil {
		return 0
	}
	return next[0]
}

// read returns the packets of one message, with their headers. They last until the next call.
// Pay, if set, is told the size of each before it is read. If that fails, the error is an [unaffordable].
func (w *wire) read(limit int, pay func(size int) error) (message []byte, err error) {
	var refusal error
	message = w.buffer[:0]
	for size := mysql.MaxPacketSize; size == mysql.MaxPacketSize; {
		if message, err = w.extend(message, headerSize); err != nil {
			return nil, err
		}
		header := message[len(message)-headerSize:]
		size, w.sequence = int(binary.LittleEndian.Uint32(header)&mysql.MaxPacketSize), header[3]+1
		header[3] -= w.sequenceOffset
		limit -= size
		if limit < 0 {
			return nil, errPacketTooLarge
		}
		if pay != nil && refusal == nil {
			refusal = pay(size)
		}
		if refusal == nil {
			message, err = w.extend(message, size)
		} else {
			message, err = nil, w.discard(size)
		}
		if err != nil {
			return nil, err
		}
	}
	if refusal != nil {
		return nil, unaffordable{refusal}
	}
	if cap(message) <= chunkSize {
		w.buffer = message
	}
	return message, nil
}

// extend appends the next n bytes. It takes memory as they arrive, not as they are promised.
func (w *wire) extend(message []byte, n int) ([]byte, error) {
	for n > 0 {
		start, step := len(message), min(n, chunkSize)
		if w.in.Buffered() < step {
			if err := w.stream.SetReadDeadline(w.deadline()); err != nil {
				return nil, err
			}
		}
		message, n = slices.Grow(message, step)[:start+step], n-step
		if _, err := io.ReadFull(w.in, message[start:]); err != nil {
			return nil, err
		}
	}
	return message, nil
}

// discard passes over the next n bytes.
func (w *wire) discard(n int) error {
	for ; n > 0; n -= chunkSize {
		if err := w.stream.SetReadDeadline(w.deadline()); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, w.in, int64(min(n, chunkSize))); err != nil {
			return err
		}
	}
	return nil
}

// write sends bytes. During the login, vitess gives it one packet at a time.
func (w *wire) write(data []byte) (written int, err error) {
	if w.sequenceOffset != 0 {
		data = slices.Clone(data)
		data[3] += w.sequenceOffset
	}
	for part := range slices.Chunk(data, chunkSize) {
		if err := w.stream.SetWriteDeadline(w.deadline()); err != nil {
			return written, err
		}
		n, err := w.stream.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// reject answers the last message with an error, before the socket is closed.
func (w *wire) reject(reason *sqlerr.Error) {
	// A socket that closes on unread data is reset, and the client would lose the reason.
	const linger = time.Second
	deadline := time.Now().Add(linger)
	if w.stream.SetDeadline(deadline) != nil {
		return
	}
	if _, err := w.stream.Write(errorPacket(w.sequence, reason)); err == nil {
		_, _ = io.Copy(io.Discard, w.in)
	}
}

func errorPacket(sequence byte, failure *sqlerr.Error) []byte {
	payload := binary.LittleEndian.AppendUint16([]byte{mysql.ErrPacket}, failure.Number)
	payload = append(payload, "#"+failure.SQLState+failure.Message...)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(payload))|uint32(sequence)<<24), payload...)
}

// readGreeting returns the client's answer to the server's greeting. If that
// asks for TLS, it returns the one that follows, as if there were no TLS.
func (w *wire) readGreeting(config *tls.Config, allowPlaintext bool) ([]byte, error) {
	message, err := w.read(maxLoginPacket, nil)
	if err != nil || config == nil {
		return message, err
	}
	if !takeTLSRequest(message) {
		if !allowPlaintext {
			return nil, errNeedsTLS
		}
		return message, nil
	}
	secure := tls.Server(readAhead{w.stream, w.in}, config)
	w.stream, w.in, w.sequenceOffset = secure, bufio.NewReader(secure), 1
	if err := errors.Join(secure.SetDeadline(w.loginDeadline), secure.Handshake()); err != nil {
		return nil, err
	}
	if message, err = w.read(maxLoginPacket, nil); err == nil {
		takeTLSRequest(message)
	}
	return message, err
}

// takeTLSRequest clears the capability that asks for TLS, and reports whether it was set.
func takeTLSRequest(message []byte) bool {
	if len(message) < headerSize+2 {
		return false
	}
	capabilities := binary.LittleEndian.Uint16(message[headerSize:])
	binary.LittleEndian.PutUint16(message[headerSize:], capabilities&^mysql.CapabilityClientSSL)
	return capabilities&mysql.CapabilityClientSSL != 0
}

// readAhead is a socket of which a buffer may already hold the next bytes.
type readAhead struct {
	net.Conn
	in *bufio.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.in.Read(p) }
