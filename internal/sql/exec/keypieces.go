package exec

import (
	"bytes"
	"slices"

	"github.com/monosql/monosql/internal/sql/keyspan"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// spanBytes is about what a key takes on its way from a subquery's row to a request.
const spanBytes = 320

// keyPieces gives the spans of a read whose keys are the rows of a subquery that has spilled, in order and some at a time.
type keyPieces struct {
	tables *tableReader
	node   *planner.Read
	base   value.Row
	set    *planner.KeyTest
	// members has the subquery's rows, until sorted has them in the order of their keys.
	members rowList
	sorted  *spill.Sorter
	lastKey []byte
	piece   []value.Row
}

// keyPiecesOf returns nil if the read's spans fit in memory, or are needed all at once. A table
// that the statement writes is read once, since a later read would see what it has written.
func (t *tableReader) keyPiecesOf(n *planner.Read, base value.Row) (*keyPieces, error) {
	set := keyspan.LeadingSet(n)
	if set == nil || n.Varies != nil || n.MergeFrom > 0 || set.Set.Volatile || len(set.Set.Varies) > 0 || t.run.plan.WritesTo(n.Table) {
		return nil, nil
	}
	result, err := t.run.subqueries.resultOf(set.Set, base)
	if err != nil || !result.members.Spilled() {
		return nil, err
	}
	return &keyPieces{tables: t, node: n, base: base, set: set, members: result.members}, nil
}

func (p *keyPieces) sort() error {
	r := p.tables.run
	p.sorted = spill.NewSorter(r.room(p.node, "the keys that a subquery gives"), 0)
	err := p.members.each(func(row value.Row) error {
		key, err := keyspan.KeyOf(p.node, p.set, r.env, row)
		if key == nil {
			return err
		}
		for i := 0; p.node.Descending && i < len(key); i++ {
			key[i] = ^key[i]
		}
		return p.sorted.Add(key, row)
	})
	if err != nil {
		return err
	}
	return p.sorted.Sort()
}

// next returns the spans of the next piece, which may have none, and reports false after the last.
func (p *keyPieces) next() (spans []value.Span, more bool, err error) {
	r := p.tables.run
	if p.sorted == nil {
		if err := p.sort(); err != nil {
			return nil, false, err
		}
	}
	p.piece = p.piece[:0]
	for size := int64(0); size <= cacheBytes(r.memory); {
		e, err := p.sorted.NextEntry()
		if err != nil {
			return nil, false, err
		}
		if e.Row == nil {
			break
		}
		if !bytes.Equal(e.Key, p.lastKey) {
			p.piece, p.lastKey, size = append(p.piece, e.Row), e.Key, size+int64(spanBytes+e.Bytes())
		}
	}
	if len(p.piece) == 0 {
		return nil, false, nil
	}
	if err := r.subqueries.keysPeak.Reach(r.memory, cacheBytes(r.memory)); err != nil {
		return nil, false, err
	}
	// The keys raised their warnings as they were sorted.
	_, err = r.env.CollectWarnings(func() (err error) {
		spans, _, err = keyspan.Of(p.node, r.env, p, p.base)
		return err
	})
	if p.node.Descending {
		slices.Reverse(spans)
	}
	return spans, true, err
}

// Members implements keyspan.Subqueries for the present piece.
func (p *keyPieces) Members(_ *planner.Subquery, _ value.Row, visit func(value.Row) error) error {
	for _, row := range p.piece {
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func (p *keyPieces) close() {
	if p.sorted != nil {
		p.sorted.Close()
	}
}

// read yields the rows of each piece in turn.
func (p *keyPieces) read(want demand, pushed pushdown) Rows {
	s := &stream{input: rowsOf(nil), release: p.close}
	s.next = func() (value.Row, error) {
		for {
			if row, err := s.input.Next(); row != nil || err != nil {
				return row, err
			}
			s.input.Close()
			s.input = rowsOf(nil)
			spans, more, err := p.next()
			if !more || err != nil {
				return nil, err
			}
			rows, err := p.tables.readSpans(p.node, spans, true, p.base, want, pushed)
			if err != nil {
				return nil, err
			}
			s.input = rows
		}
	}
	return s
}

// eachPiece visits the spans of a read that has no base, all at once if they fit in memory.
func (t *tableReader) eachPiece(n *planner.Read, visit func(spans []value.Span, keyed bool) error) error {
	pieces, err := t.keyPiecesOf(n, nil)
	if err != nil {
		return err
	}
	if pieces == nil {
		spans, keyed, err := t.spansOf(n, nil)
		if err != nil {
			return err
		}
		return visit(spans, keyed)
	}
	defer pieces.close()
	for {
		spans, more, err := pieces.next()
		if more && err == nil {
			err = visit(spans, true)
		}
		if !more || err != nil {
			return err
		}
	}
}
