package expr

import (
	"context"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/value"
)

// Env is all that an expression can see beyond its row, for one run of one
// statement on one goroutine.
type Env struct {
	Context context.Context //nolint:containedctx // It lives as long as the statement does.
	// Args holds the statement's arguments: :v1 is Args[0].
	Args value.Row
	// Now is the time at which the statement began.
	Now  time.Time
	Zone *time.Location
	// Strict turns what a SELECT only warns of, such as division by zero or
	// text that is no number, into an error, as in a write under strict mode.
	Strict  bool
	Session Session
}

// Session is the connection state that expressions read and change.
type Session interface {
	Database() string
	User() string
	ConnectionID() uint64
	RowCount() int64
	LastInsertID() uint64
	SetLastInsertID(id uint64)
	SystemVariable(name string, global bool) (sqltypes.Value, error)
	UserVariable(name string) sqltypes.Value
	SetUserVariable(name string, v sqltypes.Value)
	// Warn records a warning for SHOW WARNINGS.
	Warn(warning error)
	Locks() Locks
}

// Locks are MySQL's named locks. Each method returns what the SQL function of
// its name does.
type Locks interface {
	GetLock(ctx context.Context, name string, wait time.Duration) (sqltypes.Value, error)
	ReleaseLock(ctx context.Context, name string) (sqltypes.Value, error)
	ReleaseAllLocks(ctx context.Context) (sqltypes.Value, error)
	IsUsedLock(ctx context.Context, name string) (sqltypes.Value, error)
}
