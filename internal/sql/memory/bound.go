package memory

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// Bound is the memory of all a server's connections. It is safe for concurrent use.
//
// An eighth of it is for small needs, which so never queue behind large ones. Three eighths are shared by
// whoever asks first. If that were all, holders that each had a part could wait for each other for ever. So the
// other half, which is the most that one may have, is reserved for one at a time. That one has the turn: it
// can finish without waiting, and what it then gives back lets the next go on.
//
// A holder that is stalled, by a lock or by its client, loses the turn and keeps its memory. Only then can
// a wait be hopeless, and such a wait fails.
type Bound struct {
	small, shared, reserve int64
	patience               time.Duration
	// vacant is what is free of the shared part, or zero while anyone waits.
	vacant atomic.Int64
	turn   atomic.Pointer[Holder]

	mu sync.Mutex
	// usedSmall is what has been granted of the small part, and usedLarge of the other two.
	usedSmall, usedLarge int64
	// holders are those that have some of usedLarge.
	holders  map[*Holder]struct{}
	queue    []*request
	watching bool
	usage    Usage
}

// Usage is how a Bound is being used.
type Usage struct {
	Bytes   int64
	Waiting int
	// Waits and Waited are totals over the waits that have ended.
	Waits  int64
	Waited time.Duration
	// Refusals counts the needs that were too large, and the waits that were hopeless.
	Refusals int64
}

// request is a holder's wait to have so many bytes in all.
type request struct {
	holder *Holder
	bytes  int64
	began  time.Time
	// hopeless is how long even the end of all running work would not have made room for it.
	hopeless time.Duration
	answer   chan error
}

const (
	// smallShare is how many times over the small part must have room for a need, so that it never runs out altogether.
	smallShare = 32
	// While anyone waits, the holders are looked at every watchInterval. One that is paused at stalledAfter looks in a row is stalled.
	watchInterval = 100 * time.Millisecond
	stalledAfter  = 5
)

// NewBound returns a bound of so many bytes, under which a wait fails once it has been hopeless for the time of patience.
func NewBound(bytes int64, patience time.Duration) *Bound {
	b := &Bound{small: bytes / 8, shared: bytes / 8 * 3, reserve: bytes / 2, patience: patience, holders: map[*Holder]struct{}{}}
	b.vacant.Store(b.shared)
	return b
}

// Usage returns how the bound is being used now.
func (b *Bound) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	usage := b.usage
	usage.Bytes, usage.Waiting = b.usedSmall+b.usedLarge, len(b.queue)
	return usage
}

// ask raises a holder's grant to so many bytes. If it cannot yet, it returns a request to wait on.
func (b *Bound) ask(h *Holder, bytes int64) (*request, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes > b.reserve {
		b.usage.Refusals++
		return nil, sqlerr.OutOfMemory.New("Out of memory: the connection needs more than %d bytes, which is the most that one may have under the server's --max-memory", b.reserve)
	}
	if b.grant(h, bytes) {
		b.serve()
		return nil, nil
	}
	r := &request{holder: h, bytes: bytes, began: time.Now(), answer: make(chan error, 1)}
	// Those ahead may need the holder's locks.
	place := slices.IndexFunc(b.queue, func(other *request) bool { return h.HasLocks && !other.holder.HasLocks })
	if place < 0 {
		place = len(b.queue)
	}
	b.queue = slices.Insert(b.queue, place, r)
	h.waiting.Store(true)
	b.vacant.Store(0)
	if !b.watching {
		b.watching = true
		time.AfterFunc(watchInterval, b.watch)
	}
	return r, nil
}

// takeVacant is ask for a holder that will neither wait nor take the turn.
func (b *Bound) takeVacant(h *Holder, bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes-h.granted() > h.vacancy() || !b.grant(h, bytes) {
		return false
	}
	b.serve()
	return true
}

