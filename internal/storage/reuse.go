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

// blankCursor returns a zero cursor. The first is recycled with the statement.
func (s *Statement) blankCursor() *Cursor {
	switch {
	case s.firstCursor == nil:
		s.firstCursor = new(Cursor)
	case s.firstCursor.statement != nil:
		return new(Cursor)
	}
	return s.firstCursor
}

// Recycle lets a later statement have the memory of this one, which must have ended and have no open cursor.
// Only a plain query outside a transaction is sure to have left nothing behind that refers to it.
func (s *Statement) Recycle() {
	if s.tx != nil || s.Writes || !s.ended || !s.locks.IsSolitary() {
		return
	}
	w, c := s.workspace, s.firstCursor
	if c != nil {
		*c = Cursor{}
	}
	*w.buffer, *w.locks = buffer.Buffer{}, kv.Txn{}
	*w, *s = workspace{buffer: w.buffer, locks: w.locks}, Statement{workspace: w, firstCursor: c}
	blankStatements.Put(s)
}
