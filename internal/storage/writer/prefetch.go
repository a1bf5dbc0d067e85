package writer

import (
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/table"
)

// Prefetcher reads, all at once, what a statement's writes would read one by one.
// It also chooses whether the statement does better to guess, and to learn from a conflict.
type Prefetcher struct {
	*Writer
	entries []*buffer.Entry
}

// Prefetcher returns the Writer's.
func (w *Writer) Prefetcher() *Prefetcher { return &Prefetcher{Writer: w} }

// Inserts describes the rows of an INSERT.
type Inserts struct {
	Table *table.Table
	Len   int
	// Row returns a row, and whether its primary key is to be looked up. It returns nil for one that is written already.
	Row func(i int) (row value.Row, readsKey bool)
	// MayFail is set if the statement is known to end in an error.
	MayFail bool
	// Strict is set if any clash is an error, and Upsert if one on the primary key replaces the row.
	Strict, Upsert bool
	// Atomic is set if all the rows are committed together.
	Atomic bool
}

// Inserts readies the rows of an INSERT.
func (p *Prefetcher) Inserts(in Inserts) error {
	t, items := in.Table, table.ItemsPerRow(in.Table.Table)
	// A wrong guess costs a failed commit. That is cheap for one request, and rows with no constraints have only their keys to guess.
	oneRequest := in.Atomic && !p.items.InBatches && items*in.Len <= store.MaxTransactionItems
	p.items.guessIf(p.isLone(in.Len) || in.Strict && !t.IsConstrained() || in.Upsert && items == 1 || in.Strict && oneRequest)
	// An earlier row's duplicate must come before a later one's fault, and a lock that meets one costs a request.
	if in.MayFail || p.items.Guessing == GuessForLocks && !in.Strict && in.Len > 1 {
		p.items.Guessing = NoGuessing
	}
	n := p.limit(in.Len)
	p.items.Buffer.Reserve(n)
	for i := 0; i < n && p.items.Guessing != GuessForCommit; i++ {
		row, readsKey := in.Row(i)
		if row == nil {
			continue
		}
		if table.HasComputedColumns(t.Table) {
			row = slices.Clone(row)
			if t.Compute(p.Evaluator, row) != nil {
				break // The fault is reported when the row's turn comes.
			}
		}
		if readsKey && t.Layout.CheckIndexKeys(row, nil) == nil {
			p.wantKey(t, row)
		}
		p.wantConstraints(t, row, nil)
	}
	return p.items.Load(p.entries)
}

func (p *Prefetcher) isLone(rows int) bool { return rows == 1 && !p.items.InBatches }

// limit is how many of n rows are worth reading ahead for: a transaction fails long before the rest.
func (p *Prefetcher) limit(n int) int {
	if most := p.items.Tx.RowLimit(); most > 0 {
		return min(n, 2*most)
	}
	return n
}

func (p *Prefetcher) wantFree(e *buffer.Entry) {
	if e != nil && !p.items.guessesFree(e) {
		p.entries = append(p.entries, e)
	}
}

func (p *Prefetcher) wantKey(t *table.Table, row value.Row) {
	if e, err := p.items.RowEntry(t, row); err == nil {
		p.wantFree(e)
	}
}

// wantConstraints adds the guards and parents that a row needs and an old one did not have.
func (p *Prefetcher) wantConstraints(t *table.Table, row, old value.Row) {
	for _, index := range t.Uniques {
		if old == nil || !table.SameKey(index, row, old) {
			p.wantFree(p.guards.forValue(t, index, row))
		}
	}
	for _, fk := range t.Outgoing {
		if p.ForeignKeyChecks && (old == nil || !table.SameIn(fk.Columns, row, old)) {
			if parent, err := p.references.parentOf(fk, row); err == nil && parent != nil {
				p.entries = append(p.entries, parent)
			}
		}
	}
}

// Updates readies some held rows to become others.
func (p *Prefetcher) Updates(held []Held, rows []value.Row) error {
	p.items.guessIf(p.isLone(len(held)))
	if p.items.Guessing == GuessForCommit {
		return nil
	}
	for i, row := range rows[:p.limit(len(rows))] {
		t, old := held[i].Entry.Owner, held[i].Row()
		if old == nil {
			continue // An earlier batch has moved it.
		}
		if !table.SameKey(t.Primary, row, old) {
			p.wantKey(t, row)
		}
		p.wantConstraints(t, row, old)
		p.entries = slices.AppendSeq(p.entries, p.cascade.changedCounts(t, old, row))
	}
	return p.items.Load(p.entries)
}

// Refreshes readies some held rows to be refreshed.
func (p *Prefetcher) Refreshes(held []Held) error {
	for _, h := range held {
		if t, row := h.Entry.Owner, slices.Clone(h.Row()); t.Compute(p.Evaluator, row) == nil {
			p.wantConstraints(t, row, nil)
		}
	}
	return p.items.Load(p.entries)
}

// Deletes readies some held rows to be deleted. It reads their counts and children a generation at a time.
func (p *Prefetcher) Deletes(held []Held) error {
	p.items.guessIf(p.isLone(len(held)))
	var rows []*buffer.Entry
	for _, h := range held[:p.limit(len(held))] {
		rows = append(rows, h.Entry)
	}
	for depth := 0; len(rows) > 0 && depth < maxCascadeDepth; depth++ {
		counts := p.unknownCountsUnder(rows)
		err := p.items.Load(counts)
		if err != nil || !p.ForeignKeyChecks {
			return err
		}
		if rows, err = p.nextGeneration(counts); err != nil {
			return err
		}
	}
	return nil
}

// nextGeneration reads the children of some counts, and returns those that will be deleted.
func (p *Prefetcher) nextGeneration(counts []*buffer.Entry) (rows []*buffer.Entry, _ error) {
	var keys []*schema.ForeignKey
	parents := map[*schema.ForeignKey][]*buffer.Entry{}
	for _, count := range counts {
		if fk := count.ForeignKey; follows(fk, fk.OnDelete) && count.Stored().Exists() {
			if parents[fk] == nil {
				keys = append(keys, fk)
			}
			parents[fk] = append(parents[fk], count)
		}
	}
	for _, fk := range keys {
		children, err := p.cascade.children.search(fk, parents[fk])
		if err != nil {
			return nil, err
		}
		if fk.OnDelete == schema.Cascade {
			rows = append(rows, children[:p.limit(len(children))]...)
		}
	}
	return rows, nil
}

// unknownCountsUnder returns the counts of the rows' children that must be read, and cannot be guessed to be zero.
func (p *Prefetcher) unknownCountsUnder(rows []*buffer.Entry) (counts []*buffer.Entry) {
	for _, e := range rows {
		for _, fk := range e.Owner.Incoming {
			count := p.references.countUnder(fk, e.Owner, e.Current().Row)
			if count != nil && count.State() == buffer.Unknown && (!p.items.guessesForCommit(count) || follows(fk, fk.OnDelete)) {
				counts = append(counts, count)
			}
		}
	}
	return counts
}