// grant reports whether a holder could be given so many bytes in all.
func (b *Bound) grant(h *Holder, bytes int64) bool {
	used, turn := b.usedLarge-h.large+bytes, b.turn.Load()
	usedShared := used
	if turn != nil && turn != h {
		usedShared -= turn.large
	}
	switch {
	case h.large == 0 && bytes <= (b.small-b.usedSmall+h.small)/smallShare:
		b.record(h, bytes, 0)
		return true
	case used > b.shared+b.reserve:
		return false
	case usedShared <= b.shared:
	case turn == nil || turn == h:
		b.turn.Store(h)
	default:
		return false
	}
	b.record(h, 0, bytes)
	return true
}

func (b *Bound) record(h *Holder, small, large int64) {
	b.usedSmall, b.usedLarge = b.usedSmall+small-h.small, b.usedLarge+large-h.large
	if h.small, h.large, h.pausedLooks = small, large, 0; large > 0 {
		b.holders[h] = struct{}{}
	} else {
		delete(b.holders, h)
	}
}

// settle makes a holder's grant the bytes that it has, whether or not there is room. One that is done gives up the turn.
func (b *Bound) settle(h *Holder, bytes int64, done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes <= h.small {
		b.record(h, bytes, 0)
	} else {
		b.record(h, 0, bytes)
	}
	if done || h.large == 0 {
		b.turn.CompareAndSwap(h, nil)
	}
	b.serve()
}

// serve grants the requests that there is now room for.
func (b *Bound) serve() {
	if b.usedLarge <= b.shared {
		b.turn.Store(nil)
	}
	b.queue = slices.DeleteFunc(b.queue, func(r *request) bool {
		granted := b.grant(r.holder, r.bytes)
		if granted {
			b.answer(r, nil)
		}
		return granted
	})
	vacant := b.shared - b.usedLarge
	if turn := b.turn.Load(); turn != nil {
		vacant += turn.large
	}
	if len(b.queue) > 0 {
		vacant = 0
	}
	b.vacant.Store(max(vacant, 0))
}

func (b *Bound) answer(r *request, err error) {
	b.usage.Waits++
	b.usage.Waited += time.Since(r.began)
	r.holder.waiting.Store(false)
	r.answer <- err
}

// withdraw ends a wait with an error, unless it has been answered.
func (b *Bound) withdraw(r *request, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.remove(r, err) {
		b.serve()
	}
}

func (b *Bound) remove(r *request, err error) bool {
	i := slices.Index(b.queue, r)
	if i >= 0 {
		b.queue = slices.Delete(b.queue, i, i+1)
		b.answer(r, err)
	}
	return i >= 0
}

// watch takes the turn from a holder that is stalled, and ends the waits that have no hope.
func (b *Bound) watch() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var stuck int64
	for h := range b.holders {
		if h.pausedLooks++; h.pauses.Load() == 0 {
			h.pausedLooks = 0
		}
		if h.pausedLooks >= stalledAfter || h.waiting.Load() {
			stuck += h.large
			b.turn.CompareAndSwap(h, nil)
		}
	}
	b.serve()
	b.failHopeless(b.shared + b.reserve - stuck)
	if b.watching = len(b.queue) > 0; b.watching {
		time.AfterFunc(watchInterval, b.watch)
	} else {
		b.serve()
	}
}

// failHopeless is given what would be free if all running work ended. It fails one request,
// that of the holder which has the most, since what that gives back may be enough for the others.
func (b *Bound) failHopeless(attainable int64) {
	var victim *request
	for _, r := range b.queue {
		if r.bytes-r.holder.large <= attainable {
			r.hopeless = 0
		} else if r.hopeless += watchInterval; r.hopeless >= b.patience && (victim == nil || r.holder.large > victim.holder.large) {
			victim = r
		}
	}
	if victim != nil {
		b.usage.Refusals++
		b.remove(victim, sqlerr.OutOfMemory.New("Out of memory: the server's --max-memory is taken by connections that are idle or waiting; try again"))
	}
}
