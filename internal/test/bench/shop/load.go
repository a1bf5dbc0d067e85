// Package shop is the benchmark's reports: the tables of a made-up shop, seeded rows for them, and queries that read most of those rows.
package shop

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// LeastLines is the smallest size at which every report has rows.
const LeastLines = 5000

// table says how to make one table. Its rows count from 0.
type table struct {
	name, definition string
	rows             int
	row              func(i int) []any
}

const (
	zones, towns   = 6, 60
	linesPerBasket = 5
	depots, aisles = 2, 20
)

var (
	kinds    = []string{"tool", "toy", "food", "book", "lamp", "seed", "paint", "cloth"}
	channels = []string{"web", "phone", "shop", "mail"}
	words    = []string{"amber", "brass", "cedar", "dusk", "elm", "fern", "gale", "heath", "iris", "jade", "kelp", "loam", "moss"}
	opening  = time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
)

// tablesOf returns the tables of a shop that has sold some lines. They have a partition for each row, for each few rows, or for half of them all.
func tablesOf(lines int) []table {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The rows must be the same each time.
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	phrase := func(n int) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = pick(words)
		}
		return strings.Join(picked, " ")
	}
	money := func(most int) string { return fmt.Sprintf("%d.%02d", random.IntN(most), random.IntN(100)) }
	makers, products, buyers, baskets := lines/100, lines/10, lines/20, lines/linesPerBasket
	placed := func(basket int) time.Time {
		return opening.Add(time.Duration(basket) * (3 * 365 * 24 * time.Hour / time.Duration(baskets)))
	}
	return []table{
		{"zones", "id INT PRIMARY KEY, name VARCHAR(20) NOT NULL", zones, func(i int) []any { return []any{i, words[i]} }},
		{"towns", "id INT PRIMARY KEY, zone_id INT NOT NULL, name VARCHAR(20) NOT NULL", towns, func(i int) []any {
			return []any{i, i % zones, fmt.Sprint("town ", i)}
		}},
		{"makers", "id INT PRIMARY KEY, town_id INT NOT NULL, name VARCHAR(40) NOT NULL, note VARCHAR(100)", makers, func(i int) []any {
			return []any{i, random.IntN(towns), fmt.Sprint("maker ", i), phrase(8)}
		}},
		{"products", "id INT PRIMARY KEY, maker_id INT NOT NULL, name VARCHAR(40) NOT NULL, kind VARCHAR(10) NOT NULL, price DECIMAL(8,2) NOT NULL, note VARCHAR(100)", products, func(i int) []any {
			return []any{i, random.IntN(makers), phrase(3), pick(kinds), money(200), phrase(10)}
		}},
		{"buyers", "id INT PRIMARY KEY, town_id INT NOT NULL, name VARCHAR(40) NOT NULL, credit DECIMAL(10,2) NOT NULL, note VARCHAR(200)", buyers, func(i int) []any {
			return []any{i, random.IntN(towns), fmt.Sprint("buyer ", i), money(5000), phrase(20)}
		}},
		{"baskets", "id INT PRIMARY KEY, buyer_id INT NOT NULL, placed DATETIME NOT NULL, channel VARCHAR(10) NOT NULL, KEY (buyer_id)", baskets, func(i int) []any {
			return []any{i, random.IntN(buyers * 9 / 10), placed(i).Format(time.DateTime), pick(channels)}
		}},
		{"sales", "basket_id INT, line INT, product_id INT NOT NULL, quantity INT NOT NULL, amount DECIMAL(8,2) NOT NULL, shipped DATETIME, PRIMARY KEY (basket_id, line)", baskets * linesPerBasket, func(i int) []any {
			shipped := sql.NullString{String: placed(i/linesPerBasket).AddDate(0, 0, random.IntN(20)).Format(time.DateTime), Valid: random.IntN(10) > 0}
			return []any{i / linesPerBasket, i % linesPerBasket, random.IntN(products), 1 + random.IntN(20), money(1000), shipped}
		}},
		{"stock", "depot INT, aisle INT, product_id INT, units INT NOT NULL, note VARCHAR(100), PRIMARY KEY (depot, aisle, product_id)", depots * products, func(i int) []any {
			return []any{i % depots, i / depots % aisles, i / depots, random.IntN(300), phrase(10)}
		}},
	}
}

// Load creates and fills the tables. The largest has so many lines of sales.
func Load(ctx context.Context, db *sql.DB, lines int) error {
	for _, t := range tablesOf(lines) {
		if err := t.load(ctx, db); err != nil {
			return fmt.Errorf("loading %s: %w", t.name, err)
		}
	}
	return nil
}

func (t table) load(ctx context.Context, db *sql.DB) error {
	const statementRows = 5000
	_, err := db.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, t.definition))
	for first := 0; first < t.rows && err == nil; first += statementRows {
		rows := min(statementRows, t.rows-first)
		var args []any
		for i := range rows {
			args = append(args, t.row(first+i)...)
		}
		tuple := ",(?" + strings.Repeat(",?", len(args)/rows-1) + ")"
		_, err = db.ExecContext(ctx, "INSERT INTO "+t.name+" VALUES "+strings.Repeat(tuple, rows)[1:], args...) //nolint:gosec // The name is ours.
	}
	if err == nil {
		_, err = Ask(ctx, db, "ANALYZE TABLE "+t.name) // MySQL plans badly without it.
	}
	return err
}
