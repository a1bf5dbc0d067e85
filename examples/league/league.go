package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/monosql/monosql"
)

//go:embed schema.sql
var schema string

// ErrClosed refuses a prediction for a match that has begun.
var ErrClosed = errors.New("predictions are closed")

// League is one season's fixtures and predictions.
type League struct {
	DB     *sql.DB
	Season int
}

// Score is a result, or a prediction of one.
type Score struct{ Home, Away int }

// CreateTables creates those that are missing.
func (l League) CreateTables(ctx context.Context) error {
	for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(schema), ";"), ";") {
		if _, err := l.DB.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// AddTeam adds a team, unless it is known from another season.
func (l League) AddTeam(ctx context.Context, name string) error {
	_, err := l.DB.ExecContext(ctx, "INSERT INTO teams (name) VALUES (?) ON DUPLICATE KEY UPDATE name = name", name)
	return err
}

// Schedule adds a fixture between two teams, and returns its id.
func (l League) Schedule(ctx context.Context, home, away string, kickoff time.Time) (int64, error) {
	result, err := l.DB.ExecContext(ctx, `
		INSERT INTO fixtures (season, kickoff, home_id, away_id)
		VALUES (?, ?, (SELECT id FROM teams WHERE name = ?), (SELECT id FROM teams WHERE name = ?))`,
		l.Season, kickoff, home, away)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// Predict records or changes a player's prediction. If the fixture changes
// between the read and the commit, Transact looks at it again.
func (l League) Predict(ctx context.Context, fixture int64, player string, score Score, now time.Time) error {
	return monosql.Transact(ctx, l.DB, nil, func(tx *sql.Tx) error {
		var open bool
		err := tx.QueryRowContext(ctx, "SELECT kickoff > ? AND home_goals IS NULL FROM fixtures WHERE id = ?", now, fixture).Scan(&open)
		if err != nil {
			return err
		}
		if !open {
			return ErrClosed
		}
		_, err = tx.ExecContext(ctx, "REPLACE INTO predictions VALUES (?, ?, ?, ?)", fixture, player, score.Home, score.Away)
		return err
	})
}

// RecordResult sets or corrects a fixture's score, with one UpdateItem.
func (l League) RecordResult(ctx context.Context, fixture int64, score Score) error {
	_, err := l.DB.ExecContext(ctx, "UPDATE fixtures SET home_goals = ?, away_goals = ? WHERE id = ?", score.Home, score.Away, fixture)
	return err
}

// Standing is a line of the league table.
type Standing struct {
	Team                                         string
	Played, Won, Drawn, Lost, Difference, Points int
}

// Table ranks the teams that have played. The index on season finds the fixtures, and their ids the teams.
func (l League) Table(ctx context.Context) ([]Standing, error) {
	rows, err := l.DB.QueryContext(ctx, `
		WITH results AS (
			SELECT home_id, away_id, CAST(home_goals AS SIGNED) - CAST(away_goals AS SIGNED) AS margin
			FROM fixtures WHERE season = ? AND home_goals IS NOT NULL
		), sides AS (
			SELECT home_id AS team_id, margin FROM results UNION ALL SELECT away_id, -margin FROM results
		)
		SELECT t.name, COUNT(*), SUM(margin > 0), SUM(margin = 0), SUM(margin < 0),
			SUM(margin) AS difference, SUM(3 * (margin > 0) + (margin = 0)) AS points
		FROM sides JOIN teams t ON t.id = sides.team_id
		GROUP BY t.id ORDER BY points DESC, difference DESC, t.name`, l.Season)
	return collect(rows, err, func(s *Standing) error {
		return rows.Scan(&s.Team, &s.Played, &s.Won, &s.Drawn, &s.Lost, &s.Difference, &s.Points)
	})
}

// Place is a line of the leaderboard.
type Place struct {
	Rank   int
	Player string
	Points int
}

// Leaderboard gives 3 points for an exact score, and 1 for the right winner or a draw.
func (l League) Leaderboard(ctx context.Context) ([]Place, error) {
	rows, err := l.DB.QueryContext(ctx, `
		WITH totals AS (
			SELECT p.player, SUM(CASE
				WHEN (p.home_goals, p.away_goals) = (f.home_goals, f.away_goals) THEN 3
				WHEN (p.home_goals > p.away_goals) = (f.home_goals > f.away_goals)
					AND (p.home_goals < p.away_goals) = (f.home_goals < f.away_goals) THEN 1
				ELSE 0 END) AS points
			FROM fixtures f JOIN predictions p ON p.fixture_id = f.id
			WHERE f.season = ? AND f.home_goals IS NOT NULL
			GROUP BY p.player
		)
		SELECT RANK() OVER (ORDER BY points DESC), player, points FROM totals ORDER BY points DESC, player`, l.Season)
	return collect(rows, err, func(p *Place) error { return rows.Scan(&p.Rank, &p.Player, &p.Points) })
}

// collect reads the rows of a query, unless that failed.
func collect[T any](rows *sql.Rows, queryErr error, scan func(*T) error) (all []T, _ error) {
	if queryErr != nil {
		return nil, queryErr
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := scan(&item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}
