package exec

import (
	"context"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
	"github.com/monosql/monosql/internal/storage/table"
	"github.com/monosql/monosql/internal/storage/writer"
)

// Progress is what the attempts at one write have done, beyond what the storage counts.
type Progress struct {
	// InsertID is the first id that was generated, if Generated is set, and
	// otherwise the AUTO_INCREMENT value of the last row, if any was written.
	InsertID  uint64
	Generated bool

	// proposals are the rows of an INSERT, which must stay the same once some are written.
	proposals *proposals
}

// writing is one attempt at a statement that writes.
type writing struct {
	*run
	Settings
	storer
	data *storage.Statement
	// ctx is for the requests of data. It hides the run's, which is for reads.
	ctx context.Context //nolint:containedctx // It lives as long as the run does.
	// rows takes the changes, once begin has been called.
	rows *storage.Write
}

// Write makes one attempt at an INSERT, an UPDATE or a DELETE. Each is given the same Progress.
func Write(ctx context.Context, plan *planner.Plan, data *storage.Statement, settings Settings, progress *Progress) error {
	if !data.Begun() {
		*progress = Progress{}
	}
	w := &writing{run: newRun(ctx, plan, data, settings), Settings: settings, data: data, ctx: ctx}
	if plan.TemporaryTarget() != nil {
		w.ctx = store.WithoutMeter(ctx)
	}
	defer w.close()
	// Whether a write breaks a constraint, and which row wins, can depend on the order of its rows.
	w.orderedScans = true
	w.storer = storer{env: settings.Env, mode: settings.Mode, warn: settings.Env.Warn}
	switch root := plan.Root.(type) {
	case *planner.Insert:
		w.ignoring(root.Ignore)
		return w.insert(root, progress)
	case *planner.Update:
		w.ignoring(root.Ignore)
		return w.unlessDirect(root.Direct, root.Targets, func() error { return w.update(root) })
	case *planner.Delete:
		w.ignoring(root.Ignore)
		return w.unlessDirect(root.Direct, root.Targets, func() error { return w.delete(root) })
	}
	return sqlerr.Internal.New("monosql: %s writes nothing", plan.Root.Describe())
}

func (w *writing) ignoring(ignore bool) {
	w.ignore, w.Env.Strict = ignore, w.Env.Strict && !ignore
}

// unlessDirect reads and changes the targets' rows, unless one request can decide the statement.
func (w *writing) unlessDirect(direct *planner.Direct, targets []planner.Target, change func() error) error {
	if direct != nil && !w.data.InTransaction() {
		if decided, err := w.writeDirectly(direct, targets[0].Table); decided || err != nil {
			return err
		}
	}
	// Rows written in one target may be what the others were joined to.
	if len(targets) > 1 {
		w.begin(storage.Never)
	} else {
		w.begin(storage.ByRow)
	}
	return change()
}

func (w *writing) begin(resume storage.Resumption) {
	evaluator := table.Evaluator{Env: w.Env, Convert: w.convert}
	w.rows = w.data.Write(w.ctx, writer.Settings{Evaluator: evaluator, ForeignKeyChecks: w.ForeignKeyChecks}, resume)
}

var ignorable = []sqlerr.Code{sqlerr.DuplicateEntry, sqlerr.NoReferencedRow, sqlerr.RowIsReferenced, sqlerr.CheckViolated}

// step writes one row. Under IGNORE, a broken constraint only skips the row.
func (w *writing) step(number int, subject writer.Held, change func() (int64, error)) error {
	w.row = number + 1
	err := w.rows.Step(number, subject, change)
	if w.ignore && slices.ContainsFunc(ignorable, func(code sqlerr.Code) bool { return code.Matches(err) }) {
		w.warn(err)
		return nil
	}
	return err
}

// each calls visit with every row of a node.
func each(r *run, node planner.Node, visit func(value.Row) error) error {
	rows, err := r.open(node)
	if err != nil {
		return err
	}
	defer rows.Close()
	for {
		row, err := rows.Next()
		if row == nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}
