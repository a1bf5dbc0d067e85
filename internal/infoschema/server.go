package infoschema

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/value"
)

// engineName is the one by which clients know that tables have transactions and foreign keys.
const engineName = "InnoDB"

func listEngines(_ context.Context, l *listing) error {
	l.add(text(engineName), text("DEFAULT"), text("Amazon DynamoDB, with transactions and foreign keys"), text("YES"), text("NO"), text("YES"))
	return nil
}

func listVariables(global bool) lister {
	return func(_ context.Context, l *listing) error {
		for _, v := range l.Variables(global) {
			l.add(text(v.Name), text(v.Value))
		}
		return nil
	}
}

func listWarnings(_ context.Context, l *listing) error {
	for _, w := range l.Warnings() {
		l.add(text(w.Level), number(int(w.Code)), text(w.Message))
	}
	return nil
}

func charsetName(id collations.ID) sqltypes.Value {
	return text(value.Collations.LookupCharsetName(id))
}

func collationName(id collations.ID) sqltypes.Value { return text(value.Collations.LookupName(id)) }

func isCharsetDefault(c colldata.Collation) bool {
	return value.Collations.DefaultCollationForCharset(value.Collations.LookupCharsetName(c.ID())) == c.ID()
}

func allCollations() []colldata.Collation {
	return slices.SortedFunc(slices.Values(colldata.All(value.Collations)), func(a, b colldata.Collation) int {
		return cmp.Compare(value.Collations.LookupName(a.ID()), value.Collations.LookupName(b.ID()))
	})
}

func listCharacterSets(_ context.Context, l *listing) error {
	for _, c := range allCollations() {
		if isCharsetDefault(c) {
			l.add(charsetName(c.ID()), collationName(c.ID()), charsetName(c.ID()), number(c.Charset().MaxWidth()))
		}
	}
	return nil
}

func listCollations(_ context.Context, l *listing) error {
	for _, c := range allCollations() {
		l.add(collationName(c.ID()), charsetName(c.ID()), number(int(c.ID())), either(isCharsetDefault(c), "Yes", ""), text("Yes"),
			number(sortLength(c)), either(value.PadsSpace(c.ID()), "PAD SPACE", "NO PAD"))
	}
	return nil
}

// sortLength is how many times longer than a string MySQL expects its weights to be.
func sortLength(c colldata.Collation) int {
	switch c.(type) {
	case *colldata.Collation_uca_legacy:
		return 8
	case *colldata.Collation_utf8mb4_uca_0900:
		if strings.HasSuffix(c.Name(), "_ks") {
			return 24
		}
		return 0
	default:
		return 1
	}
}

func listApplicability(_ context.Context, l *listing) error {
	for _, c := range allCollations() {
		l.add(collationName(c.ID()), charsetName(c.ID()))
	}
	return nil
}
