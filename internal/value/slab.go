package value

// Slab makes rows a few at a time, since allocating each is much of a read's cost.
// The zero Slab is ready for use.
type Slab struct {
	free Row
	rows int
}

// Row returns a new row of NULLs.
func (s *Slab) Row(width int) Row {
	// A row that is kept keeps its neighbours from being freed.
	const mostRows = 32
	if s.free == nil || len(s.free) < width {
		s.rows = min(2*s.rows+1, mostRows)
		s.free = make(Row, s.rows*width)
	}
	row := s.free[:width:width]
	s.free = s.free[width:]
	return row
}
