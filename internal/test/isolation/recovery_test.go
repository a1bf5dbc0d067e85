package isolation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/cli/iam"
	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/test/testdb"
)

// inEachModeApart runs a test in each mode, with every session in a pool of its own.
func inEachModeApart(t *testing.T, test func(*testing.T, *cluster)) {
	for _, m := range modes {
		t.Run(string(m), func(t *testing.T) { inCluster(t, separatePools, []string{m.parameter()}, test) })
	}
}

func TestADeadHoldersLocksAreBroken(t *testing.T) {
	// A holder that has lived for a minute has a record with a heartbeat, and a new one has none.
	for _, age := range []time.Duration{0, time.Minute} {
		t.Run(age.String(), func(t *testing.T) {
			inEachModeApart(t, func(_ *testing.T, c *cluster) {
				c.createCounter(0)
				victim := c.pool()
				lockRow(victim, 1).Run("SELECT n FROM counters WHERE id = 2 FOR UPDATE")
				time.Sleep(age)
				victim.Network.DieAfter(0)

				survivor := c.pool()
				survivor.Expect("SELECT n FROM counters WHERE id IN (1, 2)", "0")
				survivor.Fails(3572, readCounter+" FOR UPDATE NOWAIT")
				survivor.Run("UPDATE counters SET n = n + 10 WHERE id = 1")
				survivor.Expect("SELECT n FROM counters WHERE id = 2 FOR UPDATE NOWAIT")
				survivor.Run("INSERT INTO counters VALUES (2, 20)")
				survivor.Expect("SELECT n FROM counters WHERE id IN (1, 2) ORDER BY id", "10", "20")
			})
		})
	}
}

func TestAFrozenHolderCannotCommitOnceItsLockIsBroken(t *testing.T) {
	for name, write := range map[string]string{
		"the locked row": "UPDATE counters SET n = n + 1 WHERE id = 1",
		"another row":    "INSERT INTO counters VALUES (2, 0)",
		"many rows":      "INSERT INTO counters VALUES " + testdb.Joined(120, "(2 + %d, 0)", ", "),
	} {
		t.Run(name, func(t *testing.T) {
			inEachModeApart(t, func(_ *testing.T, c *cluster) {
				c.createCounter(0)
				frozen := c.pool()
				holder := frozen.Connection()
				holder.Run("SET " + anySize)
				holder.Run("BEGIN")
				holder.Run(readCounter + " FOR UPDATE")
				holder.Run(write)
				halt := frozen.Network.FreezeAfter(0)

				survivor := c.pool()
				survivor.Run("UPDATE counters SET n = n + 10 WHERE id = 1")
				halt.End()
				holder.Fails(1213, "COMMIT")
				survivor.Expect("SELECT n FROM counters WHERE id IN (1, 2)", "10")
			})
		})
	}
}

func TestAHolderThatFreezesBrieflyCommits(t *testing.T) {
	inEachModeApart(t, func(t *testing.T, c *cluster) {
		c.createCounter(1)
		frozen := c.pool()
		holder := lockRow(frozen, 1)
		time.AfterFunc(time.Second, frozen.Network.FreezeAfter(0).End)
		committed := make(chan error)
		go func() {
			_, err := holder.ExecContext(t.Context(), "COMMIT")
			committed <- err
		}()
		c.pool().Run("UPDATE counters SET n = n * 10 WHERE id = 1")
		must(t, <-committed)
		c.shared.Expect(readCounter, "20")
	})
}

// The large transaction changes the rows 0 to 19, deletes 20 to 39 and inserts 40 to 61. With the unique
// values and the parent's count, that is more than one TransactWriteItems holds.
var (
	largeSetup = []string{
		"CREATE TABLE parent (id INT PRIMARY KEY)",
		"CREATE TABLE t (p INT, id INT, u INT UNIQUE, v INT, PRIMARY KEY (p, id), FOREIGN KEY (p) REFERENCES parent (id))",
		"INSERT INTO parent VALUES (1)",
		"INSERT INTO t VALUES " + testdb.Joined(40, "(1, %[1]d, %[1]d, 0)", ", "),
	}
	largeTransaction = []string{
		"BEGIN",
		"UPDATE t SET v = v + 1 WHERE p = 1 AND id < 20",
		"DELETE FROM t WHERE p = 1 AND id >= 20",
		"INSERT INTO t VALUES " + testdb.Joined(22, "(1, 40 + %[1]d, 40 + %[1]d, 1)", ", "),
	}
	// largeQueries read by range, by count, by key and by unique key.
	largeQueries = []string{
		"SELECT COUNT(*), SUM(id), SUM(v) FROM t WHERE p = 1",
		"SELECT COUNT(*) FROM t WHERE p = 1",
		"SELECT id, v FROM t WHERE p = 1 AND id IN (0, 19, 20, 39, 40, 61) ORDER BY id",
		"SELECT id FROM t WHERE u IN (20, 39, 40, 61) ORDER BY id",
	}
)

// The answers to largeQueries.
const (
	beforeLarge = "40 780 0; 40; 0 0, 19 0, 20 0, 39 0; 20, 39"
	afterLarge  = "42 1301 42; 42; 0 1, 19 1, 40 1, 61 1; 40, 61"
)

// largeCommitted reports whether a pool sees the large transaction, and fails the test if it sees a part.
func largeCommitted(t *testing.T, db *testdb.DB) bool {
	t.Helper()
	var answers []string
	for _, query := range largeQueries {
		answers = append(answers, strings.Join(db.Rows(query), ", "))
	}
	got := strings.Join(answers, "; ")
	if got != beforeLarge && got != afterLarge {
		t.Fatalf("a part of the commit shows:\n   got %s\nbefore %s\n after %s", got, beforeLarge, afterLarge)
	}
	return got == afterLarge
}

