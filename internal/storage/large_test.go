package storage_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/cli/iam"
	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/ddl"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/test/testdb"
)

func allItems(t *testing.T, db *testdb.DB, table string) (items []map[string]types.AttributeValue) {
	t.Helper()
	pages := dynamodb.NewScanPaginator(db.Server.Client, &dynamodb.ScanInput{TableName: &table, ConsistentRead: new(true)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, page.Items...)
	}
	return items
}

// atCommitPoint runs work once, just before a pool sends the request that commits a large transaction.
func atCommitPoint(db *testdb.DB, work func()) {
	var reached atomic.Bool
	db.Intercept(func(r testdb.Request) *http.Response {
		if isCommitPoint(r) && !reached.Swap(true) {
			work()
		}
		return nil
	})
}

func isCommitPoint(r testdb.Request) bool {
	return r.Operation == "UpdateItem" && strings.Contains(r.Body, `"committed"`)
}

// shortRetries spares a test the many attempts of a pool that has died.
const shortRetries = "retryDeadline=20ms"

// mortalAndSurvivor is twoProcesses for a test in which the first dies.
func mortalAndSurvivor(t *testing.T, parameters ...string) (mortal, survivor *testdb.DB) {
	_, survivor = twoProcesses(t)
	return survivor.Server.Open(append(parameters, testdb.Scans, shortRetries)...), survivor
}

// inMemoryAndSpilled runs a test with the parameter for each budget.
func inMemoryAndSpilled(t *testing.T, test func(t *testing.T, budget string)) {
	t.Run("in memory", func(t *testing.T) { test(t, "monosql_disk_budget=0") })
	t.Run("spilled", func(t *testing.T) { test(t, testdb.Spilling) })
}

// dieInCommit has a pool die in a large statement, just before its commit point or just after.
func dieInCommit(t *testing.T, db *testdb.DB, q testdb.Querier, statement string, committed bool) {
	t.Helper()
	halts := make(chan *flaky.Halt, 1)
	atCommitPoint(db, func() { halts <- db.Network.DieAfter(pick(committed, 1, 0)) })
	done := started(t.Context(), q, statement)
	select {
	case halt := <-halts:
		<-halt.Reached
		t.Cleanup(func() { <-done })
	case err := <-done:
		t.Fatalf("%.40s ended before its commit point: %v", statement, err)
	}
}

// beforeAndAfterCommitPoint runs a test for a process that dies on either side of its commit point.
func beforeAndAfterCommitPoint(t *testing.T, test func(t *testing.T, committed bool)) {
	inBubble(t, "uncommitted", func(t *testing.T) { test(t, false) })
	inBubble(t, "committed", func(t *testing.T) { test(t, true) })
}

// pick returns what is to be expected of a commit.
func pick[T any](committed bool, whole, nothing T) T {
	if committed {
		return whole
	}
	return nothing
}

// mixedChange begins a transaction that updates row 1, deletes row 2 and inserts rows 3 to 122.
func mixedChange(db *testdb.DB) *testdb.Conn {
	tx := begin(db, repeatableRead)
	tx.Run("SET monosql_max_transaction_rows = 1000")
	tx.Run("UPDATE t SET n = 1 WHERE id = 1")
	tx.Run("DELETE FROM t WHERE id = 2")
	tx.Run("INSERT INTO t VALUES " + tuples(3, 122, "%d, 1"))
	return tx
}

// expectMixedChange reads by every path, and expects all of a mixedChange or nothing.
func expectMixedChange(r testdb.Runner, committed bool) {
	r.Expect("SELECT COUNT(*) FROM t", pick(committed, "121", "2"))
	r.Expect("SELECT SUM(n) FROM t", pick(committed, "121", "0"))
	r.Expect("SELECT id, n FROM t WHERE id IN (1, 2, 3) ORDER BY id", pick(committed, []string{"1 1", "3 1"}, []string{"1 0", "2 0"})...)
	r.Expect("SELECT id FROM t WHERE id = 2", pick(committed, nil, []string{"2"})...)
	r.Expect("SELECT id FROM t WHERE id = 122", pick(committed, []string{"122"}, nil)...)
}

// atEveryRequest runs a test with 0, 1, 2 and so on, until it reports that its work had no more requests than that.
func atEveryRequest(t *testing.T, test func(t *testing.T, requests int) (reached bool)) {
	requests := 0
	for reached := true; reached && !t.Failed(); requests++ {
		inBubble(t, fmt.Sprint(requests), func(t *testing.T) { reached = test(t, requests) })
	}
	if requests < 10 {
		t.Errorf("only %d requests were tried", requests)
	}
}

