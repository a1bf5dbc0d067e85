package commit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

// Part is some consecutive steps of a statement that need not be atomic.
type Part struct {
	*Unit
	// Steps is how many of the statement's steps this part and those before it have.
	Steps int
	// Written is set once the part has been committed, and Outcome then describes that.
	Written bool
	Outcome Outcome

	// items and bytes are the most that the part takes of a transaction.
	items, bytes int
	conflict     *buffer.ConflictError
}

// Divide cuts a journal into parts, given where each of its steps ends. A step of one item is a part
// of its own, which costs half as much. Larger steps need a transaction anyway, and so share one.
func Divide(journal []buffer.Change, ends []int) []*Part {
	var parts []*Part
	start := 0
	for i, end := range ends {
		changes := journal[start:end]
		items, bytes := measure(changes)
		var last *Part
		if len(parts) > 0 {
			last = parts[len(parts)-1]
		}
		if last == nil || len(changes) > 0 && !last.hasRoomFor(items, bytes) {
			last = &Part{Unit: new(Unit)}
			parts = append(parts, last)
		}
		last.add(changes)
		last.Steps, last.items, last.bytes, start = i+1, len(last.edits)+entriesIn(last.edits), last.bytes+bytes, end
	}
	return parts
}

// measure returns the most items and bytes that some changes add to a transaction.
func measure(changes []buffer.Change) (items, bytes int) {
	const perItem = 2 << 10
	for _, c := range changes {
		items += 1 + mostEntries(c.Entry, c.Before, c.After)
		if c.Parent != nil {
			items++
		}
		bytes += c.After.Item.Size()
		if c.Entry.Table.Foreign {
			bytes += c.Before.Item.Size()
		}
	}
	return items, bytes + items*perItem
}

func (p *Part) hasRoomFor(items, bytes int) bool {
	return p.items == 0 || p.items > 1 && items > 1 && p.items+items <= store.MaxTransactionItems && p.bytes+bytes <= store.MaxTransactionSize
}

// onlyInserts reports whether the part puts one versioned row under a key that must have none, and no later part writes that row.
func (p *Part) onlyInserts() bool {
	if p.items != 1 || p.followed {
		return false
	}
	e := p.edits[0]
	return e.Kind == buffer.Row && e.Table.Versioned && e.after != nil && e.after.Exists() && !e.before.Exists() && e.State() != buffer.Unread
}

// CommitParts commits each part by itself, side by side where they share no item. A part
// that meets a conflict holds back only those that depend on it, and the error is then a *buffer.ConflictError.
func (c *Committer) CommitParts(ctx context.Context, options kv.Options, parts []*Part) error {
	if err := c.afford(ctx, parts); err != nil {
		return err
	}
	ordered, follows := waves(parts)
	if err := c.insertTogether(ctx, parts, ordered[0]); err != nil {
		return err
	}
	for _, wave := range ordered {
		wave = slices.DeleteFunc(wave, func(i int) bool {
			return parts[i].Written || slices.ContainsFunc(follows[i], func(earlier int) bool { return !parts[earlier].Written })
		})
		err := c.db.Store().ParallelWrites(ctx, len(wave), func(ctx context.Context, n int) error { return c.commitPart(ctx, options, parts[wave[n]]) })
		if err != nil {
			return err
		}
	}
	all := &buffer.ConflictError{Items: map[*buffer.Entry]attr.Item{}}
	for _, p := range parts {
		if p.conflict != nil {
			maps.Copy(all.Items, p.conflict.Items)
			all.Untested = append(all.Untested, p.conflict.Untested...)
		}
	}
	if len(all.Items) > 0 {
		return all
	}
	return nil
}

// insertTogether lets those of some parts that only insert one row share requests. It leaves unwritten the ones that meet anything.
func (c *Committer) insertTogether(ctx context.Context, parts []*Part, wave []int) error {
	var inserts []*Part
	for _, i := range wave {
		if p := parts[i]; p.onlyInserts() && (len(inserts) == 0 || p.edits[0].Owner == inserts[0].edits[0].Owner) {
			inserts = append(inserts, p)
		}
	}
	if len(inserts) < 2 {
		return nil
	}
	writes := make([]kv.Write, len(inserts))
	for i, p := range inserts {
		writes[i] = p.edits[0].rowWrite()
		writes[i].Ref = p.edits[0].Ref
	}
	tables := inserts[0].survey().tables
	versions, err := c.db.InsertEach(ctx, c.Permit(tables...), writes)
	for i, version := range versions {
		if version != nil {
			p := inserts[i]
			p.Written = true
			c.noteOutcome(p.Unit, &request{writes: writes[i : i+1], edits: p.edits}, kv.Receipt{Version: version})
		}
	}
	return c.UnlessStale(ctx, err, tables...)
}

func (c *Committer) commitPart(ctx context.Context, options kv.Options, p *Part) error {
	txn := c.db.Begin(options)
	outcome, err := c.Commit(ctx, txn, p.Unit, Protection{})
	if err == nil {
		p.Written, p.Outcome = true, outcome
		return nil
	}
	txn.Rollback(ctx)
	if conflict, ok := errors.AsType[*buffer.ConflictError](err); ok {
		p.conflict = conflict
		return nil
	}
	return err
}

// afford refuses a statement that would pass its cap on write units, before it writes any part.
func (c *Committer) afford(ctx context.Context, parts []*Part) error {
	meter := store.MeterFrom(ctx)
	if !meter.CapsWrites() {
		return nil
	}
	total := 0
	for _, p := range parts {
		r, err := c.request(p.Unit)
		if err != nil {
			return err
		}
		var units table.Units
		if r.addCost(&units); len(r.writes) > 1 {
			total += units.Under(kv.Transaction)
		} else {
			total += units.Under(kv.Plain)
		}
	}
	return meter.AffordWrites(float64(total))
}

// waves orders parts so that each comes after the earlier ones that it shares
// an item with. It also returns those, for each part.
func waves(parts []*Part) (ordered, follows [][]int) {
	follows = make([][]int, len(parts))
	wave, latest := make([]int, len(parts)), make(map[*buffer.Entry]int, len(parts))
	for i, p := range parts {
		for _, e := range p.edits {
			if earlier, shared := latest[e.Entry]; shared {
				follows[i], wave[i] = append(follows[i], earlier), max(wave[i], wave[earlier]+1)
				parts[earlier].followed = true
			}
			latest[e.Entry] = i
		}
		if wave[i] == len(ordered) {
			ordered = append(ordered, nil)
		}
		ordered[wave[i]] = append(ordered[wave[i]], i)
	}
	return ordered, follows
}
