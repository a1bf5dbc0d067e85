package store

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/panics"
)

// maxWidth is the most requests that one step of a statement has in flight.
const maxWidth = 128

// Width returns how many requests a statement may have under way at once.
func (s *Store) Width(ctx context.Context) int {
	if MeterFrom(ctx).CapsReads() {
		return 1 // A cap is checked between requests.
	}
	if width, ok := ctx.Value(widthKey{}).(int); ok {
		return min(width, maxWidth)
	}
	return maxWidth
}

type widthKey struct{}

// WithWidth returns a context in which Width is no more than so many.
func WithWidth(ctx context.Context, width int) context.Context {
	return context.WithValue(ctx, widthKey{}, width)
}

// Parallel calls run for each number below n, side by side, and returns the
// first error. A task must make its requests with the context that it is given:
// the store then paces them to what their table can bear.
//
// After an error no task starts, and a task whose first request is a write that
// is still waiting for its turn sees that write fail unsent. The other tasks
// finish, since to cancel a write would leave its outcome unknown.
func (s *Store) Parallel(ctx context.Context, n int, run func(ctx context.Context, i int) error) error {
	return parallel(ctx, n, s.Width(ctx), run)
}

// parallel is Parallel with at most width tasks at once.
func parallel(ctx context.Context, n, width int, run func(ctx context.Context, i int) error) error {
	if n == 1 {
		return run(ctx, 0)
	}
	if groupIn(ctx) == nil {
		ctx = WithGroup(ctx)
	}
	workers, failed := errgroup.WithContext(context.Background())
	var next atomic.Int64
	for range min(n, width) {
		workers.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n && failed.Err() == nil; i = int(next.Add(1)) - 1 {
				ctx := context.WithValue(ctx, taskKey{}, &task{otherFailed: failed.Done()})
				if err := panics.Guard(func() error { return run(ctx, i) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// task is one call of Parallel's function. The nil task is never abandoned.
type task struct {
	otherFailed <-chan struct{}
	// started is set once one of the task's requests has had its turn.
	started atomic.Bool
}

type taskKey struct{}

func taskIn(ctx context.Context) *task {
	t, _ := ctx.Value(taskKey{}).(*task)
	return t
}

func (t *task) markStarted() {
	if t != nil {
		t.started.Store(true)
	}
}

// abandoned returns a channel that is closed if the task should not start after all.
func (t *task) abandoned() <-chan struct{} {
	if t == nil || t.started.Load() {
		return nil
	}
	return t.otherFailed
}

// ParallelWrites is Parallel for tasks that write. If the outcome of one is unknown, that is its error.
func (s *Store) ParallelWrites(ctx context.Context, n int, run func(ctx context.Context, i int) error) error {
	var unknown unknownOutcomes
	return unknown.or(s.Parallel(ctx, n, func(ctx context.Context, i int) error { return unknown.note(run(ctx, i)) }))
}

// unknownOutcomes picks the error of writes that ran side by side. An unknown
// outcome comes first, since any other error would say that nothing more was written.
type unknownOutcomes struct{ found atomic.Pointer[error] }

// note returns the error of one write.
func (u *unknownOutcomes) note(err error) error {
	if errors.Is(err, sqlerr.ErrUnknownOutcome) {
		u.found.Store(new(err))
	}
	return err
}

// or returns err unless an outcome is unknown.
func (u *unknownOutcomes) or(err error) error { return *cmp.Or(u.found.Load(), &err) }
