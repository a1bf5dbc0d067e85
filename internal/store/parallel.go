package store

import (
	"context"
	"sync/atomic"

	"github.com/monosql/monosql/internal/sqlerr"
)

// maxWidth is the most requests that one step of a statement has in flight.
const maxWidth = 128

// width is how many requests may run side by side. It halves when DynamoDB
// throttles and grows back by one with each request that it accepts.
type width struct {
	// lost is counted down from maxWidth, so that the zero width is the widest.
	lost atomic.Int32
}

func (w *width) get() int { return maxWidth - int(w.lost.Load()) }

func (w *width) observe(throttled bool) {
	switch lost := w.lost.Load(); {
	case throttled:
		w.lost.CompareAndSwap(lost, maxWidth-max((maxWidth-lost)/2, 1))
	case lost > 0:
		w.lost.CompareAndSwap(lost, lost-1)
	}
}

// Width returns how many requests a statement should run side by side just now.
func (s *Store) Width(ctx context.Context) int {
	if MeterFrom(ctx).CapsReads() {
		return 1 // A cap is checked between requests.
	}
	return s.width.get()
}

// Parallel runs task for each number below n and returns the first error.
// After an error it starts no more tasks, but lets those in flight finish:
// to cancel a write would leave its outcome unknown.
func (s *Store) Parallel(ctx context.Context, n int, task func(i int) error) error {
	if n == 1 {
		return task(0)
	}
	var first error
	done := make(chan error)
	for next, running := 0, 0; running > 0 || next < n && first == nil; {
		if next < n && first == nil && running < s.Width(ctx) {
			go func(i int) { done <- Guard(func() error { return task(i) }) }(next)
			next++
			running++
			continue
		}
		if err := <-done; first == nil {
			first = err
		}
		running--
	}
	return first
}

// Guard turns a panic into an error. On a goroutine of ours, the host program
// could not recover from it.
func Guard(task func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = sqlerr.Internal.New("monosql has a bug: %v", cause)
		}
	}()
	return task()
}
