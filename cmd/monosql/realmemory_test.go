//go:build linux && !race

package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/monosql/monosql/internal/test/testdb"
)

var fullSize = flag.Bool("full", false, "run the tests of real memory at full size, which takes minutes")

// peakMiB returns the most memory that a process has had.
func (p process) peakMiB(t *testing.T) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	if err != nil {
		t.Fatal(err)
	}
	return kib >> 10
}

// numbers is a table of the integers n from 1 up to a count.
func numbers(count int) string {
	return fmt.Sprintf("JSON_TABLE(CONCAT('[', REPEAT('0,', %d), '0]'), '$[*]' COLUMNS (n FOR ORDINALITY)) AS numbers", count-1)
}

// launchEngine returns the DSN of an engine in a process of its own, on which some statements have been run.
func launchEngine(t *testing.T, statements ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs several processes")
	}
	dsn := "monosql:///shop?defaults=mysql&lease=1s&endpoint=http://127.0.0.1:" + launch(t, self(t, "local")).port
	if out, err := self(t, dsn, "-e", strings.Join(statements, ";")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dsn
}

// burden is what each of many clients does at once.
type burden struct {
	name string
	// statements are run in turn, with the client's number for any {client}.
	statements []string
	args       []any
	// unread leaves the last one's rows unread for a while, and stays keeps the connection until all are done.
	unread, stays bool
	// mayFail allows error 1038, for clients that together want to keep more than there is, or for what is too large for any.
	mayFail bool
	// quick ones are run without -full too.
	quick bool
}

