package reader

import (
	"slices"
	"sync"

	"github.com/monosql/monosql/internal/sql/value"
)

// A row in memory is larger than its JSON, and full of pointers. So most of what a long read
// costs the collector is saved if the pages that have been taken make room for the next.

// leastRecycled is the fewest rows for which a page is worth reusing.
const leastRecycled = 128

// sparePages holds a *[]Row for each page that is free. Beyond its length are its former rows.
var sparePages sync.Pool

// recycle frees a page, none of whose rows is in use. It wipes a short one, so that a row which is wrongly kept shows at any size.
func recycle(page []Row) {
	if cap(page) >= leastRecycled {
		sparePages.Put(new(page[:0]))
		return
	}
	for i := range page {
		clear(page[i].Values)
	}
}

// emptyPage returns a page with room for some rows. It empties the one that it is given, unless that is nil.
func (r *read) emptyPage(page []Row, rows int) []Row {
	if page == nil && r.Transient && rows >= leastRecycled {
		if spare, ok := sparePages.Get().(*[]Row); ok {
			page = *spare
		}
	}
	return slices.Grow(page[:0], rows)
}

// spareValues returns what a page has of a former row in the place of its next, which may be nothing.
func spareValues(page []Row) value.Row {
	if len(page) == cap(page) {
		return nil
	}
	return page[:len(page)+1][len(page)].Values
}
