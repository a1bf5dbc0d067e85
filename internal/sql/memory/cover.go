package memory

import "math"

const (
	// valueCopies is how many copies of a value that an expression has built may exist besides it, as in a sort key, a file's buffer or a packet.
	valueCopies = 2
	// leastSpilled is what a holder that can spill may have however full the server is, since smaller runs would be too many.
	leastSpilled = 1 << 20
)

// cover is the loan behind a statement's account. It is larger than the account, by what the budget does not count.
type cover struct {
	loan Loan
	// prepaid is what the account will hold that another loan has already.
	prepaid int64
	// borrowed is what Borrow has added, and mostBuilt the most that the values of expressions have come to.
	borrowed, mostBuilt int64
	// most is what one connection may have. Unlike the rest, it never changes.
	most int64
}

func (c *cover) resize(held int64) error {
	return c.loan.resize(max(held-c.prepaid, 0) + c.borrowed + valueCopies*c.mostBuilt)
}

// NewAccount returns a statement's account that draws on the bound until it is closed, so that Grow may wait.
// Prepaid is what it will be charged for that another loan has already, such as the rows of a transaction.
func (h *Holder) NewAccount(limit, prepaid int64) *Account {
	a := NewAccount(limit)
	if h != nil {
		a.cover = &cover{loan: h.Loan(), prepaid: prepaid, most: h.bound.reserve}
	}
	return a
}

// Bounded reports whether the account draws on a server's bound.
func (a *Account) Bounded() bool { return a != nil && a.cover != nil }

// Close gives the bound back all that the statement has drawn, and draws no more.
func (a *Account) Close() {
	if a.Bounded() {
		a.cover.loan.Set(0)
		a.cover.loan = Loan{}
	}
}

// ForValues is For for the values that expressions build, which outlive their place in the account and are copied.
func (a *Account) ForValues(purpose string) *Account {
	share := a.For(purpose)
	if share != nil {
		share.built = true
	}
	return share
}

// Borrow counts bytes against the server's bound but not the statement's budget, until the statement ends. It may wait.
func (a *Account) Borrow(bytes int64) error {
	if !a.Bounded() {
		return nil
	}
	a.cover.borrowed += bytes
	err := a.cover.resize(a.total())
	if err != nil {
		a.cover.borrowed -= bytes
	}
	return err
}

// Peak borrows the most bytes that something has had, such as a cache or the pages in flight. The zero Peak has borrowed none.
type Peak struct{ bytes int64 }

// Reach borrows from an account as much as it takes to have so many bytes.
func (p *Peak) Reach(a *Account, bytes int64) error {
	if bytes <= p.bytes || !a.Bounded() {
		return nil
	}
	err := a.Borrow(bytes - p.bytes)
	if err == nil {
		p.bytes = bytes
	}
	return err
}

// ReachIfVacant is Reach for bytes that the statement can do without. It never
// waits, leaves as much vacant as it takes, and returns how many it has in all.
func (p *Peak) ReachIfVacant(a *Account, bytes int64) int64 {
	if !a.Bounded() || !a.cover.loan.Counts() {
		return bytes
	}
	c, h := a.cover, a.cover.loan.holder
	more := min(bytes-p.bytes, max(h.vacancy()/2, h.granted()+allowance-h.used))
	if more > 0 && h.coverVacant(more) {
		p.bytes, c.borrowed = p.bytes+more, c.borrowed+more
		c.loan.Set(c.loan.bytes + more)
	}
	return p.bytes
}

// Repay gives all the bytes back.
func (p *Peak) Repay(a *Account) {
	if p.bytes > 0 {
		_ = a.Borrow(-p.bytes) // To need less cannot fail.
		p.bytes = 0
	}
}

// Vacant reports whether the server has some more bytes to spare, for a holder that would rather do without than wait.
func (a *Account) Vacant(bytes int) bool {
	if !a.Bounded() || !a.cover.loan.Counts() {
		return true
	}
	h := a.cover.loan.holder
	return int64(bytes) <= h.vacancy()/2 || grantFor(h.used+int64(bytes)) <= h.granted()
}

// vacancy returns how many more bytes the statement could draw on the server's bound without waiting or making others wait.
func (a *Account) vacancy() int64 {
	if !a.Bounded() || !a.cover.loan.Counts() {
		return math.MaxInt64
	}
	return a.cover.loan.holder.vacancy()
}

// draw has the loan follow the account, after a change to a share of it.
func (a *Account) draw(total int64) error {
	c := a.cover
	was := c.mostBuilt
	if a.built {
		c.mostBuilt = max(was, a.held)
	}
	err := c.resize(total)
	if err != nil {
		c.mostBuilt = was
	}
	return err
}
