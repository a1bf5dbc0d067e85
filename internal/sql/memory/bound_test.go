package memory_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// Of this bound, 32 MiB are for small needs, 96 MiB are shared, and 128 MiB are reserved for the turn.
const (
	mib      = 1 << 20
	bound    = 256 * mib
	patience = 10 * time.Second
)

// client is a connection with one loan.
type client struct {
	*memory.Holder
	memory.Loan
}

func holding(t *testing.T, b *memory.Bound, bytes int64) *client {
	t.Helper()
	c := &client{Holder: b.NewHolder(t.Context())}
	c.Loan = c.Holder.Loan()
	if err := c.Grow(bytes); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) finish() {
	c.Set(0)
	c.Rest()
}

// waitFor returns once the client is waiting for some more bytes.
func (c *client) waitFor(t *testing.T, bytes int64) <-chan error {
	t.Helper()
	outcome := make(chan error, 1)
	go func() { outcome <- c.Grow(bytes) }()
	if synctest.Wait(); !c.Waiting() {
		t.Fatalf("%d bytes took no wait", bytes)
	}
	return outcome
}

// inBubble runs a test on a bound under a false clock, and wants all the memory back.
func inBubble(t *testing.T, test func(*testing.T, *memory.Bound)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBound(bound, patience)
		test(t, b)
		if usage := b.Usage(); usage.Bytes != 0 || usage.Waiting != 0 {
			t.Errorf("at the end: %+v", usage)
		}
	})
}

func TestHoldersThatEachHaveAPartAllFinish(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		var running sync.WaitGroup
		for seed := range uint64(60) {
			running.Go(func() {
				c, random := holding(t, b, 0), rand.New(rand.NewPCG(seed, 0))
				defer c.finish()
				for range 16 {
					if err := c.Grow(random.Int64N(8 * mib)); err != nil || b.Usage().Bytes > bound {
						t.Errorf("%v, with %+v", err, b.Usage())
					}
					time.Sleep(time.Duration(random.Int64N(int64(3 * time.Second))))
				}
			})
		}
		if running.Wait(); b.Usage().Waits == 0 {
			t.Error("nobody waited")
		}
	})
}

func TestSmallNeedsPassLargeOnesThatWait(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		shared, turn, next := holding(t, b, 96*mib), holding(t, b, 128*mib), holding(t, b, 0)
		outcome, began := next.waitFor(t, 50*mib), time.Now()
		if holding(t, b, mib).finish(); time.Since(began) > 0 {
			t.Error("a small need waited")
		}
		// Work that is running may take any time.
		time.Sleep(10 * patience)
		turn.finish()
		if err := <-outcome; err != nil {
			t.Error(err)
		}
		shared.finish()
		next.finish()
	})
}

func TestANeedThatCanNeverBeMetFailsAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		c := holding(t, b, 100*mib)
		if err := c.Grow(30 * mib); !sqlerr.OutOfMemory.Matches(err) || b.Usage().Bytes > 100*mib {
			t.Errorf("got %v, with %+v", err, b.Usage())
		}
		c.finish()
	})
}

func TestWhatIsKeptWithoutAskingCountsAfterItsCommand(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		c := holding(t, b, 0)
		c.Set(10 * mib)
		if c.Rest(); b.Usage().Bytes < 9*mib {
			t.Errorf("%+v", b.Usage())
		}
		c.finish()
	})
}

func TestAWaitEndsWithItsContextOrItsDeadline(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		turn, c := holding(t, b, 128*mib), holding(t, b, 0)
		ctx, cancel := context.WithCancel(t.Context())
		c.WaitUntil(ctx, time.Time{})
		outcome := c.waitFor(t, 100*mib)
		if cancel(); !errors.Is(<-outcome, context.Canceled) {
			t.Error("the wait was not cancelled")
		}
		c.WaitUntil(t.Context(), time.Now().Add(time.Second))
		if err := c.Grow(100 * mib); !sqlerr.QueryTimeout.Matches(err) {
			t.Error(err)
		}
		turn.finish()
	})
}

func TestTheTurnPassesFromAStalledHolderToOneWithLocks(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		shared, stalled, first, locker := holding(t, b, 96*mib), holding(t, b, 10*mib), holding(t, b, 0), holding(t, b, 0)
		locker.HasLocks = true
		later, sooner := first.waitFor(t, 100*mib), locker.waitFor(t, 100*mib)
		resume := memory.Pause(memory.WithHolder(t.Context(), stalled.Holder))
		if err := <-sooner; err != nil || !first.Waiting() {
			t.Errorf("the holder of the locks got %v, or did not go first", err)
		}
		locker.finish()
		resume()
		if err := <-later; err != nil {
			t.Error(err)
		}
		for _, c := range []*client{shared, stalled, first} {
			c.finish()
		}
	})
}

func TestAHopelessWaitFailsForTheLargestHolderAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		less, more, idle := holding(t, b, 40*mib), holding(t, b, 50*mib), holding(t, b, 120*mib)
		idle.Pause()
		spared, failed, began := less.waitFor(t, 30*mib), more.waitFor(t, 30*mib), time.Now()
		if err := <-failed; !sqlerr.OutOfMemory.Matches(err) || time.Since(began) < patience {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		more.finish()
		if err := <-spared; err != nil {
			t.Error(err)
		}
		less.finish()
		idle.finish()
	})
}

func TestWhatCanSpillDoesSoWhileOthersWait(t *testing.T) {
	inBubble(t, func(t *testing.T, b *memory.Bound) {
		c := holding(t, b, 0)
		statement := c.NewAccount(bound, 0)
		sorting := statement.For("sorting")
		if err := sorting.Grow(30 * mib); err != nil || sorting.Spare() <= 0 {
			t.Errorf("alone, a sort of 30 MiB got %v, and may have %d bytes more", err, sorting.Spare())
		}
		turn, next := holding(t, b, 100*mib), holding(t, b, 0)
		outcome := next.waitFor(t, 80*mib)
		if sorting.Spare() >= 0 {
			t.Error("the sort need not spill")
		}
		if sorting.Release(); <-outcome != nil {
			t.Error("what the sort gave back did not end the wait")
		}
		statement.Close()
		for _, c := range []*client{c, turn, next} {
			c.finish()
		}
	})
}
