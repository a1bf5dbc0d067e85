package exec_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/test/testdb"
)

// openNumbers returns a connection on a table whose one partition gives its rows in the same order each time.
func openNumbers(t *testing.T) testdb.Runner {
	conn := testdb.Embedded(t).Open(testdb.Scans).Connection()
	conn.Run("CREATE TABLE numbers (p INT, id INT, a INT, b VARCHAR(20), PRIMARY KEY (p, id))")
	conn.Run("INSERT INTO numbers VALUES " + testdb.Joined(600, "(1, %[1]d, NULLIF(%[1]d * 37 MOD 211, 5), CONCAT(%[1]d MOD 7, ELT(1 + %[1]d MOD 3, 'x', 'X', '')))", ","))
	conn.Run("CREATE VIEW t AS SELECT id, a, b FROM numbers WHERE p = 1")
	return conn.Runner
}

func TestSpillingChangesNoResult(t *testing.T) {
	conn := openNumbers(t)
	conn.Run("SET group_concat_max_len = 9, monosql_ordered_scans = on")
	for _, query := range []string{
		"SELECT * FROM t ORDER BY b DESC",
		"SELECT * FROM t ORDER BY b + 0 LIMIT 200, 100",
		"SELECT * FROM numbers",
		"SELECT a, COUNT(*), SUM(b + id / 7e0), MIN(b), ANY_VALUE(id) FROM t GROUP BY a",
		"SELECT a, GROUP_CONCAT(id, b ORDER BY b), JSON_ARRAYAGG(b), COUNT(DISTINCT b), SUM(DISTINCT id % 2) FROM t GROUP BY a",
		"SELECT a, SUM(@n := @n + 1) FROM t, (SELECT @n := 0) n GROUP BY a",
		"SELECT a, MAX((SELECT b FROM numbers WHERE p = 1 AND id = t.a)) FROM t GROUP BY a",
		"SELECT b, a, GROUPING(a), SUM(b), COUNT(DISTINCT id % 50), GROUP_CONCAT(id) FROM t GROUP BY b, a WITH ROLLUP",
		"SELECT a % 50, GROUP_CONCAT(id ORDER BY b, id) FROM t GROUP BY a % 50",
		"SELECT COUNT(DISTINCT a, b), COUNT(DISTINCT id), AVG(DISTINCT a) FROM t",
		"SELECT DISTINCT a, b + 0 FROM t LIMIT 400",
		"SELECT a, b FROM t UNION SELECT id, b FROM t",
		"SELECT a FROM t INTERSECT SELECT id DIV 2 + 50 FROM t",
		"SELECT a FROM t INTERSECT ALL SELECT id DIV 2 FROM t",
		"SELECT a FROM t EXCEPT SELECT id + 100 FROM t",
		"SELECT a FROM t EXCEPT ALL SELECT id DIV 2 FROM t",
		"SELECT x.id, y.id, y.b FROM t x LEFT JOIN t y ON y.a = x.a + 100",
		"SELECT x.id, (SELECT SUM(y.id * z.id) FROM t y JOIN (SELECT id, a FROM t WHERE id > x.id LIMIT 500) z ON z.a = y.a) FROM t x WHERE x.id < 4",
		"WITH c AS (SELECT id, b + 0 AS n FROM t LIMIT 1000) SELECT * FROM c UNION ALL SELECT * FROM c",
		"WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT (n + 1) % 500 FROM c) SELECT * FROM c",
		"SELECT id, RANK() OVER w, SUM(b) OVER w, LAG(id) OVER w FROM t WINDOW w AS (PARTITION BY a ORDER BY b)",
		"SELECT id, ROW_NUMBER() OVER w, RANK() OVER w, DENSE_RANK() OVER w, PERCENT_RANK() OVER w, CUME_DIST() OVER w, NTILE(7) OVER w FROM t WINDOW w AS (ORDER BY a)",
		"SELECT id, LAG(b, 250, a) OVER w, LEAD(b + 0) OVER w, NTH_VALUE(id, 200) OVER w, LAST_VALUE(id) OVER w FROM t WINDOW w AS (PARTITION BY id % 2 ORDER BY b)",
		"SELECT id, SUM(a) OVER w, MIN(b) OVER w, COUNT(b + 0) OVER w, SUM(b) OVER w FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 90 PRECEDING AND 3 FOLLOWING)",
		"SELECT id, MAX(id) OVER w, SUM(id / 7e0) OVER w, STD(a) OVER w FROM t WINDOW w AS (ORDER BY a RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
		"SELECT id, SUM(id) OVER w, FIRST_VALUE(id) OVER w FROM t WINDOW w AS (ORDER BY a DESC RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING)",
		"SELECT id, id IN (SELECT a * 2 FROM t), a NOT IN (SELECT id * 2 FROM t), b + 0 = ANY (SELECT id + 3 FROM t), a <> ALL (SELECT id + 100 FROM t) FROM t",
		"SELECT id, (a, b) IN (SELECT NULLIF(id, 7), IF(id % 2, b, NULL) FROM t), (NULLIF(a, 9), id) NOT IN (SELECT id, id + 300 FROM t) FROM t",
		"SELECT id, a IN (SELECT y.id + x.id FROM t y) FROM t x WHERE id < 9",
		"SELECT id, a IN (SELECT y.id * 2 + FLOOR(RAND()) FROM t y) FROM t x WHERE id < 9",
		"SELECT * FROM numbers WHERE p = 1 AND id IN (SELECT a * 3 FROM t)",
		"SELECT * FROM numbers WHERE p = 1 AND id > 9 AND id IN (SELECT a * 3 FROM t) ORDER BY id DESC LIMIT 150",
		"SELECT * FROM numbers WHERE p = 1 AND id IN (SELECT CONCAT(id DIV 2, ELT(1 + id MOD 2, 'x', '')) FROM t)",
		"SELECT * FROM numbers WHERE p IN (SELECT id - 300 FROM t) AND id < 50",
		"SELECT COUNT(*) FROM numbers WHERE p = 1 AND id IN (SELECT id * 2 FROM t)",
		"SELECT SQL_CALC_FOUND_ROWS * FROM t LIMIT 500",
		"SELECT * FROM JSON_TABLE(CONCAT('[', REPEAT('1,', 999), '1]'), '$[*]' COLUMNS (i FOR ORDINALITY)) j",
	} {
		conn.Run("SET monosql_memory_budget = DEFAULT")
		want := slices.Concat(conn.Rows(query), conn.Rows("SHOW WARNINGS"))
		conn.Run("SET monosql_memory_budget = 12000")
		if got := slices.Concat(conn.Rows(query), conn.Rows("SHOW WARNINGS")); !slices.Equal(got, want) {
			t.Errorf("%s gives\n%q\nand not\n%q", query, got, want)
		}
		if plan := strings.Join(conn.Rows("EXPLAIN ANALYZE "+query), "\n"); !strings.Contains(plan, " spilled_bytes=") {
			t.Errorf("%s did not spill:\n%s", query, plan)
		}
	}
}

