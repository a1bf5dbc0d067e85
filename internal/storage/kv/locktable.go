package kv

import (
	"slices"
	"strconv"
	"sync"
	"time"
)

// lockTable is a pool's own account of who has which key, and who waits. A
// transaction claims a key here before it asks DynamoDB for the lock, so only
// one of the pool's transactions at a time competes with other processes.
type lockTable struct {
	mutex   sync.Mutex
	queues  map[string]*queue
	members map[string]*member
	// lastNumber numbers both members and waits.
	lastNumber uint64
}

// member is a transaction that holds or waits for a lock. Its lockTable's mutex guards all but owner, label, began and passed. Its own transaction reads ranges without it.
type member struct {
	owner
	label uint64
	began time.Time
	// rangesFreed, if anybody watches it, is closed when the transaction unlocks a range.
	rangesFreed chan struct{}
	// ranges has its range locks, and passed the holders of those that it will not wait for again.
	ranges RangeLocks
	passed []owner
	// atCommitPoint is set while a request that commits the transaction may have been applied.
	atCommitPoint bool
	wait          *wait
	// watched is nil unless the member has withdrawn keys. It has, by id, what a queue's released would be for those.
	watched map[string]chan struct{}
	// loweredThrough is the number of the member's last request by the time that it last gave way. No lock up to that one is still Committing.
	loweredThrough uint64
}

func (m *member) wakeWatchers(id string) {
	if released := m.watched[id]; released != nil {
		close(released)
		delete(m.watched, id)
	}
}

// queue is one claimed key.
type queue struct {
	ref     Ref
	holder  *member
	waiters []*member
	// turnBegan is when other pools last had a chance at the key.
	turnBegan time.Time
	// released, if anybody watches it, is closed when the holder lets go of its lock or replaces it.
	released chan struct{}
	// firstNumber is the least that the holder's lock can have. Any earlier lock of the holder's has been replaced.
	firstNumber uint64
}

func (q *queue) wakeWatchers() {
	if q.released != nil {
		close(q.released)
		q.released = nil
	}
}

// wait is a member's wait, either in a queue of this pool or for a lock that was found on an item.
type wait struct {
	ref    Ref
	number uint64
	queue  *queue
	owner  owner
	// optional is as in an edge.
	optional bool
	// over is closed when a wait in a queue has ended. With polls set, the lock may have gone before the wait began.
	over  chan struct{}
	polls bool
	// yields, which may be read once over is closed, has the new holder let other pools go first.
	yields bool
}

func (w *wait) blocker() owner {
	if w.queue != nil {
		return w.queue.holder.owner
	}
	return w.owner
}

func (l *lockTable) join(pool, home string, label uint64) *member {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.members == nil {
		l.members, l.queues = map[string]*member{}, map[string]*queue{}
	}
	l.lastNumber++
	m := &member{owner: owner{pool + strconv.FormatUint(l.lastNumber, 36), home}, label: label, began: time.Now()}
	l.members[m.id] = m
	return m
}

func (l *lockTable) leave(m *member) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.members, m.id)
}

func (l *lockTable) has(id string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.members[id] != nil
}

// isBeforeCommitPoint reports whether a transaction is one of the pool's, and is sure not to have committed.
func (l *lockTable) isBeforeCommitPoint(id string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m := l.members[id]
	return m != nil && !m.atCommitPoint
}

func (l *lockTable) setAtCommitPoint(m *member, at bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m.atCommitPoint = at
}

// claim takes a key, or else joins its queue and returns the wait. Without queue, it fails with ErrLocked instead.
func (l *lockTable) claim(m *member, ref Ref, id string, queueUp, optional bool) (*wait, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	q := l.queues[id]
	switch {
	case q == nil:
		l.queues[id] = &queue{ref: ref, holder: m, turnBegan: time.Now()}
		return nil, nil
	case q.holder == m:
		return nil, nil
	case !queueUp:
		return nil, ErrLocked
	}
	w, err := l.startWait(m, &wait{ref: ref, queue: q, optional: optional, over: make(chan struct{})})
	if err == nil {
		q.waiters = append(q.waiters, m)
	}
	return w, err
}

// watch starts a wait for a lock to go. It polls unless the lock is that of the key's holder in this pool.
// It returns no wait if that holder has replaced the lock.
func (l *lockTable) watch(m *member, lock *Lock, optional bool) (*wait, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	w := &wait{ref: lock.Ref, owner: lock.owner, optional: optional, polls: true}
	if q := l.queues[lock.ID()]; q != nil && q.holder.id == lock.owner.id {
		if lock.number < q.firstNumber {
			return nil, nil
		}
		if q.released == nil {
			q.released = make(chan struct{})
		}
		w.over, w.polls = q.released, false
	} else if holder := l.members[lock.owner.id]; holder != nil && holder.watched != nil {
		// Until its next poll, a wait that is over could pass for part of a deadlock.
		if lock.Committing() && lock.number <= holder.loweredThrough {
			return nil, nil
		}
		if holder.watched[lock.ID()] == nil {
			holder.watched[lock.ID()] = make(chan struct{})
		}
		w.over = holder.watched[lock.ID()]
	}
	return l.startWait(m, w)
}

