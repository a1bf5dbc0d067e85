package session_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/test/testdb"
)

// statementKinds act on :n rows of the owner :owner, whose ids are :ids. Each write leaves as many rows as it found.
var statementKinds = []struct{ name, sql string }{
	{"select by keys", "SELECT * FROM t WHERE owner = :owner AND id IN (:ids)"},
	{"select a range", "SELECT id, name FROM t WHERE owner = :owner AND id <= :n ORDER BY id DESC"},
	{"select by index", "SELECT id, name FROM t WHERE tag = :owner LIMIT :n"},
	{"filter and sort", "SELECT UPPER(name), at + INTERVAL 1 DAY FROM t WHERE owner = :owner AND id <= :n AND name LIKE '%a%' ORDER BY price, name"},
	{"group", "SELECT id % 7 AS k, COUNT(*), AVG(price), MAX(at) FROM t WHERE owner = :owner AND id <= :n GROUP BY k"},
	{"window", "SELECT id, SUM(price) OVER (ORDER BY id ROWS 5 PRECEDING), RANK() OVER (ORDER BY price) FROM t WHERE owner = :owner AND id <= :n"},
	{"join", "SELECT t.id, o.name FROM t JOIN owners o ON o.id = t.id WHERE t.owner = :owner AND t.id <= :n"},
	{"subquery", "SELECT id, (SELECT name FROM owners o WHERE o.id = t.id) FROM t WHERE owner = :owner AND id <= :n"},
	{"json", "SELECT doc->>'$.a[1]' FROM t WHERE owner = :owner AND id <= :n"},
	{"distinct", "SELECT DISTINCT id % 50, tag FROM t WHERE owner = :owner AND id <= :n"},
	{"union", "SELECT name FROM t WHERE owner = :owner AND id <= :n UNION SELECT name FROM owners WHERE id IN (:ids)"},
	{"recursive", "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :n) SELECT name FROM n JOIN owners ON id = i"},
	{"exists", "SELECT id FROM t WHERE owner = :owner AND id <= :n AND NOT EXISTS (SELECT 1 FROM owners o WHERE o.id = t.id + 1)"},
	{"scan", "SELECT /*+ SET_VAR(monosql_full_tbl_scan=on) */ id, name FROM t WHERE price > 1"},
	{"order by index", "SELECT * FROM t WHERE tag > 0 ORDER BY tag DESC LIMIT :n"},
	{"count by index", "SELECT COUNT(*) FROM t WHERE tag > 0"},
	{"lock by keys", "SELECT * FROM t WHERE owner = :owner AND id IN (:ids) FOR UPDATE"},
	{"lock a range", "SELECT * FROM t WHERE owner = :owner AND id <= :n FOR UPDATE"},
	{"lock by index", "SELECT id FROM t WHERE tag = :owner LIMIT :n FOR UPDATE SKIP LOCKED"},
	{"share a range", "SELECT * FROM t WHERE owner = :owner AND id <= :n FOR SHARE"},
	{"update by index", "UPDATE t SET tag = 3 - tag WHERE tag IN (1, 2)"},
	{"update", "UPDATE t SET price = price + 1 WHERE owner = :owner AND id IN (:ids)"},
	{"update a key", "UPDATE t SET name = REVERSE(name) WHERE owner = :owner AND id <= :n"},
	{"insert or update", "INSERT INTO t (owner, id, name) VALUES :rows ON DUPLICATE KEY UPDATE price = price + 1"},
	{"update by a join", "UPDATE t JOIN owners o ON o.id = t.id SET t.price = t.price + LENGTH(o.name) WHERE t.owner = :owner AND t.id <= :n"},
	{"insert ignore", "INSERT IGNORE INTO t (owner, id, name) VALUES :rows"},
	{"copy and delete", "INSERT INTO t (owner, id) SELECT owner, -id FROM t WHERE owner = :owner AND id > 0; DELETE FROM t WHERE owner = :owner AND id < 0"},
	{"insert and cascade", "INSERT INTO owners VALUES (0, ''); INSERT INTO t (owner, id) SELECT 0, id FROM t WHERE owner = :owner; DELETE FROM owners WHERE id = 0; DELETE FROM t WHERE owner = 0"},
	{"replace", "REPLACE INTO t (owner, id, name) VALUES :rows"},
	{"delete and insert", "DELETE FROM t WHERE owner = :owner AND id IN (:ids); INSERT INTO t (owner, id, name) VALUES :rows"},
}

// setup is the pool and the tables on which statements are timed.
type setup struct {
	name, parameters string
	// kind is that of the tables, and more is added to the definition of t.
	kind, more string
	runs       []run
}

// run is a way to send statements, on a number of rows.
type run struct {
	way  string
	rows int
}

