package kv

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/spill"
)

// heldLock is an item that the transaction has locked.
type heldLock struct {
	Lock
	// id is the item's.
	id string
	// stored is the item as DynamoDB has it, with the lock. Unless exact is set, it is only known to meet the lock's condition.
	stored attr.Item
	exact  bool
	// logged is what a large commit does to the item.
	logged loggedWrite
}

// heldLocks is all the locks that DynamoDB has acknowledged to a transaction. Each is either in memory or spilled.
type heldLocks struct {
	inMemory map[string]*heldLock
	spilled  *spilledLocks
}

func (h *heldLocks) len() int {
	if h.spilled == nil {
		return len(h.inMemory)
	}
	return len(h.inMemory) + h.spilled.count
}

// get returns the lock on an item, or nil. A change to it counts only once it is put back.
func (h *heldLocks) get(id string) *heldLock {
	if lock := h.inMemory[id]; lock != nil || h.spilled == nil {
		return lock
	}
	return h.spilled.numbered(h.spilled.ids.Find(id))
}

// reserve makes room for the first locks at once.
func (h *heldLocks) reserve(n int) {
	if len(h.inMemory) == 0 {
		h.inMemory = make(map[string]*heldLock, n)
	}
}

func (h *heldLocks) put(lock *heldLock) {
	if h.inMemory == nil {
		h.reserve(1)
	}
	if h.spilled != nil && h.inMemory[lock.id] == nil {
		h.spilled.remove(lock.id)
	}
	h.inMemory[lock.id] = lock
}

func (h *heldLocks) remove(id string) {
	if h.spilled != nil && h.inMemory[id] == nil {
		h.spilled.remove(id)
	}
	delete(h.inMemory, id)
}

// all yields every lock, in no order.
func (h *heldLocks) all() iter.Seq[*heldLock] {
	return func(yield func(*heldLock) bool) {
		for _, lock := range h.inMemory {
			if !yield(lock) {
				return
			}
		}
		for n := 1; h.spilled != nil && n <= h.spilled.ids.Len(); n++ {
			if lock := h.spilled.numbered(n); lock != nil && !yield(lock) {
				return
			}
		}
	}
}

// resident returns the locks in memory, in the order in which they were asked for.
func (h *heldLocks) resident() []*heldLock {
	locks := slices.AppendSeq(make([]*heldLock, 0, len(h.inMemory)), maps.Values(h.inMemory))
	slices.SortFunc(locks, func(a, b *heldLock) int { return cmp.Compare(a.number, b.number) })
	return locks
}

// inBatches calls visit with the locks that want picks, as many at a time as memory allows. Visit may
// replace, spill or remove those that it is given, and must leave none of them wanted if it spills them.
func (h *heldLocks) inBatches(want func(*heldLock) bool, visit func([]*heldLock) error) error {
	err := visit(slices.DeleteFunc(h.resident(), func(lock *heldLock) bool { return !want(lock) }))
	for n := 1; err == nil && h.spilled != nil && n <= h.spilled.ids.Len(); {
		var batch []*heldLock
		for bytes := 0; bytes < h.spilled.batchBytes && n <= h.spilled.ids.Len(); n++ {
			if lock := h.spilled.numbered(n); lock != nil && want(lock) {
				batch, bytes = append(batch, lock), bytes+lock.footprint()
			}
		}
		err = visit(batch)
	}
	return err
}

func anyLock(*heldLock) bool { return true }

// footprint is about how much memory a lock takes, with its request.
func (h *heldLock) footprint() int {
	const perLock = 1 << 10
	return perLock + h.stored.Size() + h.logged.item.Size()
}

// divide returns the function that yields the locks of one of some parts. PartOf returns -1 for a lock that is in none.
// The parts may be read side by side, until done is called.
func (h *heldLocks) divide(parts int, partOf func(*heldLock) int) (part func(n int) iter.Seq[*heldLock], done func()) {
	resident := make([][]*heldLock, parts)
	for _, lock := range h.inMemory {
		if n := partOf(lock); n >= 0 {
			resident[n] = append(resident[n], lock)
		}
	}
	s := h.spilled
	if s == nil {
		return func(n int) iter.Seq[*heldLock] { return slices.Values(resident[n]) }, func() {}
	}
	addresses := s.space.NewLists()
	for number := 1; number <= s.ids.Len(); number++ {
		if lock := s.numbered(number); lock != nil && partOf(lock) >= 0 {
			addresses.Add(partOf(lock), s.addresses.At(number))
		}
	}
	return func(n int) iter.Seq[*heldLock] {
		return func(yield func(*heldLock) bool) {
			for _, lock := range resident[n] {
				if !yield(lock) {
					return
				}
			}
			for address := range addresses.Members(n) {
				if !yield(s.at(address)) {
					return
				}
			}
		}
	}, addresses.Close
}

// Spill moves the transaction's locks out of memory, where it will have about batchBytes of them at a time from now on.
// The pool's other transactions then learn of those locks from DynamoDB, as another pool's do.
func (t *Txn) Spill(space *spill.Space, batchBytes int) {
	if t.held.spilled == nil {
		t.held.spilled = newSpilledLocks(space, batchBytes)
	}
	kept := map[string]*heldLock{}
	for _, lock := range t.held.resident() {
		if t.db.locks.withdraw(t.member, lock.id) {
			t.held.spilled.add(lock)
		} else {
			kept[lock.id] = lock
		}
	}
	t.held.inMemory = kept
}

// spillAgain is Spill for a transaction that has spilled, and does nothing to any other.
func (t *Txn) spillAgain() error {
	s := t.held.spilled
	if s == nil {
		return nil
	}
	t.Spill(s.space, s.batchBytes)
	return s.space.Check()
}
