package isolation

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/monosql/monosql/internal/test/testdb"
)

// InnoDB has such transactions take turns, since each scan locks the whole table. Here they overlap, and meet each other's locks.
func TestScansForDifferentRowsDoNotDeadlock(t *testing.T) {
	for _, rows := range []int{2, 120} {
		t.Run(fmt.Sprint(rows, " rows"), func(t *testing.T) { inEachLayout(t, scanning, replaceOwnRows(rows)) })
	}
	// The pool's table of locks no longer has those that have spilled.
	t.Run("spilled", func(t *testing.T) { inCluster(t, onePool, append(scanning, testdb.Spilling), replaceOwnRows(120)) })
}

var scanning = []string{pessimistic.parameter(), testdb.Scans, anySize}

func replaceOwnRows(rows int) func(*testing.T, *cluster) {
	const rounds = 3
	return func(t *testing.T, c *cluster) {
		c.shared.Run("CREATE TABLE access (id INT AUTO_INCREMENT PRIMARY KEY, repo INT, mode INT)")
		p := program{cluster: c, t: t, level: sql.LevelRepeatableRead, transact: once}
		p.repeat(rounds, func(tx *transaction, repo int) bool {
			tx.exec("DELETE FROM access WHERE repo = ?", repo)
			tx.exec("INSERT INTO access (repo, mode) VALUES " + testdb.Joined(rows, fmt.Sprint("(", repo, ", %d)"), ", "))
			return tx.exec("UPDATE access SET mode = -1 WHERE repo = ?", repo) > 0
		})
		c.shared.Expect("SELECT COUNT(*), COUNT(DISTINCT repo), MAX(mode) FROM access", fmt.Sprint(workers*rows, workers, -1))
	}
}

// Each transaction passes over the others' locked rows, which they then change to match.
func TestAScanThatGivesWayStillSeesOneWinner(t *testing.T) {
	inEachLayout(t, []string{pessimistic.parameter(), testdb.Scans}, func(t *testing.T, c *cluster) {
		c.shared.Run("CREATE TABLE members (id INT PRIMARY KEY, leads BOOL)")
		c.shared.Run("INSERT INTO members VALUES " + testdb.Joined(workers, "(%d, FALSE)", ", "))
		p := program{cluster: c, t: t, level: sql.LevelRepeatableRead, transact: withRetries}
		elected := p.repeat(1, func(tx *transaction, id int) bool {
			tx.number(fmt.Sprint("SELECT id FROM members WHERE id = ", id, " FOR UPDATE"))
			return tx.number("SELECT COUNT(*) FROM members WHERE leads FOR UPDATE") == 0 &&
				tx.exec("UPDATE members SET leads = TRUE WHERE id = ?", id) == 1
		})
		expectCount(t, "leaders", elected, 1)
		c.shared.Expect("SELECT SUM(leads) FROM members", "1")
	})
}
