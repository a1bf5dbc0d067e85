package exec_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/test/testdb"
)

// fill inserts n rows, each made by a select list from i, which counts from 1.
func fill(db *testdb.DB, table string, n int, row string) {
	db.Run(fmt.Sprintf("INSERT /*+ SET_VAR(cte_max_recursion_depth=100000) */ INTO %s WITH RECURSIVE n (i) AS "+
		"(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT %s FROM n", table, n, row))
}

// costOf runs a query that gives one row.
func costOf(t *testing.T, db *testdb.DB, query, want string) monosql.Cost {
	t.Helper()
	ctx, meter := monosql.WithMeter(t.Context())
	var got string
	if err := db.QueryRowContext(ctx, query).Scan(&got); err != nil || got != want {
		t.Fatalf("%s: got %q, %v, want %q", query, got, err, want)
	}
	return meter.Cost()
}

// withSales has 2,000 sales in one partition, each of an item of its own. A scan of the items takes about a unit for each 4 KB of padding.
func withSales(server *testdb.Server, padding int) *testdb.DB {
	db := server.Open(testdb.Scans)
	db.Run("CREATE TABLE items (id INT PRIMARY KEY, price INT, padding TEXT)")
	db.Run("CREATE TABLE sales (shop INT, id INT, item INT, PRIMARY KEY (shop, id))")
	fill(db, "items", 2000, fmt.Sprintf("i, 2, REPEAT('x', %d)", padding))
	fill(db, "sales", 2000, "1, i, i * 7 MOD 2000 + 1")
	return db
}

const salesTotal = "SELECT SUM(price) FROM sales JOIN items ON items.id = sales.item WHERE shop = 1"

func sends(sent testdb.Requests, operation string) bool {
	return slices.ContainsFunc(sent.Data(), func(r testdb.Request) bool { return r.Operation == operation })
}

func TestManyKeysTurnIntoAScan(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	for query, want := range map[string]string{
		salesTotal: "4000",
		"SELECT SUM((SELECT price FROM items WHERE id = item)) FROM sales WHERE shop = 1":                       "4000",
		"SELECT COUNT(*) FROM sales WHERE shop = 1 AND NOT EXISTS (SELECT 1 FROM items WHERE id = item + 1500)": "1500",
		"SELECT SUM(price) FROM items WHERE id IN (SELECT item FROM sales WHERE shop = 1)":                      "4000",
	} {
		if cost := costOf(t, db, query, want); cost.Requests > 4 || cost.ReadUnits > 100 {
			t.Errorf("%s cost %+v", query, cost)
		}
	}
	for explain, want := range map[string]string{"EXPLAIN ": "or Scan if that costs less", "EXPLAIN ANALYZE ": "from a Scan into memory"} {
		if plan := strings.Join(db.Rows(explain+salesTotal), "\n"); !strings.Contains(plan, "(id = sales.item), "+want) {
			t.Errorf("got\n%s", plan)
		}
	}
}

func TestKeysStayKeys(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	for name, setUp := range map[string]string{
		"without permission": "SET monosql_full_tbl_scan = off",
		"in a transaction":   "SET monosql_max_transaction_rows = 0, autocommit = 0",
	} {
		conn := db.Connection()
		conn.Run(setUp)
		if sent := db.Record(func() { conn.Expect(salesTotal, "4000") }); sends(sent, "Scan") || sends(sent, "DescribeTable") {
			t.Errorf("%s, sent %s", name, sent)
		}
		conn.Run("ROLLBACK")
	}
	if sent := db.Record(func() { db.Expect(salesTotal+" AND sales.id <= 200", "400") }); sent.String() != "Query, 2 BatchGetItem" {
		t.Errorf("for a few keys, sent %s", sent)
	}
}

