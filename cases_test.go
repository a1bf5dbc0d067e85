package monosql_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/casetest"
	"github.com/monosql/monosql/internal/testdb"
)

// TestCases runs every case file twice: as written, and with its literals bound as arguments.
func TestCases(t *testing.T) {
	const dir = "testdata/cases/"
	paths, err := filepath.Glob(dir + "*/*.case")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no case files: %v", err)
	}
	for _, path := range paths {
		file, err := casetest.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if file.NeedsChinook() && os.Getenv(casetest.DataVariable) == "" {
			t.Logf("%s runs only with %s", path, casetest.DataVariable)
			continue
		}
		name := strings.TrimSuffix(filepath.ToSlash(path)[len(dir):], ".case")
		t.Run(name+"/text", func(t *testing.T) { runCase(t, file, casetest.Ask) })
		t.Run(name+"/bound", func(t *testing.T) { runCase(t, file, casetest.AskBound) })
	}
}

func runCase(t *testing.T, file *casetest.File, ask casetest.Asker) {
	t.Parallel()
	server := testdb.New(t)
	if strings.Contains(strings.ToLower(file.String()), "foreign_key_checks") {
		server.Tolerated = []monosql.Fault{monosql.Orphan}
	}
	if file.NeedsChinook() {
		script, err := casetest.ChinookScript()
		if err != nil {
			t.Fatal(err)
		}
		server.Open("multiStatements=true").Run(strings.ReplaceAll(script, "`Chinook`", server.Database))
	}
	conn := server.Open(testdb.Scans, "parseTime=false").Connection()
	if err := file.Run(t.Context(), conn.Conn, ask); err != nil {
		t.Error(err)
	}
}
