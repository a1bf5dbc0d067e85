package session

import (
	"cmp"
	"time"

	"github.com/monosql/monosql/internal/sql/exec"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/storage"
)

// execution is a statement's run of one plan, in as many attempts as that takes.
type execution struct {
	*statement
	parsed *syntax.Statement
	plan   *planner.Plan
	// data is the storage, as the plan uses it.
	data      *storage.Statement
	temporary temporaryUse
	progress  exec.Progress
	found     exec.Found
	// built has the values that the expressions of the latest attempt hold.
	built *memory.Account
	disk  spill.Disk
}

// execute plans and runs a query or a write. A query's rows are left in st.result.
func (st *statement) execute(parsed *syntax.Statement) error {
	plan, err := planning{st}.planAfresh(parsed)
	if err != nil {
		return err
	}
	st.notePlan(plan)
	st.committedTo = true
	st.newAccount()
	x := &execution{statement: st, parsed: parsed, plan: plan, disk: spill.Disk{Limit: st.settings.diskBudget}}
	return x.runPlan()
}

func (x *execution) runPlan() (err error) {
	if err := x.permit(); err != nil {
		return err
	}
	if x.data, err = x.openStorage(); err != nil {
		return err
	}
	x.running, x.before = x, x.checkpoint()
	// Only queries have a max_execution_time.
	if caps := x.session.client.Caps; !x.plan.Writes() {
		x.limitTime(x.settings.maxExecutionTime)
	} else if caps != nil {
		x.limitTime(caps.Milliseconds)
	}
	x.session.client.Memory.WaitUntil(x.ctx, time.Time{})
	err = x.data.Run(x.ctx, x.attempt)
	switch {
	case err != nil:
		x.result.drop()
	case x.plan.Writes():
		x.noteOutcome()
	case !x.result.exhausted:
		return nil
	}
	return x.endExecution(err)
}

// attempt is a storage.Attempt.
func (x *execution) attempt(stale bool) error {
	x.undoAttempt()
	if stale {
		if err := x.replan(); err != nil {
			return err
		}
	}
	if err := x.awaitCreation(); err != nil {
		return err
	}
	if err := x.openTemporary(); err != nil {
		return err
	}
	if target := x.plan.TemporaryTarget(); target != nil {
		return x.writeTemporary(target)
	}
	if x.plan.Writes() {
		return exec.Write(x.ctx, x.plan, x.data, x.execSettings(true), &x.progress)
	}
	return x.query()
}

func (x *execution) permit() error {
	if err := x.session.client.permitPlan(x.plan); err != nil {
		return err
	}
	return tableLocking{x.statement}.admit(x.plan)
}

func (x *execution) replan() error {
	plan, err := planning{x.statement}.build(x.parsed, true)
	if err != nil {
		return err
	}
	x.plan = plan
	return x.permit()
}

// openStorage starts a plan's use of the storage. With autocommit off, the first statement to use a table starts a transaction.
func (x *execution) openStorage() (*storage.Statement, error) {
	s, c := x.session, x.settings.characteristics
	if s.tx == nil && len(x.plan.Tables)+len(x.plan.Temporary) > 0 {
		c = s.takeCharacteristics()
		if !s.settings.autocommit {
			transactionControl{x.statement}.start(c)
		}
	}
	if s.tx != nil {
		c.readOnly = s.readOnly
	}
	settings := x.storageSettings()
	settings.Writes, settings.Disk = writesStored(x.plan), &x.disk
	switch {
	case c.readOnly && settings.Writes:
		return nil, errReadOnly()
	case s.tx == nil:
		return s.pool.manager.Autocommit(levels[c.isolation], settings), nil
	default:
		return s.tx.Statement(settings), nil
	}
}

// undoAttempt takes back what the last attempt did to the session, unless some of its rows stay written.
func (x *execution) undoAttempt() {
	x.result.drop()
	x.disk.Clear()
	if x.data.Begun() {
		return
	}
	s, c := x.session, &x.before
	s.diagnostics.current, s.lastInsertID, x.chosenID = c.conditions, c.lastInsertID, c.chosenID
	for name, was := range c.userVariables {
		s.setUserVariable(name, was)
	}
}

// endExecution ends the running plan's use of the storage, and returns its error as the user is to see it.
func (st *statement) endExecution(err error) error {
	x := st.running
	if x == nil {
		return err
	}
	st.running = nil
	x.disk.Clear()
	if err = x.endTemporary(x.data.End(st.ctx, err)); err == nil && x.setsFoundRows() {
		st.session.found = x.found
	}
	if err == nil {
		st.finished = x.data
	}
	return err
}

// setsFoundRows reports whether the plan is a query, or an INSERT from one. SHOW WARNINGS does not count.
func (x *execution) setsFoundRows() bool {
	if insert, ok := x.plan.Root.(*planner.Insert); ok {
		return insert.Source != nil
	}
	return !x.plan.Writes() && !x.keepsFoundRows
}

// query reads rows until its attempt is sure to stand. It reads at least one, so that most failures come from the statement itself.
func (x *execution) query() (err error) {
	r := &x.result
	if r.rows, err = exec.Query(x.ctx, x.plan, x.data, x.execSettings(false)); err != nil {
		return err
	}
	r.Columns, r.held = x.plan.Columns, x.memory.For("the rows of a result that are read ahead")
	r.lent = exec.LendsRows(x.plan)
	for bytes := 0; len(r.ahead) == 0 || x.plan.Locks || !x.data.MayStream(len(r.ahead), bytes); {
		row, err := r.rows.Next()
		if row == nil {
			r.exhausted = true
			return err
		}
		r.keep(row)
		r.returned, bytes = r.returned+1, bytes+memory.RowBytes(row)
		if x.plan.Locks || x.data.Locks() {
			err = r.held.Grow(memory.RowBytes(row))
		} else if len(r.ahead) > 1 {
			err = r.held.Borrow(int64(memory.RowBytes(row)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) noteOutcome() {
	result, progress := x.storageOf(x.plan.TemporaryTarget()).Result(), &x.progress
	x.result.Outcome = Outcome{result.Affected, result.AffectedUnknown, cmp.Or(x.chosenID, progress.InsertID)}
	if progress.Generated {
		x.session.lastInsertID, x.result.InsertID = progress.InsertID, progress.InsertID
	}
}

func (x *execution) execSettings(writes bool) exec.Settings {
	v, env := &x.settings, x.env(writes)
	x.built.Release()
	x.built = x.memory.ForValues("the values of expressions")
	env.ChargeTo(x.built)
	return exec.Settings{
		Env:              env,
		Values:           x.values,
		Records:          x.records,
		Mode:             v.mode,
		Upsert:           v.upsert,
		OrderedScans:     v.orderedScans,
		Eventual:         !v.strong && !writes && x.session.tx == nil,
		ForeignKeyChecks: v.foreignKeyChecks,
		FoundRows:        x.session.pool.config.FoundRows || x.session.client.FoundRows,
		Found:            &x.found,
		StorageOf:        x.storageOf,
		Memory:           x.memory,
		Disk:             &x.disk,
		MaxRecursion:     int(v.maxRecursion),
	}
}
