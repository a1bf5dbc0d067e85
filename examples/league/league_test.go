package main

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/monosqltest"
)

func TestSeasonsRunWithScansOff(t *testing.T) {
	const want = `Team        P  W  D  L  GD Pts
Rovers      2  1  1  0  +1   4
United      2  1  0  1  +2   3
Wanderers   2  0  2  0  +0   2
Athletic    2  0  1  1  -3   1

1. Ada, 4 points
1. Cai, 4 points
3. Ben, 3 points
`
	db := monosqltest.Open(t)
	for _, season := range []int{2026, 2027, 2026} {
		var out strings.Builder
		if err := run(t.Context(), League{db, season}, &out); err != nil || !strings.HasPrefix(out.String(), want) {
			t.Errorf("season %d: got %v after\n%s", season, err, &out)
		}
	}
	if _, err := db.ExecContext(t.Context(), "DELETE FROM predictions WHERE player = 'Ada'"); !errors.Is(err, monosql.ErrFullScan) {
		t.Errorf("a scan gave %v", err)
	}
}

func TestPredictionsCountUntilKickoff(t *testing.T) {
	ctx, league := t.Context(), League{monosqltest.Open(t), 2026}
	if err := errors.Join(league.CreateTables(ctx), league.AddTeam(ctx, "A"), league.AddTeam(ctx, "B")); err != nil {
		t.Fatal(err)
	}
	kickoff := time.Date(2026, time.May, 1, 20, 0, 0, 0, time.UTC)
	fixture, err := league.Schedule(ctx, "A", "B", kickoff)
	if err != nil {
		t.Fatal(err)
	}
	const players = 16
	var crowd sync.WaitGroup
	for n := range players {
		crowd.Go(func() {
			for _, score := range []Score{{0, 5}, {n, 0}} {
				if err := league.Predict(ctx, fixture, fmt.Sprint("player ", n), score, kickoff.Add(-time.Second)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	crowd.Wait()
	if err := league.Predict(ctx, fixture, "late", Score{3, 0}, kickoff); !errors.Is(err, ErrClosed) {
		t.Errorf("a prediction at kickoff gave %v", err)
	}
	if err := league.RecordResult(ctx, fixture, Score{3, 0}); err != nil {
		t.Fatal(err)
	}
	leaders, err := league.Leaderboard(ctx)
	if err != nil || len(leaders) != players || leaders[0] != (Place{1, "player 3", 3}) || leaders[players-1] != (Place{players, "player 0", 0}) {
		t.Errorf("got %v, %v", leaders, err)
	}
}
