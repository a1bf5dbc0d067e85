package server_test

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/monosql/monosql/internal/server"
)

var readers atomic.Int64

// loading returns the start of a LOAD DATA for which the client sends what open returns.
func loading(t *testing.T, open func() io.Reader) string {
	name := fmt.Sprint(readers.Add(1))
	mysql.RegisterReaderHandler(name, open)
	t.Cleanup(func() { mysql.DeregisterReaderHandler(name) })
	return "LOAD DATA LOCAL INFILE 'Reader::" + name + "' "
}

func loadingText(t *testing.T, text string) string {
	return loading(t, func() io.Reader { return strings.NewReader(text) })
}

// The rows, the counts of warnings and the errors are MySQL's.
func TestLoadData(t *testing.T) {
	s := start(t, server.Config{LocalInfile: true})
	root := s.Root()
	root.Run("SET monosql_full_tbl_scan = ON")
	root.Run("CREATE TABLE l (id INT PRIMARY KEY, s VARCHAR(12) NOT NULL DEFAULT 'd', n INT DEFAULT 7)")
	for _, c := range []struct {
		file, verb, clauses string
		warnings            int
		failure             uint16
		rows                []string
	}{
		{file: ""},
		{file: "1\ta\t5\n2\tb\\tc\\\nd\\\\\\0\\x\t\\N\n", rows: []string{"1 a 5", "2 b\tc\nd\\\x00x NULL"}},
		{file: "1\n2\tb\n\n4\td\t4\textra\n5\te\t", warnings: 8, rows: []string{"0  0", "1  0", "2 b 0", "4 d 4", "5 e 0"}},
		{file: "1\t\\N\t\n2\tNULL\tNULL\n3\ttoolongtoolong\t1x\n1\tdup\t1\n", warnings: 6, rows: []string{"1  0", "2 NULL 0", "3 toolongtoolo 1"}},
		{file: "1\ta\t1\n1\tb\t2\n", verb: "REPLACE", rows: []string{"1 b 2"}},
		{file: "1\ta\t1\n1\ttoolongtoolong\tx\n", verb: "REPLACE", failure: 1406},
		{
			file:    "id,s,n\r\n1,\"a,\"\"b\"\" \\\" c\"d\",1\r\n2,\"NULL\",NULL\r\n3,\"\\N\",\"3\"\r\n4,\"x\r\ny\",4\r\n5,a\"b,5\r\n6,\"\",\r\n7,\"open",
			clauses: `FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' LINES TERMINATED BY '\r\n' IGNORE 1 LINES`, warnings: 3,
			rows: []string{`1 a,"b" " c"d 1`, "2 NULL NULL", "3  3", "4 x\r\ny 4", `5 a"b 5`, "6  0", `7 "open 0`},
		},
		{
			file:    "junk\nxx> 1||a\\n||1;;zz> 2||b||2;;none;;",
			clauses: "COLUMNS TERMINATED BY '||' ESCAPED BY '' LINES STARTING BY '> ' TERMINATED BY 0x3B3B", rows: []string{`1 a\n 1`, "2 b 2"},
		},
		{file: "1\tab\t10\n2\tcd\n", clauses: "(id, @a, @b) SET s = UPPER(@a), n = id + @B", rows: []string{"1 AB 11", "2 CD NULL"}},
		{file: "1\ta\t1\n", clauses: "(id, s, n) SET n = n + 1", rows: []string{"1 a 2"}},
		{file: "1\t1\n2\t5\n", clauses: "(id, @who) SET s = COALESCE((SELECT name FROM people WHERE id = @who), '?')", rows: []string{"1 Ada 7", "2 ? 7"}},
		{file: "1\n", clauses: "(id)", rows: []string{"1 d 7"}},
		{file: "1\tC\xf3r\t1\n", clauses: "CHARACTER SET latin1", rows: []string{"1 Cór 1"}},
		{file: "1\tC\xf3r\t1\n", warnings: 1, rows: []string{"1 C 1"}},
		{file: "1\ta\t1\t\n2\tb\t2\t\t\n3\tc\t3\\", warnings: 2, rows: []string{"1 a 1", "2 b 2", "3 c 3"}},
		{file: "1,\"a\"\"b\",1\n2,a\"\"b,2\n", clauses: `FIELDS TERMINATED BY ',' ENCLOSED BY '"' ESCAPED BY '"'`, rows: []string{`1 a"b 1`, `2 a"b 2`}},
		{file: "1\t\\Nx\t1\n2\tx\\N\t2\n", rows: []string{"1 Nx 1", "2 xN 2"}},
		{clauses: "FIELDS ENCLOSED BY 'ab'", failure: 1083},
		{file: "1\n2\n", clauses: "(id) SET n = @count := COALESCE(@count, 4) + 1", rows: []string{"1 d 5", "2 d 6"}},
		{clauses: "(id, @a) SET n = @a := 5", failure: 1235},
		{clauses: "(id, nope)", failure: 1054},
		{clauses: "IGNORE LINES", failure: 1064},
		{clauses: "SET n =", failure: 1064},
	} {
		root.Run("DELETE FROM l")
		statement := loadingText(t, c.file) + c.verb + " INTO TABLE l " + c.clauses
		if c.failure != 0 {
			fails(t, s.Root(), c.failure, statement) // The client closes a connection on which an upload has failed.
		} else {
			root.Run(statement)
			if got := root.Rows("SHOW WARNINGS"); len(got) != c.warnings {
				t.Errorf("%q: the warnings are %q, want %d", c.file, got, c.warnings)
			}
		}
		root.Expect("SELECT * FROM l ORDER BY id", c.rows...)
	}
	root.Expect("SELECT @a, @b, @@local_infile", "cd NULL 1")
}

