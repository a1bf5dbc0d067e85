package storage_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/test/testdb"
)

// twoPools returns two pools on a table with the rows 1 and 2.
func twoPools(t *testing.T, parameters ...string) (ours, theirs *testdb.DB) {
	t.Helper()
	return twoPoolsMaking(t, testdb.Consistent, parameters...)
}

func twoPoolsMaking(t *testing.T, kind testdb.IndexKind, parameters ...string) (ours, theirs *testdb.DB) {
	t.Helper()
	server := testdb.New(t).Making(kind)
	ours, theirs = server.Open(append(parameters, testdb.Scans)...), server.Open(testdb.Scans)
	ours.Run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, code INT UNIQUE, KEY (a, b))")
	ours.Run("INSERT INTO t VALUES (1, 10, 10, 1), (2, 20, 20, 2)")
	return ours, theirs
}

func script(r testdb.Runner, statements string) {
	for statement := range strings.SplitSeq(statements, ";") {
		r.Run(statement)
	}
}

func TestRowsPassedOverAreNoItems(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		db := testdb.New(t).Making(kind).Open(testdb.Scans)
		db.Run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY (a))")
		db.Run("INSERT INTO t VALUES " + tuples(1, 300, "%[1]d, 1, %[1]d"))
		conn := begin(db, repeatableRead)
		conn.Expect("SELECT id FROM t WHERE b = 7 ORDER BY id LIMIT 1", "7")
		conn.Expect("SELECT COUNT(*) FROM t WHERE a = 1 AND b < 4", "3")
		conn.Run("UPDATE t SET a = 2 WHERE b = 8")
		conn.Fails(1197, "SELECT SUM(b) FROM t WHERE b > 100")
		conn.Run("COMMIT")
		db.Expect("SELECT id FROM t WHERE a = 2", "8")
	})
}

func TestLaterCommitter(t *testing.T) {
	const conflict = ""
	for _, c := range []struct {
		name, ours, theirs string
		// The rows after our commit at each level, or conflict.
		repeatable, committed string
	}{
		{"write and write", "UPDATE t SET a = 11 WHERE id = 1", "UPDATE t SET a = 12, b = 12 WHERE id = 1", conflict, "1 11 12 1,2 20 20 2"},
		{"read and write", "SELECT a FROM t WHERE id = 1; UPDATE t SET a = 21 WHERE id = 2", "UPDATE t SET b = 0 WHERE id = 1", conflict, "1 10 0 1,2 21 20 2"},
		{"read only", "SELECT a FROM t WHERE id IN (1, 2)", "UPDATE t SET b = 0 WHERE id = 1", conflict, "1 10 0 1,2 20 20 2"},
		{"shared read", "SELECT a FROM t WHERE id = 1 FOR SHARE; UPDATE t SET a = 21 WHERE id = 2", "UPDATE t SET b = 0 WHERE id = 1", conflict, conflict},
		{"deleted", "UPDATE t SET a = 11 WHERE id = 1", "DELETE FROM t WHERE id = 1", conflict, conflict},
		{"deleted and put back", "UPDATE t SET a = 11 WHERE id = 1", "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 10, 10, 1)", conflict, "1 11 10 1,2 20 20 2"},
		{"absent key", "SELECT a FROM t WHERE id = 3; DELETE FROM t WHERE id = 2", "INSERT INTO t (id) VALUES (3)", conflict, "1 10 10 1,3 NULL NULL NULL"},
		{"absent unique value", "SELECT a FROM t WHERE code = 9; DELETE FROM t WHERE id = 2", "UPDATE t SET code = 9 WHERE id = 1", conflict, "1 10 10 9"},
		{"same new key", "INSERT INTO t (id) VALUES (3)", "INSERT INTO t (id) VALUES (3)", conflict, conflict},
		{"same new unique value", "UPDATE t SET code = 9 WHERE id = 1", "UPDATE t SET code = 9 WHERE id = 2", conflict, conflict},
		{"guard moves meanwhile", "UPDATE t SET code = 8 WHERE id = 1", "UPDATE t SET code = 9 WHERE id = 1", conflict, "1 10 10 8,2 20 20 2"},
		{"other rows", "UPDATE t SET a = 11 WHERE id = 1", "UPDATE t SET a = 21 WHERE id = 2", "1 11 10 1,2 21 20 2", "1 11 10 1,2 21 20 2"},
		{"passed over", "SELECT id FROM t WHERE b = 20; DELETE FROM t WHERE id = 2", "UPDATE t SET b = 30 WHERE id = 1", "1 10 30 1", "1 10 30 1"},
		{"made to match", "SELECT id FROM t WHERE b = 20; DELETE FROM t WHERE id = 2", "UPDATE t SET b = 20 WHERE id = 1", conflict, "1 10 20 1"},
		{"increment", "UPDATE t SET a = a + 1 WHERE id = 1", "UPDATE t SET a = a + 1 WHERE id = 1", conflict, conflict},
		{"guarded by another column", "UPDATE t SET a = 11 WHERE id = 1 AND b = 10", "UPDATE t SET b = 0 WHERE id = 1", conflict, conflict},
		{"matched by a scan", "SELECT id FROM t WHERE b = 10; DELETE FROM t WHERE id = 2", "UPDATE t SET b = 0 WHERE id = 1", conflict, "1 10 0 1"},
		{"rejected after a lookup", "SELECT id FROM t WHERE id = 1 AND b = 0; DELETE FROM t WHERE id = 2", "UPDATE t SET b = 0 WHERE id = 1", conflict, "1 10 0 1"},
		{"phantom", "SELECT id FROM t WHERE a = 30; DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (3, 30, 0, 3)", conflict, "1 10 10 1,3 30 0 3"},
	} {
		for level, want := range map[string]string{repeatableRead: c.repeatable, readCommitted: c.committed} {
			t.Run(c.name+"/"+level, func(t *testing.T) {
				ours, theirs := twoPools(t)
				tx := begin(ours, level)
				script(tx.Runner, c.ours)
				script(theirs.Runner, c.theirs)
				const all = "SELECT * FROM t ORDER BY id"
				if want == conflict {
					before := theirs.Rows(all)
					is(t, tx.Fails(1213, "COMMIT"), monosql.ErrConflict)
					theirs.Expect(all, before...)
					return
				}
				tx.Run("COMMIT")
				theirs.Expect(all, strings.Split(want, ",")...)
			})
		}
	}
}

