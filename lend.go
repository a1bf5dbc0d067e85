package monosql

import "database/sql/driver"

const (
	// rowsBeforeLending is how long a result must be before lenders pay for their room.
	rowsBeforeLending = 64
	longestLent       = 255
)

// lender gives database/sql the short strings of one column in a buffer that the next row overwrites, as
// the driver contract allows and go-sql-driver/mysql does. To make a driver.Value of a slice takes an
// allocation, which costs more than the copy, so it keeps the one for each length.
type lender struct {
	buffer   [longestLent]byte
	ofLength [longestLent + 1]driver.Value
}

// lenders has a result's lender for each column that has needed one. It is nil while the result is short.
type lenders []*lender

// lend returns a column's bytes as a value that lasts until that column's next.
func (ls lenders) lend(column int, data []byte) driver.Value {
	n := len(data)
	if ls == nil || n > longestLent {
		return data
	}
	if ls[column] == nil {
		ls[column] = new(lender)
	}
	l := ls[column]
	copy(l.buffer[:], data)
	if l.ofLength[n] == nil {
		l.ofLength[n] = l.buffer[:n:n]
	}
	return l.ofLength[n]
}
