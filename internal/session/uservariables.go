package session

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// collatedValue is what a variable such as @name holds.
type collatedValue struct {
	value sqltypes.Value
	// collation is the one that the value had, if it is text.
	collation collations.ID
}

// isSet also holds for a variable that was set to NULL, which MySQL reads as binary.
func (v collatedValue) isSet() bool { return v.collation != collations.Unknown }

func (v collatedValue) valueType() value.Type {
	t := value.TypeOf(v.value)
	switch {
	case t.IsText():
		t.Collation = v.collation
	case v.isSet() && v.value.IsNull():
		t = value.Type{Kind: sqltypes.VarBinary, Length: value.RegularLength}
	}
	return t
}

func (e environment) userVariable(name string) collatedValue {
	return e.session.userVariables[strings.ToLower(name)]
}

func (e environment) UserVariable(name string) sqltypes.Value { return e.userVariable(name).value }

func (e environment) SetUserVariable(name string, v sqltypes.Value, collation collations.ID) error {
	name = strings.ToLower(name)
	was := e.session.userVariables[name]
	grown := variableBytes(name, v) - was.bytes(name)
	if budget := e.settings.memoryBudget; grown > 0 && e.session.userVariableBytes+grown > budget {
		return sqlerr.OutOfMemory.New("Out of memory for @%.64s: the connection's user variables need more than monosql_memory_budget, which is %d bytes", name, budget)
	}
	if err := e.loan.Grow(max(grown, 0)); err != nil {
		return err
	}
	e.before.noteUserVariable(name, was)
	if collation == collations.CollationBinaryID {
		collation = collations.Unknown
	}
	// A date or a document becomes text of the connection's collation.
	e.session.setUserVariable(name, collatedValue{variableValue(value.InZone(v, e.settings.zone)), cmp.Or(collation, e.settings.collation)})
	return nil
}

func variableBytes(name string, v sqltypes.Value) int64 {
	return int64(memory.EntryBytes + memory.ValueBytes + len(name) + v.Len())
}

func (v collatedValue) bytes(name string) int64 {
	if !v.isSet() {
		return 0
	}
	return variableBytes(name, v.value)
}

func (s *Session) setUserVariable(name string, v collatedValue) {
	s.userVariableBytes += v.bytes(name) - s.userVariables[name].bytes(name)
	if !v.isSet() {
		delete(s.userVariables, name)
	} else {
		s.userVariables[name] = v
	}
}

// variableValue returns a copy of v, in one of the few types that a variable can have.
func variableValue(v sqltypes.Value) sqltypes.Value {
	kind := sqltypes.VarChar
	switch {
	case v.IsNull():
		return v
	case v.IsSigned():
		kind = sqltypes.Int64
	case v.IsUnsigned():
		kind = sqltypes.Uint64
	case v.IsFloat():
		kind = sqltypes.Float64
	case v.IsDecimal():
		kind = sqltypes.Decimal
	case v.IsBinary(), v.Type() == sqltypes.Bit:
		kind = sqltypes.VarBinary
	}
	return sqltypes.MakeTrusted(kind, slices.Clone(v.Raw()))
}
