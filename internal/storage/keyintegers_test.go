package storage_test

import (
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/test/testdb"
)

func TestALongReadTakesIntegersFromTheSortKey(t *testing.T) {
	db := testdb.Embedded(t).Open(testdb.Scans)
	db.Run("CREATE TABLE t (p INT, signed_part BIGINT, unsigned_part BIGINT UNSIGNED, n INT, PRIMARY KEY (p, signed_part, unsigned_part))")
	rows := []string{"1 -9223372036854775808 0 1", "1 -100 18446744073709551615 2", "1 -7 10000000000000000000 3", "1 0 10 4", "1 1020 99 5", "1 9223372036854775807 101 6"}
	for _, row := range rows {
		db.Run("INSERT INTO t VALUES (" + strings.ReplaceAll(row, " ", ", ") + ")")
	}
	for _, query := range []string{"SELECT * FROM t", "SELECT * FROM t WHERE p = 1"} {
		if sent := db.Record(func() { db.Expect(query, rows...) }).Data(); strings.Contains(sent[0].Body, "signed_part") {
			t.Errorf("%s sent %s", query, sent[0].Body)
		}
	}
}
