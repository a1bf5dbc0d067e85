package shop_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/test/bench/shop"
	"github.com/monosql/monosql/internal/test/testdb"
)

// A transaction neither sends filters nor copies tables, so it judges the queries that do. The benchmark has MySQL judge them.
func TestReportsAnswerAsInATransaction(t *testing.T) {
	server := testdb.Embedded(t)
	server.Unchecked = true
	db := server.Open("defaults=mysql", "parseTime=false")
	if err := shop.Load(t.Context(), db.DB, shop.LeastLines); err != nil {
		t.Fatal(err)
	}
	judge := db.Connection()
	judge.Run("START TRANSACTION READ ONLY")
	for _, report := range shop.Reports {
		got, want := db.Rows(report.SQL), judge.Rows(report.SQL)
		if len(want) == 0 || strings.HasSuffix(want[0], "NULL") || !slices.Equal(got, want) {
			t.Errorf("%s:\n got %.300q\nwant %.300q", report.Name, got, want)
		}
	}
	judge.Run("ROLLBACK")
}