func TestSecondReadGivesTheSameRow(t *testing.T) {
	ours, theirs := twoPools(t)
	repeatable, committed := begin(ours, repeatableRead), begin(ours, readCommitted)
	for _, tx := range []*testdb.Conn{repeatable, committed} {
		tx.Expect("SELECT id FROM t WHERE id IN (1, 3)", "1")
	}
	script(theirs.Runner, "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 10, 0, 1)")
	for _, where := range []string{"id IN (1, 3)", "a = 10", "code = 1", "b < 20"} {
		repeatable.Expect("SELECT id FROM t WHERE "+where, "1")
		committed.Expect("SELECT id FROM t WHERE "+where, "3")
	}
}

func TestOwnWritesOnEveryPath(t *testing.T) {
	for _, level := range []string{repeatableRead, readCommitted} {
		ours, theirs := twoPools(t)
		tx := begin(ours, level)
		script(tx.Runner, "INSERT INTO t VALUES (3, 10, 5, 3), (4, 10, 15, 4); UPDATE t SET a = 10, b = 12, code = 7 WHERE id = 2; DELETE FROM t WHERE id = 1")
		tx.Expect("SELECT id FROM t WHERE id IN (1, 2, 3) ORDER BY id", "2", "3")
		tx.Expect("SELECT id FROM t WHERE a = 10 ORDER BY b", "3", "2", "4")
		tx.Expect("SELECT id FROM t WHERE a IN (10, 20) ORDER BY b DESC LIMIT 2", "4", "2")
		tx.Expect("SELECT id FROM t WHERE code IN (1, 2, 7)", "2")
		tx.Expect("SELECT COUNT(*) FROM t", "3")
		theirs.Expect("SELECT id FROM t ORDER BY id", "1", "2")
		tx.Run("ROLLBACK")
		tx.Expect("SELECT id FROM t ORDER BY id", "1", "2")
	}
}

func TestFailedStatementUndoesOnlyItself(t *testing.T) {
	ours, theirs := twoPools(t)
	tx := begin(ours, repeatableRead)
	tx.Run("INSERT INTO t (id, code) VALUES (3, 3)")
	tx.Fails(1062, "INSERT INTO t (id, code) VALUES (4, 4), (5, 3)")
	script(tx.Runner, "SAVEPOINT s; DELETE FROM t WHERE id = 3; INSERT INTO t (id, code) VALUES (6, 3); ROLLBACK TO s; INSERT INTO t (id, code) VALUES (7, 4); COMMIT")
	theirs.Expect("SELECT id, code FROM t WHERE id > 2 ORDER BY id", "3 3", "7 4")
}

