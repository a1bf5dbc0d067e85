package isolation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/test/casetest"
	"github.com/monosql/monosql/internal/test/testdb"
)

// scriptFiles hold MySQL's histories, which monosql must repeat exactly in the given modes.
// The steps before a file's first section set up each of its scripts.
var scriptFiles = map[string][]mode{
	"testdata/locks.txt":       modes,
	"testdata/pessimistic.txt": {pessimistic},
	"testdata/ranges.txt":      {pessimistic},
}

// transcript runs a section after its file's preface, and returns the section's part of the history.
func transcript(t *testing.T, preface string, s section, run func(script) history) (string, history) {
	t.Helper()
	h := run(parseScript(t, preface+s.steps))
	setup := len(parseScript(t, preface))
	for _, e := range h[:setup] {
		must(t, e.err)
	}
	return strings.Join(h[setup:].lines(), "\n") + "\n", h
}

func TestScriptsOnMySQL(t *testing.T) {
	casetest.SkipWithout(t, casetest.MySQLVariable)
	for path := range scriptFiles {
		preface, sections := readSections(t, path)
		var text strings.Builder
		text.WriteString(preface)
		for _, s := range sections {
			steps, _ := transcript(t, preface, s, func(s script) history { return runOnMySQL(t, s) })
			fmt.Fprintf(&text, "\n== %s\n%s%s", s.name, s.comment, steps)
		}
		expectFile(t, path, text.String())
	}
}

func TestScripts(t *testing.T) {
	for path, modes := range scriptFiles {
		preface, sections := readSections(t, path)
		for _, s := range sections {
			for _, m := range modes {
				for _, l := range layouts {
					t.Run(fmt.Sprintf("%s/%s/%s", s.name, m, l), func(t *testing.T) {
						steps, h := transcript(t, preface, s, func(s script) history { return runOnMonosql(t, m, l, s, testdb.Scans) })
						if difference := firstDifference(steps, s.steps); difference != "" {
							t.Errorf("%s\n\n%v", difference, h)
						}
					})
				}
			}
		}
	}
}
