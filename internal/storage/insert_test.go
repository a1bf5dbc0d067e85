package storage_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/test/testdb"
)

const blindly = "/*+ SET_VAR(monosql_upsert_semantic=on) SET_VAR(monosql_atomic_statements=off) */"

func TestAnInsertOfAnyCountAndSize(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (p INT, id INT, body MEDIUMTEXT, PRIMARY KEY (p, id))")
	db.Run("INSERT INTO t VALUES " + tuples(1, 200, "1, %d, ''"))
	db.Run("INSERT INTO t VALUES " + tuples(1, 99, "2, %d, REPEAT('x', 100000)"))
	db.Run("INSERT INTO t VALUES " + tuples(1, 101, "3, %d, NULL"))
	costs(t, db, "5 BatchWriteItem", 125, "INSERT "+blindly+" INTO t VALUES "+tuples(101, 225, "1, %d, 'new'"))
	db.Expect("SELECT p, COUNT(*), SUM(LENGTH(body)) FROM t WHERE p IN (1, 2, 3) GROUP BY p ORDER BY p", "1 225 375", "2 99 9900000", "3 101 NULL")
}

func TestALargeInsertReportsItsFirstFaultAndWritesNothing(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (id VARBINARY(3000) PRIMARY KEY, n TINYINT CHECK (n >= 0), body MEDIUMTEXT)")
	head, tail := tuples(1, 700, "'%d', 0, ''"), tuples(701, 1400, "'%d', 0, ''")
	for _, c := range []struct {
		middle, end string
		number      uint16
		mention     string
	}{
		{"('a', 0, '')", "('1', 0, '')", 1062, "'1'"},
		{"('1', 0, '')", "('a', -1, '')", 1062, "'1'"},
		{"('a', -1, '')", "('1', 0, '')", 3819, "t_chk_1"},
		{"('a', 0, '')", "('b', 300, '')", 1264, "row 1402"},
		{"('a', 200, '')", "('b', 300, '')", 1264, "row 701"},
		{"('a', 0, '')", "(REPEAT('k', 2900), 0, '')", 1071, "2048"},
		{"('a', 0, '')", "('b', 0, REPEAT('x', 500000))", 1118, "400 KB"},
	} {
		sent := db.Record(func() {
			mentions(t, db.Fails(c.number, fmt.Sprintf("INSERT INTO t VALUES %s, %s, %s, %s", head, c.middle, tail, c.end)), c.mention)
		})
		for _, request := range sent.Data() {
			if request.Operation != "BatchGetItem" {
				t.Fatalf("%s, %s: sent %s", c.middle, c.end, sent)
			}
		}
	}
	sends(t, db, "", func() {
		db.Fails(1226, "INSERT /*+ SET_VAR(monosql_max_write_units=1399) */ INTO t VALUES "+head)
		db.Fails(1226, "INSERT /*+ SET_VAR(monosql_max_write_units=699) "+blindly[len("/*+ "):]+" INTO t VALUES "+head)
		db.Fails(1038, "INSERT /*+ SET_VAR(monosql_memory_budget=100000) SET_VAR(monosql_disk_budget=0) */ INTO t VALUES "+head)
	})
	db.Run("INSERT /*+ SET_VAR(monosql_max_write_units=1500) */ INTO t VALUES " + head)
}

func TestALargeInsertWarnsInTheOrderOfItsRows(t *testing.T) {
	conn := testdb.Open(t).Connection()
	script(conn.Runner, "CREATE TABLE t (id INT PRIMARY KEY, n TINYINT); SET sql_mode = ''")
	conn.Run("INSERT INTO t VALUES (0, 200), " + tuples(1, 1500, "%d, 0") + ", (-1, -200)")
	conn.Expect("SHOW WARNINGS", "Warning 1264 Out of range value for column 'n' at row 1", "Warning 1264 Out of range value for column 'n' at row 1502")
	conn.Expect("SELECT n FROM t WHERE id IN (0, -1) ORDER BY id", "-128", "127")
}

func TestALargeInsertMeetsAStoredRow(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (p INT, id INT, n INT, PRIMARY KEY (p, id))")
	db.Run("INSERT INTO t VALUES (1, 150, 7)")
	mentions(t, db.Fails(1062, "INSERT INTO t VALUES "+tuples(1, 300, "1, %d, 0")), "Duplicate entry '1-150'")
	db.Expect("SELECT COUNT(*), SUM(n) FROM t WHERE p = 1", "1 7")

	err := db.Fails(1180, "INSERT /*+ SET_VAR(monosql_atomic_statements=off) */ INTO t VALUES "+tuples(1, 300, "1, %d, 0"))
	mentions(t, err, "Duplicate entry '1-150'")
	db.Expect("SELECT COUNT(*), SUM(n) FROM t WHERE p = 1", fmt.Sprint(err.RowsWritten+1, " 7"))
}

