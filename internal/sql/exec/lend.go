package exec

import "github.com/monosql/monosql/internal/sql/planner"

// LendsRows reports whether each row that Query returns for a plan lasts only until the next is taken.
// The bytes of its values still last. A read by whole keys would gain nothing by that.
func LendsRows(plan *planner.Plan) bool {
	project, ok := plan.Root.(*planner.Project)
	if !ok || plan.Locks {
		return false
	}
	read, _, isRead := filteredRead(project.Input)
	return !isRead || !read.IsByWholeKeys()
}
