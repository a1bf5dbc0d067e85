package reader

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/support/panics"
)

// source returns its next page, which may be empty, and whether there are more.
type source func(context.Context) (page []Row, more bool, err error)

// fetcher owns the goroutines that fetch a read's pages ahead of need.
type fetcher struct {
	ctx     context.Context //nolint:containedctx // It lives as long as the read does.
	cancel  context.CancelFunc
	running sync.WaitGroup
	// pagesAhead counts the pieces of large partitions that have been started and not yet taken.
	pagesAhead atomic.Int64
	// recycles is set if a page is free once a row after its last has been asked for.
	recycles bool
	// memory is nil outside a server.
	memory *pageMemory
}

func (f *fetcher) start(task func(context.Context)) {
	if f.cancel == nil {
		f.ctx, f.cancel = context.WithCancel(f.ctx)
	}
	ctx := f.ctx
	f.running.Go(func() { task(ctx) })
}

func (f *fetcher) stop() {
	if f.cancel != nil {
		f.cancel()
		f.running.Wait()
	}
}

// streams wraps sources. An eager stream fetches each page while the one before is read.
func (f *fetcher) streams(sources []source, eager bool) []*stream {
	eager = eager && !store.MeterFrom(f.ctx).CapsReads()
	streams := make([]*stream, len(sources))
	for i, source := range sources {
		streams[i] = &stream{fetcher: f, source: source, eager: eager, memory: f.memory}
	}
	return streams
}

// stream reads one source row by row, with at most one page in flight.
type stream struct {
	fetcher *fetcher
	// source is nil once it has given its last page.
	source source
	eager  bool
	// page is what is left of whole.
	page, whole []Row
	pending     chan fetched
	// memory is nil unless the page is counted there, as pageBytes. Only the statement's own goroutine may read such a stream.
	memory    *pageMemory
	pageBytes int64
}

type fetched struct {
	page []Row
	more bool
	err  error
}

func (s *stream) prefetch() {
	if s.source == nil || s.pending != nil {
		return
	}
	source, pending := s.source, make(chan fetched, 1)
	s.pending = pending
	s.fetcher.start(func(ctx context.Context) {
		var f fetched
		f.err = panics.Guard(func() (err error) {
			f.page, f.more, err = source(ctx)
			return err
		})
		pending <- f
	})
}

// fetch waits for the page in flight, or else reads the next.
func (s *stream) fetch() (f fetched) {
	if s.pending != nil {
		f, s.pending = <-s.pending, nil
	} else {
		f.page, f.more, f.err = s.source(s.fetcher.ctx)
	}
	return f
}

func (s *stream) next() (*Row, error) {
	for len(s.page) == 0 {
		if s.fetcher.recycles {
			recycle(s.whole)
		}
		s.page, s.whole = nil, nil
		if s.source == nil {
			return nil, s.memory.turnPage(s)
		}
		f := s.fetch()
		if s.page, s.whole = f.page, f.page; !f.more {
			s.source = nil
		}
		if f.err == nil {
			f.err = s.memory.turnPage(s)
		}
		if f.err != nil {
			err := f.err
			s.page, s.source = nil, func(context.Context) ([]Row, bool, error) { return nil, false, err }
			return nil, err
		}
		if s.eager {
			s.prefetch()
		}
	}
	row := &s.page[0]
	s.page = s.page[1:]
	return row, nil
}

// pageGrowth is how much larger each page is than the last, once a caller has
// taken more rows than it expected to.
const pageGrowth = 4

// grow returns the next page's limit. Zero is no limit.
func grow(limit int) int {
	const beyondAnyPage = 1 << 20
	return min(limit*pageGrowth, beyondAnyPage)
}