// startWait refuses a wait that would close a cycle within the pool, unless an optional wait will soon leave that cycle.
func (l *lockTable) startWait(m *member, w *wait) (*wait, error) {
	next := w
	for range len(l.members) {
		blocker := l.members[next.blocker().id]
		if blocker == m {
			return nil, ErrDeadlock
		}
		if blocker == nil || !blocker.isWaiting() || blocker.wait.optional && !w.optional {
			break
		}
		next = blocker.wait
	}
	l.lastNumber++
	w.number, m.wait = l.lastNumber, w
	return w, nil
}

func (m *member) isWaiting() bool {
	if m.wait == nil {
		return false
	}
	select {
	case <-m.wait.over:
		return false
	default:
		return true
	}
}

// endWait takes a member out of any queue that it is still in. It may have been given the key meanwhile.
func (l *lockTable) endWait(m *member) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if q := m.wait.queue; q != nil {
		q.waiters = slices.DeleteFunc(q.waiters, func(other *member) bool { return other == m })
	}
	m.wait = nil
}

// release passes a key, if the member has it, to the first in its queue.
func (l *lockTable) release(m *member, id string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m.wakeWatchers(id)
	q := l.queues[id]
	if q == nil || q.holder != m {
		return
	}
	q.wakeWatchers()
	if len(q.waiters) == 0 {
		delete(l.queues, id)
		return
	}
	q.holder, q.waiters, q.firstNumber = q.waiters[0], q.waiters[1:], 0
	if time.Since(q.turnBegan) > longestTurn {
		q.holder.wait.yields, q.turnBegan = true, time.Now()
	}
	close(q.holder.wait.over)
}

// withdraw takes a key out of the table though the member keeps its lock, unless someone is waiting for it here.
func (l *lockTable) withdraw(m *member, id string) (withdrawn bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if q := l.queues[id]; q != nil && q.holder == m {
		if len(q.waiters) > 0 || q.released != nil {
			return false
		}
		delete(l.queues, id)
	}
	if m.watched == nil {
		m.watched = map[string]chan struct{}{}
	}
	return true
}

// replaced ends the waits for the locks that a key's holder had before the given one.
func (l *lockTable) replaced(m *member, by *heldLock) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if q := l.queues[by.id]; q != nil && q.holder == m {
		q.firstNumber = by.number
		q.wakeWatchers()
	}
}

// lowered is replaced for all the keys that a member has withdrawn.
func (l *lockTable) lowered(m *member, through uint64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m.loweredThrough = through
	for id := range m.watched {
		m.wakeWatchers(id)
	}
}

// edgeOf returns what a transaction waits for, if anything, and reports whether it is one of the pool's.
func (l *lockTable) edgeOf(id string) (e edge, local bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	m := l.members[id]
	if m == nil || !m.isWaiting() {
		return edge{}, m != nil
	}
	return edge{m.wait.blocker(), m.wait.number, m.wait.optional}, true
}

// LockInfo describes a lock that one of the pool's transactions holds or waits for.
type LockInfo struct {
	Ref
	Transaction string
	// Label is the transaction's Options.Label.
	Label uint64
	Began time.Time
	// BlockedBy is empty if the lock is held. BlockerLabel is zero if the blocker is in another pool.
	BlockedBy    string
	BlockerLabel uint64
}

// Locks lists the locks that the pool's transactions hold and wait for, in no order. It leaves out those that have spilled.
func (db *DB) Locks() []LockInfo {
	l := &db.locks
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var locks []LockInfo
	for id, q := range l.queues {
		// A holder that waits for the same key is waiting for another process to unlock it.
		if m := q.holder; !m.isWaiting() || m.wait.ref.ID() != id {
			locks = append(locks, LockInfo{Ref: q.ref, Transaction: m.id, Label: m.label, Began: m.began})
		}
	}
	for _, m := range l.members {
		for _, lock := range m.ranges {
			locks = append(locks, LockInfo{Ref: rangeListOf(lock.table), Transaction: m.id, Label: m.label, Began: m.began})
		}
		if !m.isWaiting() {
			continue
		}
		info := LockInfo{Ref: m.wait.ref, Transaction: m.id, Label: m.label, Began: m.began, BlockedBy: m.wait.blocker().id}
		if blocker := l.members[info.BlockedBy]; blocker != nil {
			info.BlockerLabel = blocker.label
		}
		locks = append(locks, info)
	}
	return locks
}
