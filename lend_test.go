package monosql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/test/testdb"
)

// A long result reuses its pages, its rows and the buffers of its strings.
func TestWhatIsScannedFromALongResultLasts(t *testing.T) {
	const rows = 9000
	db := testdb.Embedded(t).Open("defaults=mysql")
	db.Run("CREATE TABLE t (p INT, id INT, a TEXT, b BLOB, PRIMARY KEY (p, id))")
	db.Run("CREATE TABLE one (p INT PRIMARY KEY)")
	db.Run("INSERT INTO one VALUES (1)")
	text := func(id int) string { return strings.Repeat(string(rune('a'+id%26)), id%300) }
	var tuples []string
	for id := range rows {
		tuples = append(tuples, fmt.Sprintf("(1, %d, '%s', NULLIF('%[2]s', ''))", id, text(id)))
	}
	db.Run("INSERT INTO t VALUES " + strings.Join(tuples, ","))

	for _, query := range []string{
		"SELECT p, id, a, b FROM t WHERE p = 1", "SELECT p, id, a, b FROM t", "SELECT p + 0, id, CONCAT(a), b FROM t WHERE p = 1 AND id <> -id - 1",
		"SELECT p, id, a, b FROM one JOIN t USING (p)", "SELECT p, id, a, b FROM t ORDER BY a, id",
	} {
		for _, interrupted := range []bool{false, true} {
			got := keepAll(t, db.Connection(), query, interrupted)
			if len(got) != rows {
				t.Fatalf("%s: got %d rows", query, len(got))
			}
			for id, row := range got {
				if want := text(id); string(row.a) != want || row.a == nil || string(row.b.V) != want || row.b.Valid != (want != "") {
					t.Fatalf("%s: row %d is %q, %v", query, id, row.a, row.b)
				}
			}
		}
	}
}

type keptRow struct {
	a []byte
	b sql.Null[[]byte]
}

// keepAll returns a query's rows by their ids. It may run another statement on the connection part of the way through.
func keepAll(t *testing.T, conn *testdb.Conn, query string, interrupted bool) map[int]keptRow {
	result, err := conn.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	got := map[int]keptRow{}
	for err == nil && result.Next() {
		var p, id int
		var row keptRow
		err = result.Scan(&p, &id, &row.a, &row.b)
		if got[id] = row; interrupted && len(got) == 200 {
			conn.Run("DO (SELECT MAX(a) FROM t)")
		}
	}
	if err := errors.Join(err, result.Err()); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return got
}
