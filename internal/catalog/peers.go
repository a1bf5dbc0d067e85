package catalog

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Peers joins the catalogs of a process that has an engine to itself. They
// tell each other of a change, and it waits only for the writes that are in
// flight. The zero value is ready for use.
type Peers struct {
	// boards has a *board for each database's name.
	boards sync.Map
}

func (p *Peers) board(database string) *board {
	b, _ := p.boards.LoadOrStore(database, &board{current: newTerm()})
	return b.(*board)
}

// board is where a database's changes are announced.
type board struct {
	// generation counts the announcements.
	generation atomic.Uint64

	mutex   sync.Mutex
	current *term
	// past has the earlier terms that still have writes.
	past []*term
}

// term is the time between two announcements.
type term struct {
	writes int
	// drained is closed when a past term's last write ends.
	drained chan struct{}
}

func newTerm() *term { return &term{drained: make(chan struct{})} }

// enter counts a write as in flight until leave is called.
func (b *board) enter() (leave func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	t := b.current
	t.writes++
	return func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if t.writes--; t.writes == 0 && t != b.current {
			b.past = slices.DeleteFunc(b.past, func(other *term) bool { return other == t })
			close(t.drained)
		}
	}
}

// announce outdates every cached definition.
func (b *board) announce() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.generation.Add(1)
	if b.current.writes > 0 {
		b.past, b.current = append(b.past, b.current), newTerm()
	}
}

// drain waits for the writes that began before the last announcement.
func (b *board) drain(ctx context.Context) error {
	b.mutex.Lock()
	past := slices.Clone(b.past)
	b.mutex.Unlock()
	for _, t := range past {
		select {
		case <-t.drained:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
