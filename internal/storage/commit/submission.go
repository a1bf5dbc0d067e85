package commit

import (
	"context"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/moves"
	"github.com/monosql/monosql/internal/storage/table"
)

// submission is one attempt to have the item layer commit a unit. It is one request, or one for each of the unit's batches.
type submission struct {
	committer *Committer
	unit      *Unit
	// last is the request that was made last, which is the one that a rejection is of.
	last  *request
	moves moves.Announcement
}

func (c *Committer) submit(u *Unit) (s *submission, err error) {
	s = &submission{committer: c, unit: u}
	if u.batches == nil {
		if s.last, err = c.request(u); err == nil {
			s.moves.Allow(&s.last.moves)
		}
		return s, err
	}
	return s, s.each(func(r *request) error { s.moves.Allow(&r.moves); return nil })
}

// each calls visit with every request. Those of batches are made anew each time.
func (s *submission) each(visit func(*request) error) (err error) {
	if s.unit.batches == nil {
		return visit(s.last)
	}
	for batch := range s.unit.batches {
		if s.last, err = s.committer.request(batch); err != nil {
			return err
		}
		if err := visit(s.last); err != nil {
			return err
		}
	}
	return nil
}

func (s *submission) describe(ctx context.Context, leased []*schema.Table, protection Protection) kv.Commit {
	c := s.committer
	commit := kv.Commit{Permit: c.permitReading(protection.Tables, leased), VerifyRanges: protection.VerifyRanges, Strict: protection.Strict}
	if s.unit.batches == nil {
		commit.Writes = s.last.writes
		// The application has been told that the row was there, so a deletion by another must not pass for ours.
		commit.Transactional = s.unit.hasReads && len(commit.Writes) == 1 && commit.Writes[0].Delete
	} else {
		commit.Batches = func(visit func([]kv.Write) error) error {
			return s.each(func(r *request) error { return visit(r.writes) })
		}
	}
	if s.moves.HasMoves() {
		commit.Permit = s.moves.Permit(c.db, commit.Permit, func(post func(*moves.Batch) error) error {
			return s.each(func(r *request) error { return post(&r.moves) })
		})
	}
	if meter := store.MeterFrom(ctx); meter.CapsWrites() {
		commit.Afford = func(protocol kv.Protocol) error {
			var units table.Units
			if err := s.each(func(r *request) error { r.addCost(&units); return nil }); err != nil {
				return err
			}
			return meter.AffordWrites(float64(units.Under(protocol)))
		}
	}
	return commit
}

// noteOutcome tells the pool's caches of a submission that was applied or may have been.
func (s *submission) noteOutcome(receipt kv.Receipt) {
	// Each request has been made before, so none fails now.
	_ = s.each(func(r *request) error { s.committer.noteOutcome(s.unit, r, receipt); return nil })
}
