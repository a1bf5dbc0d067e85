// Package expr compiles and evaluates MySQL's scalar expressions and aggregates.
package expr

import (
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/value"
)

// Expr is a compiled expression. It is immutable, so cached plans share it.
type Expr interface {
	// Type is the type of every value that Eval returns, other than NULL.
	Type() value.Type
	Eval(env *Env, row value.Row) (sqltypes.Value, error)
}
