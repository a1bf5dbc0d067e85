package storage_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/test/testdb"
)

const inParts = "monosql_atomic_statements=off"

// beforeFirst runs work once, just before the pool's first request of an operation.
func beforeFirst(db *testdb.DB, operation string, work func()) {
	var once sync.Once
	db.Intercept(func(r testdb.Request) *http.Response {
		if r.Operation == operation && !r.OnCatalog() {
			once.Do(work)
		}
		return nil
	})
}

func TestOnlyTheFailedPartRunsAgain(t *testing.T) {
	server := testdb.New(t)
	ours, theirs := server.Open(inParts), server.Open()
	ours.Run("CREATE TABLE t (p INT, id INT, n INT, PRIMARY KEY (p, id))")
	ours.Run("INSERT INTO t VALUES " + tuples(1, 300, "1, %d, 0"))
	beforeFirst(ours, "PutItem", func() {
		theirs.Run("UPDATE t SET n = 5 WHERE p = 1 AND id = 150")
		theirs.Run("UPDATE t SET n = 100 WHERE p = 1 AND id = 151")
	})
	costs(t, ours, "Query, 301 PutItem", 299, "UPDATE t SET n = n + 1 WHERE p = 1 AND n < 10")
	ours.Expect("SELECT n, COUNT(*) FROM t WHERE p = 1 GROUP BY n ORDER BY n", "1 298", "6 1", "100 1")
}

func TestLargeInsertResumesAfterAConflict(t *testing.T) {
	server := testdb.New(t)
	ours, theirs := server.Open(inParts), server.Open()
	ours.Run("CREATE TABLE t (p INT, id INT, n INT, PRIMARY KEY (p, id))")
	beforeFirst(ours, "BatchExecuteStatement", func() { theirs.Run("INSERT INTO t VALUES (1, 150, 10)") })
	if affected := ours.Run("INSERT INTO t VALUES " + tuples(1, 300, "1, %d, 1") + " ON DUPLICATE KEY UPDATE n = n + 1"); affected != 301 {
		t.Errorf("affected %d rows, want 301", affected)
	}
	ours.Expect("SELECT n, COUNT(*) FROM t WHERE p = 1 GROUP BY n ORDER BY n", "1 299", "11 1")
}

func TestLargeStatementIsValidatedFirst(t *testing.T) {
	db := testdb.Open(t)
	db.Run("CREATE TABLE t (p INT, id INT, code INT UNIQUE, n TINYINT, PRIMARY KEY (p, id))")
	db.Run("INSERT INTO t VALUES (0, 0, 290, 0)")
	db.Fails(1062, "INSERT INTO t VALUES "+tuples(1, 300, "1, %[1]d, %[1]d, 0"))
	db.Fails(1264, "INSERT INTO t VALUES "+tuples(1, 200, "1, %[1]d, NULL, %[1]d"))
	db.Expect("SELECT COUNT(*) FROM t WHERE p = 1", "0")

	// Each row takes the value or the key that the one before gave up.
	db.Run("INSERT INTO t VALUES " + tuples(1, 200, "1, %[1]d, %[1]d, 0"))
	db.Fails(1062, "UPDATE t SET code = code + 1 WHERE p = 1 ORDER BY id")
	db.Run("UPDATE t SET code = code + 1, id = id + 1 WHERE p = 1 ORDER BY id DESC")
	db.Expect("SELECT COUNT(*), MIN(id), MAX(code), SUM(id = code) FROM t WHERE p = 1", "200 2 201 200")
}

func TestInsertsInPartsShareRequestsAndOutliveServerErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := testdb.Embedded(t)
		db := server.Open(inParts)
		db.Run("CREATE TABLE t (p INT, id INT, PRIMARY KEY (p, id))")
		db.Run("INSERT INTO t VALUES (0, 1), (0, 2)")
		ctx, meter := monosql.WithMeter(t.Context())
		if _, err := db.ExecContext(ctx, "INSERT INTO t VALUES "+tuples(1, 250, "1, %d")); err != nil {
			t.Fatal(err)
		}
		if cost := meter.Cost(); cost.Requests != 10 || cost.WriteUnits != 250 {
			t.Errorf("cost %+v, want 10 requests and 250 write units", cost)
		}
		server.Engine.SetFaults(local.Faults{Seed: 1, InternalError: 0.1})
		if affected := db.Run("INSERT INTO t VALUES " + tuples(1, 1000, "2, %d")); affected != 1000 {
			t.Errorf("affected %d rows, want 1000", affected)
		}
		db.Expect("SELECT COUNT(*) FROM t WHERE p = 2", "1000")
	})
}

