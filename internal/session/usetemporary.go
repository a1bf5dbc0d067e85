package session

import (
	"cmp"
	"errors"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/exec"
	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/storage"
)

// temporaryUse is one attempt's use of the temporary tables in its plan.
type temporaryUse struct {
	statements map[*schema.Table]*storage.Statement
	held       *memory.Account
}

// errUndone ends the use of a temporary table by an attempt that has failed elsewhere.
var errUndone = errors.New("the attempt was undone")

// writesStored reports whether a plan writes to DynamoDB.
func writesStored(plan *planner.Plan) bool { return plan.Writes() && plan.TemporaryTarget() == nil }

// openTemporary undoes what the last attempt did to temporary tables, and opens them for the next.
func (x *execution) openTemporary() error {
	x.temporary.end(x, errUndone)
	if x.plan.Temporary == nil {
		return nil
	}
	tables, target := &x.session.temporary, x.plan.TemporaryTarget()
	use := temporaryUse{statements: map[*schema.Table]*storage.Statement{}, held: x.memory.For("temporary tables")}
	for _, t := range x.plan.Temporary {
		use.statements[t] = tables.Named(t.Database, t.Name).Statement(t == target, use.held)
	}
	x.temporary = use
	if _, deletes := x.plan.Root.(*planner.Delete); target == nil || deletes {
		return nil
	}
	return tables.Charge(use.held, tables.Named(target.Database, target.Name))
}

// end undoes the attempt's changes if there is an error.
func (u *temporaryUse) end(x *execution, err error) {
	if err != nil {
		err = errUndone
	}
	for _, statement := range u.statements {
		_ = statement.End(store.WithoutMeter(x.ctx), err) // It returns no error but the one that it is given.
	}
	u.held.Release()
	*u = temporaryUse{}
}

// storageOf returns the storage that has a table of the plan.
func (x *execution) storageOf(t *schema.Table) *storage.Statement {
	return cmp.Or(x.temporary.statements[t], x.data)
}

// writeTemporary makes an attempt at a write to a temporary table. To the storage of other
// tables that attempt is a query, and it is for that storage to say whether there is another.
func (x *execution) writeTemporary(target *schema.Table) (err error) {
	data := x.storageOf(target)
	finishing := data.Run(store.WithoutMeter(x.ctx), func(bool) error {
		if err = exec.Write(x.ctx, x.plan, data, x.execSettings(true), &x.progress); err != nil {
			return errUndone
		}
		return nil
	})
	return cmp.Or(err, finishing)
}

// endTemporary ends the plan's use of temporary tables, and outside a transaction commits their changes.
func (x *execution) endTemporary(err error) error {
	// The rows stay in memory, so the server must not give theirs to another.
	x.loan.Set(x.loan.Bytes() + x.temporary.held.Held())
	x.temporary.end(x, err)
	if x.plan.Temporary == nil || x.session.tx != nil {
		return err
	}
	return cmp.Or(err, x.session.temporary.Commit())
}