func TestALargeScanCopiesASmallTableAtOnce(t *testing.T) {
	const query = "SELECT SUM(rate) FROM visits JOIN rates ON rates.id = visits.id MOD 50 + 1"
	for padding, want := range map[int]bool{10: true, 5000: false} {
		db := testdb.Embedded(t).Open(testdb.Scans)
		db.Run("CREATE TABLE visits (id INT PRIMARY KEY, padding TEXT)")
		db.Run("CREATE TABLE rates (id INT PRIMARY KEY, rate INT, padding TEXT)")
		fill(db, "visits", 8000, "i, REPEAT('x', 1200)")
		fill(db, "rates", 400, fmt.Sprintf("i, 2, REPEAT('x', %d)", padding))
		db.Expect("SELECT MAX(id) FROM visits UNION ALL SELECT MAX(id) FROM rates", "8000", "400") // The pool learns their sizes.
		sent := db.Record(func() { db.Expect(query, "16000") })
		if copied := !sends(sent, "BatchGetItem"); copied != want {
			t.Errorf("with rates of %d bytes, sent %s", padding, sent)
		}
	}
}

func TestLookupsGoOnWhereAScanFails(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	small := db.Connection()
	small.Run("SET monosql_memory_budget = 100000")
	small.Expect(salesTotal, "4000")
	db.Intercept(func(r testdb.Request) *http.Response {
		if r.Operation == "Scan" || r.Operation == "DescribeTable" {
			return testdb.Refusal("AccessDeniedException", "not authorized")
		}
		return nil
	})
	db.Expect(salesTotal, "4000")
	db.Intercept(nil)
}

func TestAWrongSizeCostsLittle(t *testing.T) {
	// The 300 keys cost 900 units, and a scan would cost 5,900. DynamoDB says for six hours that the table is empty.
	const query, keyUnits = salesTotal + " AND sales.id <= 300", 900
	synctest.Test(t, func(t *testing.T) {
		server := testdb.Embedded(t)
		db := withSales(server, 12_000)
		if cost := costOf(t, db, query, "600"); cost.ReadUnits < keyUnits+256 || cost.ReadUnits > 2.5*keyUnits {
			t.Errorf("the first run cost %+v", cost)
		}
		if sent := db.Record(func() { db.Expect(query, "600") }); sends(sent, "Scan") {
			t.Errorf("the second run sent %s", sent)
		}
		time.Sleep(7 * time.Hour)
		other := server.Open(testdb.Scans)
		if sent := other.Record(func() { other.Expect(query, "600") }); sends(sent, "Scan") || !sends(sent, "DescribeTable") {
			t.Errorf("once the size is known, a new pool sent %s", sent)
		}
	})
}

func TestATableOrAViewThatIsNamedTwiceIsReadOnce(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	db.Run("CREATE VIEW totals AS SELECT id MOD 3 AS kind, SUM(price) AS total FROM items GROUP BY kind")
	for query, want := range map[string]string{
		"SELECT COUNT(*) FROM items WHERE price >= (SELECT AVG(price) FROM items)":         "2000",
		"SELECT SUM(b.price) FROM items a JOIN items b ON b.id = a.id + 1990":              "20",
		"SELECT COUNT(*) FROM totals WHERE total = (SELECT MAX(total) FROM totals)":        "2",
		"SELECT SUM(n) FROM (SELECT id AS n FROM items UNION ALL SELECT -id FROM items) u": "0",
	} {
		if sent := db.Record(func() { db.Expect(query, want) }); strings.TrimSuffix(strings.TrimPrefix(sent.String(), "DescribeTable, "), ", DescribeTable") != "Scan" {
			t.Errorf("%s sent %s", query, sent)
		}
	}
	small := db.Connection()
	small.Run("SET monosql_memory_budget = 40000")
	small.Expect("SELECT COUNT(*) FROM items WHERE price >= (SELECT AVG(price) FROM items)", "2000")
}

