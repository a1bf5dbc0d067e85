package storage

import (
	"sync"

	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
)

// blankStatements holds zero statements, each with a zero workspace, buffer and transaction of its own.
var blankStatements = sync.Pool{New: func() any {
	return &Statement{workspace: &workspace{buffer: new(buffer.Buffer), locks: new(kv.Txn)}}
}}

// Recycle lets a later statement have the memory of this one, which must have ended and have no open cursor.
// Only a plain query outside a transaction is sure to have left nothing behind that refers to it.
func (s *Statement) Recycle() {
	if s.tx != nil || s.Writes || !s.ended || !s.locks.IsSolitary() {
		return
	}
	w := s.workspace
	*w.buffer, *w.locks = buffer.Buffer{}, kv.Txn{}
	*w, *s = workspace{buffer: w.buffer, locks: w.locks}, Statement{workspace: w}
	blankStatements.Put(s)
}
