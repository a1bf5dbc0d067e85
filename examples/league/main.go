// League is a football prediction league on monosql. Every query reaches its
// rows by a key, so it runs with full scans off, as they are by default.
//
//	go run ./examples/league [-dsn monosql://us-east-1/league] [-season 2026]
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/monosql/monosql"
)

func main() {
	dsn := flag.String("dsn", "monosql://local/league", "database to use")
	season := flag.Int("season", 2026, "season to play, unless it has been played")
	flag.Parse()
	db, err := sql.Open("monosql", *dsn)
	if err == nil {
		err = errors.Join(run(context.Background(), League{db, *season}, os.Stdout), db.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// matches are a short season, with what each player expects.
var matches = []struct {
	home, away  string
	result      Score
	predictions map[string]Score
}{
	{"Rovers", "United", Score{2, 1}, map[string]Score{"Ada": {2, 1}, "Ben": {1, 0}, "Cai": {0, 0}}},
	{"Athletic", "Wanderers", Score{0, 0}, map[string]Score{"Ada": {1, 1}, "Ben": {0, 2}, "Cai": {0, 0}}},
	{"United", "Athletic", Score{3, 0}, map[string]Score{"Ada": {0, 1}, "Ben": {2, 0}, "Cai": {1, 0}}},
	{"Wanderers", "Rovers", Score{1, 1}, map[string]Score{"Ada": {0, 2}, "Ben": {2, 2}}},
}

func run(ctx context.Context, league League, out io.Writer) error {
	if err := league.CreateTables(ctx); err != nil {
		return err
	}
	played, err := league.Table(ctx)
	if err == nil && len(played) == 0 {
		err = play(ctx, league)
	}
	if err != nil {
		return err
	}
	return report(ctx, league, out)
}

func play(ctx context.Context, league League) error {
	for week, match := range matches {
		if err := errors.Join(league.AddTeam(ctx, match.home), league.AddTeam(ctx, match.away)); err != nil {
			return err
		}
		kickoff := time.Date(league.Season, time.August, 1+7*week, 15, 0, 0, 0, time.UTC)
		fixture, err := league.Schedule(ctx, match.home, match.away, kickoff)
		if err != nil {
			return err
		}
		for player, score := range match.predictions {
			if err := league.Predict(ctx, fixture, player, score, kickoff.Add(-time.Hour)); err != nil {
				return err
			}
		}
		if err := league.RecordResult(ctx, fixture, match.result); err != nil {
			return err
		}
	}
	return nil
}

func report(ctx context.Context, league League, out io.Writer) error {
	ctx, meter := monosql.WithMeter(ctx)
	table, err := league.Table(ctx)
	if err != nil {
		return err
	}
	leaders, err := league.Leaderboard(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Team        P  W  D  L  GD Pts")
	for _, s := range table {
		fmt.Fprintf(out, "%-10s %2d %2d %2d %2d %+3d %3d\n", s.Team, s.Played, s.Won, s.Drawn, s.Lost, s.Difference, s.Points)
	}
	fmt.Fprintln(out)
	for _, p := range leaders {
		fmt.Fprintf(out, "%d. %s, %d points\n", p.Rank, p.Player, p.Points)
	}
	cost := meter.Cost()
	_, err = fmt.Fprintf(out, "\nBoth took %d requests and %.1f read units.\n", cost.Requests, cost.ReadUnits)
	return err
}
