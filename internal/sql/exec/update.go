package exec

import (
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/writer"
)

func (w *writing) update(plan *planner.Update) error {
	var matches, updates backlog[match]
	defer matches.close()
	defer updates.close()
	if err := w.findMatches(plan.Source, plan.Targets, &matches); err != nil {
		return err
	}
	// A row that cannot be computed fails only after those before it have had their turn.
	unfit, err := w.assignAll(plan.Targets, &matches, &updates)
	if err != nil {
		return err
	}
	matches.close()
	highest := map[*schema.Table]uint64{}
	err = w.writeMatches(plan.Targets, &updates, func(first int, run []match, held []writer.Held) error {
		return w.updateBatch(plan.Targets, first, run, held, highest)
	})
	if err != nil {
		return err
	}
	for table, id := range highest {
		if err := w.data.PassID(w.ctx, table, id); err != nil {
			return err
		}
	}
	return unfit
}

// assignAll computes the new rows before any is written, as far as the first that is unfit.
func (w *writing) assignAll(targets []planner.Target, matches, updates *backlog[match]) (unfit, err error) {
	err = matches.each(w.rows, func(first int, batch []match) error {
		for i, m := range batch {
			w.row = first + i + 1
			target := &targets[m.target]
			if m.assigned, unfit = w.assign(target, target.Offset, m.source); unfit != nil {
				return unfit
			}
			if updates.add(w.rows, m) {
				if err := updates.putAway(w.data); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if unfit != nil {
		return unfit, nil
	}
	return nil, err
}

// updateBatch also notes the highest AUTO_INCREMENT id that it gives a row of each table.
func (w *writing) updateBatch(targets []planner.Target, first int, batch []match, held []writer.Held, highest map[*schema.Table]uint64) error {
	rows := make([]value.Row, len(batch))
	for i := range batch {
		rows[i] = batch[i].assigned
	}
	err := w.rows.Prefetcher().Updates(held, rows)
	for i := 0; i < len(batch) && err == nil; i++ {
		err = w.step(first+i, held[i], func() (int64, error) {
			if held[i].Row() == nil {
				return 0, nil // Another target has moved it.
			}
			target := &targets[batch[i].target]
			row, columns := w.merge(target, held[i].Row(), rows[i])
			if id := autoID(target.Table, row); id > autoID(target.Table, held[i].Row()) {
				highest[target.Table] = max(highest[target.Table], id)
			}
			changed, err := w.rows.Update(held[i], row, writer.Columns{Assigned: columns, Read: w.columnsRead(target)})
			return oneIf(changed || w.FoundRows), err
		})
	}
	return err
}

func (w *writing) delete(plan *planner.Delete) error {
	var matches backlog[match]
	defer matches.close()
	if err := w.findMatches(plan.Source, plan.Targets, &matches); err != nil {
		return err
	}
	return w.writeMatches(plan.Targets, &matches, func(first int, run []match, held []writer.Held) error {
		err := w.rows.Prefetcher().Deletes(held)
		for i := 0; i < len(held) && err == nil; i++ {
			err = w.step(first+i, held[i], func() (int64, error) {
				deleted, err := w.rows.Delete(held[i], writer.Columns{Read: w.columnsRead(&plan.Targets[run[i].target])})
				return oneIf(deleted), err
			})
		}
		return err
	})
}

// columnsRead matters only to a transaction, which may have to make its writes again.
func (w *writing) columnsRead(target *planner.Target) []int {
	if !w.data.InTransaction() {
		return nil
	}
	return target.ColumnsRead()
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
