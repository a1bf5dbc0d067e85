package storage_test

import (
	"testing"

	"github.com/monosql/monosql/internal/test/testdb"
)

// Gitea deletes a repository's labels from its issues in this way, while other repositories' issues are being labelled.
func TestARowEntersARangeOnlyIfItsSubqueryWouldHaveAdmittedIt(t *testing.T) {
	const byOwner = "SELECT id FROM tags WHERE owner = 1"
	for _, c := range []struct {
		name, where, before, entering string
		conflicts                     bool
	}{
		{"another's tag", "tag IN (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 2)", false},
		{"its own tag", "tag IN (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 1)", true},
		{"another's tag in an empty table", "tag IN (" + byOwner + ")", "", "(3, 2)", false},
		{"its own tag in an empty table", "tag IN (" + byOwner + ")", "", "(3, 1)", true},
		{"outside NOT IN", "tag NOT IN (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 1)", false},
		{"inside NOT IN", "tag NOT IN (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 2)", true},
		{"unequal to a value", "tag = (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 2)", false},
		{"equal to a value", "tag = (" + byOwner + ")", "(1, 1), (2, 2)", "(3, 1)", true},
		{"under a correlated subquery", "EXISTS (SELECT 1 FROM tags WHERE tags.owner + 0 = tagged.tag)", "(1, 1)", "(3, 2)", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := testdb.Embedded(t).Open("defaults=mysql")
			db.Run("CREATE TABLE tags (id INT PRIMARY KEY, owner INT, KEY (owner))")
			db.Run("CREATE TABLE tagged (id INT PRIMARY KEY, tag INT)")
			db.Run("INSERT INTO tags VALUES (1, 1), (2, 2)")
			if c.before != "" {
				db.Run("INSERT INTO tagged VALUES " + c.before)
			}
			tx := db.Connection()
			tx.Run("BEGIN")
			tx.Run("DELETE FROM tagged WHERE " + c.where)
			tx.Run("DELETE FROM tags WHERE owner = 1")
			// An optimistic insert does not wait for the range.
			db.Server.Open().Run("INSERT INTO tagged VALUES " + c.entering)
			if c.conflicts {
				tx.Fails(1213, "COMMIT")
			} else {
				tx.Run("COMMIT")
			}
		})
	}
}
