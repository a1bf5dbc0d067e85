package expr

import (
	"cmp"

	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/sql/value"
)

// Quantified compares a row with all the rows of a subquery, as IN, ANY and ALL do.
type Quantified struct {
	// Comparisons has one entry for each column. Its Left is evaluated on the
	// outer row, and its Right on a row of the subquery.
	Comparisons []Comparison
	Operator    sqlparser.ComparisonExprOperator
	// Negated turns ANY of the opposite operator into ALL.
	Negated bool
}

// SetStore is where a RowSet keeps what may not fit in memory.
type SetStore struct {
	Keys KeySet
	// Members has, for IN, the distinct rows that have no NULL.
	Members RowList
	// Whole and Partial have the rows as they are compared, without a NULL and with one. Only = uses Whole.
	Whole, Partial RowList
}

// KeySet is a set of keys.
type KeySet interface {
	// Add reports whether the key is new.
	Add(key []byte) (bool, error)
	Has(key []byte) (bool, error)
}

// RowList keeps rows in the order in which they came.
type RowList interface {
	Append(value.Row) error
	Len() int
	At(position int) (value.Row, error)
}

// RowSet holds as much of a subquery's rows as a Quantified comparison needs.
type RowSet struct {
	SetStore

	quantified *Quantified
	// extremes has the least and the greatest of the rows without a NULL, for any operator but =.
	extremes []value.Row
}

// NewSet returns a set in an empty store.
func (q *Quantified) NewSet(store SetStore) *RowSet { return &RowSet{SetStore: store, quantified: q} }

// Add takes in a row of the subquery.
func (s *RowSet) Add(env *Env, row value.Row) error {
	q := s.quantified
	fields, hasNull, err := q.fields(env, row, func(c Comparison) Expr { return c.Right })
	if err != nil {
		return err
	}
	if q.Operator != sqlparser.EqualOp && !hasNull {
		s.widen(fields)
		return nil
	}
	if isNew, err := s.Keys.Add(q.key(fields)); !isNew {
		return err
	}
	if hasNull {
		return s.Partial.Append(fields)
	}
	if err := s.Members.Append(row); err != nil || len(fields) == 1 && s.Whole.Len() > 0 {
		return err // A NULL by itself compares alike with every row, so one is enough.
	}
	return s.Whole.Append(fields)
}

// widen keeps a value if it is the least or the greatest so far.
func (s *RowSet) widen(fields value.Row) {
	switch t := s.quantified.Comparisons[0].Type; {
	case s.extremes == nil:
		s.extremes = []value.Row{fields, fields}
	case value.Compare(t, fields[0], s.extremes[0][0]) < 0:
		s.extremes[0] = fields
	case value.Compare(t, fields[0], s.extremes[1][0]) > 0:
		s.extremes[1] = fields
	}
}

// Compare returns the value of the comparison for an outer row: 1, 0 or NULL.
func (s *RowSet) Compare(env *Env, row value.Row) (sqltypes.Value, error) {
	subject, hasNull, err := s.quantified.fields(env, row, func(c Comparison) Expr { return c.Left })
	if err != nil {
		return sqltypes.NULL, err
	}
	t, err := s.matchWhole(subject, hasNull)
	if t == isFalse && err == nil {
		t, err = s.quantified.firstMatch(subject, s.Partial)
	}
	if err != nil {
		return sqltypes.NULL, err
	}
	return t.negatedIf(s.quantified.Negated).value(), nil
}

// matchWhole compares the subject with the rows that have no NULL.
func (s *RowSet) matchWhole(subject value.Row, hasNull bool) (truth, error) {
	q := s.quantified
	for _, fields := range s.extremes {
		if t := q.match(subject, fields); t != isFalse {
			return t, nil
		}
	}
	if q.Operator != sqlparser.EqualOp || hasNull {
		return q.firstMatch(subject, s.Whole)
	}
	if found, err := s.Keys.Has(q.key(subject)); !found {
		return isFalse, err
	}
	return isTrue, nil
}

// firstMatch compares the subject with rows until the answer is not false. Where
// a NULL takes part, it takes part with every row, so no later row can be true.
func (q *Quantified) firstMatch(subject value.Row, rows RowList) (truth, error) {
	for i := range rows.Len() {
		fields, err := rows.At(i)
		if err != nil {
			return isFalse, err
		}
		if t := q.match(subject, fields); t != isFalse {
			return t, nil
		}
	}
	return isFalse, nil
}

func (q *Quantified) match(subject, fields value.Row) truth {
	t, byOrder := isTrue, verdicts[q.Operator]
	for i, c := range q.Comparisons {
		if subject[i].IsNull() || fields[i].IsNull() {
			t = min(t, isUnknown)
		} else {
			t = min(t, byOrder[1+cmp.Compare(value.Compare(c.Type, subject[i], fields[i]), 0)])
		}
	}
	return t
}

// fields evaluates one side of each comparison.
func (q *Quantified) fields(env *Env, row value.Row, side func(Comparison) Expr) (fields value.Row, hasNull bool, err error) {
	fields = make(value.Row, len(q.Comparisons))
	for i, c := range q.Comparisons {
		if fields[i], err = side(c).Eval(env, row); err != nil {
			return nil, false, err
		}
		hasNull = hasNull || fields[i].IsNull()
	}
	return fields, hasNull, nil
}

func (q *Quantified) key(fields value.Row) (key []byte) {
	for i, c := range q.Comparisons {
		key = value.AppendKey(key, c.Type, fields[i])
	}
	return key
}
