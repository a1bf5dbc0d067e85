package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/test/testdb"
)

// eventual has a query send its filter from the first page on.
const eventual = "monosql_strongly_consistency=off"

func filters(sent testdb.Requests) (n int) {
	for _, r := range sent.Data() {
		if strings.Contains(r.Body, `"FilterExpression"`) {
			n++
		}
	}
	return n
}

// A transaction sends no filter, so it judges the queries that do.
func TestFiltersRejectNoRowThatMatches(t *testing.T) {
	texts := []string{"''", "' '", "'a'", "'A'", "'a '", "'ab'", "'á'", "'Áb'", "'æ'", "'ae'", "'ß'", "'ss'", "'S'", "'\x01a'", "'z'", "'{'", "'1'", "'¹'", "'_'", `'#0) OR (:0'`}
	patterns := []string{"'a%'", "'A_'", "'%b'", "'s%'", "'á%'", `'\\_%'`, "'1%'", "'a!%' ESCAPE '!'", "''"}
	numbers := []string{"-300", "-1.5", "-1", "0", "0.004", "0.01", "1", "1.5", "1.50", "2", "2.0e0", "'2'", "127", "300", "1e40"}
	moments := []string{"'1999-12-31 23:59:59'", "'2020-02-29'", "'2020-02-29 00:00:00.5'", "'2020-02-29 10:00:00'", "20200301", "'2050-01-01'"}
	columns := map[string][]string{
		"TINYINT": numbers, "BIGINT UNSIGNED": numbers, "DECIMAL(5,2)": numbers, "DECIMAL(50,2)": numbers, "BIT(3)": numbers, "DOUBLE": numbers,
		"YEAR": {"0", "20", "2020", "1901", "2020.5"}, "TIME(1)": {"'-01:00:00'", "'00:00:00'", "'10:00:00.25'", "'100:00:00'"},
		"DATE": moments, "DATETIME": moments, "DATETIME(3)": moments, "TIMESTAMP(1)": moments,
		"VARBINARY(20)": texts, "BINARY(2)": texts, "ENUM('a', 'ab', 'S')": texts, "SET('a', 'z')": texts, "CHAR(20)": texts,
	}
	for _, collation := range []string{"0900_ai_ci", "0900_as_cs", "0900_bin", "bin", "general_ci", "unicode_ci", "unicode_520_ci", "da_0900_ai_ci"} {
		columns["VARCHAR(20) COLLATE utf8mb4_"+collation] = texts
	}
	db := testdb.Embedded(t).Open(testdb.Scans, eventual, "monosql_max_transaction_rows=0", "time_zone=%27%2B05%3A00%27")
	for definition, literals := range columns {
		random := rand.New(rand.NewPCG(1, uint64(len(definition))))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		db.Run("CREATE TABLE t (id INT PRIMARY KEY, c " + definition + ")")
		for id, literal := range append(slices.Clip(literals), "NULL") {
			db.Run(fmt.Sprintf("INSERT IGNORE INTO t VALUES (%d, %s)", id, literal))
		}
		test := func() string {
			tests := []string{
				"c " + pick("=", "=", "<>", "<", "<=", ">", ">=", "<=>") + " " + pick(literals...), "c IS " + pick("", "NOT ") + "NULL",
				"c IN (" + pick(literals...) + ", " + pick(literals...) + ")", "c BETWEEN " + pick(literals...) + " AND " + pick(literals...), "c LIKE " + pick(patterns...),
			}
			return tests[max(random.IntN(len(tests)+2)-2, 0)]
		}
		judge := db.Connection()
		judge.Run("BEGIN")
		sent := db.Record(func() {
			for range 60 {
				query := "SELECT id FROM t WHERE " + pick(test(), test(), test()+" AND "+test(), test()+" OR "+test()) + " ORDER BY id"
				if got, want := db.Rows(query), judge.Rows(query); !slices.Equal(got, want) {
					t.Errorf("%s: %s\n got %q\nwant %q", definition, query, got, want)
				}
			}
		})
		if unfiltered := definition == "DOUBLE"; unfiltered != (filters(sent) == 0) {
			t.Errorf("%s: %d requests had a filter", definition, filters(sent))
		}
		judge.Run("ROLLBACK")
		db.Run("DROP TABLE t")
	}
}

func withEvents(t *testing.T, rows int, parameters ...string) *testdb.DB {
	db := testdb.Embedded(t).Open(append(parameters, testdb.Scans)...)
	db.Run("CREATE TABLE events (owner INT, id INT, level INT, note VARCHAR(5001), PRIMARY KEY (owner, id))")
	fill(db, "events", rows, "1, i, i MOD 100, CONCAT(i MOD 3, REPEAT('x', 5000))")
	return db
}

