package exec

import (
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

// widened returns a copy of a row, which may be nil, with NULLs up to the width.
func widened(row value.Row, width int) value.Row {
	wide := make(value.Row, width)
	copy(wide, row)
	return wide
}

// place returns a copy of the base that holds a table's row.
func place(row, base value.Row, at planner.Place) value.Row {
	if at.Columns == at.Width {
		return row
	}
	wide := widened(base, at.Width)
	copy(wide[at.Offset:], row)
	return wide
}

// alone returns the place of a table's columns in a row of their own.
func alone(at planner.Place) planner.Place {
	return planner.Place{Columns: at.Columns, Width: at.Columns}
}

// placer makes room for a table's rows beside a base. The rows of a join are wide, so it copies as few as it can.
type placer struct {
	base                value.Row
	at                  planner.Place
	transient, ownsBase bool
}

func placerFor(want demand, base value.Row, at planner.Place) placer {
	return placer{base: base, at: at, transient: want.transient, ownsBase: want.transient && want.ownsBase && len(base) == at.Width}
}

// room returns a row that has the base's columns, and in which the table's may be set.
func (p *placer) room() value.Row {
	if p.ownsBase {
		return p.base
	}
	wide := widened(p.base, p.at.Width)
	if p.transient {
		p.base, p.ownsBase = wide, true
	}
	return wide
}

func (p *placer) place(row value.Row) value.Row {
	if p.at.Columns == p.at.Width {
		return row
	}
	wide := p.room()
	copy(wide[p.at.Offset:], row)
	return wide
}

// placed places each row of a stream.
func placed(want demand, input Rows, base value.Row, at planner.Place) Rows {
	if at.Columns == at.Width {
		return input
	}
	p := placerFor(want, base, at)
	return transform(input, func(row value.Row) (value.Row, error) { return p.place(row), nil })
}

// placedRows places rows that are at hand.
type placedRows struct {
	rows   []value.Row
	placer placer
}

func (p *placedRows) Next() (value.Row, error) {
	if len(p.rows) == 0 {
		return nil, nil
	}
	row := p.rows[0]
	p.rows = p.rows[1:]
	return p.placer.place(row), nil
}

func (*placedRows) Close() {}