func TestCrashAtEveryRequestOfALargeCommit(t *testing.T) { inMemoryAndSpilled(t, crashAtEveryRequest) }

func crashAtEveryRequest(t *testing.T, budget string) {
	atEveryRequest(t, func(t *testing.T, requests int) bool {
		dead, db := mortalAndSurvivor(t, budget)
		tx := mixedChange(dead)
		halt := dead.Network.DieAfter(requests)
		done := started(t.Context(), tx, "COMMIT")
		select {
		case <-halt.Reached:
		default:
			succeeds(t, done)
			expectNothingLeft(t, db)
			return false
		}
		committed := db.Rows("SELECT n FROM t WHERE id = 1")[0] == "1"
		expectMixedChange(db.Runner, committed)

		db.Run("INSERT INTO t VALUES " + tuples(1, 122, "%d, 0") + " ON DUPLICATE KEY UPDATE n = n + 10")
		db.Expect("SELECT COUNT(*), SUM(n) FROM t", pick(committed, "122 1331", "122 20"))
		if err := <-done; err == nil && !committed || err != nil && committed && testdb.Number(err) != 1401 {
			t.Errorf("committed is %t, and the commit returned %v", committed, err)
		}
		if locks, pieces := lockedItems(t, db, "test.t"), bookkeepingOfKind(t, db, 'w'); locks > 0 || pieces > 0 && !committed {
			t.Errorf("%d locks and %d pieces of the log are left", locks, pieces)
		}
		return true
	})
}

func TestCancellationAtEveryRequestOfALargeStatement(t *testing.T) {
	inMemoryAndSpilled(t, cancelAtEveryRequest)
}

func cancelAtEveryRequest(t *testing.T, budget string) {
	atEveryRequest(t, func(t *testing.T, requests int) bool {
		db, _ := twoProcesses(t, budget)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var sent atomic.Int64
		db.Intercept(func(testdb.Request) *http.Response {
			if sent.Add(1) == int64(requests)+1 {
				cancel()
			}
			return nil
		})
		_, err := db.ExecContext(ctx, "INSERT INTO t VALUES "+tuples(3, 122, "%d, 1"))
		time.Sleep(time.Second)
		reached := ctx.Err() != nil
		if err != nil {
			is(t, err, context.Canceled)
		}
		db.Expect("SELECT SUM(n) FROM t", pick(err == nil, "120", "0"))
		if locks, pieces := lockedItems(t, db, "test.t"), bookkeepingOfKind(t, db, 'w'); locks+pieces > 0 {
			t.Errorf("%d locks and %d pieces of the log are left", locks, pieces)
		}
		return reached
	})
}

func TestLargeCommitsThroughABadNetwork(t *testing.T) {
	inMemoryAndSpilled(t, commitThroughABadNetwork)
}

func commitThroughABadNetwork(t *testing.T, budget string) {
	synctest.Test(t, func(t *testing.T) {
		first, second := twoProcesses(t, budget)
		first.Run("INSERT INTO t VALUES " + tuples(3, 110, "%d, 0"))
		var (
			running sync.WaitGroup
			commits atomic.Int64
		)
		for i, db := range []*testdb.DB{first, second} {
			db.Network.SetFaults(flaky.Faults{Seed: uint64(i), LostRequest: 0.05, LostReply: 0.05, Late: 0.05, LateBy: time.Second})
			running.Go(func() {
				for range 4 {
					if _, err := db.Exec("UPDATE t SET n = n + 1"); err == nil {
						commits.Add(1)
					} else if testdb.Number(err) != 1213 {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
		if first.Expect("SELECT n, COUNT(*) FROM t GROUP BY n", fmt.Sprint(commits.Load(), " 110")); commits.Load() < 4 {
			t.Errorf("only %d of 8 statements committed", commits.Load())
		}
	})
}

func TestLateCommitRequestFindsTheRecordAborted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := twoProcesses(t)
		tx := mixedChange(db)
		var late testdb.Request
		db.Intercept(func(r testdb.Request) *http.Response {
			if !isCommitPoint(r) {
				return nil
			}
			late = r
			return testdb.ServerError(http.StatusGatewayTimeout)
		})
		if _, err := tx.ExecContext(t.Context(), "COMMIT"); err == nil || testdb.Number(err) == 1401 {
			t.Errorf("got %v, want a certain failure", err)
		}
		deliver(t, db.Server, late)
		expectMixedChange(other.Runner, false)
		if records := bookkeepingOfKind(t, db, 't'); records != 1 {
			t.Errorf("%d records are left, want the aborted one", records)
		}
	})
}

func TestReadOnlyRoleReadsBesideADeadOwner(t *testing.T) {
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		dead, db := mortalAndSurvivor(t)
		dieInCommit(t, dead, mixedChange(dead), "COMMIT", committed)
		db.Intercept(testdb.NewPolicy(t, iam.ReadOnly, iam.Scope{Database: "test"}).Enforce)
		// Once the owner has expired, the pool tries one time to finish its commit, which no read waits for.
		var sent testdb.Requests
		for range 3 {
			sent = db.Record(func() {
				takes(t, 0, 0, func() {
					expectMixedChange(db.Runner, committed)
					tx := begin(db, repeatableRead)
					tx.Expect("SELECT n FROM t WHERE id IN (1, 2, 3)", pick(committed, []string{"1", "1"}, []string{"0", "0"})...)
					tx.Run("COMMIT")
				})
				time.Sleep(2 * lockLease)
			})
		}
		if slices.ContainsFunc(sent, func(r testdb.Request) bool { return flaky.Writes(r.Operation) }) {
			t.Errorf("sent %s", sent)
		}
		tx := begin(db, "SERIALIZABLE")
		tx.Run("SET monosql_max_transaction_rows = 1000")
		expectMixedChange(tx.Runner, committed)
		tx.Run("COMMIT")
	})
}