// burdens are about as heavy as one connection may be under 512 MiB, or heavier.
func burdens() []burden {
	one := func(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }
	const document = "CONCAT('[', REPEAT('1,', 2000000), '1]')"
	return []burden{
		{name: "sort", statements: one("SELECT id, REPEAT(name, 30) AS s FROM narrow ORDER BY s DESC")},
		{name: "sort of wide rows", statements: one("SELECT id, body FROM wide ORDER BY MD5(id)")},
		{name: "sort of long values", statements: one("SELECT CONCAT(n, REPEAT('x', 12000000)) AS s FROM %s ORDER BY -n", numbers(4))},
		{name: "sort of few rows from many pages", statements: one("SELECT id, LEFT(body, 5) FROM wide ORDER BY MD5(id)")},
		{name: "groups", statements: one("SELECT COUNT(*) FROM (SELECT MAX(REPEAT(name, 30)) FROM narrow GROUP BY name) AS g")},
		{name: "window", statements: one("SELECT MAX(r), MAX(s) FROM (SELECT RANK() OVER (ORDER BY name) AS r, LAG(REPEAT(name, 30)) OVER (ORDER BY name) AS s FROM narrow) AS w")},
		{name: "subquery", statements: one("SELECT 'x' IN (SELECT CONCAT(n, REPEAT('x', 2000)) FROM %s)", numbers(20_000))},
		{name: "hash join", statements: one("SELECT COUNT(*) FROM narrow a JOIN narrow b ON a.name = b.name")},
		{name: "GROUP_CONCAT", statements: one("SELECT /*+ SET_VAR(group_concat_max_len = 60000000) */ LENGTH(GROUP_CONCAT(REPEAT('x', 10000 + n))) FROM %s", numbers(2000))},
		{name: "JSON", statements: one("SELECT JSON_LENGTH(JSON_SET(%s, '$[5]', 2))", document)},
		{name: "JSON_TABLE", statements: one("SELECT SUM(n) FROM %s", numbers(1_000_000))},
		{name: "CONCAT", statements: one("SELECT LENGTH(CONCAT(REPEAT('x', 9000000), REPEAT('y', 9000000)))"), quick: true},
		{name: "regular expression", statements: one("SELECT REPEAT('ab', 3000000) REGEXP 'c'")},
		{name: "long literal", statements: one("SELECT LENGTH('%s') AS n", strings.Repeat("x", 15<<20))},
		{name: "longest packet", statements: one("SELECT LENGTH('%s') AS n", strings.Repeat("x", 63<<20)), mayFail: true},
		{name: "long argument", statements: one("SELECT LENGTH(?)"), args: []any{make([]byte, 30<<20)}, mayFail: true},
		{name: "IN list", statements: one("SELECT 0 IN (%s)", testdb.Joined(90_000, "%d", ","))},
		{name: "IN list of keys", statements: one("SELECT COUNT(*) FROM narrow WHERE id IN (%s)", testdb.Joined(50_000, "%d", ","))},
		{name: "most tokens", statements: one("SELECT 0 IN (1%s)", strings.Repeat(",1", 1_900_000)), mayFail: true},
		{name: "many short texts", statements: one("SELECT 0 AS c{client}%s", strings.Repeat(",1+1 IN(1,1,1,1,1,1,1,1,1,1)", 2000))},
		{name: "wide scan", statements: one("SELECT SUM(LENGTH(body)) FROM wide"), quick: true},
		{name: "wide keys", statements: one("SELECT SUM(LENGTH(body)) FROM wide WHERE (id, part) IN (%s)", testdb.Joined(200, "(%d, 1)", ","))},
		{name: "wide ranges", statements: one("SELECT SUM(LENGTH(body)) FROM wide WHERE id IN (%s)", testdb.Joined(200, "%d", ","))},
		{name: "wide index", statements: one("SELECT SUM(LENGTH(body)) FROM wide WHERE kind = 1")},
		{name: "large write", statements: []string{"BEGIN", "INSERT INTO written SELECT {client}, n, RPAD(n, 300000, 'x') FROM " + numbers(60), "ROLLBACK"}},
		{name: "large commit", statements: one("INSERT INTO written SELECT {client}, n, RPAD(n, 10000, 'x') FROM %s", numbers(1000))},
		{name: "long INSERT", statements: one("INSERT INTO written VALUES %s", testdb.Joined(3000, "(-1{client}, %d, '"+strings.Repeat("x", 1000)+"')", ","))},
		{name: "unread rows", statements: one("SELECT * FROM wide"), unread: true},
		{name: "unread values", statements: one("SELECT REPEAT('x', 30000000)"), unread: true, mayFail: true},
		{name: "transactions", statements: []string{"BEGIN", "INSERT INTO written SELECT 1000 + {client}, n, RPAD(n, 300000, 'x') FROM " + numbers(60)}, stays: true, mayFail: true},
		{name: "temporary tables", statements: one("CREATE TEMPORARY TABLE t AS SELECT n, REPEAT('x', 1000) AS s FROM %s", numbers(8000)), stays: true, mayFail: true},
		{name: "variables", statements: one("SET @a = REPEAT('x', 10000000), @b = @a, @c = @a"), stays: true, mayFail: true},
		{name: "prepared statements", statements: one("PREPARE p FROM 'SELECT 0 IN (%s)'", testdb.Joined(90_000, "%d", ",")), stays: true, mayFail: true},
	}
}

func (l burden) run(ctx context.Context, conn *sql.Conn, client int) error {
	for _, statement := range l.statements {
		rows, err := conn.QueryContext(ctx, strings.ReplaceAll(statement, "{client}", strconv.Itoa(client)), l.args...)
		if err != nil {
			return err
		}
		if l.unread {
			time.Sleep(2 * time.Second)
		}
		if err := errors.Join(rows.Close(), rows.Err()); err != nil {
			return err
		}
	}
	return nil
}

// runOn returns how many of the clients were refused for memory.
func (l burden) runOn(t *testing.T, db *sql.DB, clients int) int64 {
	var running sync.WaitGroup
	var refused atomic.Int64
	for client := range clients {
		conn, err := db.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		running.Go(func() {
			err := l.run(t.Context(), conn, client)
			failure, _ := errors.AsType[*mysql.MySQLError](err)
			// A refusal of an argument that is sent ahead ends the connection, perhaps before the client has read why.
			if l.mayFail && (failure != nil && failure.Number == 1038 || l.args != nil && err != nil) {
				refused.Add(1)
			} else if err != nil && !t.Failed() {
				t.Errorf("client %d: %.300v", client, err)
			}
			if !l.stays {
				_ = conn.Close()
			}
		})
	}
	running.Wait()
	return refused.Load()
}

