package memory

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

const (
	// allowance is what a holder may use without asking, so that a read by key or a KILL never waits.
	allowance = 128 << 10
	// grantStep is the unit of a grant, and mostUnused how much of one a running statement may leave unused.
	grantStep  = 64 << 10
	mostUnused = 1 << 20
)

// Holder is one connection's part of a Bound, of which it makes Loans. It is for one goroutine
// at a time, but for Pause, Resume and Waiting. A nil Holder has no bound.
type Holder struct {
	// HasLocks puts the holder's waits ahead of others.
	HasLocks bool

	bound *Bound
	// ctx and deadline end a wait.
	ctx      context.Context //nolint:containedctx // Memory is needed where no context is passed.
	deadline time.Time
	// used is the sum of the loans.
	used int64

	pauses  atomic.Int32
	waiting atomic.Bool
	// small and large are the grant, and one of them is zero. They change under the bound's lock, while the holder asks or waits.
	small, large int64
	pausedLooks  int
}

// NewHolder returns a holder that has nothing, and whose waits last as long as ctx.
func (b *Bound) NewHolder(ctx context.Context) *Holder { return &Holder{bound: b, ctx: ctx} }

// WaitUntil has waits end with a context, or with error 3024 at a deadline unless that is zero.
func (h *Holder) WaitUntil(ctx context.Context, deadline time.Time) {
	if h != nil {
		h.ctx, h.deadline = ctx, deadline
	}
}

// Waiting reports whether the holder is waiting for memory.
func (h *Holder) Waiting() bool { return h.waiting.Load() }

// Pause says that until Resume the holder is waiting for something else, such as a lock or its client.
func (h *Holder) Pause() { h.pauses.Add(1) }

// Resume follows each Pause.
func (h *Holder) Resume() { h.pauses.Add(-1) }

type holderKey struct{}

// WithHolder returns a context in which [Pause] finds the holder.
func WithHolder(ctx context.Context, h *Holder) context.Context {
	return context.WithValue(ctx, holderKey{}, h)
}

// Pause pauses the context's holder, if it has one, until resume is called.
func Pause(ctx context.Context) (resume func()) {
	h, ok := ctx.Value(holderKey{}).(*Holder)
	if !ok {
		return func() {}
	}
	h.Pause()
	return h.Resume
}

// Rest follows a command. It gives back all that no loan needs, and has the bound count what Set has added.
func (h *Holder) Rest() {
	if h.granted() > 0 || h.needed() > 0 {
		h.bound.settle(h, h.needed(), true)
	}
}

func (h *Holder) granted() int64 { return h.small + h.large }

// needed returns the grant that would cover the loans.
func (h *Holder) needed() int64 { return grantFor(h.used) }

func grantFor(used int64) int64 {
	return (max(used-allowance, 0) + grantStep - 1) / grantStep * grantStep
}

// coverVacant reports whether the grant could be made to cover some more bytes at once, without the turn.
func (h *Holder) coverVacant(more int64) bool {
	bytes := grantFor(h.used + more)
	return bytes <= h.granted() || h.bound.takeVacant(h, bytes)
}

// cover waits until the grant covers the loans.
func (h *Holder) cover() error {
	if h.needed() <= h.granted() {
		return nil
	}
	r, err := h.bound.ask(h, h.needed())
	if r == nil {
		return err
	}
	var timeout <-chan time.Time
	if !h.deadline.IsZero() {
		timeout = time.After(time.Until(h.deadline))
	}
	select {
	case err := <-r.answer:
		return err
	case <-h.ctx.Done():
		h.bound.withdraw(r, h.ctx.Err())
	case <-timeout:
		h.bound.withdraw(r, sqlerr.QueryTimeout.New("Query execution was interrupted, maximum statement execution time exceeded while waiting for memory"))
	}
	return <-r.answer
}

// vacancy returns how many more bytes the holder could use without waiting or making others wait.
func (h *Holder) vacancy() int64 {
	most := h.bound.reserve - h.used
	if h.bound.turn.Load() == h {
		return most
	}
	return min(most, h.bound.vacant.Load())
}

// Loan is some of a holder's memory. That of a nil Holder counts nothing.
type Loan struct {
	holder *Holder
	bytes  int64
}

// Loan returns a loan of no bytes.
func (h *Holder) Loan() Loan { return Loan{holder: h} }

// Counts reports whether there is a bound, and so any point in working out a size.
func (l *Loan) Counts() bool { return l.holder != nil }

// Bytes returns the size of the loan.
func (l *Loan) Bytes() int64 { return l.bytes }

// Grow adds bytes that are about to be used, and waits until the bound has them. With an error, it adds nothing.
func (l *Loan) Grow(bytes int64) error { return l.resize(l.bytes + bytes) }

func (l *Loan) resize(bytes int64) error {
	was := l.bytes
	if l.Set(bytes); l.bytes <= was {
		return nil
	}
	err := l.holder.cover()
	if err != nil {
		l.Set(was)
	}
	return err
}

// Set changes the loan without waiting: to give bytes back, or to take over those of another loan before that does.
func (l *Loan) Set(bytes int64) {
	h := l.holder
	if h == nil {
		return
	}
	h.used, l.bytes = h.used+bytes-l.bytes, bytes
	if h.granted()-h.needed() > mostUnused {
		h.bound.settle(h, h.needed(), false)
	}
}