func TestCountBesidePlaceholders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := twoProcesses(t)
		counted := func(want string) testdb.Requests {
			return other.Record(func() { other.Expect("SELECT COUNT(*) FROM t", want) }).Data()
		}
		if sent := counted("2"); len(sent) != 1 || !strings.Contains(sent[0].Body, `"COUNT"`) {
			t.Errorf("with no lock, sent %s", sent)
		}
		holder := holding(db, 1, 3, 4)
		counted("2")
		holder.Run("ROLLBACK")
	})
}

func TestLoggedLockKeepsTimeToLiveAway(t *testing.T) {
	const extend = "UPDATE t SET until = NOW() + INTERVAL 1 DAY"
	open := func(t *testing.T) (owner, db *testdb.DB) {
		server := testdb.Embedded(t)
		owner, db = server.Open(testdb.Scans, shortRetries), server.Open(testdb.Scans)
		db.Run(`CREATE TABLE t (id INT PRIMARY KEY, until TIMESTAMP NULL) SECONDARY_ENGINE_ATTRIBUTE='{"expiry": "until"}'`)
		db.Run("INSERT INTO t VALUES " + tuples(1, 120, "%d, NOW() + INTERVAL 1 MINUTE"))
		return owner, db
	}
	sweep := func(t *testing.T, db *testdb.DB) int {
		if err := db.Server.Engine.DeleteExpired(time.Now()); err != nil {
			t.Fatal(err)
		}
		return len(allItems(t, db, "test.t"))
	}
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		dead, db := open(t)
		dieInCommit(t, dead, dead, extend, committed)
		time.Sleep(2 * time.Minute)
		if left := sweep(t, db); left != 120 {
			t.Errorf("time to live left %d of the locked items", left)
		}
		db.Expect("SELECT COUNT(*) FROM t", pick(committed, "120", "0"))
		// The check settles the locks, after which the rows expire as they should.
		if _, err := monosql.Check(t.Context(), db.DB, monosql.CheckOptions{Repair: true}); err != nil {
			t.Fatal(err)
		}
		if left := sweep(t, db); left != pick(committed, 120, 0) {
			t.Errorf("time to live left %d items", left)
		}
	})
}

