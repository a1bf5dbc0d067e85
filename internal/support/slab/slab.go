// Package slab allocates small things several at a time, since allocating each
// is much of the cost of reading or writing many rows.
package slab

import "slices"

// Of hands out zero values of a type. The zero Of is ready for use.
type Of[T any] struct {
	free  []T
	takes int
}

// What is kept keeps its neighbours from being freed.
const mostTakes, mostElements = 32, 4096

// Take returns n new elements.
func (s *Of[T]) Take(n int) []T {
	if s.free == nil || len(s.free) < n {
		s.takes = min(2*s.takes+1, mostTakes)
		s.refill(max(n, min(s.takes*n, mostElements)))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// Expect makes room at once for about so many more elements, so that less is left over.
func (s *Of[T]) Expect(n int) {
	if n = min(n, mostElements); len(s.free) < n {
		s.refill(n)
		s.takes = 0
	}
}

func (s *Of[T]) refill(n int) {
	// Unlike make, Grow also gives the room by which the allocator rounds up.
	s.free = slices.Grow([]T{}, n)
	s.free = s.free[:cap(s.free)]
}

// New returns one.
func (s *Of[T]) New() *T { return &s.Take(1)[0] }
