package expr

import (
	"time"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// Version is what VERSION() returns.
const Version = syntax.Version + "-monosql"

var sessionFunctions = map[string]function{
	"version":      systemText(func(*Env) string { return Version }),
	"current_role": systemText(func(*Env) string { return "NONE" }),
	"database":     systemText(currentDatabase),
	"schema":       systemText(currentDatabase),
	"user":         systemText(currentUser),
	"current_user": systemText(currentUser),
	"session_user": systemText(currentUser),
	"system_user":  systemText(currentUser),

	"connection_id": {varies: perStatement, gives: always(unsignedType), run: func(in inputs) (sqltypes.Value, error) {
		return uintValue(in.Session.ConnectionID()), nil
	}},
	"row_count": {varies: perStatement, gives: always(bigintType), run: func(in inputs) (sqltypes.Value, error) {
		return intValue(in.Session.RowCount()), nil
	}},
	"found_rows": {varies: perStatement, gives: always(bigintType), run: func(in inputs) (sqltypes.Value, error) {
		n, err := in.Session.FoundRows()
		return intValue(n), err
	}},
	"last_insert_id": {takes: "|i", varies: perStatement, build: buildLastInsertID},
	"sleep":          {takes: "f", varies: perRow, nulls: true, gives: always(bigintType), run: sleep},

	"get_lock": lockFunction("uf", func(in inputs, name string) (sqltypes.Value, error) {
		return in.Session.Locks().GetLock(in.Context, name, seconds(in.float(1)))
	}),
	"release_lock": lockFunction("u", func(in inputs, name string) (sqltypes.Value, error) {
		return in.Session.Locks().ReleaseLock(in.Context, name)
	}),
	"is_used_lock": lockFunction("u", func(in inputs, name string) (sqltypes.Value, error) {
		return in.Session.Locks().IsUsedLock(in.Context, name)
	}),
	"is_free_lock": lockFunction("u", func(in inputs, name string) (sqltypes.Value, error) {
		holder, err := in.Session.Locks().IsUsedLock(in.Context, name)
		return truthOf(holder.IsNull()).value(), err
	}),
	"release_all_locks": lockFunction("", func(in inputs, _ string) (sqltypes.Value, error) {
		return in.Session.Locks().ReleaseAllLocks(in.Context)
	}),
}

func currentDatabase(env *Env) string { return env.Session.Database() }

func currentUser(env *Env) string { return env.Session.User() }

// systemText is a function that names something, and is NULL if there is none.
func systemText(read func(*Env) string) function {
	const longestName = 288
	return function{varies: perStatement, build: func(c *call) (*node, error) {
		c.strings.Coercibility = collations.CoerceSysconst
		return c.node(c.stringOf(longestName), false, func(in inputs) (sqltypes.Value, error) {
			if name := read(in.Env); name != "" {
				return in.text([]byte(name))
			}
			return sqltypes.NULL, nil
		}), nil
	}}
}

func buildLastInsertID(c *call) (*node, error) {
	if len(c.args) > 0 {
		c.varies = perRow
	}
	return c.node(unsignedType, true, func(in inputs) (sqltypes.Value, error) {
		if !in.has(0) {
			return uintValue(in.Session.LastInsertID()), nil
		}
		id := integerIn(in.args[0]).bits()
		in.Session.SetLastInsertID(id)
		if in.args[0].IsNull() {
			return sqltypes.NULL, nil
		}
		return uintValue(id), nil
	}), nil
}

// seconds returns a wait, in which a negative number means as good as for ever.
func seconds(count float64) time.Duration {
	const year = 365 * value.Day
	if count < 0 || count > year.Seconds() {
		return year
	}
	return time.Duration(count * float64(time.Second))
}

func sleep(in inputs) (sqltypes.Value, error) {
	if in.args[0].IsNull() || in.float(0) < 0 {
		return sqltypes.NULL, wrongArguments("sleep.")
	}
	defer memory.Pause(in.Context)()
	select {
	case <-time.After(seconds(in.float(0))):
		return in.number(0)
	case <-in.Context.Done():
		return sqltypes.NULL, in.Context.Err()
	}
}

func lockFunction(takes string, run func(in inputs, name string) (sqltypes.Value, error)) function {
	const longestName = 64
	return function{takes: takes, varies: perRow, nulls: true, gives: orNull(bigintType), run: func(in inputs) (sqltypes.Value, error) {
		var name string
		if in.has(0) {
			name = in.args[0].ToString()
			if name == "" || value.TypeOf(in.args[0]).Length > longestName {
				return sqltypes.NULL, sqlerr.WrongLockName.New("Incorrect user-level lock name '%.192s'.", name)
			}
		}
		v, err := run(in, name)
		if err != nil || v.IsNull() {
			return sqltypes.NULL, err
		}
		return sqltypes.MakeTrusted(sqltypes.Int64, v.Raw()), nil
	}}
}
