package casetest

import (
	"context"
	"database/sql"
	"regexp"

	"github.com/monosql/monosql"
)

var showsConsistency = regexp.MustCompile(`(?i)^\W*show\b|consistency`)

// AskFiltering has monosql read eventually, since a query then sends its filter even with its first page. The engine must not lag.
func AskFiltering(ctx context.Context, conn *sql.Conn, statement string) Answer {
	if effectOf(tokenize(statement)) == returnsRows && !showsConsistency.MatchString(statement) {
		ctx = monosql.WithVariable(ctx, "monosql_strongly_consistency", "off")
	}
	return Ask(ctx, conn, statement)
}
