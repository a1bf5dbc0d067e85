package expr

import "vitess.io/vitess/go/mysql/collations"

// Derivation is how firmly a string holds to its collation when it meets
// another. It goes with a value through derived tables, subqueries and
// aggregates, so a literal still yields to a column there. The zero value is
// that of a table's column.
type Derivation struct {
	computed, ascii bool
	coercibility    collations.Coercibility
}

// DerivationOf returns an expression's derivation.
func DerivationOf(e Expr) Derivation {
	n := adopt(e)
	if !isString(n.kind()) || n.coercibility == collations.CoerceImplicit {
		return Derivation{}
	}
	return Derivation{true, n.ascii, n.coercibility}
}

// On gives the derivation to an expression that reads a value back.
func (d Derivation) On(e Expr) Expr {
	if !d.computed {
		return e
	}
	n := columnLike(e.Type(), e.Eval)
	n.coercibility, n.ascii = d.coercibility, d.ascii
	return n
}

// Derivation returns that of the aggregate's result.
func (a *Aggregate) Derivation() Derivation {
	if !isString(a.typ.Kind) {
		return Derivation{}
	}
	return DerivationOf(a.operands[0])
}
