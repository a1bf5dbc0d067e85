// Package local is an embedded DynamoDB: the service's HTTP API over an ordered
// store, in memory or in a file. It is as strict as AWS, so that what works here
// works there, and on request it misbehaves as AWS may. It knows no SQL.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/local/ordered"
	"github.com/monosql/monosql/internal/dynamo/local/table"
	"github.com/monosql/monosql/internal/dynamo/local/wire"
)

const (
	fileFormat = "1"

	megabyte       = 1 << 20
	maxRequestSize = 16 * megabyte
)

// The spaces of the store that belong to no table.
const (
	tableSpace ordered.Space = iota + 1
	backupSpace
	tokenSpace
	tokenLogSpace
)

var (
	// ErrLocked is the cause of Open's error when another engine has the file.
	ErrLocked = ordered.ErrLocked

	errClosed = wire.Errorf("EngineClosedException", "The embedded engine is closed")
)

// Options configure an Engine. The zero value is an engine in memory.
type Options struct {
	// Path names the file that keeps the data. It is created if it is missing.
	Path  string
	Delay Delay
	// Faults hold until SetFaults replaces them.
	Faults Faults
}

// Delay models the time that a network and the service take.
type Delay struct {
	// PerRequest is added to each call, and PerMB for each 2^20 bytes of its reply.
	PerRequest, PerMB time.Duration
}

func (d Delay) of(reply wire.Reply) time.Duration {
	return d.PerRequest + d.PerMB*time.Duration(len(reply.Body))/megabyte
}

// Engine answers DynamoDB's calls. It is safe for concurrent use and starts no goroutine.
type Engine struct {
	delay  Delay
	faults atomic.Pointer[injector]
	meter  meter

	// mu is shared by calls on items, and held alone by those on tables.
	mu sync.RWMutex
	// store is nil once the engine is closed.
	store  ordered.Store
	tables map[string]*table.Table
}

// Open starts an engine.
func Open(options Options) (*Engine, error) {
	e := &Engine{delay: options.Delay, store: ordered.NewMemory(), tables: map[string]*table.Table{}}
	e.SetFaults(options.Faults)
	if options.Path == "" {
		return e, nil
	}
	if err := e.openFile(options.Path); err != nil {
		return nil, fmt.Errorf("embedded engine in %s: %w", options.Path, err)
	}
	return e, nil
}

func (e *Engine) openFile(path string) (err error) {
	e.store, err = ordered.OpenFile(path, fileFormat)
	if err != nil {
		return err
	}
	if err := e.loadTables(); err != nil {
		return errors.Join(err, e.Close())
	}
	return nil
}

// Close waits for the calls in progress and releases the data. Later calls fail.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.store == nil {
		return nil
	}
	store := e.store
	e.store = nil
	return store.Close()
}

// Bytes returns about how much memory the data takes, which is none if it is in a file.
func (e *Engine) Bytes() int {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return ordered.Bytes(e.store)
}

// ServeHTTP answers a call over the network. It checks no signature.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := borrowWriter()
	defer replyWriters.Put(out)
	if reply, err := e.serve(r, out); err == nil {
		reply.Send(w)
	} else {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// Do answers a call in the caller's goroutine, which makes the engine an HTTP
// client for the AWS SDK. The request's address is not used.
func (e *Engine) Do(r *http.Request) (*http.Response, error) {
	out := borrowWriter()
	defer replyWriters.Put(out)
	reply, err := e.serve(r, out)
	if err != nil {
		return nil, err
	}
	reply.Body = bytes.Clone(reply.Body)
	return reply.Response(r), nil
}

// replyWriters spare each reply the growing of its buffer.
var replyWriters = sync.Pool{New: func() any { return new(attr.Writer) }}

func borrowWriter() *attr.Writer {
	out, _ := replyWriters.Get().(*attr.Writer)
	out.Reset()
	return out
}

// serve may build its reply in out, which must be empty.
func (e *Engine) serve(r *http.Request, out *attr.Writer) (wire.Reply, error) {
	body, err := readBody(r)
	if err == nil {
		err = r.Context().Err()
	}
	if err != nil {
		return wire.Reply{}, err
	}
	reply := wire.Reply{Status: http.StatusOK}
	var due time.Time
	operation, refusal := wire.Operation(r), e.faults.Load().screen(r)
	switch {
	case refusal != nil:
		err = refusal
	case len(body) > maxRequestSize:
		err = wire.Invalid("Request size exceeded %d bytes", maxRequestSize)
	case itemCalls[operation] != nil:
		due, err = e.callOnItems(itemCalls[operation], body, out)
		reply.Body = out.Bytes()
	case tableCalls[operation] != nil:
		reply.Body, err = e.callOnTables(tableCalls[operation], body)
	default:
		err = wire.Errorf(wire.UnknownOperation, "The embedded engine does not implement the operation %q", operation)
	}
	if err != nil {
		reply = asError(err).Reply()
	}
	return reply, pause(r.Context(), max(time.Until(due), 0)+e.delay.of(reply))
}

// readBody stops one byte after the limit.
func readBody(r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	defer func() { _ = r.Body.Close() }()
	if r.ContentLength <= 0 || r.ContentLength > maxRequestSize {
		return io.ReadAll(io.LimitReader(r.Body, maxRequestSize+1))
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

// asError makes an internal error of a failure of the store.
func asError(err error) *wire.Error {
	if known, ok := errors.AsType[*wire.Error](err); ok {
		return known
	}
	return &wire.Error{Code: wire.InternalServerError, Message: err.Error()}
}

func pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