func TestTheLastRowOfALargeUpsertWins(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (p INT, id DECIMAL(6, 2), n INT, PRIMARY KEY (p, id))")
	if affected := db.Run("INSERT " + blindly + " INTO t VALUES " + tuples(1, 300, "1, %d, 1") + ", (1, '2.00', 5)"); affected != 301 {
		t.Errorf("affected %d rows, want 301", affected)
	}
	db.Expect("SELECT COUNT(*), SUM(n) FROM t WHERE p = 1", "300 304")
}

func TestALargeInsertFillsInIDsAndColumns(t *testing.T) {
	db := testdb.Open(t, testdb.Scans)
	db.Run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT, twice INT AS (2 * n) STORED, token CHAR(36) DEFAULT (UUID()))")
	conn := db.Connection()
	conn.Run("INSERT INTO t (n) VALUES " + tuples(1, 1200, "%d"))
	conn.Expect("SELECT LAST_INSERT_ID(), SUM(id = n AND twice = 2 * n), COUNT(DISTINCT token) FROM t", "1 1200 1200")
	conn.Run("INSERT /*+ SET_VAR(monosql_upsert_semantic=on) */ INTO t (id, n) VALUES " + tuples(1, 150, "%d, 0") + ", (NULL, 0)")
	conn.Expect("SELECT COUNT(*), SUM(twice = 0) FROM t", "1201 151")
}

func TestALargeInsertIsWrittenOnceThroughFaults(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		synctest.Test(t, func(t *testing.T) {
			server := testdb.Embedded(t).Making(kind)
			db := server.Open()
			db.Run("CREATE TABLE t (id INT PRIMARY KEY, batch INT, KEY (batch))")
			server.Engine.SetFaults(local.Faults{Seed: 1, IndexLag: time.Hour, Throttle: 0.2, Unprocessed: 0.2, InternalError: 0.2})
			db.Network.SetFaults(flaky.Faults{Seed: 1, LostReply: 0.2, Only: flaky.Writes})
			for batch, hint := range []string{"", blindly, "", blindly} {
				if affected := db.Run(fmt.Sprintf("INSERT %s INTO t VALUES %s", hint, tuples(1000*batch, 1000*batch+249, fmt.Sprintf("%%d, %d", batch)))); affected != 250 {
					t.Errorf("affected %d rows, want 250", affected)
				}
				db.Expect(fmt.Sprint("SELECT COUNT(id), MAX(id) - MIN(id) FROM t WHERE batch = ", batch), "250 249")
			}
			server.Engine.SetFaults(local.Faults{})

			// So many rows fill one request.
			fit := byKind(kind, 50, 100)
			db.Network.SetFaults(flaky.Faults{LostRequest: 1, Only: flaky.Writes})
			is(t, db.Fails(1401, "INSERT INTO t VALUES "+tuples(5000, 4999+fit, "%d, 5")), monosql.ErrUnknownOutcome)
			// One that has not reached its commit point is known to have written nothing.
			if _, err := db.Exec("INSERT INTO t VALUES " + tuples(5100, 5299, "%d, 5")); err == nil || errors.Is(err, monosql.ErrUnknownOutcome) {
				t.Errorf("got %v, want a failure for certain", err)
			}
			db.Network.SetFaults(flaky.Faults{LostReply: 1, Only: flaky.Writes})
			if affected := db.Run("INSERT INTO t VALUES " + tuples(6000, 5999+fit, "%d, 6")); affected != int64(fit) {
				t.Errorf("affected %d rows, want %d", affected, fit)
			}
		})
	})
}

func TestALargeInsertReportsARepeatedKeyBeforeALaterRowsFault(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT, twice TINYINT AS (2 * n) STORED)")
	rows := tuples(1, 200, "%d, 0")
	mentions(t, db.Fails(1062, "INSERT INTO t (id, n) VALUES (3, 0), "+rows+", (201, 100)"), "'3'")
	faulty := "INSERT INTO t (id, n) VALUES " + rows + ", (201, 100)"
	mentions(t, db.Fails(1264, faulty), "row 201")
	db.Run("INSERT INTO t (id, n) VALUES (150, 0)")
	mentions(t, db.Fails(1062, faulty), "'150'")
}

func TestAnInsertWarnsOnceOfEachComputedValue(t *testing.T) {
	conn := testdb.Open(t).Connection()
	script(conn.Runner, `CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT CHECK (n >= 0), twice TINYINT AS (2 * n) STORED, part INT AS (1 DIV n) STORED);
		SET sql_mode = 'ERROR_FOR_DIVISION_BY_ZERO'`)
	for _, insert := range []string{
		// It is tried twice, since a key repeats.
		"INSERT " + blindly + " INTO t (id, n) VALUES (1, 100), (2, 0), " + tuples(3, 200, "%d, 1") + ", (3, 2)",
		// Its rows are computed ahead, to read their keys.
		"INSERT IGNORE INTO t (id, n) VALUES (301, 100), (302, 0)",
		// Its rows are checked before they take an id.
		"INSERT INTO t (n) VALUES (100), (0)",
	} {
		conn.Run(insert)
		conn.Expect("SHOW WARNINGS", "Warning 1264 Out of range value for column 'twice' at row 1", "Warning 1365 Division by 0")
	}
}