var (
	everyWay = []run{{"text", 1}, {"prepared", 1}, {"transaction", 1}, {"text", 10}, {"transaction", 10}, {"text", 100}, {"prepared", 100}, {"text", 1000}}
	setups   = []setup{
		{name: "plain", runs: everyWay},
		{name: "constrained", more: ", UNIQUE (name), FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE CASCADE, CHECK (price >= 0)", runs: everyWay},
		{name: "indexed", more: ", KEY (name), KEY (price, at)", runs: everyWay},
		{name: "temporary", kind: "TEMPORARY", runs: everyWay},
		{name: "pessimistic", parameters: "&defaults=mysql", runs: []run{{"transaction", 1}, {"transaction", 10}, {"transaction", 100}, {"transaction", 1000}}},
	}
)

// BenchmarkStatements times each kind of statement in each way that it can be
// run. The time includes the engine's, which runs in the same process.
func BenchmarkStatements(b *testing.B) {
	for _, s := range setups {
		for _, kind := range statementKinds {
			for _, run := range s.runs {
				b.Run(fmt.Sprintf("%s/%s/%s/%d", s.name, kind.name, run.way, run.rows), func(b *testing.B) {
					text := strings.NewReplacer(":owner", "1", ":ids", testdb.Joined(run.rows, "%d+1", ","), ":n", fmt.Sprint(run.rows),
						":rows", testdb.Joined(run.rows, "(1, %[1]d+1, 'name %[1]d')", ",")).Replace(kind.sql)
					benchmarkStatements(b, s.open(b, run.rows), strings.Split(text, ";"), run.way)
				})
			}
		}
	}
}

// BenchmarkSchemaChanges times changes that undo each other. Only the backfills and the copy should grow with the table.
func BenchmarkSchemaChanges(b *testing.B) {
	for _, change := range []struct{ name, sql string }{
		{"table", "CREATE TABLE u (id INT PRIMARY KEY); DROP TABLE u"},
		{"temporary table", "CREATE TEMPORARY TABLE u (id INT PRIMARY KEY); DROP TABLE u"},
		{"temporary copy", "CREATE TEMPORARY TABLE u SELECT * FROM t WHERE owner = 1; DROP TABLE u"},
		{"column", "ALTER TABLE t ADD extra INT DEFAULT 1; ALTER TABLE t DROP extra"},
		{"index", "CREATE INDEX extra ON t (name, price); DROP INDEX extra ON t"},
		{"unique key", "CREATE UNIQUE INDEX extra ON t (name); DROP INDEX extra ON t"},
	} {
		for _, rows := range []int{100, 1000} {
			b.Run(fmt.Sprint(change.name, "/", rows), func(b *testing.B) {
				benchmarkStatements(b, setup{}.open(b, rows), strings.Split(change.sql, ";"), "text")
			})
		}
	}
}

// open returns a connection that sees the tables.
func (s setup) open(b *testing.B, rows int) *testdb.Conn {
	conn := testdb.Embedded(b).Open("backfillRate=1000000" + s.parameters).Connection()
	conn.Run("CREATE " + s.kind + " TABLE owners (id INT PRIMARY KEY, name TEXT)")
	conn.Run("CREATE " + s.kind + ` TABLE t (owner INT, id INT, name VARCHAR(30), tag INT DEFAULT 1, price DECIMAL(12,2) DEFAULT 9.5,
		at DATETIME DEFAULT NOW(), doc JSON DEFAULT ('{"a": [1, "two"]}'), PRIMARY KEY (owner, id), KEY (tag)` + s.more + ")")
	conn.Run("INSERT INTO owners VALUES " + testdb.Joined(rows, "(%d+1, 'owner')", ","))
	conn.Run("INSERT INTO t (owner, id, name) VALUES " + testdb.Joined(rows, "(1, %[1]d+1, 'name %[1]d')", ","))
	return conn
}

func benchmarkStatements(b *testing.B, conn *testdb.Conn, statements []string, way string) {
	must := func(_ sql.Result, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, meter := monosql.WithMeter(b.Context())
	if way == "transaction" {
		statements = append(append([]string{"BEGIN"}, statements...), "COMMIT")
	}
	prepared := make([]*sql.Stmt, len(statements))
	for i := 0; way == "prepared" && i < len(statements); i++ {
		var err error
		prepared[i], err = conn.PrepareContext(ctx, statements[i])
		must(nil, err)
	}
	for b.Loop() {
		for i, text := range statements {
			if prepared[i] != nil {
				must(prepared[i].ExecContext(ctx))
			} else {
				must(conn.ExecContext(ctx, text))
			}
		}
	}
	b.ReportMetric(float64(meter.Cost().Requests)/float64(b.N), "requests/op")
}
