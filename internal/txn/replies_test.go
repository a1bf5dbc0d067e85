package txn_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/local/flaky"
	"github.com/monosql/monosql/internal/testdb"
)

func TestLostRepliesFailNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := testdb.Embedded(t).Open(testdb.Scans)
		db.Run("CREATE TABLE plain (id INT PRIMARY KEY, n INT)")
		db.Run("CREATE TABLE owner (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE)")
		db.Run("CREATE TABLE owned (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES owner (code) ON DELETE CASCADE)")
		db.Network.SetFaults(flaky.Faults{Seed: 1, LostReply: 0.1, Only: flaky.Writes})
		conn := db.Connection()
		const rounds = 150
		for i := range rounds {
			for _, statement := range []string{
				"INSERT INTO plain VALUES (?, 1)", "UPDATE plain SET n = n + 1 WHERE id = ?", "UPDATE plain SET n = n * 3 WHERE id = ?",
				"INSERT INTO plain VALUES (?, 0), (-1, 0) ON DUPLICATE KEY UPDATE n = n + 1", "INSERT /*+ SET_VAR(monosql_upsert_semantic=on) */ INTO plain VALUES (-1, ?)",
				"INSERT INTO owner (code) VALUES (?)", "INSERT INTO owned SELECT code, code FROM owner WHERE code = ?", "DELETE FROM owner WHERE code = ?",
			} {
				if conn.Run(statement, i) == 0 {
					t.Fatalf("%s affected no row", statement)
				}
			}
			script(conn.Runner, "BEGIN; UPDATE plain SET n = n + 1 WHERE id = 0; COMMIT; INSERT INTO plain VALUES (-2, 0)")
			if _, err := db.Exec("DELETE FROM plain WHERE id = -2"); err != nil {
				t.Fatal(err)
			}
		}
		db.Expect("SELECT n, COUNT(*) FROM plain WHERE id <> -1 GROUP BY n ORDER BY n", "7 149", "157 1")
		if lost := db.Network.Counts().LostReplies; lost < rounds {
			t.Errorf("only %d replies were lost", lost)
		}
	})
}

func TestWhatALostReplyLeavesUnknown(t *testing.T) {
	db := testdb.Open(t)
	db.Run(counters)
	db.Run("INSERT INTO t (id, n) VALUES (1, 0), (2, 0)")

	db.Network.SetFaults(flaky.Faults{LostReply: 1, Only: flaky.Writes})
	result, err := db.Exec("DELETE FROM t WHERE id = 1")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := result.RowsAffected(); !errors.Is(err, monosql.ErrUnknownOutcome) {
		t.Errorf("RowsAffected gave %v, want an unknown outcome", err)
	}

	// These might still arrive, so they must not be sent again.
	db.Network.SetFaults(flaky.Faults{LostRequest: 1, Only: flaky.Writes})
	for statement, want := range map[string]string{
		"INSERT INTO t (id) VALUES (3)":       "PutItem, GetItem",
		"UPDATE t SET n = n + 1 WHERE id = 2": "UpdateItem, GetItem",
		"DELETE FROM t WHERE id = 2":          "DeleteItem, GetItem",
	} {
		sends(t, db, want, func() { is(t, db.Fails(2013, statement), monosql.ErrUnknownOutcome) })
	}
}
