package monosql

import (
	"context"
	"database/sql/driver"

	"github.com/monosql/monosql/internal/session"
)

// stmt is a parsed statement. Its plan is in the pool's cache, so that it
// follows changes of the schema and of the variables.
type stmt struct {
	conn *conn
	text session.Text
}

var _ interface {
	driver.StmtExecContext
	driver.StmtQueryContext
} = (*stmt)(nil)

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	text, _, err := c.session.Prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return &stmt{conn: c, text: text}, nil
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// NumInput is unknown where an @name may be an argument or a user variable.
func (s *stmt) NumInput() int {
	if s.text.Parsed.HasUserVariables {
		return -1
	}
	return s.text.Parsed.NumArgs
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.exec(ctx, s.text, args)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, s.text, args)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), positional(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), positional(args))
}

func (*stmt) Close() error { return nil }

func positional(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}
