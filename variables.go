package monosql

import (
	"context"

	"github.com/monosql/monosql/internal/session"
)

// WithVariable returns a context whose statements each run as if they had the
// hint SET_VAR(name=value). It is for SQL that a library writes:
//
//	ctx = monosql.WithVariable(ctx, "monosql_full_tbl_scan", "on")
//
// The connection's own variable is left as it is, and a hint in a statement
// wins. A name or value that no hint could have fails the statement.
func WithVariable(ctx context.Context, name, value string) context.Context {
	return session.WithHint(ctx, name, value)
}