// pointReads logs in and reads by key until stop is called, which returns how many times it did and the longest that took.
func pointReads(t *testing.T, db *sql.DB) (stop func() (int, time.Duration)) {
	var (
		running sync.WaitGroup
		stopped atomic.Bool
		count   int
		longest time.Duration
	)
	running.Go(func() {
		for ; !stopped.Load(); time.Sleep(20 * time.Millisecond) {
			var name string
			began := time.Now()
			if err := db.QueryRow("SELECT name FROM narrow WHERE id = 7").Scan(&name); err != nil {
				t.Error("a point read: ", err)
				return
			}
			count, longest = count+1, max(longest, time.Since(began))
		}
	})
	return func() (int, time.Duration) {
		stopped.Store(true)
		running.Wait()
		return count, longest
	}
}

func TestHeavyClientsLeaveTheServerUnderItsBound(t *testing.T) {
	const clients, boundMiB = 50, 512
	narrowRows, wideRows := 10, 40
	if *fullSize {
		narrowRows, wideRows = 30_000, 200
	}
	dsn := launchEngine(t,
		"CREATE TABLE narrow (id INT PRIMARY KEY, name VARCHAR(40)) AS SELECT n AS id, MD5(n) AS name FROM "+numbers(narrowRows),
		"CREATE TABLE wide (id INT, part INT, kind INT, body MEDIUMTEXT, PRIMARY KEY (id, part), KEY (kind))",
		"INSERT INTO wide SELECT n, 1, 1, REPEAT('x', 300000) FROM "+numbers(wideRows),
		"CREATE TABLE written (client INT, id INT, body MEDIUMTEXT, PRIMARY KEY (client, id))")
	for _, l := range burdens() {
		if !l.quick && !*fullSize {
			continue
		}
		t.Run(l.name, func(t *testing.T) {
			server := launchServer(t, dsn, "--max-memory", fmt.Sprint(boundMiB, "MiB"))
			db := server.root(t)
			db.SetMaxIdleConns(0)
			stop, began := pointReads(t, db), time.Now()
			refused := l.runOn(t, db, clients)
			reads, longest := stop()
			peak, took := server.peakMiB(t), time.Since(began)
			t.Logf("peak %d MiB, %d refused, in %.1f s; %d point reads, of which the longest took %.2f s", peak, refused, took.Seconds(), reads, longest.Seconds())
			if peak >= boundMiB || reads == 0 || longest > 10*time.Second {
				t.Fail()
			}
		})
	}
}

// What is measured is how far the query raises the process's peak, with the pages in flight and Go's garbage.
func TestTenTimesTheBudgetTakesUnderTwice(t *testing.T) {
	if !*fullSize {
		t.Skip("it needs -full")
	}
	const budgetMiB, rowBytes, parts = 256, 4096, 40
	const rows = 10 * budgetMiB << 20 / rowBytes
	var statements []string
	for part := range parts {
		statements = append(statements, fmt.Sprintf("INSERT INTO t SELECT %d + %d * n, REPEAT(MD5(%[1]d + %[2]d * n), %d) FROM %s", part, parts, rowBytes/32, numbers(rows/parts)))
	}
	dsn := launchEngine(t, "CREATE TABLE t (id INT PRIMARY KEY, s VARBINARY(4096))", "SET monosql_atomic_statements = off", strings.Join(statements, ";"))
	for _, query := range []struct{ name, sql string }{
		{"sort", "SELECT id, s FROM t ORDER BY s"},
		{"groups", "SELECT s, COUNT(*) FROM t GROUP BY s"},
	} {
		t.Run(query.name, func(t *testing.T) {
			server := launchServer(t, fmt.Sprint(dsn, "&monosql_memory_budget=", budgetMiB<<20))
			idle, began := server.peakMiB(t), time.Now()
			result, err := server.root(t).Query(query.sql)
			if err != nil {
				t.Fatal(err)
			}
			defer result.Close()
			count := 0
			for ; result.Next(); count++ {
			}
			peak := server.peakMiB(t)
			t.Logf("peak %d MiB, of which %d before the query, under a budget of %d MiB; %d rows in %.1f s", peak, idle, budgetMiB, count, time.Since(began).Seconds())
			if err := result.Err(); err != nil || count != rows || peak >= 2*budgetMiB {
				t.Errorf("want %d rows, under %d MiB, and no error: %v", rows, 2*budgetMiB, err)
			}
		})
	}
}
