package cases_test

import (
	"context"
	"database/sql"
	"flag"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/cli/iam"
	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/dynamo/local/flaky"
	"github.com/monosql/monosql/internal/server"
	"github.com/monosql/monosql/internal/test/casetest"
	"github.com/monosql/monosql/internal/test/servertest"
	"github.com/monosql/monosql/internal/test/testdb"
)

const directory = "../../../testdata/cases/"

var faultSeed = flag.Uint64("faultseed", 1, "the seed of the faults in TestCasesUnderFaults")

var askers = map[string]casetest.Asker{"text": casetest.Ask, "bound": casetest.AskBound}

// TestCases runs every case file twice: as written, and with its literals bound as arguments.
func TestCases(t *testing.T) {
	eachCase(t, func(t *testing.T, file *casetest.File) {
		for name, ask := range askers {
			t.Run(name, func(t *testing.T) {
				db := openForCase(t, testdb.New(t), file)
				runCase(t, db, file, inLeastRole(t, db, ask))
			})
		}
	})
}

var (
	definesPattern = regexp.MustCompile(`(?i)^[\W\d]*(create|alter|drop|rename|truncate|lock|unlock|flush|execute)\b`)
	locksPattern   = regexp.MustCompile(`(?i)_lock|\bfor update\b`)
	readsPattern   = regexp.MustCompile(`(?i)^\W*(select|show|explain|describe)\b`)
)

// inLeastRole holds each statement's requests to the IAM policy of the least role that may run it.
func inLeastRole(t *testing.T, db *testdb.DB, ask casetest.Asker) casetest.Asker {
	scope := iam.Scope{Database: db.Server.Database}
	migrate, app, readOnly := testdb.NewPolicy(t, iam.Migrate, scope), testdb.NewPolicy(t, iam.App, scope), testdb.NewPolicy(t, iam.ReadOnly, scope)
	return func(ctx context.Context, conn *sql.Conn, statement string) casetest.Answer {
		policy := app
		if definesPattern.MatchString(statement) {
			policy = migrate
		} else if readsPattern.MatchString(statement) && !locksPattern.MatchString(statement) {
			policy = readOnly
		}
		db.Intercept(func(r testdb.Request) *http.Response {
			if r.OnCatalog() && !strings.Contains(r.Body, `"`+scope.Database+".") {
				return nil // The statement names another database.
			}
			return policy.Enforce(r)
		})
		return ask(ctx, conn, statement)
	}
}

// TestCasesThroughTheServer is TestCases in both of the protocol's encodings.
func TestCasesThroughTheServer(t *testing.T) {
	eachCase(t, func(t *testing.T, file *casetest.File) {
		if testing.Short() && file.NeedsChinook() {
			t.Skip("loading Chinook takes seconds")
		}
		for name, ask := range askers {
			t.Run(name, func(t *testing.T) {
				served := servertest.Start(t, openForCase(t, testdb.Embedded(t), file), server.Config{})
				if err := file.Run(t.Context(), served.Root("collation_connection="+file.Collation()).Conn, ask); err != nil {
					t.Error(err)
				}
			})
		}
	})
}

// TestCasesSpilling wants the same answers from queries whose operators have room for only a few rows.
func TestCasesSpilling(t *testing.T) {
	eachCase(t, func(t *testing.T, file *casetest.File) {
		runCase(t, openForCase(t, testdb.Embedded(t), file), file, casetest.AskSpilling)
	})
}

// TestCasesFiltering wants the same answers from queries that send their filters however few their rows are.
func TestCasesFiltering(t *testing.T) {
	eachCase(t, func(t *testing.T, file *casetest.File) {
		runCase(t, openForCase(t, testdb.Embedded(t), file), file, casetest.AskFiltering)
	})
}

// TestCasesUnderFaults wants the same answers from a DynamoDB that does all that
// its documentation allows, behind a network that loses and delays calls.
func TestCasesUnderFaults(t *testing.T) {
	service := local.Faults{
		Seed: *faultSeed, ReadLag: 20 * time.Millisecond, IndexLag: 20 * time.Millisecond,
		BuildTime: 5 * time.Millisecond, TransactionTime: time.Millisecond,
		Throttle: 0.1, Conflict: 0.1, Unprocessed: 0.3, ShortPage: 0.5,
	}
	network := flaky.Faults{
		Seed: *faultSeed, LostRequest: 0.04, LostReply: 0.04, Late: 0.04, LateBy: 20 * time.Millisecond,
		// The loss of one of these may rightly end in ErrUnknownOutcome.
		Only: func(operation string) bool {
			return !slices.Contains([]string{"PutItem", "UpdateItem", "DeleteItem"}, operation)
		},
	}
	eachCase(t, func(t *testing.T, file *casetest.File) {
		db := openForCase(t, testdb.Embedded(t), file)
		db.Server.Engine.SetFaults(service)
		db.Network.SetFaults(network)
		runCase(t, db, file, casetest.Ask)
	})
}

// TestCasesOnImitations wants the same answers from the engine as it imitates
// each of the real servers. The clock is virtual, since AWS takes minutes to add an index.
func TestCasesOnImitations(t *testing.T) {
	eachCase(t, func(t *testing.T, file *casetest.File) {
		for name, imitation := range map[string]local.Faults{"aws": local.LikeAWS(), "dynamodb-local": local.LikeDynamoDBLocal()} {
			t.Run(name, func(t *testing.T) {
				if testing.Short() && file.NeedsChinook() {
					t.Skip("loading Chinook takes seconds")
				}
				now := time.Now()
				synctest.Test(t, func(t *testing.T) {
					time.Sleep(time.Until(now)) // The virtual clock begins in 2000, and MySQL's answers came later.
					runCase(t, openForCase(t, testdb.Like(t, imitation), file), file, casetest.Ask)
				})
			})
		}
	})
}

// eachCase runs a parallel subtest, named as in core/keys, for each case file.
func eachCase(t *testing.T, test func(*testing.T, *casetest.File)) {
	paths, err := filepath.Glob(directory + "*/*.case")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no case files: %v", err)
	}
	for _, path := range paths {
		file, err := casetest.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimSuffix(filepath.ToSlash(path)[len(directory):], ".case"), func(t *testing.T) {
			if file.NeedsChinook() {
				casetest.SkipWithout(t, casetest.DataVariable)
			}
			t.Parallel()
			test(t, file)
		})
	}
}

// openForCase returns a pool on the database that a file expects.
func openForCase(t *testing.T, server *testdb.Server, file *casetest.File) *testdb.DB {
	if strings.Contains(strings.ToLower(file.String()), "foreign_key_checks") {
		server.Tolerated = []monosql.Fault{monosql.Orphan}
	}
	if file.NeedsChinook() {
		script, err := casetest.ChinookScript()
		if err != nil {
			t.Fatal(err)
		}
		server.Open("multiStatements=true", "collation="+file.Collation()).Run(strings.ReplaceAll(script, "`Chinook`", server.Database))
	}
	return server.Open(caseParameters(file)...)
}

func caseParameters(file *casetest.File) []string {
	return []string{testdb.Scans, "parseTime=false", "collation=" + file.Collation()}
}

func runCase(t *testing.T, db *testdb.DB, file *casetest.File, ask casetest.Asker) {
	if err := file.Run(t.Context(), db.Connection().Conn, ask); err != nil {
		t.Error(err)
	}
}
