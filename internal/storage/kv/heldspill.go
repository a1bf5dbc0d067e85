package kv

import (
	"encoding/binary"
	"slices"

	"github.com/monosql/monosql/internal/sql/spill"
)

// spilledLocks is the locks that a transaction keeps in a temporary file.
type spilledLocks struct {
	space      *spill.Space
	batchBytes int
	// ids numbers the items. Under each number, addresses has where its lock is in records, or zero once it is gone.
	ids       *spill.Keys
	addresses *spill.Numbers
	records   *spill.Heap
	count     int
	// tables are those that the records name by position.
	tables  []*Table
	scratch []byte
}

func newSpilledLocks(space *spill.Space, batchBytes int) *spilledLocks {
	return &spilledLocks{space: space, batchBytes: batchBytes, ids: space.NewKeys(), addresses: space.NewNumbers(), records: space.NewHeap()}
}

// close may be called on nil.
func (s *spilledLocks) close() {
	if s != nil {
		s.ids.Close()
		s.addresses.Close()
		s.records.Close()
	}
}

// add takes the lock on an item that has none here.
func (s *spilledLocks) add(lock *heldLock) {
	if !slices.Contains(s.tables, lock.Table) {
		s.tables = append(s.tables, lock.Table)
	}
	s.scratch = append(s.scratch[:0], flag(lock.exact), flag(lock.logged.versioned))
	data := binary.AppendUvarint(s.scratch, uint64(slices.Index(s.tables, lock.Table))) //nolint:gosec // It is there.
	data = binary.AppendUvarint(data, lock.logged.attempt)
	s.scratch = AppendItem(AppendItem(AppendItem(data, lock.Key), lock.stored), lock.logged.item)
	s.addresses.Set(s.ids.Add(lock.id), s.records.Add(s.scratch))
	s.count++
}

func (s *spilledLocks) remove(id string) {
	if number := s.ids.Find(id); s.addresses.At(number) != 0 {
		s.addresses.Set(number, 0)
		s.count--
	}
}

// numbered returns the lock on an item, or nil. No item has the number zero.
func (s *spilledLocks) numbered(number int) *heldLock {
	if address := s.addresses.At(number); address != 0 {
		return s.at(address)
	}
	return nil
}

func (s *spilledLocks) at(address int64) *heldLock {
	p, lock := entryParser{data: s.records.Get(address)}, new(heldLock)
	lock.exact, lock.logged.versioned = p.byte() == 1, p.byte() == 1
	table := s.tables[p.number()]
	lock.logged.attempt = p.number()
	ref := Ref{table, p.item()}
	lock.stored, lock.logged.item = p.item(), p.item()
	lock.Lock, lock.id = parseLock(ref, lock.stored), ref.ID()
	return lock
}
