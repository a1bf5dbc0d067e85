package shop

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
)

// Report is a query whose rows have one right order.
type Report struct{ Name, SQL string }

// Reports has one of each shape that reports commonly have.
var Reports = []Report{
	{"Totals by group", `SELECT line, COUNT(*), SUM(quantity), SUM(amount), AVG(amount) FROM sales
		WHERE shipped IS NOT NULL GROUP BY line ORDER BY line`},
	{"A narrow filter", `SELECT COUNT(*), SUM(amount) FROM sales
		WHERE shipped >= '2022-03-01' AND shipped < '2022-06-01' AND quantity < 10`},
	{"A join to a filtered table", `SELECT p.kind, SUM(s.amount) FROM sales s JOIN products p ON p.id = s.product_id
		WHERE p.name LIKE '%moss' GROUP BY p.kind ORDER BY p.kind`},
	{"Parents with their children", `SELECT b.channel, SUM(s.shipped > b.placed + INTERVAL 14 DAY), COUNT(*)
		FROM baskets b JOIN sales s ON s.basket_id = b.id GROUP BY b.channel ORDER BY b.channel`},
	{"A chain of five joins", `SELECT t.name, YEAR(b.placed) AS year, SUM(s.amount)
		FROM sales s JOIN baskets b ON b.id = s.basket_id JOIN buyers u ON u.id = b.buyer_id
		JOIN towns t ON t.id = u.town_id JOIN zones z ON z.id = t.zone_id JOIN products p ON p.id = s.product_id
		WHERE z.name = 'cedar' AND p.kind <> 'food' GROUP BY t.name, year ORDER BY t.name, year`},
	{"Two chains that meet", `SELECT origin.zone_id, home.zone_id, SUM(s.amount)
		FROM sales s JOIN products p ON p.id = s.product_id JOIN makers m ON m.id = p.maker_id JOIN towns origin ON origin.id = m.town_id
		JOIN baskets b ON b.id = s.basket_id JOIN buyers u ON u.id = b.buyer_id JOIN towns home ON home.id = u.town_id
		WHERE origin.zone_id <> home.zone_id GROUP BY 1, 2 ORDER BY 1, 2`},
	{"The best of many groups", `SELECT u.id, u.name, SUM(s.amount) AS spent
		FROM buyers u JOIN baskets b ON b.buyer_id = u.id JOIN sales s ON s.basket_id = b.id
		GROUP BY u.id, u.name ORDER BY spent DESC, u.id LIMIT 100`},
	{"EXISTS", `SELECT channel, COUNT(*) FROM baskets b
		WHERE EXISTS (SELECT 1 FROM sales s WHERE s.basket_id = b.id AND s.shipped IS NULL) GROUP BY channel ORDER BY channel`},
	{"NOT EXISTS, beside an average", `SELECT town_id, COUNT(*), SUM(credit) FROM buyers u
		WHERE credit > (SELECT AVG(credit) FROM buyers) AND NOT EXISTS (SELECT 1 FROM baskets b WHERE b.buyer_id = u.id)
		GROUP BY town_id ORDER BY town_id`},
	{"An outer join, grouped twice", `SELECT orders, COUNT(*) FROM (SELECT COUNT(b.id) AS orders
		FROM buyers u LEFT JOIN baskets b ON b.buyer_id = u.id AND b.channel = 'web' GROUP BY u.id) counted GROUP BY orders ORDER BY orders`},
	{"Rows against their group's average", `SELECT COUNT(*), SUM(s.amount) FROM sales s
		JOIN (SELECT product_id, AVG(quantity) AS usual FROM sales GROUP BY product_id) a ON a.product_id = s.product_id
		WHERE s.quantity < a.usual / 2`},
	{"A CTE that is named twice", `WITH takings AS (SELECT p.maker_id, SUM(s.amount) AS total FROM sales s JOIN products p ON p.id = s.product_id GROUP BY p.maker_id)
		SELECT m.name, total FROM takings JOIN makers m ON m.id = maker_id WHERE total > (SELECT MAX(total) * 0.8 FROM takings) ORDER BY m.id`},
	{"DISTINCT within groups, and NOT IN", `SELECT p.kind, k.aisle, COUNT(DISTINCT p.maker_id) FROM stock k JOIN products p ON p.id = k.product_id
		WHERE p.maker_id NOT IN (SELECT id FROM makers WHERE note LIKE '%kelp loam%') GROUP BY p.kind, k.aisle ORDER BY p.kind, k.aisle`},
	{"A join under OR", `SELECT SUM(s.amount) FROM sales s, products p
		WHERE p.id = s.product_id AND p.kind = 'toy' AND s.quantity > 15 OR p.id = s.product_id AND p.price > 190 AND s.quantity < 3`},
	{"A join on no key", `SELECT k.depot, COUNT(*) FROM stock k JOIN sales s ON s.product_id = k.product_id
		WHERE k.units < s.quantity GROUP BY k.depot ORDER BY k.depot`},
	{"A ranking", `SELECT kind, id, sold FROM (SELECT p.kind, p.id, SUM(s.quantity) AS sold, ROW_NUMBER() OVER (PARTITION BY p.kind ORDER BY SUM(s.quantity) DESC, p.id) AS place
		FROM sales s JOIN products p ON p.id = s.product_id GROUP BY p.kind, p.id) ranked WHERE place <= 3 ORDER BY kind, place`},
}

var tableName = regexp.MustCompile(`\b(zones|towns|makers|products|buyers|baskets|sales|stock)\b`)

// Tables lists the tables that a report names, each once.
func (r Report) Tables() []string {
	return slices.Compact(slices.Sorted(slices.Values(tableName.FindAllString(r.SQL, -1))))
}

// Ask returns a query's rows, each as one text.
func Ask(ctx context.Context, db *sql.DB, query string) (answer []string, _ error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for line := []byte{}; rows.Next(); line = line[:0] {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for _, v := range values {
			if v == nil {
				v = []byte("NULL")
			}
			line = append(append(line, v...), '|')
		}
		answer = append(answer, string(line))
	}
	return answer, rows.Err()
}
