package kv

import (
	"context"
	"errors"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/backoff"
)

// plainWrite is a commit of one item. A plain write has no idempotency token, so
// after an ambiguous failure it is sent again only once it is sure not to have been applied.
type plainWrite struct {
	*smallCommit
	write *Write
	// locked is set if the transaction has the item's lock.
	locked bool
	// insert watches for the deletion of a row that the last attempt may have inserted.
	insert *insertWatch
	// found is the item as it stood when the outcome was looked into.
	found attr.Item
}

func (s *smallCommit) sendPlain(ctx context.Context) (Receipt, error) {
	db := s.txn.db
	p := plainWrite{smallCommit: s, write: &s.Writes[0], locked: s.txn.HoldsLocks()}
	var retry *backoff.Backoff
	for {
		receipt, err := db.store.Send(ctx, store.Writes{Permit: s.Permit, Build: p.build})
		unknown, ambiguous := errors.AsType[*store.UnknownOutcomeError](err)
		if !ambiguous {
			return Receipt{Item: withoutLock(receipt.Item), Gone: receipt.Inferred && p.write.Delete}, err
		}
		switch p.investigate(ctx, unknown.Final) {
		case store.Applied:
			return Receipt{Item: p.found, Gone: !p.locked && p.found == nil && p.write.Put == nil}, nil
		case store.Unsure:
			return Receipt{}, err
		}
		if retry == nil {
			retry = new(db.store.Backoff())
		}
		if !retry.Wait(ctx) {
			return Receipt{}, sqlerr.StorageFailure.Wrap(errors.Join(ctx.Err(), unknown.Unwrap()),
				"DynamoDB kept failing to write to %s, and nothing was written: %v", p.write.Table.Name, unknown)
		}
	}
}

func (p *plainWrite) build() store.List {
	db, w, action := p.txn.db, p.write, &p.smallCommit.build()[0]
	switch {
	case p.locked:
		action.WasApplied = nil
	case !w.Table.Versioned && action.Idempotent:
		action.WasApplied = neverApplied
	case action.Idempotent:
	case w.Table.Versioned && w.Old == nil && w.Delete:
		// A request that arrives late must not delete a newer row.
		action.Condition = store.And(action.Condition, notWrittenSince(p.sentAt), db.mayDeleteUnread(w.Table))
		action.WasApplied = nil
	case w.Table.Lockable && w.Old == nil && w.Put != nil:
		p.insert = db.watchInsert(w.Ref, p.version)
		action.Put, action.WasApplied = append(action.Put, p.insert.mark), nil
	default:
		action.WasApplied = nil
	}
	return p.actions
}

// investigate tells whether the last attempt was applied. With final, no request of it is still on its way.
func (p *plainWrite) investigate(ctx context.Context, final bool) store.Verdict {
	switch {
	case p.locked:
		return p.judgeByLock(ctx)
	case !p.actions[0].Idempotent:
		return p.judgeByItem(ctx, final)
	case p.write.Table.Versioned:
		return p.resendPastLocks(ctx)
	default:
		return store.Unsure
	}
}

// judgeByLock rests on there being two ways for a lock to go: by our write, or by a breaker who has aborted our record first.
func (p *plainWrite) judgeByLock(ctx context.Context) store.Verdict {
	t, w := p.txn, p.write
	stored, err := t.db.store.Get(ctx, store.Source{Table: w.Table.Name}, w.Key)
	if err != nil || hasSameLock(stored, t.held.get(w.ID()).stored) {
		return store.Unsure
	}
	if hasHadVersion(stored, p.version) {
		return store.Applied
	}
	if judgeByHistory(VersionOf(w.Old), p.version, stored) == store.NotApplied {
		return store.NotApplied
	}
	// DynamoDB's time to live takes the lock with the item.
	if stored == nil && w.Put != nil && w.Table.TTL != "" {
		return store.Unsure
	}
	if record, err := t.heartbeat.record.read(ctx); err != nil || record.state() == aborted {
		return store.Unsure
	}
	return store.Applied
}

// resendPastLocks goes on with an idempotent write whose resend met a lock. That
// proves nothing, since the first request may arrive once the lock has gone.
func (p *plainWrite) resendPastLocks(ctx context.Context) store.Verdict {
	t, action := p.txn, p.actions[0]
	for retry := t.db.store.Backoff(); retry.Wait(ctx); {
		stored, err := t.db.store.Get(ctx, store.Source{Table: action.Table}, action.Key)
		if err != nil {
			break
		}
		p.found = withoutLock(stored)
		if verdict := action.WasApplied(stored); verdict != store.Unsure {
			return verdict
		}
		if lock := lockOn(p.write.Table, stored); lock != nil {
			err = t.Await(ctx, lock, Wait)
		} else if !store.Holds(action.Condition, stored) {
			break
		}
		if err == nil {
			_, err = t.db.store.Write(ctx, p.Permit, action)
		}
		if err == nil {
			p.found = action.Put
			return store.Applied
		}
		if !isRejection(err) && !errors.Is(err, sqlerr.ErrUnknownOutcome) {
			break
		}
	}
	return store.Unsure
}

// judgeByItem looks for the mark of a write that cannot simply be sent again.
func (p *plainWrite) judgeByItem(ctx context.Context, final bool) store.Verdict {
	db, w := p.txn.db, p.write
	if w.Table.Foreign && (!w.Delete || !final) {
		return store.Unsure
	}
	var err error
	if p.found, err = db.Reader().Item(ctx, w.Ref); err != nil {
		return store.Unsure
	}
	switch {
	case hasHadVersion(p.found, p.version), p.insert.made(p.found):
		return store.Applied
	case w.Delete && p.found == nil:
		// Once the margin has passed, every new row is too new for a late request to delete.
		if !final && backoff.Sleep(ctx, time.Until(p.sentAt.Add(ClockMargin))) != nil {
			return store.Unsure
		}
		return store.Applied
	case !final:
		return store.Unsure
	case w.Update != nil && p.found == nil:
		return store.Applied
	case p.historyPredates(), p.insert.ruledOut(ctx, p.found):
		return store.NotApplied
	default:
		return store.Unsure
	}
}

// historyPredates reports whether the item's history reaches back to before the attempt, and so would show it.
func (p *plainWrite) historyPredates() bool {
	for _, name := range history {
		version := Version(p.found.Get(name).Data)
		if len(version) != versionSize {
			return false // Another program may have replaced a version without keeping it.
		}
		if p.txn.db.versions.writtenBefore(version, p.sentAt) {
			return true
		}
	}
	return false
}