// A transaction makes no copies, so it gives the answers to compare with.
func TestACopyAnswersAsTheTableDoes(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		db := testdb.Embedded(t).Making(kind).Open(testdb.Scans, "monosql_max_transaction_rows=0")
		db.Run("CREATE TABLE t (p INT, id INT, name VARCHAR(20) COLLATE utf8mb4_0900_ai_ci, at DATETIME, n DECIMAL(6,2), code INT, PRIMARY KEY (p, id), " +
			"KEY (name, at), KEY (n), UNIQUE (code))")
		fill(db, "t", 150, "i MOD 5, i - 70, ELT(1 + i MOD 7, 'ab', 'AB', 'áb', 'abc', 'b', '', NULL), "+
			"IF(i MOD 11, '2024-01-01' + INTERVAL i MOD 13 DAY, NULL), NULLIF(i MOD 9, 0) / 4 - 1, IF(i MOD 4, i, NULL)")
		for _, lookup := range []string{
			"p = x.p AND id = x.id + 5", "p = x.n", "p = x.p AND id > x.id ORDER BY id", "p = x.p AND id <= x.id ORDER BY id DESC LIMIT 2",
			"p IN (x.p, x.code) AND id BETWEEN -3 AND x.id", "name = x.name", "name = x.name AND at IS NULL", "name = x.name AND at < x.at",
			"name = UPPER(x.name) AND at >= x.at ORDER BY at DESC, p DESC, id DESC LIMIT 3", "n = x.n + 0.25", "code = x.id", "code = x.id OR n = x.n",
			"p = 2 AND id < 0", "name LIKE 'a%'", "n IS NULL", "p IN (1, 3) ORDER BY id LIMIT 5",
		} {
			query := "SELECT x.id, (SELECT CONCAT(COUNT(*), ' ', SUM(id), ' ', MIN(at)) FROM (SELECT * FROM t WHERE " + lookup + ") y), " +
				"(SELECT 1 FROM t WHERE n + 0 > 9) FROM t x ORDER BY x.id"
			var got []string
			sent := db.Record(func() { got = db.Rows(query) }).String()
			tx := db.Connection()
			tx.Run("BEGIN")
			tx.Expect(query, got...)
			tx.Run("ROLLBACK")
			if sent != "Scan" && !strings.Contains(lookup, "IN (1, 3)") {
				t.Errorf("%s sent %s", lookup, sent)
			}
		}
	})
}

func TestACopyOfLongRowsIsSortedAfterItIsHashed(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMTEXT, KEY (id))")
	fill(db, "t", 300, "i, REPEAT('x', IF(i MOD 100, i, 65536 + i - 200))")
	// The range sorts the copy while the join holds a row that it found by hash.
	db.Expect("SELECT SUM(LENGTH(b.body)), SUM((SELECT id FROM t c WHERE c.id > b.id ORDER BY c.id LIMIT 1)) FROM t a JOIN t b ON b.id = 301 - a.id",
		"241158 45149")
}

func TestAnOrOverTwoTablesFiltersEach(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	const query = "SELECT COUNT(*) FROM sales s JOIN items i ON i.id = s.item WHERE shop = 1 AND (s.item = 8 AND price = 2 OR price = 3 AND s.item = 15)"
	if cost := costOf(t, db, query, "1"); cost.ReadUnits > 30 {
		t.Errorf("cost %+v, by the plan %q", cost, db.Rows("EXPLAIN "+query))
	}
}

func TestASortKeepsOnlyTheColumnsThatAreShown(t *testing.T) {
	conn := withSales(testdb.Embedded(t), 1000).Connection()
	conn.Run("SET monosql_memory_budget = 1000000, monosql_disk_budget = 0")
	if rows := conn.Rows("SELECT -id FROM items WHERE padding <> '' ORDER BY id DESC"); len(rows) != 2000 || rows[0] != "-2000" {
		t.Errorf("got %d rows", len(rows))
	}
}