func TestSchemaChangesWaitForACommitThatHasConfirmedItsLease(t *testing.T) {
	testdb.WithEachIndexKind(t, func(t *testing.T, kind testdb.IndexKind) {
		for _, c := range []struct {
			change, query, want string
			number              uint16
		}{
			{"ALTER TABLE t ADD UNIQUE (code)", "SELECT id FROM t WHERE code = 100", "100", 0},
			{"ALTER TABLE t ADD UNIQUE (n)", "SELECT COUNT(*) FROM t", "120", 1062},
			{"ALTER TABLE t ADD CHECK (n = 0)", "SELECT COUNT(*) FROM t", "120", 3819},
			{"ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t (id)", "SELECT COUNT(*) FROM t", "120", 1452},
			{"TRUNCATE t", "SELECT COUNT(*) FROM t", "0", 0},
		} {
			inBubble(t, c.change, func(t *testing.T) {
				server := testdb.Leased(t).Making(kind)
				// The owner's locks outlast the schema lease, which the schema change waits out.
				owner, db := server.Open("lease=10s"), server.Open(testdb.Scans, "lease=10s")
				db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT, code INT)")
				var (
					late    testdb.Request
					reached = make(chan struct{})
					resume  = make(chan struct{})
				)
				owner.Intercept(func(r testdb.Request) *http.Response {
					if !isCommitPoint(r) {
						return nil
					}
					if late.Operation == "" {
						late = r
						close(reached)
						<-resume
						deliver(t, server, late)
					}
					return nil
				})
				inserted := started(t.Context(), owner, "INSERT INTO t VALUES "+tuples(1, 120, "%[1]d, 500, %[1]d"))
				<-reached
				changed := started(t.Context(), db, c.change)
				time.Sleep(25 * time.Second)
				close(resume)
				succeeds(t, inserted)
				if err := <-changed; testdb.Number(err) != c.number || c.number == 0 && err != nil {
					t.Errorf("got %v, want error %d", err, c.number)
				}
				db.Expect(c.query, c.want)
			})
		}
	})
}

func TestJobsSettleADeadOwnersLocks(t *testing.T) {
	for name, job := range map[string]func(*testdb.DB) error{
		"backfill": func(db *testdb.DB) error {
			_, err := db.Exec("ALTER TABLE t ADD UNIQUE (n, id)")
			return err
		},
		"truncate": func(db *testdb.DB) error {
			_, err := db.Exec("TRUNCATE t")
			return err
		},
		"repair": func(db *testdb.DB) error {
			report, err := monosql.Check(context.Background(), db.DB, monosql.CheckOptions{Repair: true})
			if len(report.Problems) > 0 {
				return fmt.Errorf("found %v", report.Problems)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
				dead, db := mortalAndSurvivor(t)
				dieInCommit(t, dead, mixedChange(dead), "COMMIT", committed)
				time.Sleep(time.Minute)
				if err := job(db); err != nil {
					t.Fatal(err)
				}
				if name == "truncate" {
					db.Expect("SELECT id FROM t")
				} else {
					expectMixedChange(db.Runner, committed)
				}
				if locks := lockedItems(t, db, "test.t"); locks > 0 {
					t.Errorf("%d locks are left", locks)
				}
			})
		})
	}
}

func TestRestoreStripsLocksAndPlaceholders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, other := twoProcesses(t)
		db.Run(`ALTER TABLE t SECONDARY_ENGINE_ATTRIBUTE='{"recoveryDays": 1}'`)
		var then time.Time
		atCommitPoint(db, func() {
			time.Sleep(time.Second)
			then = time.Now()
			time.Sleep(time.Second)
		})
		mixedChange(db).Run("COMMIT")
		restored, err := other.Session().Restore(t.Context(), ddl.Restored{Table: "t", At: then})
		if err != nil || restored.Locks != 122 {
			t.Fatalf("stripped %d locks: %v", restored.Locks, err)
		}
		expectMixedChange(other.Runner, false)
		if items, locks := allItems(t, db, restored.Physical), lockedItems(t, db, restored.Physical); len(items) != 2 || locks > 0 {
			t.Errorf("the copy has %d items and %d locks", len(items), locks)
		}
		if bookkeepingOfKind(t, db, 't') > 0 {
			t.Error("the copy's locks were broken as if they had an owner")
		}
	})
}

func TestLargeCommitAddsToACountWithShards(t *testing.T) {
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		_, db := twoProcesses(t)
		dead := db.Server.Open("retryDeadline=5s")
		db.Run("CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (id))")
		db.Server.Engine.SetFaults(local.Faults{TransactionTime: 10 * time.Millisecond})
		addChildren := func(first int, pools ...*testdb.DB) {
			var running sync.WaitGroup
			for i := range 40 {
				running.Go(func() { pools[i%len(pools)].Run("INSERT INTO child VALUES (?, 1)", first+i) })
			}
			running.Wait()
		}
		addChildren(0, dead, db)
		if items := bookkeepingOfKind(t, db, 'r'); items != 33 {
			t.Fatalf("the count has %d items, want a head and 32 shards", items)
		}
		dead.Run("INSERT INTO child VALUES " + tuples(100, 219, "%d, 1"))
		dieInCommit(t, dead, dead, "INSERT INTO child VALUES "+tuples(300, 419, "%d, 1"), committed)
		addChildren(40, db)
		db.Fails(1451, "DELETE FROM t WHERE id = 1")
		if deleted := db.Run("DELETE FROM child"); deleted != pick[int64](committed, 320, 200) {
			t.Errorf("deleted %d children", deleted)
		}
		db.Run("DELETE FROM t WHERE id = 1")
	})
}