func TestSpilledGroupsFailAtTheSameGroup(t *testing.T) {
	conn := openNumbers(t)
	const query = "SELECT GROUP_CONCAT(id, b), SUM(IF(id IN (300, 511, 350, 561), 1e308, 0)) FROM t GROUP BY a"
	conn.Run("SET group_concat_max_len = 9")
	conn.Fails(sqlerr.ValueOutOfRange.Number, query)
	want := conn.Rows("SHOW WARNINGS")
	conn.Run("SET monosql_memory_budget = 12000")
	conn.Fails(sqlerr.ValueOutOfRange.Number, query)
	conn.Expect("SHOW WARNINGS", want...)
}

func TestAWriteSpillsItsSource(t *testing.T) {
	conn := openNumbers(t)
	conn.Run("CREATE TABLE top (a INT PRIMARY KEY, n INT)")
	conn.Run("SET monosql_memory_budget = 20000")
	conn.Run("INSERT INTO top SELECT a, SUM(id) FROM t GROUP BY a ORDER BY a DESC LIMIT 1")
	conn.Expect("SELECT * FROM top", conn.Rows("SELECT 210, SUM(id) FROM t WHERE a = 210")...)
}

// The commit can no longer ask the subquery, which must not make it fail.
func TestATransactionCommitsAWriteWhoseSubquerySpilled(t *testing.T) {
	conn := openNumbers(t)
	conn.Run("CREATE TABLE few (id INT PRIMARY KEY, n INT) AS SELECT id, 0 AS n FROM t WHERE id < 7")
	conn.Run("CREATE TEMPORARY TABLE odd AS SELECT id * 2 + 1 AS id FROM t")
	conn.Run("SET monosql_memory_budget = 30000, monosql_max_transaction_rows = 0")
	conn.Run("BEGIN")
	conn.Run("UPDATE few SET n = 1 WHERE id + 0 IN (SELECT id FROM odd)")
	conn.Run("COMMIT")
	conn.Expect("SELECT id FROM few WHERE n = 1 ORDER BY id", "1", "3", "5")
}