func TestTransactionLimits(t *testing.T) {
	db := testdb.Open(t, testdb.Scans)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, code INT UNIQUE, body MEDIUMTEXT)")

	tx := begin(db, repeatableRead)
	err := tx.Fails(1197, "INSERT INTO t (id) VALUES "+tuples(1, 101, "%d"))
	is(t, err, monosql.ErrTooLarge)
	mentions(t, err, "101 rows written")
	sends(t, db, "", func() { tx.Run("COMMIT") })
	db.Expect("SELECT COUNT(*) FROM t", "0")

	// Only rows count, whatever their guards and their size.
	tx = begin(db, repeatableRead)
	tx.Run("INSERT INTO t (id, code) VALUES " + tuples(1, 88, "%[1]d, %[1]d"))
	tx.Run("INSERT INTO t (id, body) VALUES " + tuples(89, 100, "%d, REPEAT('x', 390000)"))
	tx.Run("COMMIT")
	db.Expect("SELECT COUNT(*), COUNT(code), SUM(LENGTH(body)) FROM t", "100 88 4680000")
	db.Run("DELETE FROM t")

	db.Run("INSERT INTO t (id) VALUES " + tuples(1, 150, "%d"))
	tx = begin(db, repeatableRead)
	mentions(t, tx.Fails(1197, "SELECT SUM(id) FROM t"), "101 rows read")
	tx.Run("DELETE FROM t WHERE id = 1")
	mentions(t, tx.Fails(1197, "SELECT SUM(id) FROM t"), "1 row written, ")
	tx.Expect("SELECT /*+ SET_VAR(monosql_max_transaction_rows=0) */ COUNT(id) FROM t", "149")
	tx.Run("COMMIT")
	begin(db, readCommitted).Expect("SELECT COUNT(id) FROM t", "149")
}

func TestOversizeRowAndKeyWriteNothing(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (a VARCHAR(10), b VARCHAR(700), body MEDIUMTEXT, more MEDIUMTEXT, PRIMARY KEY (a, b))")
	sends(t, db, "", func() {
		mentions(t, db.Fails(1118, "INSERT INTO t VALUES ('a', 'b', '', ''), ('a', 'c', REPEAT('x', 410000), '')"), "400 KB")
		mentions(t, db.Fails(1071, "INSERT INTO t VALUES ('a', REPEAT('é', 600), '', '')"), "1024", "'b'")
	})
	db.Run("INSERT INTO t VALUES ('a', 'b', REPEAT('x', 300000), '')")
	db.Fails(1118, "UPDATE t SET more = ? WHERE a = 'a' AND b = 'b'", strings.Repeat("x", 150_000))
}

func TestSerializableScansToVerifyAGlobalIndex(t *testing.T) {
	ours, theirs := twoPoolsMaking(t, testdb.Global)
	tx := begin(ours, "SERIALIZABLE")
	tx.Expect("SELECT a FROM t WHERE code = 2", "20")
	mentions(t, tx.Fails(1104, "SELECT /*+ SET_VAR(monosql_full_tbl_scan=off) */ id FROM t WHERE a = 10"), "SERIALIZABLE")
	tx.Expect("SELECT id FROM t WHERE a = 10", "1")
	theirs.Run("INSERT INTO t VALUES (3, 10, 0, 3)")
	tx.Fails(1213, "COMMIT")
}

func TestReadOnlyTransaction(t *testing.T) {
	ours, _ := twoPools(t)
	conn := ours.Connection()
	conn.Run("START TRANSACTION READ ONLY")
	conn.Fails(1792, "UPDATE t SET a = 0 WHERE id = 1")
}

func TestOnlyTheLastAttemptLeavesAnythingBehind(t *testing.T) {
	ours, theirs := twoPools(t)
	conn := ours.Connection()
	script(conn.Runner, "SET @i = 0, sql_mode = ''")
	beforeFirst(ours, "TransactWriteItems", func() { theirs.Run("UPDATE t SET a = 50 WHERE id = 2") })
	conn.Run("UPDATE t SET b = (@i := @i + 1), a = a + CONCAT(id, 'x') - id + (SELECT a FROM (SELECT a FROM t WHERE id = 2) AS other) WHERE id IN (1, 2) ORDER BY id")
	conn.Expect("SELECT @@warning_count, @i", "2 2")
	theirs.Expect("SELECT a, b FROM t ORDER BY id", "60 1", "100 2")
}

