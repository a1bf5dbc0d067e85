package sqlgen

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/test/casetest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestDifferential")
	seeds     = flag.Uint64("seeds", 3, "how many seeds TestDifferential runs")
	effort    = flag.Int("effort", 60, "how many replays may go into shortening one difference")
)

const scriptLength = 250

// TestDifferential prints each difference between monosql and MySQL as a case file.
func TestDifferential(t *testing.T) {
	needMySQL(t)
	// Under defaults=mysql a primary key has an index too.
	t.Run("mysql", func(t *testing.T) { differ(t, casetest.Folding, "defaults=mysql", casetest.Ask) })
	t.Run("binary", func(t *testing.T) { differ(t, casetest.Binary, "monosql_full_tbl_scan=on", casetest.Ask) })
	t.Run("spilling", func(t *testing.T) { differ(t, casetest.Folding, "defaults=mysql", casetest.AskSpilling) })
	for _, collation := range []string{casetest.Folding, casetest.Binary} {
		t.Run("filtering "+collation, func(t *testing.T) { differ(t, collation, "monosql_full_tbl_scan=on", casetest.AskFiltering) })
	}
}

func differ(t *testing.T, collation, parameter string, ask casetest.Asker) {
	open := func(ctx context.Context) (Subject, error) { return openMonosql(ctx, collation, parameter) }
	judge := Judge{Collation: collation, Open: open, Ask: ask, Effort: *effort}
	var tally Tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		known := len(tally.Differences)
		if err := judge.Run(t.Context(), fmt.Sprint("seed ", seed), Script(seed, scriptLength, collation), &tally); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
		for _, difference := range tally.Differences[known:] {
			t.Errorf("\n%s", difference)
		}
	}
	t.Log(&tally)
	for _, reason := range slices.Sorted(maps.Keys(tally.Refused)) {
		t.Logf("%d refused: %s", tally.Refused[reason], reason)
	}
	for _, fault := range slices.Sorted(maps.Keys(tally.Excused)) {
		t.Logf("%d excused: %s", tally.Excused[fault], fault)
	}
	if tally.Same < int(*seeds)*scriptLength*9/10 {
		t.Error("too few statements were compared")
	}
}

// openMonosql returns a database on an engine of its own, whose bookkeeping is checked when it closes.
func openMonosql(ctx context.Context, collation, parameter string) (Subject, error) {
	pool, err := sql.Open("monosql", "monosql://local/"+rand.Text()+"?parseTime=false&collation="+collation+"&"+parameter)
	if err != nil {
		return Subject{}, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return Subject{}, errors.Join(err, pool.Close())
	}
	return Subject{conn, func() error {
		report, err := monosql.Check(ctx, pool, monosql.CheckOptions{})
		if len(report.Problems) > 0 {
			err = fmt.Errorf("the check found %v", report.Problems)
		}
		return errors.Join(err, conn.Close(), pool.Close())
	}}, nil
}