// largeCommit is a COMMIT of the large transaction, whose pool stops after some requests.
type largeCommit struct {
	halt   *flaky.Halt
	cancel context.CancelFunc
	result chan error
}

// startLargeCommit returns once the commit has been stopped, or nil if it took no more requests than that.
func startLargeCommit(t *testing.T, c *cluster, owner *testdb.DB, stop func() *flaky.Halt) *largeCommit {
	for _, statement := range largeSetup {
		c.shared.Run(statement)
	}
	conn := owner.Connection()
	for _, statement := range largeTransaction {
		conn.Run(statement)
	}
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	commit := &largeCommit{halt: stop(), cancel: cancel, result: make(chan error, 1)}
	go func() {
		_, err := conn.ExecContext(ctx, "COMMIT")
		commit.result <- err
	}()
	select {
	case <-commit.halt.Reached:
		synctest.Wait()
		return commit
	case <-time.After(time.Second):
		commit.halt.End()
		must(t, <-commit.result)
		return nil
	}
}

// expectTruthful checks that COMMIT's result agrees with what others saw.
func (c *largeCommit) expectTruthful(t *testing.T, committed bool) {
	t.Helper()
	err := <-c.result
	if !errors.Is(err, monosql.ErrUnknownOutcome) && committed != (err == nil) {
		t.Errorf("COMMIT returned %v, and others find that it committed: %v", err, committed)
	}
}

// afterEachRequest runs a test for 0 requests and then a stride more each time, until it reports that the commit needed no more.
// Between them, the runs must see the commit both fail and succeed.
func afterEachRequest(t *testing.T, m mode, stride int, test func(t *testing.T, c *cluster, requests int) (stopped, committed bool)) {
	if testing.Short() {
		stride *= 3
	}
	var outcomes []bool
	for requests, stopped := 0, true; stopped && !t.Failed(); requests += stride {
		inCluster(t, separatePools, []string{m.parameter()}, func(t *testing.T, c *cluster) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("the owner was stopped after %d requests", requests)
				}
			})
			var committed bool
			stopped, committed = test(t, c, requests)
			if stopped {
				outcomes = append(outcomes, committed)
			}
		})
	}
	if !slices.Contains(outcomes, true) || !slices.Contains(outcomes, false) {
		t.Errorf("the commit was not stopped on both sides of its commit point: %v", outcomes)
	}
}

// overwrite changes every row and key that the large transaction touches, and checks the result.
func overwrite(db *testdb.DB, committed bool) {
	db.Run("UPDATE t SET v = v + 100 WHERE p = 1")
	db.Run("INSERT IGNORE INTO t VALUES " + testdb.Joined(62, "(1, %[1]d, %[1]d, 0)", ", "))
	sum := map[bool]int{false: 40 * 100, true: 42 * 101}[committed]
	db.Expect("SELECT COUNT(*), SUM(v) FROM t WHERE p = 1", fmt.Sprint(62, sum))
}

// spilledStride is for a commit in many batches, whose requests are mostly alike.
const spilledStride = 4

func TestALargeCommitIsWholeWhereverItsOwnerDies(t *testing.T) { ownerDies(t, 1) }

func TestASpilledCommitIsWholeWhereverItsOwnerDies(t *testing.T) {
	ownerDies(t, spilledStride, testdb.Spilling)
}

func ownerDies(t *testing.T, stride int, parameters ...string) {
	for _, m := range modes {
		t.Run(string(m), func(t *testing.T) {
			afterEachRequest(t, m, stride, func(t *testing.T, c *cluster, requests int) (stopped, committed bool) {
				// A dead pool's retries only use up the processor, so it has little time for them.
				owner := c.Open(append(parameters, m.parameter(), "retryDeadline=100ms")...)
				commit := startLargeCommit(t, c, owner, func() *flaky.Halt { return owner.Network.DieAfter(requests) })
				if commit == nil {
					return false, true
				}
				commit.cancel()

				reader := c.pool()
				reader.Intercept(testdb.NewPolicy(t, iam.ReadOnly, iam.Scope{Database: c.Database}).Enforce)
				committed = largeCommitted(t, reader)
				commit.expectTruthful(t, committed)
				time.Sleep(time.Minute)
				if largeCommitted(t, reader) != committed {
					t.Error("the outcome changed when the owner's lease ended")
				}
				overwrite(c.pool(), committed)
				return true, committed
			})
		})
	}
}

func TestALargeCommitIsWholeWhereverItsOwnerFreezes(t *testing.T) { ownerFreezes(t, 1) }

func TestASpilledCommitIsWholeWhereverItsOwnerFreezes(t *testing.T) {
	ownerFreezes(t, spilledStride, testdb.Spilling)
}

func ownerFreezes(t *testing.T, stride int, parameters ...string) {
	for _, m := range modes {
		t.Run(string(m), func(t *testing.T) {
			afterEachRequest(t, m, stride, func(t *testing.T, c *cluster, requests int) (stopped, committed bool) {
				owner := c.Open(slices.Concat(c.parameters, parameters)...)
				commit := startLargeCommit(t, c, owner, func() *flaky.Halt { return owner.Network.FreezeAfter(requests) })
				if commit == nil {
					return false, true
				}
				writer := c.pool()
				committed = largeCommitted(t, writer)
				overwrite(writer, committed)
				rows := writer.Rows("SELECT * FROM t WHERE p = 1")

				commit.halt.End()
				commit.expectTruthful(t, committed)
				time.Sleep(time.Minute)
				writer.Expect("SELECT * FROM t WHERE p = 1", rows...)
				return true, committed
			})
		})
	}
}
