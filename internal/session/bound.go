package session

import (
	"context"
	"time"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/syntax"
)

// What a statement's text comes to, in bytes of a server's memory.
const (
	// textCopies counts the text as it is decoded and respelt, and its literals in the tree and as values.
	textCopies = 4
	// These are for each token: as a value lifted out of an INSERT or in a list of tokens, in a tree, and in a plan.
	listedTokenBytes, treeTokenBytes, planTokenBytes = 64, 128, 384
	// blockBytes is for each SELECT that is planned, however short the text that unfolds into it.
	blockBytes = 4 << 10
	// A shortText is not counted, so that COMMIT and KILL never wait.
	shortText = 256
)

func textBytes(sql string) int64 {
	return int64(textCopies*len(sql) + listedTokenBytes*syntax.CountTokens(sql))
}

// Bytes is about what it takes to keep a text that has been prepared.
func (t Text) Bytes() int64 {
	const overhead = 512
	return int64(overhead + textCopies*len(t.SQL) + treeTokenBytes*t.Parsed.Tokens)
}

// payToRead counts a text before anything is made of it.
func payToRead(loan *memory.Loan, sql string) error {
	if !loan.Counts() || len(sql) <= shortText {
		return nil
	}
	return loan.Grow(textBytes(sql))
}

// payToParse counts a text's tree.
func payToParse(loan *memory.Loan, sql string) error {
	if !loan.Counts() || len(sql) <= shortText {
		return nil
	}
	return loan.Grow(int64(treeTokenBytes * syntax.CountTokens(sql)))
}

// startPlan counts a new plan in place of the last.
func (p planning) startPlan(parsed *syntax.Statement) error {
	p.planLoan.Set(0)
	p.planLoan = p.session.client.Memory.Loan()
	return p.payToPlan(planTokenBytes * parsed.Tokens)
}

// payToPlan counts a part of a plan. If that fails, another spelling would do no better.
func (p planning) payToPlan(bytes int) error {
	err := p.planLoan.Grow(int64(bytes))
	p.committedTo = p.committedTo || err != nil
	return err
}

// LimitWaits ends waits for memory with ctx, or after max_execution_time. Until
// a statement has been planned, nothing tells whether that would apply to it.
func (s *Session) LimitWaits(ctx context.Context) {
	var deadline time.Time
	if ms := s.settings.maxExecutionTime; ms > 0 {
		deadline = time.Now().Add(time.Duration(ms) * time.Millisecond)
	}
	s.client.Memory.WaitUntil(ctx, deadline)
}

// newAccount gives the statement the account for its next plan.
func (st *statement) newAccount() {
	st.memory.Close()
	st.memory = st.session.client.Memory.NewAccount(st.settings.memoryBudget, st.session.transactionBytes())
}

// giveBack returns a statement's memory to the server, but for what it has left in the session.
func (st *statement) giveBack() {
	s := st.session
	if !s.kept.Counts() {
		return
	}
	s.kept.Set(s.transactionBytes() + s.temporary.Bytes() + s.userVariableBytes + s.named.treeBytes)
	s.client.Memory.HasLocks = s.transactionBytes() > 0 || s.HoldsLock()
	st.loan.Set(0)
	st.planLoan.Set(0)
	st.memory.Close()
}

func (s *Session) transactionBytes() int64 {
	if s.tx == nil {
		return 0
	}
	return int64(s.tx.Bytes())
}