func TestPartialWriteCountsItsRows(t *testing.T) {
	db := testdb.Open(t, inParts)
	db.Run("CREATE TABLE t (p INT, id INT, PRIMARY KEY (p, id))")
	var sent atomic.Int32
	db.Intercept(func(r testdb.Request) *http.Response {
		if r.Operation == "PutItem" || r.Operation == "BatchExecuteStatement" && sent.Add(1) > 9 {
			return testdb.Refusal("AccessDeniedException", "no more")
		}
		return nil
	})
	err := db.Fails(1180, "INSERT INTO t VALUES "+tuples(1, 300, "1, %d"))
	is(t, err, monosql.ErrPartialWrite)
	db.Expect("SELECT COUNT(*) FROM t WHERE p = 1", "200")
	if err.RowsWritten != 200 {
		t.Errorf("says that %d rows were written, want 200", err.RowsWritten)
	}
}

func TestRowsSortedLongAfterTheirRead(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	db.Run("INSERT INTO t VALUES " + tuples(1, 12_000, "%[1]d, %[1]d"))
	if affected := db.Run("UPDATE t SET n = -n ORDER BY n DESC LIMIT 150"); affected != 150 {
		t.Errorf("affected %d rows, want 150", affected)
	}
	// The second scan knows the table's size, and is split from the start.
	for range 2 {
		db.Expect("SELECT COUNT(DISTINCT id), COUNT(id), SUM(n < 0), MIN(n) FROM t", "12000 12000 150 -12000")
	}
	db.Fails(1038, "UPDATE /*+ SET_VAR(monosql_memory_budget=1000000) SET_VAR(monosql_disk_budget=0) */ t SET n = 0")
}

const family = `CREATE TABLE parent (id INT PRIMARY KEY);
	CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
	INSERT INTO parent VALUES (1)`

func TestLargeCascades(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		db := testdb.New(t).Making(kind).Open(testdb.Scans)
		script(db.Runner, family)
		db.Run("INSERT INTO child VALUES " + tuples(1, 250, "%d, 1"))
		db.Run("UPDATE parent SET id = 2 WHERE id = 1")
		db.Expect("SELECT parent, COUNT(*) FROM child GROUP BY parent", "2 250")
		for _, level := range []string{repeatableRead, readCommitted} {
			is(t, begin(db, level).Fails(1197, "DELETE FROM parent WHERE id = 2"), monosql.ErrTooLarge)
		}

		var sent atomic.Int32
		db.Intercept(func(r testdb.Request) *http.Response {
			if r.Operation == "PutItem" && sent.Add(1) == 1 {
				return testdb.Refusal("AccessDeniedException", "no more")
			}
			return nil
		})
		if _, err := db.Exec("DELETE FROM parent WHERE id = 2"); err == nil {
			t.Error("the refused statement succeeded")
		}
		db.Expect("SELECT (SELECT COUNT(*) FROM parent), COUNT(*) FROM child", "1 250")
		if affected := db.Run("DELETE FROM parent WHERE id = 2"); affected != 1 {
			t.Errorf("affected %d rows, want 1", affected)
		}
		db.Expect("SELECT (SELECT COUNT(*) FROM parent), COUNT(*) FROM child", "0 0")
	})
}

func TestCascadeTakesAChildThatArrivesMeanwhile(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		server := testdb.New(t).Making(kind)
		ours, theirs := server.Open(testdb.Scans), server.Open()
		script(ours.Runner, family)
		for children, firstWrite := range map[int]string{2: "TransactWriteItems", 250: "UpdateItem"} {
			ours.Run("INSERT IGNORE INTO parent VALUES (1)")
			ours.Run("INSERT INTO child VALUES " + tuples(1, children, "%d, 1"))
			beforeFirst(ours, firstWrite, func() { theirs.Run("INSERT INTO child VALUES (0, 1)") })
			ours.Run("DELETE FROM parent WHERE id = 1")
			ours.Expect("SELECT COUNT(*) FROM child", "0")
			theirs.Fails(1452, "INSERT INTO child VALUES (0, 1)")
		}
	})
}

func TestACascadeGoesRoundALargeCycle(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		db := testdb.New(t).Making(kind).Open(testdb.Scans)
		db.Run("CREATE TABLE t (id INT PRIMARY KEY, next INT, FOREIGN KEY (next) REFERENCES t (id) ON DELETE CASCADE)")
		script(db.Runner, "INSERT INTO t VALUES (1, NULL), (2, 1); UPDATE t SET next = 2 WHERE id = 1")
		db.Run("INSERT INTO t VALUES " + tuples(3, 150, "%d, 2"))
		db.Run("DELETE FROM t WHERE id = 1")
		db.Expect("SELECT COUNT(*) FROM t", "0")
	})
}
