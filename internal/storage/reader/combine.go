package reader

import (
	"bytes"
	"container/heap"
)

// arrange makes one sequence of the sources of a request with an index. Unless they must be merged, they come in turn.
func (r *read) arrange(f *fetcher, sources []source, merged bool) Sequence {
	streams := f.streams(sources, r.Limit == 0 && r.PerSpan == 0)
	if r.readsEntries() {
		// The source of the rows reads these, on another goroutine.
		for _, s := range streams {
			s.memory = nil
		}
	}
	if len(streams) == 1 {
		return streams[0].next
	}
	width := r.reader.store.Width(f.ctx)
	if merged {
		return (&merger{request: &r.Request}).merge(streams, width)
	}
	ahead := width
	if r.Limit > 0 {
		ahead = 1
	}
	return concatenate(streams, ahead, width)
}

// concatenate takes streams in turn, with some of the next ones started. That
// number doubles with each stream that runs out, up to most.
func concatenate(streams []*stream, ahead, most int) Sequence {
	started := 1
	return func() (*Row, error) {
		for len(streams) > 0 {
			for ; started < min(ahead, len(streams)); started++ {
				streams[started].prefetch()
			}
			if row, err := streams[0].next(); row != nil || err != nil {
				return row, err
			}
			streams[0] = nil
			streams, started, ahead = streams[1:], max(started-1, 1), min(2*ahead, most)
		}
		return nil, nil
	}
}

// interleave takes a page from each stream in turn, so that all keep fetching.
func interleave(streams []*stream) Sequence {
	for _, s := range streams {
		if s.eager {
			s.prefetch()
		}
	}
	return func() (*Row, error) {
		for len(streams) > 0 {
			s := streams[0]
			row, err := s.next()
			if row == nil || len(s.page) == 0 {
				streams = streams[1:]
			}
			if row != nil && len(s.page) == 0 {
				streams = append(streams, s)
			}
			if row != nil || err != nil {
				return row, err
			}
		}
		return nil, nil
	}
}

// Of returns the sequence of some rows.
func Of(rows []Row) Sequence {
	return func() (*Row, error) {
		if len(rows) == 0 {
			return nil, nil
		}
		row := &rows[0]
		rows = rows[1:]
		return row, nil
	}
}

// Merge returns the rows of a sequence, with those of another, which are in order too, in their places. Under a scan those come first.
func (r *Request) Merge(sequence, more Sequence) Sequence {
	if r.Index == nil {
		return then(more, sequence)
	}
	var head, other *Row
	return func() (row *Row, err error) {
		if head == nil {
			head, err = sequence()
		}
		if other == nil && err == nil {
			other, err = more()
		}
		if err != nil {
			return nil, err
		}
		if other != nil && (head == nil || bytes.Compare(r.Position(other), r.Position(head)) < 0) {
			row, other = other, nil
		} else {
			row, head = head, nil
		}
		return row, nil
	}
}

// then follows one sequence with another.
func then(first, second Sequence) Sequence {
	return func() (*Row, error) {
		row, err := first()
		if row == nil && err == nil && second != nil {
			first, second = second, nil
			return first()
		}
		return row, err
	}
}

// lazily returns a sequence that is made only when its first row is needed.
func lazily(start func() Sequence) Sequence {
	var sequence Sequence
	return func() (*Row, error) {
		if sequence == nil {
			sequence = start()
		}
		return sequence()
	}
}

// merger is a heap of streams, by the position of each one's next row.
type merger struct {
	request *Request
	heads   []mergeHead
}

type mergeHead struct {
	*stream
	row      *Row
	position []byte
}

func (m *merger) merge(streams []*stream, width int) Sequence {
	return func() (*Row, error) {
		var err error
		if streams != nil {
			err, streams = m.fill(streams, width), nil
		} else if len(m.heads) > 0 {
			// A stream moves on only now, so that the last row wanted costs no page.
			err = m.advance()
		}
		if err != nil || len(m.heads) == 0 {
			return nil, err
		}
		return m.heads[0].row, nil
	}
}

func (m *merger) fill(streams []*stream, width int) error {
	for i, started := 0, 1; i < len(streams); i++ {
		for ; started < min(i+width, len(streams)); started++ {
			streams[started].prefetch()
		}
		row, err := streams[i].next()
		if err != nil {
			return err
		}
		if row != nil {
			m.heads = append(m.heads, mergeHead{streams[i], row, m.request.Position(row)})
		}
	}
	heap.Init(m)
	return nil
}

func (m *merger) advance() error {
	head := &m.heads[0]
	row, err := head.next()
	if row == nil {
		heap.Pop(m)
		return err
	}
	head.row, head.position = row, m.request.Position(row)
	heap.Fix(m, 0)
	return nil
}

func (m *merger) Len() int { return len(m.heads) }
func (m *merger) Less(i, j int) bool {
	return bytes.Compare(m.heads[i].position, m.heads[j].position) < 0
}
func (m *merger) Swap(i, j int) { m.heads[i], m.heads[j] = m.heads[j], m.heads[i] }
func (m *merger) Push(head any) { m.heads = append(m.heads, head.(mergeHead)) } //nolint:forcetypeassert // It holds nothing else.

func (m *merger) Pop() any {
	m.heads = m.heads[:len(m.heads)-1]
	return nil
}
