// Package memory counts the bytes that one statement holds against
// monosql_memory_budget, and those of all a server's connections against one bound.
package memory

import (
	"math"

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

// Account counts bytes against a limit. A statement has one, and each part of
// the statement that holds memory takes a share of it with For. A nil Account
// has no limit. An Account and its shares are for one goroutine at a time.
type Account struct {
	parent *Account
	// purpose names the holder in an error, as in "sorting".
	purpose     string
	limit, held int64
	// cover is the whole statement's, and nil outside a server. built is set by ForValues.
	cover *cover
	built bool
	// overflow is set by ForOverflow.
	overflow bool
}

// NewAccount returns a statement's account, which may hold limit bytes.
func NewAccount(limit int64) *Account { return &Account{purpose: "the statement", limit: limit} }

// For returns a share of the account, which can be released by itself.
// Whatever a share holds, the account holds too.
func (a *Account) For(purpose string) *Account {
	if a == nil {
		return nil
	}
	return &Account{parent: a, purpose: purpose, limit: a.limit, cover: a.cover}
}

// ForOverflow is For for a holder of what another had no room for. It is sure to spill, so it takes half as much as others would.
func (a *Account) ForOverflow(purpose string) *Account {
	share := a.For(purpose)
	if share != nil {
		share.overflow = true
	}
	return share
}

// Grow counts more bytes, or fewer if bytes is negative. If the statement would
// then hold more than its limit, Grow counts nothing and returns error 1038.
// In a server it may wait for memory, and fail as [Loan.Grow] does.
func (a *Account) Grow(bytes int) error {
	if a == nil {
		return nil
	}
	total := a.add(int64(bytes))
	if total > a.limit {
		a.add(-int64(bytes))
		return sqlerr.OutOfMemory.New("Out of memory for %s: the statement needs more than monosql_memory_budget, which is %d bytes", a.purpose, a.limit)
	}
	if a.cover == nil {
		return nil
	}
	err := a.draw(total)
	if err != nil {
		a.add(-int64(bytes))
	}
	return err
}

// Shrink gives back bytes that Grow counted.
func (a *Account) Shrink(bytes int) { a.shrink(int64(bytes)) }

func (a *Account) shrink(bytes int64) {
	if total := a.add(-bytes); a.Bounded() {
		_ = a.draw(total) // To need less cannot fail.
	}
}

// Release gives back all that the account holds, and the account stays usable.
// The shares that were taken of it must not be used or released afterwards.
func (a *Account) Release() { a.shrink(a.Held()) }

// Held returns the bytes that the account and its shares hold.
func (a *Account) Held() int64 {
	if a == nil {
		return 0
	}
	return a.held
}

// Limit returns the most bytes that the whole statement may hold.
func (a *Account) Limit() int64 {
	if a == nil {
		return math.MaxInt64
	}
	if a.cover != nil {
		return min(a.limit, a.cover.most)
	}
	return a.limit
}

// Spare returns how many more bytes a holder that can spill should take, which is negative if it has too many.
// It leaves as much free as it holds, so that there is always room for the next holder, in the statement and in the server.
func (a *Account) Spare() int64 {
	if a == nil {
		return math.MaxInt64
	}
	part := (a.limit - a.total() + a.held) / 2
	if a.overflow {
		part /= 2
	}
	return min(part-a.held, max((a.vacancy()-a.held)/2, leastSpilled-a.held))
}

// Purpose returns the name that For gave the holder.
func (a *Account) Purpose() string { return a.purpose }

func (a *Account) total() int64 { return a.add(0) }

// add changes the account and those above it, and returns what the whole statement then holds.
func (a *Account) add(bytes int64) (total int64) {
	for ; a != nil; a = a.parent {
		a.held += bytes
		total = a.held
	}
	return total
}
