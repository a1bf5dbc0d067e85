package exec

import (
	"slices"

	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/reader"
)

// scanProgress is how far a scan has got, which tells how many more keys its rows will look up.
// Its rows may be filtered and then sorted, so they are counted at each stage.
type scanProgress struct {
	table                   *schema.Table
	rejected, passed, taken float64
	// prefilter, if set, keeps some rows from being counted at all.
	prefilter *reader.Filter
	// exhausted is set once every row has been rejected or passed.
	exhausted bool
}

// shareTaken returns the part of the scan's rows that its reader has had. It reports false if the table has outgrown its size.
func (p *scanProgress) shareTaken(size schema.Size) (share float64, known bool) {
	share, scanned := max(p.taken, 1)/max(p.passed, 1), max(p.rejected+p.passed, 1)*p.prefilter.ScannedPerKept()
	if p.exhausted {
		return share, true
	}
	return share * scanned / size.Rows, scanned < size.Rows
}

// passing counts the rows that have passed the filter.
func (p *scanProgress) passing(rows Rows) Rows {
	if p == nil {
		return rows
	}
	return &stream{input: rows, next: func() (value.Row, error) {
		row, err := rows.Next()
		if p.exhausted = row == nil; row != nil {
			p.passed++
		}
		return row, err
	}}
}

// openScans are the scans that are under way and will be read to their end. The last is the one whose rows are now being joined.
type openScans []*scanProgress

// add lists a scan for as long as its rows are being taken.
func (s *openScans) add(p *scanProgress, rows Rows) Rows {
	if p == nil {
		return rows
	}
	*s = append(*s, p)
	return &listedScan{rows, s, p}
}

type listedScan struct {
	rows     Rows
	list     *openScans
	progress *scanProgress
}

func (s *listedScan) Next() (value.Row, error) {
	row, err := s.rows.Next()
	if s.progress.taken++; row == nil {
		s.unlist()
	}
	return row, err
}

func (s *listedScan) Close() {
	s.unlist()
	s.rows.Close()
}

func (s *listedScan) unlist() {
	*s.list = slices.DeleteFunc(*s.list, func(p *scanProgress) bool { return p == s.progress })
}
