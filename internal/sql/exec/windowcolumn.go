package exec

import (
	"bytes"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
)

// repeat is a value that some rows in a row have.
type repeat struct {
	value sqltypes.Value
	rows  int
}

var repeats = &spill.Codec[repeat]{
	Bytes:  func(r repeat) int { return memory.EntryBytes + r.value.Len() },
	Append: func(data []byte, r repeat) []byte { return value.AppendTyped(appendInt(data, r.rows), r.value) },
	Cut: func(data []byte) (r repeat, rest []byte) {
		r.rows, data = cutInt(data)
		r.value, data = value.CutTyped(data)
		return r, data
	},
}

// column takes a window function's value for each row of a partition, and then gives them in the rows' order.
// It keeps a value once for all the rows that share it, as they may a long aggregate of the whole partition.
type column struct {
	repeats *spill.List[repeat]
	// backwards is set if the last row's value comes first.
	backwards bool
	// last follows repeats.
	last repeat
	// taken counts the repeats that next has begun on, and left is what remains of the latest.
	taken int
	left  repeat
}

func (c *column) add(v sqltypes.Value) (err error) {
	if c.last.rows > 0 && (v.Type() != c.last.value.Type() || !bytes.Equal(v.Raw(), c.last.value.Raw())) {
		err, c.last.rows = c.repeats.Append(c.last), 0
	}
	c.last = repeat{v, c.last.rows + 1}
	return err
}

func (c *column) next() (_ sqltypes.Value, err error) {
	if c.left.rows == 0 {
		position := c.taken
		if c.taken++; c.backwards {
			position = c.repeats.Len() - position
		}
		if c.left = c.last; position < c.repeats.Len() {
			c.left, err = c.repeats.At(position)
		}
	}
	c.left.rows--
	return c.left.value, err
}

func (c *column) clear() {
	c.repeats.Clear()
	*c = column{repeats: c.repeats}
}
