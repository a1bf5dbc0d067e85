package exec

import (
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/writer"
)

// match is a row of a target, with the row of the source that it first came in.
type match struct {
	// target is a position among the statement's targets.
	target int
	source value.Row
	// assigned is the row that an UPDATE has computed for it.
	assigned value.Row
	// held is lost when the match spills, and is of no use once its row has.
	held writer.Held
}

func (m match) bytes() int { return rowBytes(m.source) + rowBytes(m.assigned) }

func (m match) appendTo(data []byte) []byte {
	return appendRow(appendRow(appendNumber(data, m.target), m.source), m.assigned)
}

func (match) cut(data []byte) (m match, rest []byte) {
	m.target, rest = cutNumber(data)
	m.source, rest = cutRow(rest)
	m.assigned, rest = cutRow(rest)
	return m, rest
}

func (m match) rowIn(targets []planner.Target) value.Row {
	target := &targets[m.target]
	return m.source[target.Offset:][:len(target.Table.Columns)]
}

// findMatches reads the whole source before anything changes, so that no row is met twice.
func (w *writing) findMatches(source planner.Node, targets []planner.Target, matches *backlog[match]) error {
	err := each(w.run, source, func(row value.Row) error {
		for i := range targets {
			m := match{target: i, source: row}
			if m.rowIn(targets)[targets[i].Table.Primary.Parts[0].Column].IsNull() {
				continue // An outer join found nothing here.
			}
			t, err := w.data.Table(targets[i].Table)
			if err != nil {
				return err
			}
			var first bool
			if m.held, first, err = w.rows.Hold(t, m.rowIn(targets), i); err != nil {
				return err
			}
			if !first || !matches.add(w.rows, m) {
				continue
			}
			if err := w.loadMatches(targets, matches.latest); err != nil {
				return err
			}
			if err := matches.putAway(w.data); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.loadMatches(targets, matches.latest)
}

func (w *writing) loadMatches(targets []planner.Target, batch []match) error {
	return w.rows.InMemory(func() error {
		held, err := w.heldRows(targets, batch)
		if err != nil {
			return err
		}
		return w.rows.LoadHeld(held, func(i int) value.Row { return batch[i].rowIn(targets) })
	})
}

// writeMatches calls write with some matches at a time, their rows, and the position of the first.
func (w *writing) writeMatches(targets []planner.Target, matches *backlog[match], write func(first int, run []match, held []writer.Held) error) error {
	return matches.each(w.rows, func(first int, batch []match) error {
		return w.rows.WriteInRuns(len(batch), func(from, to int) error {
			held, err := w.heldRows(targets, batch[from:to])
			if err != nil {
				return err
			}
			return write(first+from, batch[from:to], held)
		})
	})
}

// heldRows brings the rows of some matches into memory.
func (w *writing) heldRows(targets []planner.Target, matches []match) ([]writer.Held, error) {
	held := make([]writer.Held, len(matches))
	for i, m := range matches {
		if held[i] = m.held; m.held.IsInMemory() {
			continue
		}
		t, err := w.data.Table(targets[m.target].Table)
		if err == nil {
			held[i], err = w.rows.HoldAgain(t, m.rowIn(targets))
		}
		if err != nil {
			return nil, err
		}
	}
	return held, nil
}
