package storage_test

import (
	"fmt"
	"testing"

	"github.com/monosql/monosql/internal/test/testdb"
)

func TestAFilterKeepsTheItemsThatALogHasReplaced(t *testing.T) {
	beforeAndAfterCommitPoint(t, func(t *testing.T, committed bool) {
		mortal, survivor := mortalAndSurvivor(t)
		dieInCommit(t, mortal, mixedChange(mortal), "COMMIT", committed)
		reader := survivor.Server.Open(testdb.Scans, "monosql_strongly_consistency=off")
		for n, want := range pick(committed, []string{"0", "121"}, []string{"2", "0"}) {
			reader.Expect(fmt.Sprint("SELECT COUNT(*) FROM t WHERE n = ", n), want)
		}
	})
}

func TestAFilteredScanLearnsTheSizeOfTheWholeTable(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans, "monosql_strongly_consistency=off")
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	db.Run("INSERT INTO t VALUES " + tuples(1, 6000, "%d, 0"))
	scan := func() { db.Expect("SELECT id FROM t WHERE n = 1") }
	scan()
	if sent := db.Record(scan).String(); sent != "4 Scan" {
		t.Errorf("the second scan sent %s", sent)
	}
}
