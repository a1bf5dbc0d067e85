package infoschema

import (
	"context"
	"maps"
	"slices"
	"strings"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/syntax"
)

// engineName is the name by which clients know that tables have transactions and foreign keys.
const engineName = "InnoDB"

func listEngines(_ context.Context, l *listing) error {
	l.add(text(engineName), text("DEFAULT"), text("Amazon DynamoDB, with transactions and foreign keys"), text("YES"), text("NO"), text("YES"))
	return nil
}

// listKeywords has only the reserved words, since any other may be a name.
func listKeywords(_ context.Context, l *listing) error {
	for _, word := range syntax.ReservedWords() {
		l.add(text(strings.ToUpper(word)), number(1))
	}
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

func listProcesses(_ context.Context, l *listing) error {
	for _, p := range l.Processes() {
		running, state := p.Statement != "" || p.AwaitsMemory, either(p.AwaitsMemory, "Waiting for memory", "executing")
		if !running {
			state = text("")
		}
		l.add(sqltypes.NewUint64(p.ID), text(p.User), text(p.Host), nullUnless(p.Database != "", text(p.Database)), either(running, "Query", "Sleep"),
			number(int(p.Time.Seconds())), state, nullUnless(p.Statement != "", text(p.Statement)))
	}
	return nil
}

const connectAttribute = "PROCESSLIST_ID:uint ATTR_NAME ATTR_VALUE:line? ORDINAL_POSITION:int?"

// listConnectAttributes numbers a connection's attributes by their names, since vitess does not keep their order.
func listConnectAttributes(ownAccount bool) lister {
	return func(_ context.Context, l *listing) error {
		for _, p := range l.Processes() {
			if ownAccount && p.User != l.Account().User {
				continue
			}
			for i, name := range slices.Sorted(maps.Keys(p.Attributes)) {
				said := strings.ToValidUTF8(p.Attributes[name], "?")
				l.add(sqltypes.NewUint64(p.ID), text(strings.ToValidUTF8(name, "?")), nullUnless(said != "", text(said)), number(i))
			}
		}
		return nil
	}
}
