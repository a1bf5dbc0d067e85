package reader

import (
	"sync/atomic"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
)

// Filter is the FilterExpression of one read, with what it has rejected so far.
type Filter struct {
	condition store.Condition
	// scanned counts the items of the pages so far, and kept those that DynamoDB has sent.
	scanned, kept atomic.Int64
}

// NewFilter returns nil, which keeps everything, for a nil expression.
func NewFilter(expression *attr.Filter) *Filter {
	if expression == nil {
		return nil
	}
	return &Filter{condition: store.Passes(expression)}
}

// ScannedPerKept returns how many items have been read for each that was sent.
func (f *Filter) ScannedPerKept() float64 {
	if f == nil {
		return 1
	}
	return float64(max(f.scanned.Load(), 1)) / float64(max(f.kept.Load(), 1))
}

func (f *Filter) notePage(scanned, kept int) {
	if f != nil {
		f.scanned.Add(int64(scanned))
		f.kept.Add(int64(kept))
	}
}

// filterNow returns the condition to send with the next page, if any. A query of a few rows shows them
// as of one moment, which takes the versions of those that it rejects too, so none goes while it may be one.
func (r *read) filterNow(isLarge bool) store.Condition {
	if r.Prefilter == nil || r.Current || !isLarge && r.Prefilter.scanned.Load() < int64(r.Versions) {
		return nil
	}
	return r.Prefilter.condition
}
