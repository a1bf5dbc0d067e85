package monosql

import (
	"cmp"
	"database/sql/driver"
	"math/bits"
	"time"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/support/cores"
)

// CheckNamedValue takes what database/sql would, and the whole range of uint64.
func (c *conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = argument.Normalize(arg.Value)
	if t, ok := arg.Value.(time.Time); ok && c.connector.config.TimeTruncate > 0 {
		arg.Value = t.Truncate(c.connector.config.TimeTruncate)
	}
	return err
}

func arguments(args []driver.NamedValue, loc *time.Location) (bound session.Arguments, _ error) {
	for i := range args {
		if name := args[i].Name; name != "" {
			if bound.Names == nil {
				bound.Names = make([]string, len(args))
			}
			bound.Names[i] = name
		}
	}
	const fewestToShare = 4000
	values := make(value.Row, len(args))
	bound.Values = values
	if len(args) < fewestToShare {
		return bound, convert(values, args, loc)
	}
	return bound, cmp.Or(cores.Share(len(args), fewestToShare, func(first, end int) error {
		return convert(values[first:end], args[first:end], loc)
	})...)
}

func convert(values value.Row, args []driver.NamedValue, loc *time.Location) error {
	texts := make([]byte, 0, roomForTexts(args))
	for i := range args {
		var ok bool
		if values[i], ok = argument.Value(args[i].Value, loc, &texts); !ok {
			return argument.Unsupported(args[i].Ordinal, args[i].Value)
		}
	}
	return nil
}

// roomForTexts lets the commonest arguments share one allocation.
func roomForTexts(args []driver.NamedValue) (room int) {
	for i := range args {
		switch v := args[i].Value.(type) {
		case string:
			room += len(v)
		case int64:
			room += len("-0") + bits.Len64(uint64(v))/3
		}
	}
	return room
}
