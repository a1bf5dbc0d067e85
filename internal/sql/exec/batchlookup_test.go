package exec_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The counts are MySQL 8.4's.
func TestBatchingDoesNotRepeatWarnings(t *testing.T) {
	conn := openFamilies(t, 50).Connection()
	for query, want := range map[string]string{
		// Five children with five parents: the warning is beside the subquery, in it, or in its key.
		"SELECT 1 / (c.id - c.id), (SELECT name FROM parent WHERE id = c.id) FROM child c WHERE parent = 0":                "5",
		"SELECT CONCAT_WS('', 1 / (c.id - c.id), (SELECT name FROM parent WHERE id = c.id)) FROM child c WHERE parent = 0": "5",
		"SELECT (SELECT 1 / (id - id) FROM parent WHERE id = c.id) FROM child c WHERE parent = 0":                          "5",
		// Five children with one parent, whose result is cached.
		"SELECT (SELECT 1 / (id - id) FROM parent WHERE id = c.parent) FROM child c WHERE parent = 0": "5",
		// One subquery within another.
		"SELECT (SELECT COALESCE(1 / (p.id - p.id), (SELECT name FROM child WHERE id = p.id)) FROM parent p WHERE id = c.id) FROM child c WHERE parent = 0": "5",
		// The right side of a join is a derived table.
		"SELECT d.x FROM child c, LATERAL (SELECT 1 / (id - id) AS x FROM parent WHERE id = c.id LIMIT 1) d WHERE parent = 0": "5",
		// A subquery that is run once is first met in a dry run.
		"SELECT COALESCE((SELECT 1 / (id - id) FROM parent WHERE id = 1), (SELECT name FROM parent WHERE id = c.id)) FROM child c WHERE parent = 0": "1",
	} {
		if plan := strings.Join(conn.Rows("EXPLAIN "+query), "\n"); !strings.Contains(plan, "Batch the keys") {
			t.Errorf("%s is not batched:\n%s", query, plan)
		}
		conn.Rows(query)
		if got := conn.Rows("SELECT @@warning_count"); got[0] != want {
			t.Errorf("%s: %s warnings, want %s", query, got[0], want)
		}
	}
}

func TestBatchingDoesNotRepeatAssignments(t *testing.T) {
	conn := openFamilies(t, 50).Connection()
	for _, query := range []string{
		"SELECT CONCAT(@i := @i + 1, (SELECT name FROM parent WHERE id = c.id)) FROM child c WHERE parent = 0",
		"SELECT (SELECT @i := @i + 1 FROM parent WHERE id = c.id) FROM child c WHERE parent = 0",
		"SELECT @i := @i + 1, (SELECT name FROM parent WHERE id = c.id) FROM child c WHERE parent = 0",
		"SELECT SUM((@i := @i + 1) + (SELECT id FROM parent WHERE id = c.id)) FROM child c WHERE parent = 0",
		"SELECT d.x FROM child c, LATERAL (SELECT @i := @i + 1 AS x FROM parent WHERE id = c.id) d WHERE parent = 0",
	} {
		conn.Run("SET @i = 0")
		conn.Rows(query)
		if got := conn.Rows("SELECT @i"); got[0] != "5" {
			t.Errorf("%s: five rows left @i at %s", query, got[0])
		}
	}
	conn.Rows(`SELECT g.name FROM child c LEFT JOIN (parent p JOIN child g ON g.id = p.id)
		ON p.id = c.id AND GET_LOCK('counted', 0) WHERE c.parent = 0`)
	conn.Expect("SELECT RELEASE_ALL_LOCKS()", "5")
}

func TestExplainAnalyzeCountsNoDryRun(t *testing.T) {
	db := openFamilies(t, 50)
	for _, query := range []string{
		"SELECT g.name FROM child c LEFT JOIN (parent p JOIN child g ON g.id = p.id) ON p.id = c.id WHERE c.parent = 0",
		"SELECT (SELECT g.name FROM parent p JOIN child g ON g.id = p.id + 1 WHERE p.id = c.id) FROM child c WHERE parent = 0",
	} {
		for _, line := range db.Rows("EXPLAIN ANALYZE " + query) {
			if !strings.Contains(line, "(rows=5 ") {
				t.Errorf("%s: every operator yields five rows, but: %s", query, line)
			}
		}
	}
}

func TestExplainAnalyzeTakesThePathOfItsQuery(t *testing.T) {
	// An ordered scan sorts the rows that pass its filter, and this budget holds only a few.
	conn := openFamilies(t, 1000, "monosql_ordered_scans=on", "monosql_memory_budget=16384", "monosql_disk_budget=0").Connection()
	conn.Fails(1038, "SELECT * FROM child")
	conn.Fails(1038, "EXPLAIN ANALYZE SELECT * FROM child")

	const query = "SELECT id FROM child WHERE name = 'family 7'"
	conn.Expect(query, "35", "36", "37", "38", "39")
	var counts []string
	for _, line := range conn.Rows("EXPLAIN ANALYZE " + query) {
		counts = append(counts, regexp.MustCompile(`^.*\(rows=\d+`).FindString(line))
	}
	if want := []string{"Filter `name` = 'family 7'  (rows=5", "  Scan child, with a filter for (`name` = 'family 7')  (rows=1000"}; !slices.Equal(counts, want) {
		t.Errorf("got %q, want %q", counts, want)
	}
}
