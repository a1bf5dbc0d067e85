//go:build linux

// Largewrite runs atomic writes of very many rows, and prints the time and the peak memory of each.
// This process is the engine, and a new child process is the client of each write.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"

	_ "github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/dynamo/local"
)

// write is some statements on a table t, whose n is at first 0 and whose id and code are 1, 2 and so on.
type write struct {
	name string
	// keys is added to the definition of t.
	keys       string
	statements []string
	// check is a query whose one value must then be the number of rows.
	check string
}

const sumOfN = "SELECT SUM(n) FROM t"

var writes = []write{
	{name: "UPDATE", statements: []string{"UPDATE t SET n = n + 1"}, check: sumOfN},
	{name: "DELETE", statements: []string{"DELETE FROM t"}, check: "SELECT ? - COUNT(*) FROM t"},
	{name: "INSERT SELECT", statements: []string{"CREATE TABLE u LIKE t", "INSERT INTO u SELECT id, 1, code FROM t"}, check: "SELECT SUM(n) FROM u"},
	{name: "indexed column", keys: ", KEY (n)", statements: []string{"UPDATE t SET n = n + 1"}, check: "SELECT COUNT(*) FROM t WHERE n = 1"},
	{name: "unique column", keys: ", UNIQUE (code)", statements: []string{"UPDATE t SET code = -code"}, check: "SELECT SUM(code = -id) FROM t"},
	{name: "transaction", check: sumOfN, statements: []string{
		"BEGIN", "UPDATE t SET n = n + 1", "SAVEPOINT s", "DELETE FROM t WHERE n = 1", "ROLLBACK TO s", sumOfN, "COMMIT",
	}},
}

var profiles = []struct{ name, parameters string }{
	{"default", "monosql_full_tbl_scan=on&monosql_max_transaction_rows=0"},
	{"mysql", "defaults=mysql"},
}

func main() {
	rows := flag.Int("rows", 1_000_000, "how many rows each statement writes")
	budget := flag.Int("budget", 256, "monosql_memory_budget, in MiB")
	only := flag.String("run", "^UPDATE", "a regular expression for the rows to measure, such as \"DELETE, mysql\"")
	dsn := flag.String("client", "", "be the client of this DSN, and run the arguments")
	flag.Parse()
	log.SetFlags(0)
	ctx := context.Background()
	if *dsn != "" {
		if err := beClient(ctx, *dsn, flag.Args()); err != nil {
			log.Fatal(err)
		}
		return
	}
	wanted, err := regexp.Compile(*only)
	if err := errors.Join(err, os.Setenv("AWS_ACCESS_KEY_ID", "bench"), os.Setenv("AWS_SECRET_ACCESS_KEY", "bench"), os.Setenv("AWS_EC2_METADATA_DISABLED", "true")); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("| %d rows, budget %d MiB | Time | Client's CPU | Client's peak RSS |\n|---|---|---|---|\n", *rows, *budget)
	for _, w := range writes {
		for _, profile := range profiles {
			name := w.name + ", " + profile.name
			if !wanted.MatchString(name) {
				continue
			}
			figures, err := w.measure(ctx, profile.parameters, *rows, *budget<<20)
			if err != nil {
				log.Fatalf("%s: %v", name, err)
			}
			fmt.Printf("| %s | %s |\n", name, figures)
		}
	}
}

func (w write) measure(ctx context.Context, parameters string, rows, budget int) (figures string, _ error) {
	engine, err := local.Open(local.Options{})
	if err != nil {
		return "", err
	}
	defer engine.Close()
	server := httptest.NewServer(engine)
	defer server.Close()
	dsn := "monosql://us-east-1/bench?endpoint=" + url.QueryEscape(server.URL) + "&" + parameters
	db, err := sql.Open("monosql", dsn)
	if err != nil {
		return "", err
	}
	defer db.Close()
	if err := w.fill(ctx, db, rows); err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	client := exec.CommandContext(ctx, self, append([]string{"-client", fmt.Sprint(dsn, "&monosql_memory_budget=", budget)}, w.statements...)...)
	client.Stderr = os.Stderr
	output, err := client.Output()
	if err != nil {
		return "", err
	}
	var got int
	if err := db.QueryRowContext(ctx, strings.Replace(w.check, "?", fmt.Sprint(rows), 1)).Scan(&got); err != nil {
		return "", err
	}
	if got != rows {
		return "", fmt.Errorf("%s is %d, want %d", w.check, got, rows)
	}
	return string(output), nil
}

func (w write) fill(ctx context.Context, db *sql.DB, rows int) error {
	const atOnce = 5000
	_, err := db.ExecContext(ctx, "CREATE TABLE t (id INT PRIMARY KEY, n INT, code INT"+w.keys+")")
	for first := 1; first <= rows && err == nil; first += atOnce {
		var tuples []string
		for id := first; id <= min(rows, first+atOnce-1); id++ {
			tuples = append(tuples, fmt.Sprintf("(%[1]d, 0, %[1]d)", id))
		}
		_, err = db.ExecContext(ctx, "INSERT /*+ SET_VAR(monosql_atomic_statements=off) */ INTO t VALUES "+strings.Join(tuples, ","))
	}
	return err
}
