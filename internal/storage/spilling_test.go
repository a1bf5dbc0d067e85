package storage_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/test/testdb"
)

const spilledSchema = `CREATE TABLE teams (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE);
	CREATE TABLE t (id INT PRIMARY KEY, team INT, n INT, code INT UNIQUE, twice INT AS (2 * n), doc JSON, KEY (n),
		FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE u (id INT AUTO_INCREMENT PRIMARY KEY, n TINYINT, label VARCHAR(20) UNIQUE)`

// spilledScript has every kind of write, and reads between them. Some of its statements fail.
var spilledScript = []string{
	"INSERT INTO teams VALUES " + tuples(0, 59, "%[1]d, 'team %[1]d'"),
	"INSERT INTO t (id, team, n, code, doc) VALUES " + tuples(1, 240, "%[1]d, %[1]d %% 60, %[1]d %% 7, %[1]d, '[%[1]d]'"),
	"UPDATE t SET n = n + 1, code = -code",
	"SELECT id, twice, doc FROM t WHERE n = 3 ORDER BY id",
	"SAVEPOINT a",
	"UPDATE t SET id = id + 1000, team = (team + 1) % 60, n = n + 10",
	"SELECT COUNT(*) FROM t WHERE n = 3",
	"UPDATE t SET code = IF(id = 1230, 1001, id) ORDER BY id",
	"SELECT id, n FROM t WHERE code IN (-5, -230, 1001) ORDER BY id",
	"ROLLBACK TO a",
	"SELECT id FROM t WHERE n = 3 ORDER BY id DESC LIMIT 5",
	"INSERT IGNORE INTO u (n, label) SELECT id, CONCAT('l', id % 200) FROM t ORDER BY id",
	"SHOW WARNINGS",
	"INSERT INTO u (n, label) SELECT n, CONCAT('l', id % 50) FROM t ORDER BY id ON DUPLICATE KEY UPDATE n = t.n",
	"UPDATE teams JOIN t ON t.team = teams.id SET teams.name = CONCAT(teams.name, '!'), t.n = t.n + 1",
	"UPDATE t SET team = IF(id % 1000 = 235, 99, 0) ORDER BY id",
	"UPDATE teams SET id = id + 100 WHERE id % 2 = 0",
	"REPLACE INTO t (id, team, n, code) SELECT id + 1, team, 0, code FROM t WHERE id > 100 ORDER BY id",
	"DELETE FROM teams WHERE id < 40",
	"DELETE FROM u WHERE id % 3 > 0",
}

// transcript runs spilledScript, and returns what came of each statement and what the tables hold in the end.
func transcript(t *testing.T, inTransaction bool, parameters ...string) (lines []string) {
	conn := testdb.Embedded(t).Open(append(parameters, testdb.Scans, "monosql_max_transaction_rows=0")...).Connection()
	script(conn.Runner, spilledSchema)
	if inTransaction {
		conn.Run("BEGIN")
	}
	for _, statement := range append(slices.Clone(spilledScript), "COMMIT", "SELECT * FROM teams ORDER BY id", "SELECT * FROM t ORDER BY id", "SELECT * FROM u ORDER BY id") {
		var outcome any
		if strings.HasPrefix(statement, "SELECT") || strings.HasPrefix(statement, "SHOW") {
			outcome = conn.Rows(statement)
		} else if result, err := conn.ExecContext(t.Context(), statement); err != nil {
			outcome = err
		} else {
			outcome, _ = result.RowsAffected()
		}
		lines = append(lines, fmt.Sprintf("%.60s: %v", statement, outcome))
	}
	return lines
}

func TestSpillingChangesNoWrite(t *testing.T) {
	for _, mode := range []string{"monosql_transaction_mode=optimistic", pessimistic} {
		for _, inTransaction := range []bool{false, true} {
			t.Run(fmt.Sprint(mode, " ", inTransaction), func(t *testing.T) {
				want := transcript(t, inTransaction, mode)
				for i, got := range transcript(t, inTransaction, mode, testdb.Spilling) {
					if got != want[i] {
						t.Errorf(" got %.500s\nwant %.500s", got, want[i])
					}
				}
			})
		}
	}
}

// manyRows is twoProcesses with 400 rows, which the first pool cannot hold in memory.
func manyRows(t *testing.T, parameters ...string) (small, other *testdb.DB) {
	_, other = twoProcesses(t)
	other.Run("INSERT INTO t VALUES " + tuples(3, 400, "%d, 0"))
	time.Sleep(time.Minute)
	return other.Server.Open(append(parameters, testdb.Scans, testdb.Spilling, "monosql_max_transaction_rows=0")...), other
}

// expectNoFileIn can tell only on Linux, since a temporary file has no name.
func expectNoFileIn(t *testing.T, directory string) {
	t.Helper()
	synctest.Wait()
	if runtime.GOOS != "linux" {
		return
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, directory) {
			t.Errorf("%s is still open", path)
		}
	}
}