func TestAWideRangeOfAnIndexTurnsIntoAScan(t *testing.T) {
	const rows = 20_000
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT, v INT, KEY (n))")
	fill(db, "t", rows, "i, i DIV 3, i")
	for _, direction := range []string{"", " DESC"} {
		want := db.Rows("SELECT v FROM t IGNORE INDEX (n) WHERE n > 5 ORDER BY n" + direction + ", id" + direction)
		var got []string
		sent := db.Record(func() { got = db.Rows("SELECT v FROM t WHERE n > 5 ORDER BY n" + direction + ", id" + direction) })
		if !slices.Equal(got, want) || !sends(sent, "Scan") || len(sent) > 100 {
			t.Errorf("got %d rows of %d, and sent %s", len(got), len(want), sent)
		}
	}

	// A row that has been given moves to the end before the scan.
	var once sync.Once
	other := db.Connection()
	db.Intercept(func(r testdb.Request) *http.Response {
		if r.Operation == "Scan" {
			once.Do(func() { other.Run("UPDATE t SET n = 99999 WHERE id = 20") })
		}
		return nil
	})
	db.Expect("SELECT COUNT(v) FROM t WHERE n > 5", fmt.Sprint(rows-17))
	db.Intercept(nil)
}

func TestJoinOrderFollowsTheSizes(t *testing.T) {
	const query = "SELECT COUNT(*) FROM events e JOIN users u ON u.id = e.user WHERE e.padding <> '' AND u.name = 'user 7'"
	synctest.Test(t, func(t *testing.T) {
		server := testdb.Embedded(t)
		db := server.Open(testdb.Scans)
		db.Run("CREATE TABLE users (id INT PRIMARY KEY, name TEXT)")
		db.Run("CREATE TABLE events (user INT, id INT, padding TEXT, PRIMARY KEY (user, id))")
		fill(db, "users", 100, "i, CONCAT('user ', i)")
		fill(db, "events", 1000, "i MOD 100 + 1, i, REPEAT('x', 8000)")
		if cost := costOf(t, db, query, "10"); cost.ReadUnits < 1900 {
			t.Fatalf("with no sizes, the fixed rules cost only %+v", cost)
		}
		time.Sleep(7 * time.Hour)
		for _, pool := range []*testdb.DB{server.Open(testdb.Scans), db} {
			if cost := costOf(t, pool, query, "10"); cost.ReadUnits > 50 {
				t.Errorf("with sizes, it cost %+v", cost)
			}
		}
	})
}

func TestALockingReadMakesNoCopy(t *testing.T) {
	db := withSales(testdb.Embedded(t), 10)
	if sent := db.Record(func() { db.Expect(salesTotal+" FOR SHARE", "4000") }); sent.String() != "Query, 20 BatchGetItem" {
		t.Errorf("sent %s", sent)
	}
}

func TestACopyServesTheKeysOfAnExistsUnderAnOr(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE users (id INT PRIMARY KEY, code INT, KEY (code))")
	db.Run("CREATE TABLE profiles (user INT PRIMARY KEY, team INT, KEY (team))")
	fill(db, "users", 10, "i, i")
	fill(db, "profiles", 10, "i, i")
	db.Expect("SELECT user FROM profiles WHERE team + 0 = 1 UNION ALL "+
		"SELECT id FROM users WHERE code = 5 OR EXISTS (SELECT 1 FROM profiles WHERE user = users.id AND team = 3) ORDER BY 1", "1", "3", "5")
}

func TestAFewRowsByManyKeysAreOfOneMoment(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE bank (id INT PRIMARY KEY, balance INT)")
	db.Run("CREATE TABLE accounts (owner INT, id INT, balance INT, PRIMARY KEY (owner, id))")
	db.Run("INSERT INTO bank VALUES (1, 200)")
	fill(db, "accounts", 300, "i, 1, 10")
	owners := make([]string, 80)
	for i := range owners {
		owners[i] = fmt.Sprint(i + 1)
	}
	// A transfer commits between the read of the bank and those of the accounts.
	var once sync.Once
	other := db.Connection()
	db.Intercept(func(r testdb.Request) *http.Response {
		if r.Operation == "Scan" || r.Operation == "Query" {
			once.Do(func() {
				other.Run("UPDATE bank, accounts a SET bank.balance = 195, a.balance = 15 WHERE bank.id = 1 AND a.owner = 1 AND a.id = 1")
			})
		}
		return nil
	})
	db.Expect("SELECT balance + (SELECT SUM(balance) FROM accounts WHERE owner IN ("+strings.Join(owners, ", ")+")) FROM bank WHERE id = 1", "1000")
	db.Intercept(nil)
}
