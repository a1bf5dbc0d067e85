package isolation

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/test/testdb"
)

const (
	createNotes = "CREATE TABLE notes (id INT AUTO_INCREMENT PRIMARY KEY, topic INT, words VARCHAR(9), KEY (topic))"
	addNote     = "INSERT INTO notes (topic) VALUES (1)"
	lockTopic   = "SELECT id FROM notes WHERE topic = 1 FOR UPDATE"
)

func withNotes(t *testing.T, layouts []layout, test func(*testing.T, *cluster)) {
	for _, l := range layouts {
		t.Run(string(l), func(t *testing.T) {
			inCluster(t, l, []string{pessimistic.parameter()}, func(t *testing.T, c *cluster) {
				c.shared.Run(createNotes)
				c.shared.Run("INSERT INTO notes (topic) VALUES (0)")
				test(t, c)
			})
		})
	}
}

// beginWith starts a transaction in a new session.
func beginWith(db *testdb.DB, statements ...string) *testdb.Conn {
	conn := db.Connection()
	conn.Run("BEGIN")
	for _, statement := range statements {
		conn.Run(statement)
	}
	return conn
}

func timeOf(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func isForRangeLocks(r testdb.Request) bool {
	key := codec.BookkeepingKey(codec.RangeLocks, 0, 0, nil)[0].Value
	return strings.Contains(r.Body, `"`+base64.StdEncoding.EncodeToString(key.Data))
}

func TestARangeLockLastsAsLongAsItsHolder(t *testing.T) {
	withNotes(t, []layout{separatePools}, func(t *testing.T, c *cluster) {
		victim, inserter := c.pool(), c.pool()
		beginWith(victim, lockTopic)
		time.Sleep(time.Minute)
		inserter.Fails(1205, addNote)

		victim.Network.DieAfter(0)
		if took := timeOf(func() { inserter.Run(addNote) }); took > 3*time.Second {
			t.Errorf("a dead holder held up an insert for %v", took)
		}
		// Its lock is gone for good.
		if sent := inserter.Record(func() { inserter.Run(addNote) }).String(); sent != "UpdateItem, GetItem, TransactWriteItems" {
			t.Errorf("the next insert sent %s", sent)
		}
	})
}

func TestAWaitForARangeGivesWayToADeadlock(t *testing.T) {
	for words, conflicts := range map[string]bool{"'old'": true, "'new'": false} {
		t.Run(words, func(t *testing.T) {
			withNotes(t, layouts, func(_ *testing.T, c *cluster) {
				const lockFirst = "SELECT id FROM notes WHERE id = 1 FOR UPDATE"
				holder, inserter := beginWith(c.pool(), "DELETE FROM notes WHERE topic = 1 AND words = 'old'"), beginWith(c.pool(), lockFirst)
				var running sync.WaitGroup
				running.Go(func() {
					inserter.Run("INSERT INTO notes (topic, words) VALUES (1, " + words + ")")
					inserter.Run("COMMIT")
				})
				synctest.Wait()
				holder.Run(lockFirst)
				running.Wait()
				if conflicts {
					holder.Fails(1213, "COMMIT")
				} else {
					holder.Run("COMMIT")
				}
			})
		})
	}
}

func TestTheHolderOfARangeInsertsIntoItWithoutWaiting(t *testing.T) {
	withNotes(t, layouts, func(t *testing.T, c *cluster) {
		c.shared.Run(addNote)
		first, second := beginWith(c.pool(), lockTopic), beginWith(c.pool())
		var running sync.WaitGroup
		running.Go(func() { second.Expect(lockTopic, "2", "3") })
		synctest.Wait()
		if took := timeOf(func() { first.Run("INSERT INTO notes VALUES (3, 1, '')") }); took > 0 {
			t.Errorf("the insert waited for %v", took)
		}
		first.Run("COMMIT")
		running.Wait()
		second.Run("COMMIT")
	})
}

func TestAnInsertDoesNotStarveBesideARangeThatIsNeverFree(t *testing.T) {
	withNotes(t, layouts, func(t *testing.T, c *cluster) {
		holder, inserted := beginWith(c.pool(), lockTopic), make(chan struct{})
		go func() {
			defer close(inserted)
			c.shared.Run(addNote)
		}()
		for range 4 {
			time.Sleep(time.Second)
			next := beginWith(c.pool(), lockTopic)
			holder.Run("ROLLBACK")
			holder = next
		}
		select {
		case <-inserted:
		default:
			t.Error("the insert is still waiting")
		}
		holder.Run("ROLLBACK")
		<-inserted
	})
}

func TestThrottledRangeLocksAreDoneWithout(t *testing.T) {
	withNotes(t, []layout{onePool}, func(t *testing.T, c *cluster) {
		db := c.shared
		db.Intercept(func(r testdb.Request) *http.Response {
			if !isForRangeLocks(r) {
				return nil
			}
			return testdb.Refusal("ProvisionedThroughputExceededException", "The item is hot")
		})
		took := timeOf(func() {
			holder := beginWith(db, lockTopic)
			db.Run(addNote)
			holder.Fails(1213, "COMMIT")
		})
		if took > 0 {
			t.Errorf("it was held up for %v", took)
		}

		db.Intercept(nil)
		time.Sleep(3 * time.Second)
		holder := beginWith(db, lockTopic)
		db.Fails(1205, addNote)
		holder.Run("COMMIT")
	})
}

func TestAWaitThatWasPutOffFailsNoLaterStatement(t *testing.T) {
	withNotes(t, layouts, func(t *testing.T, c *cluster) {
		const lockFirst = "SELECT id FROM notes WHERE id = 1 FOR UPDATE"
		for _, next := range []string{"DO 0", lockFirst, lockFirst + " NOWAIT"} {
			inserter := beginWith(c.pool(), addNote)
			holder := beginWith(c.pool(), lockTopic)
			if took := timeOf(func() { inserter.Run(next) }); took > 0 && next != lockFirst {
				t.Errorf("%s waited for %v", next, took)
			}
			inserter.Run("COMMIT")
			holder.Fails(1213, "COMMIT")
		}
	})
}

func TestALargeWriteWaitsAtItsCommitForALaterHolder(t *testing.T) {
	withNotes(t, layouts, func(_ *testing.T, c *cluster) {
		inserter := beginWith(c.pool(), "SET "+anySize, "INSERT INTO notes (id, topic) VALUES "+testdb.Joined(120, "(10 + %d, 1)", ", "))
		holder := beginWith(c.pool(), lockTopic)
		var running sync.WaitGroup
		running.Go(func() { inserter.Run("COMMIT") })
		time.Sleep(time.Second)
		holder.Run("COMMIT")
		running.Wait()
	})
}

func TestWhatRangeLocksCost(t *testing.T) {
	withNotes(t, []layout{onePool}, func(t *testing.T, c *cluster) {
		conn := c.shared.Connection()
		for _, step := range []struct {
			statements string
			requests   int64
		}{
			{"UPDATE notes SET words = 'a' WHERE id = 1; DELETE FROM notes WHERE topic = 9", 0},
			{"BEGIN; UPDATE notes SET words = 'b' WHERE id = 1; SELECT * FROM notes WHERE topic = 0; COMMIT", 0},
			{"CREATE TABLE plain (id INT PRIMARY KEY); INSERT INTO plain VALUES (1)", 0},
			{"INSERT INTO notes (topic) VALUES " + testdb.Joined(500, "(1000 + %d)", ", "), 1},
			{fmt.Sprintf("BEGIN; %s; %[1]s; COMMIT", addNote), 1},
			{fmt.Sprintf("BEGIN; %s; %[1]s; COMMIT", lockTopic), 2},
			{fmt.Sprintf("SET %s; %s; BEGIN; %s; COMMIT", optimistic.parameter(), addNote, lockTopic), 0},
		} {
			var requests int64
			for _, r := range c.shared.Record(func() {
				for statement := range strings.SplitSeq(step.statements, "; ") {
					conn.Run(statement)
				}
			}) {
				if isForRangeLocks(r) {
					requests++
				}
			}
			expectCount(t, fmt.Sprintf("requests of %.80s", step.statements), requests, step.requests)
		}
	})
}

func TestAWaitForARangeNamesItsBlocker(t *testing.T) {
	withNotes(t, []layout{onePool}, func(_ *testing.T, c *cluster) {
		holder := beginWith(c.shared, lockTopic)
		var running sync.WaitGroup
		running.Go(func() { c.shared.Run(addNote) })
		synctest.Wait()
		holder.Expect(`SELECT b.object_name, b.thread_id = CONNECTION_ID() FROM performance_schema.data_lock_waits w
			JOIN performance_schema.data_locks b ON b.engine_lock_id = w.blocking_engine_lock_id`, "notes 1")
		holder.Run("COMMIT")
		running.Wait()
	})
}
