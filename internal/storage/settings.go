package storage

import (
	"time"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/storage/kv"
)

// Isolation is an isolation level.
type Isolation uint8

// The levels, from the weakest.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
	Serializable
)

// Mode is how a transaction keeps others from spoiling its work. It is fixed when the transaction begins.
type Mode struct {
	Isolation Isolation
	// Pessimistic locks each row as it is written. Otherwise only FOR UPDATE locks, and the commit finds conflicts.
	Pessimistic bool
}

// Settings are a session's variables, as one statement sees them.
type Settings struct {
	// Writes is set for an INSERT, an UPDATE or a DELETE.
	Writes bool
	// Atomic makes a statement outside a transaction write all its rows or none.
	Atomic bool
	// Pessimistic has a write outside a transaction wait for range locks.
	Pessimistic bool
	// MayScan lets a commit read a whole table, where nothing less can verify a range.
	MayScan bool
	// RowLimit, if not zero, is the most rows that a transaction may write, verify or lock.
	RowLimit int
	// LockTimeout, if not zero, bounds each wait for a lock.
	LockTimeout time.Duration
	// Connection names the session in the list of locks.
	Connection uint64
	Memory     *memory.Account
	// Disk, if set, bounds the temporary files that take what outgrows Memory.
	Disk *spill.Disk
}

func (s *Settings) lockOptions() kv.Options {
	return kv.Options{Label: s.Connection, LockTimeout: s.LockTimeout}
}