func TestAWriteWithTooLittleRoomLeavesNothing(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	for _, ending := range []struct {
		name       string
		statements []string
	}{{"alone", nil}, {"in a transaction", []string{"BEGIN", "COMMIT"}}} {
		inBubble(t, ending.name, func(t *testing.T) {
			db, other := manyRows(t, pessimistic)
			var outcomes []uint16
			// The disk fills up at one stage after another, from the read to the commit.
			for disk := 0; !slices.Contains(outcomes, 0); disk += 24 << 10 {
				conn := db.Connection()
				conn.Run("SET monosql_disk_budget = ?", disk)
				var err error
				for _, statement := range slices.Insert(slices.Clone(ending.statements), len(ending.statements)/2, "UPDATE t SET n = n + 1") {
					if _, failure := conn.ExecContext(t.Context(), statement); err == nil {
						err = failure
					}
				}
				if err != nil && testdb.Number(err) != 1038 && testdb.Number(err) != 1114 {
					t.Fatal(err)
				}
				outcomes = append(outcomes, testdb.Number(err))
				other.Expect("SELECT SUM(n) FROM t", pick(err == nil, "400", "0"))
				expectNothingLeft(t, db)
				expectNoFileIn(t, directory)
			}
			if outcomes[0] != 1038 || !slices.Contains(outcomes, 1114) {
				t.Errorf("the errors were %v", outcomes)
			}
		})
	}
}

func TestAFullDiskFailsOnlyItsStatement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := manyRows(t, "monosql_disk_budget=20000", pessimistic)
		tx := begin(db, repeatableRead)
		tx.Run("UPDATE t SET n = 7 WHERE id IN (1, 2)")
		tx.Fails(1114, "UPDATE t SET n = n + 1")
		script(tx.Runner, "UPDATE t SET n = n + 1 WHERE id = 2; COMMIT")
		other.Expect("SELECT id, n FROM t WHERE n > 0 ORDER BY id", "1 7", "2 8")
	})
}

func TestSpilledLocksHoldUpOthers(t *testing.T) {
	for _, end := range []string{"COMMIT", "ROLLBACK"} {
		inBubble(t, end, func(t *testing.T) {
			db, other := manyRows(t, pessimistic)
			tx := begin(db, repeatableRead)
			tx.Run("UPDATE t SET n = 1")
			db.Fails(3572, lockRow+" NOWAIT", 9)
			// The first waiter claims a key whose lock the transaction has yet to raise.
			waiters := []<-chan error{
				started(t.Context(), db, "UPDATE t SET n = n + 10 WHERE id = 5"), started(t.Context(), other, "UPDATE t SET n = n + 10 WHERE id = 6"),
			}
			time.Sleep(time.Second)
			other.Expect("SELECT SUM(n) FROM t", "0")
			tx.Run(end)
			for _, done := range waiters {
				succeeds(t, done)
			}
			other.Expect("SELECT SUM(n) FROM t", pick(end == "COMMIT", "420", "20"))
			expectNothingLeft(t, db)
		})
	}
}

func TestASpilledInsertWaitsForARange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := manyRows(t, pessimistic)
		other.Run("CREATE TABLE u (p INT, id INT, PRIMARY KEY (p, id))")
		holder := begin(db, repeatableRead)
		holder.Expect("SELECT id FROM u WHERE p = 1 FOR UPDATE")
		done := started(t.Context(), db, "INSERT INTO u VALUES "+tuples(1, 300, "%d, 0"))
		time.Sleep(time.Second)
		other.Expect("SELECT COUNT(*) FROM u", "0")
		holder.Run("COMMIT")
		succeeds(t, done)
		other.Expect("SELECT COUNT(*) FROM u", "300")
	})
}

// beforeItsLocks runs work once, just before a pool first writes to t.
func beforeItsLocks(db *testdb.DB, work func()) {
	var once sync.Once
	db.Intercept(func(r testdb.Request) *http.Response {
		if flaky.Writes(r.Operation) {
			once.Do(work)
		}
		return nil
	})
}

func TestASpilledWriteMeetsAnothersChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := manyRows(t)
		beforeItsLocks(db, func() { other.Run("UPDATE t SET n = 100 WHERE id = 390") })
		db.Run("UPDATE t SET n = n + 1")
		other.Expect("SELECT SUM(n) FROM t", "500")

		for _, statement := range []string{"UPDATE t SET n = n + 1", "INSERT INTO t SELECT id + 1000, n FROM t"} {
			tx := begin(db, repeatableRead)
			tx.Run(statement)
			other.Run("UPDATE t SET n = n + 1 WHERE id = 200")
			tx.Fails(1213, "COMMIT")
		}
		other.Expect("SELECT COUNT(*), SUM(n) FROM t", "400 502")

		db.Fails(1062, "INSERT INTO t SELECT IF(id = 399, 1, id + 1000), n FROM t ORDER BY id")
		expectNothingLeft(t, db)
	})
}

func TestCascadesSpillBetweenTheirParents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := manyRows(t)
		other.Run("CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE)")
		other.Run("INSERT INTO child VALUES " + tuples(1, 600, "%[1]d, 1 + %[1]d %% 10"))
		db.Run("DELETE FROM t WHERE id < 10")
		other.Expect("SELECT parent, COUNT(*) FROM child GROUP BY parent", "10 60")
	})
}

func TestASpilledCommitNeedsItsParents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := manyRows(t)
		other.Run("CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (id))")
		tx := begin(db, readCommitted)
		tx.Run("INSERT INTO child VALUES " + tuples(1, 200, "%[1]d, %[1]d"))
		other.Run("DELETE FROM t WHERE id = 3")
		tx.Fails(1213, "COMMIT")
		other.Expect("SELECT COUNT(*) FROM child", "0")
		expectNothingLeft(t, db)
	})
}

func TestAWriteThatFitsInMemoryNeedsNoDisk(t *testing.T) {
	db := testdb.Open(t, testdb.Scans, "monosql_memory_budget=2500000")
	script(db.Runner, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES "+tuples(1, 1000, "%d, 0"))
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	db.Run("UPDATE t SET n = n + 1")
	db.Expect("SELECT SUM(n) FROM t", "1000")
}
