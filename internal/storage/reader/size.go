package reader

import (
	"context"
	"time"

	"github.com/monosql/monosql/internal/dynamo/admin"
	"github.com/monosql/monosql/internal/sql/schema"
)

const (
	// sizeLife is how long a size is believed before DynamoDB, which updates its own every six hours, is asked again.
	sizeLife = time.Hour
	// describeTimeout is all that a statement waits for a size, since it can do without.
	describeTimeout = time.Second
	readUnitBytes   = 4096
)

type notedSize struct {
	schema.Size
	at time.Time
	// scanned is set if a whole scan found the size.
	scanned bool
}

// Size returns a table's size as its last scan found it, or else as DescribeTable gives it. That is zero if the call fails.
func (r *Reader) Size(ctx context.Context, t *schema.Table) schema.Size {
	noted, _ := r.sizes.Get(t.Physical)
	if time.Since(noted.at) < sizeLife {
		return noted.Size
	}
	limited, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	if d, _ := admin.New(r.store).Find(limited, t.Physical); d != nil && d.Bytes > 0 {
		noted.Size = schema.Size{Rows: float64(d.Items), Units: float64(d.Bytes) / readUnitBytes}
	}
	if ctx.Err() == nil {
		r.noteSize(t, notedSize{Size: noted.Size})
	}
	return noted.Size
}

// noteSize remembers a table's size. A scan that was given up counts only if it got further than the table was known to go.
func (r *Reader) noteSize(t *schema.Table, size notedSize) {
	if noted, known := r.sizes.Get(t.Physical); !size.AtLeast || known && size.Units > noted.Units {
		size.at = time.Now()
		r.sizes.Add(t.Physical, size)
	}
}

// hasScanned reports whether the size that is believed of a table comes from a whole scan.
func (r *Reader) hasScanned(t *schema.Table) bool {
	noted, _ := r.sizes.Get(t.Physical)
	return noted.scanned && time.Since(noted.at) < sizeLife
}