func TestLoadDataHasNoEscapeOfItsOwnUnderNoBackslashEscapes(t *testing.T) {
	root := start(t, server.Config{LocalInfile: true}).Root()
	root.Run("SET sql_mode = NO_BACKSLASH_ESCAPES")
	root.Run(loadingText(t, "2\tc:\\new\n3\t\\N\n") + "INTO TABLE people")
	root.Run(loadingText(t, "4\tc:\\new\n") + `INTO TABLE people FIELDS ESCAPED BY '\'`)
	root.Expect("SELECT name FROM people WHERE id IN (2, 3, 4) ORDER BY id", `c:\new`, `\N`, "c:\new")
}

func TestAMissingFieldIsNullUnlessItsColumnHasAConstantDefault(t *testing.T) {
	root := start(t, server.Config{LocalInfile: true}).Root()
	root.Run("CREATE TABLE l (id INT PRIMARY KEY, n INT DEFAULT 7, at TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP)")
	root.Run(loadingText(t, "1\n") + "INTO TABLE l")
	root.Expect("SELECT n, at FROM l WHERE id = 1", "0 NULL")
}

func TestLoadDataIsOneStatementOfItsTransaction(t *testing.T) {
	root := start(t, server.Config{LocalInfile: true}).Root("multiStatements=true")
	root.Run("CREATE TABLE b (id INT AUTO_INCREMENT PRIMARY KEY, data BLOB, twice INT AS (id2 * 2), id2 INT)")
	root.Run("BEGIN; " + loadingText(t, "2\tBo\n") + "INTO TABLE people; ROLLBACK")
	root.Expect("SELECT name FROM people WHERE id = 2")
	root.Run("CREATE TEMPORARY TABLE staged (n INT)")
	root.Run(loadingText(t, "4\n") + "INTO TABLE staged")
	root.Expect("SELECT n FROM staged", "4")
	result, err := root.ExecContext(t.Context(), loadingText(t, strings.Repeat("\\N\t"+strings.Repeat("\xe9", 200)+"\t0\t4\n", 500))+"INTO TABLE b CHARACTER SET latin1")
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := result.RowsAffected(); n != 500 {
		t.Errorf("%d rows were affected", n)
	}
	root.Expect("SELECT LENGTH(data), twice FROM b WHERE id = 500", "200 8")
}

// slowReader is late enough for the server to have begun watching for a hang-up.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(150 * time.Millisecond)
	return r.Reader.Read(p)
}

func TestLoadDataLeavesTheConnectionInStep(t *testing.T) {
	s := start(t, server.Config{LocalInfile: true})
	root := s.Root("multiStatements=true")
	root.Run("DO SLEEP(0.2); " + loading(t, func() io.Reader { return slowReader{strings.NewReader("2\tBo\n")} }) + "INTO TABLE people")
	fails(t, root, 1235, "SELECT 1; "+loadingText(t, "3\tCy\n")+"INTO TABLE people")
	fails(t, root, 1235, "LOAD DATA INFILE 'a' INTO TABLE people")
	fails(t, root, 1146, loadingText(t, "")+"INTO TABLE nobody")
	fails(t, s.Root("monosql_memory_budget=1048576"), 1038, loadingText(t, strings.Repeat("3\tCy\n", 100_000))+"INTO TABLE people")
	prepared, err := root.PrepareContext(t.Context(), loadingText(t, "3\tCy\n")+"INTO TABLE people")
	if err != nil {
		t.Fatal(err)
	}
	defer prepared.Close()
	if _, err := prepared.ExecContext(t.Context()); numberOf(err) != 1295 {
		t.Errorf("prepared: got %v", err)
	}
	root.Expect("SELECT name FROM people WHERE id IN (2, 3)", "Bo")
}

func TestLoadDataAsksForNoFileUnlessItMay(t *testing.T) {
	statement := loading(t, func() io.Reader { t.Error("the server asked for the file"); return strings.NewReader("") }) + "INTO TABLE people"
	t.Run("off by default", func(t *testing.T) {
		root := start(t, server.Config{}).Root()
		fails(t, root, 3948, statement)
		root.Expect("SELECT @@local_infile", "0")
	})
	t.Run("a read-only account", func(t *testing.T) {
		s := start(t, server.Config{LocalInfile: true, Accounts: []server.Account{{User: "reader", PasswordHash: server.HashPassword("p"), Databases: []string{"test"}, ReadOnly: true}}})
		fails(t, s.Connect("reader", "p"), 1142, statement)
	})
	t.Run("a client that does not offer files", func(t *testing.T) {
		conn := connectWithVitess(t, start(t, server.Config{LocalInfile: true}))
		if _, err := conn.ExecuteFetch(statement, 1, false); err == nil || !strings.Contains(err.Error(), "3948") {
			t.Errorf("got %v", err)
		}
	})
}