func TestWhichReadsSendAFilter(t *testing.T) {
	db := withEvents(t, 20, eventual)
	for query, want := range map[string]string{
		"SELECT id FROM events WHERE level = 7":                                          "Scan events, with a filter for (`level` = 7)",
		"SELECT id FROM events WHERE owner = 1 AND level > id AND level < 3":             "Query events (owner = 1), with a filter for (`level` < 3)",
		"SELECT id FROM events WHERE owner > 0 AND level > 3 AND note + 0 AND level < 9": "Scan events, with a filter for (`level` > 3)",
		"SELECT id FROM events WHERE note + 0 AND level = 7":                             "Scan events",
		"SELECT id FROM events WHERE id <> '1x' AND level = 7":                           "Scan events",
		"SELECT id FROM events WHERE level = 7 FOR UPDATE":                               "Scan events",
		"SELECT id FROM events WHERE level IN (" + testdb.Joined(78, "%d", ", ") + ")":   "Scan events, with a filter for",
		"SELECT id FROM events WHERE level IN (" + testdb.Joined(79, "%d", ", ") + ")":   "Scan events",
	} {
		plan := db.Rows("EXPLAIN " + query)
		read, isFiltered := strings.TrimSpace(plan[len(plan)-1]), strings.Contains(want, "filter")
		asPlanned := read == want || strings.HasSuffix(want, " for") && strings.HasPrefix(read, want)
		if sent := db.Record(func() { db.Rows(query) }); isFiltered != (filters(sent) > 0) || !asPlanned {
			t.Errorf("%.100s: sent %d filters, by the plan %q", query, filters(sent), read)
		}
	}
	if sent := db.Record(func() { db.Run("DELETE FROM events WHERE level = 7") }); filters(sent) > 0 {
		t.Error("a write sent a filter")
	}
}

func TestAFilterChangesNoWarning(t *testing.T) {
	conn := withEvents(t, 20, eventual).Connection()
	for condition, want := range map[string]int{"note + 0 AND level = 7": 20, "level = 7 AND note + 0": 1, "level = '7x'": 1} {
		conn.Expect("SELECT id FROM events WHERE "+condition, "7")
		if got := conn.Rows("SHOW WARNINGS"); len(got) != want {
			t.Errorf("%s: got %d warnings, want %d", condition, len(got), want)
		}
	}
}

func TestAFilterKeepsWhatItCannotJudge(t *testing.T) {
	server := testdb.Embedded(t)
	server.Unchecked = true
	db := server.Open(testdb.Scans, eventual)
	db.Run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	db.Run("INSERT INTO t VALUES (1, 1)")
	db.Run("ALTER TABLE t ADD added INT DEFAULT 5")
	db.Run("INSERT INTO t VALUES (2, 2, NULL), (3, 3, 5), (4, 4, 6)")
	db.Expect("SELECT id FROM t WHERE added = 5 ORDER BY id", "1", "3")
	db.Expect("SELECT id FROM t WHERE added IS NULL", "2")

	if _, err := server.Client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: new("legacy"), BillingMode: types.BillingModePayPerRequest,
		KeySchema:            []types.KeySchemaElement{{AttributeName: new("id"), KeyType: types.KeyTypeHash}},
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new("id"), AttributeType: types.ScalarAttributeTypeN}},
	}); err != nil {
		t.Fatal(err)
	}
	put := func(n types.AttributeValue) {
		item := map[string]types.AttributeValue{"id": &types.AttributeValueMemberN{Value: "1"}, "n": n}
		if _, err := server.Client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new("legacy"), Item: item}); err != nil {
			t.Fatal(err)
		}
	}
	db.Run(`CREATE TABLE attached (id INT PRIMARY KEY, n INT) SECONDARY_ENGINE_ATTRIBUTE='{"attach": "legacy"}'`)
	put(&types.AttributeValueMemberNULL{Value: true})
	db.Expect("SELECT id FROM attached WHERE n IS NULL", "1")
	put(&types.AttributeValueMemberS{Value: "5"})
	_ = db.Fails(sqlerr.DamagedItem.Number, "SELECT id FROM attached WHERE n = 5")
}

func TestAFilterOnManyPages(t *testing.T) {
	db := withEvents(t, 3000)
	for _, where := range []string{"level = 7", "owner = 1 AND level = 7"} {
		sent := db.Record(func() { db.Expect("SELECT COUNT(*), SUM(id) FROM events WHERE "+where, "30 43710") }).Data()
		// The table has 15 pages, and the first may be all that a query of a few rows reads.
		if filters(sent[:1]) > 0 || filters(sent) < 14 || len(sent) > 40 {
			t.Errorf("%s: %d of %d requests had a filter", where, filters(sent), len(sent))
		}
	}
	db.Expect("SELECT id FROM events WHERE owner = 1 AND level = 7 ORDER BY id DESC LIMIT 2, 3", "2707", "2607", "2507")
}