func TestWhatCannotSpillSaysWhy(t *testing.T) {
	conn := openNumbers(t)
	const query = "SELECT * FROM t ORDER BY b"
	fails := func(code sqlerr.Code, query string, parts ...string) {
		t.Helper()
		message := conn.Fails(code.Number, query).Message
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			t.Errorf("%s: %q lacks one of %q", query, message, parts)
		}
	}
	conn.Run("SET monosql_memory_budget = 12000, monosql_disk_budget = 5000")
	fails(sqlerr.DiskFull, query, "sorting", "monosql_disk_budget, which is 5000 bytes")
	conn.Run("SET monosql_disk_budget = DEFAULT")
	fails(sqlerr.OutOfMemory, "SELECT JSON_ARRAYAGG(b) OVER () FROM t", "a window's aggregate")
	fails(sqlerr.OutOfMemory, "DELETE FROM numbers WHERE p = 1 AND id IN (SELECT id + 1000 FROM t)", "the keys that a subquery gives")
	fails(sqlerr.OutOfMemory, "SELECT JSON_ARRAYAGG(b) FROM t", "grouping")

	if runtime.GOOS == "windows" {
		return
	}
	directory := filepath.Join(t.TempDir(), "spill")
	t.Setenv("TMPDIR", directory)
	fails(sqlerr.CannotCreateFile, query, directory, "no such file or directory")
	conn.Expect(query+" LIMIT 1", "14 96 0") // What fits needs no file.
	if err := os.Mkdir(directory, 0o500); err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() != 0 {
		fails(sqlerr.CannotCreateFile, query, directory, "permission denied")
	}
}

func TestNoFileOutlivesItsStatement(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the open files are read from /proc")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The collector would close them.
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	open := func() (files int) {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, directory) {
				files++
			}
		}
		return files
	}
	db := openFamilies(t, 1000, "monosql_memory_budget=16384")
	const join = " FROM child a JOIN child b ON a.name = b.name ORDER BY a.amount"
	rows, err := db.QueryContext(t.Context(), "SELECT a.id"+join)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	if !rows.Next() || open() == 0 {
		t.Errorf("the query has no file open: %v", rows.Err())
	}
	rows.Close()
	db.Rows("SELECT DISTINCT a.id, a.amount" + join)
	db.Fails(sqlerr.DiskFull.Number, "SELECT /*+ SET_VAR(monosql_disk_budget=150000) */ *"+join)
	db.Fails(sqlerr.SubqueryRows.Number, "SELECT (SELECT a.id"+join+")")
	if files := open(); files > 0 {
		t.Errorf("%d files are still open", files)
	}
}

var heapBudget = flag.Int("heapbudget", 6, "the memory budget of TestTenTimesTheBudgetTakesUnderTwice, in MiB")

func TestTenTimesTheBudgetTakesUnderTwice(t *testing.T) {
	if testing.Short() {
		t.Skip("it sorts a large table")
	}
	const rowBytes = 1000
	budget := *heapBudget << 20
	rows := 10*budget/rowBytes/1000*1000 + 1000
	server := testdb.Embedded(t)
	server.Unchecked = true
	db := server.Open(testdb.Scans, "cte_max_recursion_depth=1000")
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, s TEXT COLLATE utf8mb4_0900_bin)")
	for first := 0; first < rows; first += 1000 {
		db.Run("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999) SELECT ? + i, RPAD(MD5(? + i), ?, 'x') FROM n", first, first, rowBytes)
	}
	conn := db.Connection()
	// Under a cap on reads a scan has one segment, whose pages are few beside so small a budget.
	conn.Run(fmt.Sprint("SET monosql_max_read_units = 1 << 40, monosql_memory_budget = ", budget))
	for _, query := range []string{
		"SELECT id, s FROM t ORDER BY LEFT(s, 32)",
		"SELECT id % 1000000 AS k, MAX(s) FROM t GROUP BY k",
		"SELECT DISTINCT s FROM t ORDER BY s",
		"SELECT a.id, b.s FROM t a JOIN t b ON b.id + 0 = a.id + 0 ORDER BY b.id",
	} {
		read, peak := measureHeap(t, db, conn, query)
		t.Logf("%s: %.1f MiB", query, float64(peak)/(1<<20))
		if read != rows || peak > 2*budget {
			t.Errorf("%s gave %d rows of %d, and took %d bytes under a budget of %d", query, read, rows, peak, budget)
		}
	}
}

// measureHeap counts a query's rows, and the most by which the live heap grows. Each sample stops the requests
// and waits for the query to stand still, since the collector takes what is made while it runs for live.
func measureHeap(t *testing.T, db *testdb.DB, conn *testdb.Conn, query string) (read, peak int) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // Pools keep their contents through one.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var mu sync.Mutex
	before, calls, every := live(), 0, *heapBudget
	sampleEvery := func(n int) {
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls%n == 0 {
			now := live()
			for last := 0; max(now-last, last-now) > 16<<10; {
				time.Sleep(10 * time.Millisecond)
				last, now = now, live()
			}
			peak = max(peak, now-before)
		}
	}
	db.Intercept(func(testdb.Request) *http.Response {
		sampleEvery(every)
		return nil
	})
	defer db.Intercept(nil)
	rows, err := conn.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for ; rows.Next(); read++ {
		if read%40_000 == 0 {
			sampleEvery(1)
		}
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return read, peak
}
