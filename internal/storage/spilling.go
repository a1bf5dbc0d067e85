package storage

import (
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/storage/reader"
)

// These divide a statement's memory budget. A row in memory takes several times its weight once it is locked and committed.
const (
	// A buffer first spills when it weighs an eighth of the budget. After that it goes on in batches, which are smaller.
	firstSpillShare = 8
	batchShare      = 32
	// cacheShare is for the pages of the temporary file.
	cacheShare = 8
	// mostBatchBytes is more than enough to keep DynamoDB busy.
	mostBatchBytes = 16 << 20
)

// maySpill is false of a write that need not be atomic, whose parts are cut from a journal in memory.
func (s *Statement) maySpill() bool {
	return s.Disk != nil && s.Disk.Limit > 0 && (s.tx != nil || s.Atomic || !s.Writes)
}

func (s *Statement) share(divisor int64) int { return int(s.Memory.Limit() / divisor) }

func (s *Statement) batchBytes() int { return min(s.share(batchShare), mostBatchBytes) }

// fillsBatch reports whether some rows, which take some bytes as values, are as many as should join the buffer at once.
func (s *Statement) fillsBatch(rows, bytes int) bool {
	// In the buffer, a row is there before and after, as values and as an item.
	const perRow, copies = 512, 4
	return s.maySpill() && rows*perRow+bytes*copies > s.batchBytes()
}

// Space returns the temporary file of the statement's transaction.
func (s *Statement) Space() *spill.Space {
	if s.space == nil {
		s.space = spill.NewSpace(s.share(cacheShare))
	}
	s.shareDisk()
	return s.space
}

// shareDisk lets the transaction's file have the room that the statement's other files have given up.
func (s *Statement) shareDisk() {
	if s.space != nil && s.Disk != nil {
		s.space.Share(s.Disk)
	}
}

// CheckSpace charges the statement for what Space takes of its memory and its disk.
func (s *Statement) CheckSpace() error {
	if err := s.Space().Check(); err != nil {
		return err
	}
	return s.chargeCache()
}

func (s *Statement) chargeCache() error {
	bytes := s.space.CachedBytes()
	if err := s.held.Grow(bytes - s.attempt.cached); err != nil {
		return err
	}
	s.attempt.cached = bytes
	return nil
}

// resumeSpace has an attempt pay for the file that earlier ones, or earlier statements, have made.
func (s *Statement) resumeSpace() error {
	if s.space == nil || s.Disk == nil {
		return nil
	}
	_ = s.Space().Check() // A page that the disk refused has failed its own statement, and is in the cache.
	return s.chargeCache()
}

// makeRoom moves the buffer and the locks out of memory if they take too much of it, unless someone is using their entries.
func (s *Statement) makeRoom() error {
	if s.attempt.entryUsers > 0 || !s.maySpill() {
		return nil
	}
	most := s.batchBytes()
	if !s.buffer.HasSpilled() {
		most = s.share(firstSpillShare)
	}
	if s.buffer.Weight() <= most {
		return nil
	}
	space := s.Space()
	s.attempt.spilled = true
	s.buffer.Spill(space, s.batchBytes())
	s.locks.Spill(space, s.batchBytes())
	return s.CheckSpace()
}

// useEntries makes room, and then keeps the buffer's entries in memory until leaveEntries. That must follow even after an error.
func (s *Statement) useEntries() error {
	err := s.makeRoom()
	s.attempt.entryUsers++
	return err
}

func (s *Statement) leaveEntries() { s.attempt.entryUsers-- }

// readAheadFor keeps the scan that verifies a spilled transaction to a few segments, whose pages of whole items are large.
func (w *workspace) readAheadFor(request *reader.Request) *memory.Account {
	const bytes = 16 << 20
	if request.Index != nil || !w.buffer.HasSpilled() {
		return nil
	}
	return memory.NewAccount(bytes)
}