func TestASavepointUndoesARowThatWasWrittenUnread(t *testing.T) {
	db := testdb.Open(t, "defaults=monosql", "monosql_strongly_consistency=on")
	script(db.Runner, counters+"; INSERT INTO t VALUES (1, 1, 'old')")
	tx := begin(db, repeatableRead)
	script(tx.Runner, "SAVEPOINT a; INSERT INTO t VALUES (1, 2, 'new'), (2, 2, 'new')")
	tx.Expect("SELECT n FROM t WHERE id IN (1, 2)", "2", "2")
	script(tx.Runner, "ROLLBACK TO a; COMMIT")
	db.Expect("SELECT id, n FROM t WHERE id IN (1, 2)", "1 1")
}

func TestConflictsOutsideTransactionsAreUnseen(t *testing.T) {
	ours, theirs := twoPools(t)
	var writers sync.WaitGroup
	for _, db := range []*testdb.DB{ours, theirs, ours, theirs} {
		writers.Go(func() {
			for range 10 {
				for _, statement := range []string{"UPDATE t SET a = a + 1, b = a WHERE id = 1", "UPDATE t SET a = a + 1 WHERE id IN (1, 2)"} {
					if _, err := db.Exec(statement); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	writers.Wait()
	ours.Expect("SELECT a FROM t ORDER BY id", "90", "60")
}

func TestSkippedRowsCountTowardTheLimit(t *testing.T) {
	db := testdb.Open(t)
	insert := "INSERT IGNORE INTO t (id) VALUES " + tuples(1, 101, "%d")
	script(db.Runner, counters+";"+insert)
	tx := begin(db, repeatableRead)
	is(t, tx.Fails(1197, insert), monosql.ErrTooLarge)
	tx.Run("COMMIT")
}

func TestAPessimisticInsertChecksAKeyThatItTookToBeFree(t *testing.T) {
	ours, _ := twoPools(t, pessimistic)
	script(begin(ours, repeatableRead).Runner, `INSERT INTO t VALUES (3, 30, 30, 3);
		INSERT INTO t VALUES (1, 0, 0, 3) ON DUPLICATE KEY UPDATE a = a + 1; COMMIT`)
	ours.Expect("SELECT a FROM t ORDER BY id", "11", "20", "30")
}

func TestAReadThatRunsOutOfMemoryLeavesItsTransactionUsable(t *testing.T) {
	ours, _ := twoPools(t, pessimistic)
	ours.Run("INSERT INTO t (id) VALUES " + tuples(3, 500, "%d"))
	tx := begin(ours, repeatableRead)
	script(tx.Runner, "SET monosql_memory_budget = 100000, monosql_disk_budget = 0; UPDATE t SET a = 1 WHERE id = 1")
	tx.Fails(1038, "SELECT SUM(a) FROM t")
	script(tx.Runner, "UPDATE t SET a = 2 WHERE id = 2; COMMIT")
	ours.Expect("SELECT SUM(a) FROM t", "3")
}

func TestFormat1CopiesAHundredRowsAtOnce(t *testing.T) {
	server := testdb.New(t)
	server.InFormat1()
	db := server.Open(testdb.Scans)
	script(db.Runner, counters+"; CREATE TABLE u LIKE t; INSERT INTO t (id) VALUES "+tuples(1, 100, "%d")+"; INSERT INTO u SELECT * FROM t")
	db.Expect("SELECT COUNT(*) FROM u", "100")
}

func TestGeneratedKeysThatGoUnusedDoNotCountTowardTheLimit(t *testing.T) {
	db := testdb.Open(t)
	insert := "INSERT INTO t (code) VALUES " + tuples(1, 100, "%d") + " ON DUPLICATE KEY UPDATE n = n + 1"
	script(db.Runner, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE, n INT DEFAULT 0);"+insert)
	script(begin(db, repeatableRead).Runner, insert+"; COMMIT")
	db.Expect("SELECT n FROM t WHERE code = 100", "1")
}

func TestAPessimisticUpsertLocksExistingRowsInBatches(t *testing.T) {
	db := testdb.Open(t, pessimistic, "monosql_max_transaction_rows=0")
	rows := " INTO t VALUES " + testdb.Joined(200, "(%d, 1)", ", ")
	script(db.Runner, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT"+rows)
	for _, write := range []string{"INSERT IGNORE" + rows, "REPLACE" + rows, "INSERT" + rows + " ON DUPLICATE KEY UPDATE n = n + 1"} {
		tx := begin(db, repeatableRead)
		if sent := db.Record(func() { tx.Run(write) }); len(sent.Data()) > 20 {
			t.Errorf("%.20s sent %s", write, sent)
		}
		tx.Run("ROLLBACK")
	}
}