func TestChildFindsNoParentWhoseDeletionIsCommitted(t *testing.T) {
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		dead, db := mortalAndSurvivor(t)
		db.Run("CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (id))")
		dieInCommit(t, dead, mixedChange(dead), "COMMIT", committed)
		for parent, exists := range map[int]bool{2: !committed, 3: committed} {
			if _, err := db.Exec("INSERT INTO child VALUES (?, ?)", parent, parent); testdb.Number(err) != pick[uint16](exists, 0, 1452) {
				t.Errorf("a child of %d: %v", parent, err)
			}
		}
	})
}

// The layers above take a nil item in a rejection for one that is absent.
func TestFailedVerificationGivesTheWholeItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := twoProcesses(t)
		items := kv.New(store.New(db.Server.Client, store.Config{}), kv.Config{})
		defer items.Close()
		table := &kv.Table{Name: "test.t", Key: []string{"id"}, Home: "test.monosql-state", Versioned: true, Lockable: true}
		ref := table.RefOf(attr.Item{{Name: "id", Value: attr.N("1")}})
		_, err := items.Commit(t.Context(), kv.Options{}, kv.Commit{Writes: []kv.Write{{Ref: ref, Condition: kv.Unchanged(ref.Key, nil)}}})
		if rejection, rejected := errors.AsType[*store.RejectionError](err); !rejected || !rejection.Failed[0].Get("n").Equal(attr.N("0")) {
			t.Errorf("got %#v, want a rejection with the row", err)
		}
	})
}

func TestLogInSeveralPieces(t *testing.T) {
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		server := testdb.Embedded(t)
		dead, db := server.Open(testdb.Scans, shortRetries), server.Open(testdb.Scans)
		db.Run("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMBLOB)")
		// Random bytes do not compress, and each row is larger than a piece.
		body := make([]byte, 409_000)
		rand.Read(body)
		tx := begin(dead, repeatableRead)
		for id := range 11 {
			tx.Run("INSERT INTO t VALUES (?, ?)", id, body)
		}
		dieInCommit(t, dead, tx, "COMMIT", committed)
		if !slices.ContainsFunc(allItems(t, db, "test.monosql-state"), func(item map[string]types.AttributeValue) bool {
			pieces, ok := item["pieces"].(*types.AttributeValueMemberN)
			return ok && pieces.Value != "1"
		}) {
			t.Fatal("no bucket has several pieces")
		}
		if got := db.Rows("SELECT COUNT(*) FROM t WHERE body = ?", body); got[0] != pick(committed, "11", "0") {
			t.Errorf("read %s whole rows", got)
		}
		// A writer that meets one lock finishes the whole log, or deletes it.
		time.Sleep(time.Minute)
		db.Run("INSERT INTO t VALUES (0, '') ON DUPLICATE KEY UPDATE body = ''")
		synctest.Wait()
		if locks, pieces := lockedItems(t, db, "test.t"), bookkeepingOfKind(t, db, 'w'); pieces > 0 || committed && locks > 0 {
			t.Errorf("%d locks and %d pieces of the log are left", locks, pieces)
		}
		if got := db.Rows("SELECT COUNT(*) FROM t WHERE body = ?", body); got[0] != pick(committed, "10", "0") {
			t.Errorf("%s whole rows were applied", got)
		}
	})
}

func TestFailedLargeStatementLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := twoProcesses(t)
		db.Fails(1062, "INSERT INTO t VALUES "+tuples(3, 1001, "%d, 1")+", (1, 1)")
		db.Expect("SELECT COUNT(*), SUM(n) FROM t", "2 0")
		expectNothingLeft(t, db)
	})
}

func TestPriceOfALargeInsert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 5000
		server := testdb.Like(t, local.LikeAWS())
		server.Unchecked = true
		db := server.Open(testdb.Scans, "lease=5s")
		db.Run("CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(200))")
		before := server.Engine.Billed()
		db.Run("INSERT INTO t VALUES " + tuples(1, rows, "%[1]d, CONCAT(SHA2(%[1]d, 256), SHA2(-%[1]d, 256))"))
		if units := (server.Engine.Billed().WriteUnits - before.WriteUnits) / rows; units > 2.5 {
			t.Errorf("spent %.2f write units a row, want at most 2.5", units)
		} else {
			t.Logf("%.2f write units a row", units)
		}
		db.Expect("SELECT COUNT(*) FROM t", fmt.Sprint(rows))
		expectNothingLeft(t, db)
	})
}
