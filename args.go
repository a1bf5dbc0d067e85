package monosql

import (
	"bytes"
	"database/sql/driver"
	"reflect"
	"time"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sqlerr"
	"github.com/monosql/monosql/internal/value"
)

// CheckNamedValue takes what database/sql would, and the whole range of uint64.
func (*conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = convert(arg.Value)
	return err
}

func convert(arg any) (driver.Value, error) {
	if n, ok := arg.(int); ok {
		return int64(n), nil
	}
	if driver.IsValue(arg) {
		return arg, nil
	}
	v := reflect.ValueOf(arg)
	valuer, isValuer := arg.(driver.Valuer)
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
	case isValuer:
		plain, err := valuer.Value()
		if _, unsigned := plain.(uint64); unsigned || err != nil {
			return plain, err
		}
		arg = plain
	case v.Kind() == reflect.Pointer:
		return convert(v.Elem().Interface())
	case v.CanUint():
		return v.Uint(), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(arg)
}

func arguments(args []driver.NamedValue, loc *time.Location) (bound session.Arguments, err error) {
	bound.Values = make(value.Row, len(args))
	for i, arg := range args {
		var ok bool
		if bound.Values[i], ok = argument(arg.Value, loc); !ok {
			return bound, sqlerr.WrongArguments.New("Argument %d is a %T that SQL has no value for: %[2]v", arg.Ordinal, arg.Value)
		}
		if arg.Name != "" {
			if bound.Names == nil {
				bound.Names = make([]string, len(args))
			}
			bound.Names[i] = arg.Name
		}
	}
	return bound, nil
}

// argument returns what MySQL would receive from go-sql-driver/mysql.
func argument(arg driver.Value, loc *time.Location) (_ sqltypes.Value, ok bool) {
	switch v := arg.(type) {
	case nil:
		return sqltypes.NULL, true
	case int64:
		return sqltypes.NewInt64(v), true
	case uint64:
		return sqltypes.NewUint64(v), true
	case bool:
		return session.Bool(v), true
	case float64:
		return session.Float(v)
	case string:
		return sqltypes.NewVarChar(v), true
	case []byte:
		if v == nil {
			return sqltypes.NULL, true
		}
		// A transaction keeps the bytes, and the caller may reuse them.
		return session.Bytes(bytes.Clone(v)), true
	case time.Time:
		return timeArgument(v.In(loc))
	default:
		return sqltypes.NULL, false
	}
}

func timeArgument(t time.Time) (_ sqltypes.Value, ok bool) {
	if t.IsZero() {
		return sqltypes.NewVarChar("0000-00-00"), true
	}
	text := t.AppendFormat(nil, time.DateTime+".999999999")
	return sqltypes.MakeTrusted(sqltypes.VarChar, bytes.TrimSuffix(text, []byte(" 00:00:00"))), t.Year() >= 1 && t.Year() <= 9999
}
