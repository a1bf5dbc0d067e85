package reader

import (
	"strings"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/kv"
)

const (
	// maxLookups is the most keys that one page looks up.
	maxLookups = 64 * store.MaxBatchGet
	// A page is meant to take a quarter of the statement's memory, and no more than mostPageBytes.
	mostPageBytes = 16 << 20
	// A page of rows whose size is not known could take half of it, and no more than mostRiskedBytes.
	mostRiskedBytes = 128 << 20
)

// projection names some attributes of a table.
type projection struct{ table, attributes string }

// pageSizer says how many rows to fetch by key at once. DynamoDB cannot be asked for so many bytes, so it
// goes by the last rows that the pool has fetched, and before any by the most that the columns can hold.
type pageSizer struct {
	read *read
	name projection
	// bytesPerKey is zero until it is known.
	bytesPerKey int
}

func (r *read) newPageSizer() *pageSizer {
	s := &pageSizer{read: r, name: projection{r.Table.Physical, strings.Join(r.from.Attributes, ",")}}
	s.bytesPerKey, _ = r.reader.rowSizes.Get(s.name)
	return s
}

// keys returns the size of the next page.
func (s *pageSizer) keys() int {
	var keys int
	if budget := s.read.ahead; s.bytesPerKey > 0 {
		keys = int(min(budget/4, mostPageBytes)) / s.bytesPerKey
	} else {
		keys = int(min(budget/2, mostRiskedBytes)) / s.read.largestItem()
	}
	if keys > store.MaxBatchGet {
		keys -= keys % store.MaxBatchGet
	}
	return max(1, min(keys, maxLookups))
}

// note takes in what the keys of a page led to. Large rows are forgotten by halves, since there may be more.
func (s *pageSizer) note(found []kv.Found) {
	bytes, rows := 0, 0
	for _, f := range found {
		if f.Item != nil {
			bytes, rows = bytes+f.Item.Size(), rows+1
		}
	}
	if len(found) > 0 {
		s.bytesPerKey = max(1, bytes/len(found), s.bytesPerKey/2)
	}
	if rows > 0 {
		s.read.reader.rowSizes.Add(s.name, max(bytes/rows, s.bytesPerKey))
	}
}

// largestItem returns about the most bytes that the read can fetch of one row.
func (r *read) largestItem() int {
	if r.Table.Attached {
		return attr.MaxItemSize
	}
	const ownAttributes = 128
	size := ownAttributes
	add := func(column int) {
		size += len(r.Table.Columns[column].Attribute) + largestValue(r.Table.Columns[column].Type)
	}
	for _, column := range r.decoded {
		add(column)
	}
	for column := 0; r.decoded == nil && column < len(r.Table.Columns); column++ {
		add(column)
	}
	return min(size, attr.MaxItemSize)
}

func largestValue(t value.Type) int {
	const scalar, character = 40, 4
	if t.Kind == sqltypes.TypeJSON || t.Kind == sqltypes.Blob || t.Kind == sqltypes.Text {
		return attr.MaxItemSize
	}
	size := scalar + character*t.Length
	for _, member := range t.Members {
		size += len(member) + 1
	}
	return size
}
