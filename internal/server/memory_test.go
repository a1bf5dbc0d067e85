package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/monosql/monosql/internal/server"
	"github.com/monosql/monosql/internal/test/servertest"
	"github.com/monosql/monosql/internal/test/testdb"
)

// smallServer has 28 MiB for all but small needs, of which one connection may have 16.
var smallServer = server.Config{Limits: server.Limits{Memory: server.MinMemory}}

// heavy needs 12 MB.
const heavy = "SELECT LENGTH(REPEAT('x', 4000000))"

func gauge(t *testing.T, s *servertest.Served, name string) float64 {
	t.Helper()
	page := httptest.NewRecorder()
	s.Monitor().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	number, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^monosql_memory_` + name + ` (.+)$`).FindStringSubmatch(page.Body.String())[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	return number
}

func awaitGauge(t *testing.T, s *servertest.Served, name string, want float64) {
	t.Helper()
	eventually(t, fmt.Sprint(name, " is ", want), func() bool { return gauge(t, s, name) == want })
}

// keep returns an idle connection that keeps 8 MB.
func keep(s *servertest.Served) *testdb.Conn {
	keeper := s.Root()
	for i := range 16 {
		keeper.Run(fmt.Sprintf("SET @v%d = SPACE(500000)", i))
	}
	return keeper
}

// fill leaves no room for heavy.
func fill(s *servertest.Served) []*testdb.Conn { return []*testdb.Conn{keep(s), keep(s), keep(s)} }

// awaitingMemory starts a statement, and returns once it waits.
func awaitingMemory(ctx context.Context, t *testing.T, s *servertest.Served, conn *testdb.Conn, query string) <-chan error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := conn.ExecContext(ctx, query)
		ended <- err
	}()
	awaitGauge(t, s, "waiting", 1)
	return ended
}

func TestAWaitForMemoryEnds(t *testing.T) {
	s := start(t, smallServer)
	keepers, root := fill(s), s.Root()
	kill := func(what string) {
		root.Run("KILL " + what + root.Rows("SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = 'Waiting for memory'")[0])
	}
	// These wait as they run, as they are parsed, and before they are received.
	for _, query := range []string{heavy, "SELECT 0 IN (1" + strings.Repeat(",1", 10_000) + ")", "SELECT 1 -- " + strings.Repeat("x", 2_000_000)} {
		conn := s.Root()
		ended := awaitingMemory(t.Context(), t, s, conn, query)
		s.Root().Expect("SELECT name FROM people WHERE id = 1", "Ada")
		if kill("QUERY "); numberOf(<-ended) != 1317 {
			t.Errorf("%.30s was not interrupted", query)
		}
		conn.Run("SET max_execution_time = 50")
		fails(t, conn, 3024, query)
		conn.Run("SET max_execution_time = 0")
		ended = awaitingMemory(t.Context(), t, s, conn, query)
		if kill(""); <-ended == nil {
			t.Errorf("%.30s outlived its connection", query)
		}
		awaitGauge(t, s, "waiting", 0)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	ended := awaitingMemory(ctx, t, s, s.Root(), heavy)
	hangUp()
	<-ended
	awaitGauge(t, s, "waiting", 0)

	ended = awaitingMemory(t.Context(), t, s, s.Root(), heavy)
	for _, keeper := range keepers {
		_ = keeper.Close()
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
	awaitGauge(t, s, "held_bytes", 0)
}

func TestAHopelessWaitForMemoryFails(t *testing.T) {
	s := start(t, server.Config{Limits: server.Limits{Memory: server.MinMemory, Stall: 3 * time.Second}})
	fill(s)
	if fails(t, s.Root(), 1038, heavy); gauge(t, s, "refusals_total") != 1 || gauge(t, s, "wait_seconds_total") < 1 {
		t.Error("the metrics do not show a refusal after a wait")
	}
}

func TestTheHolderOfALockGetsMemoryFromOneThatWaitsForIt(t *testing.T) {
	s := start(t, smallServer)
	locker, blocked := s.Root(), s.Root()
	locker.Run("BEGIN")
	locker.Run("SELECT * FROM people WHERE id = 1 FOR UPDATE")
	// Beside what another keeps, this is too much to share, so the statement has the turn as it waits.
	keep(s)
	blocked.Run("BEGIN")
	ended := inBackground(t, s, blocked, "SELECT 1 FROM people WHERE id = LENGTH(SPACE(3000000)) - 2999999 FOR UPDATE")
	eventually(t, "it has its memory", func() bool { return gauge(t, s, "held_bytes") > 13e6 })
	locker.Run(heavy)
	locker.Run("COMMIT")
	if err := <-ended; err != nil || gauge(t, s, "waits_total") != 1 {
		t.Errorf("got %v after %v waits", err, gauge(t, s, "waits_total"))
	}
}

func TestWhatAConnectionKeepsCounts(t *testing.T) {
	s := start(t, smallServer)
	conn := s.Root()
	conn.Run("CREATE TABLE notes (id INT PRIMARY KEY, body MEDIUMTEXT)")
	rows, list := " VALUES "+testdb.Joined(4, "(%d, SPACE(300000))", ","), "SELECT 0 IN (1"+strings.Repeat(",1", 5000)+")"
	held := func(what string) {
		t.Helper()
		// By the time of its answer, the last command has given back what it does not keep.
		if conn.Run("DO 0"); gauge(t, s, "held_bytes") < 1e6 {
			t.Errorf("%.50s is not counted", what)
		}
	}
	for _, steps := range [][]string{
		{"BEGIN", "INSERT INTO notes" + rows, "ROLLBACK"},
		{"CREATE TEMPORARY TABLE t LIKE notes", "INSERT INTO t" + rows, "DROP TABLE t"},
		{"DO 0", "SET @a = SPACE(1200000)", "SET @a = NULL"},
		{"DO 0", "PREPARE p FROM '" + list + "'", "DEALLOCATE PREPARE p"},
	} {
		conn.Run(steps[0])
		conn.Run(steps[1])
		held(steps[1])
		conn.Run(steps[2])
		awaitGauge(t, s, "held_bytes", 0)
	}
	statement, err := conn.PrepareContext(t.Context(), list)
	if err != nil {
		t.Fatal(err)
	}
	defer statement.Close()
	held("a prepared statement")
	_ = conn.Close()
	awaitGauge(t, s, "held_bytes", 0)
}

func TestAStatementPaysForOnePlanAtATime(t *testing.T) {
	conn := start(t, smallServer).Root()
	conn.Run("SET " + testdb.Joined(300, "@v%[1]d = (SELECT %[1]d + 1)", ","))
	conn.Expect("SELECT @v299", "300")
}

func TestWhatIsTooLargeForTheServerIsRefused(t *testing.T) {
	s := start(t, smallServer)
	conn := s.Root()
	for _, query := range []string{
		"SELECT 1 -- " + strings.Repeat("x", 20<<20), "SELECT 0 IN (1" + strings.Repeat(",1", 100_000) + ")", "SELECT SPACE(10000000)",
	} {
		fails(t, conn, 1038, query)
		conn.Expect("SELECT name FROM people WHERE id = 1", "Ada")
	}
	// Growth that never has to wait must still end.
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		_, err = conn.ExecContext(t.Context(), fmt.Sprintf("SET @v%d = SPACE(40000)", i))
	}
	if numberOf(err) != 1038 {
		t.Errorf("40 MB of variables: %v", err)
	}
	conn.Run("KILL QUERY " + s.Root().Rows("SELECT CONNECTION_ID()")[0])
}
