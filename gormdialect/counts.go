package gormdialect

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/monosql/monosql/internal/session"
)

// steadyCounts spares transactions conflicts over counts that mean nothing. A
// replay fails if a statement now changes another number of rows, as when
// another writer has just stored the same values. But GORM discards the count of
// an association's upsert, and an update that stamps the time changes no row
// only by a coincidence of clocks. Those two count the rows that they match.
func steadyCounts(db *gorm.DB) error {
	const before, after = "gorm:save_before_associations", "gorm:save_after_associations"
	create, update := db.Callback().Create(), db.Callback().Update()
	return cmp.Or(
		create.Replace(before, inContext(forAssociations, create.Get(before))),
		create.Replace(after, inContext(forAssociations, create.Get(after))),
		update.Replace(before, inContext(forAssociations, update.Get(before))),
		update.Replace(after, inContext(forAssociations, update.Get(after))),
		create.Replace("gorm:create", inContext(forInsert, create.Get("gorm:create"))),
		update.Replace("gorm:update", inContext(forUpdate, update.Get("gorm:update"))),
	)
}

// inContext has a callback run in the context that choose gives it.
func inContext(choose func(*gorm.Statement) context.Context, callback func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		stmt := db.Statement
		defer func(own context.Context) { stmt.Context = own }(stmt.Context)
		stmt.Context = choose(stmt)
		callback(db)
	}
}

type associationKey struct{}

func forAssociations(stmt *gorm.Statement) context.Context {
	return context.WithValue(stmt.Context, associationKey{}, true)
}

func forInsert(stmt *gorm.Statement) context.Context {
	if stmt.Context.Value(associationKey{}) == nil {
		return stmt.Context
	}
	return session.WithFoundRows(stmt.Context)
}

func forUpdate(stmt *gorm.Statement) context.Context {
	if stmt.Schema == nil || stmt.SkipHooks {
		return stmt.Context
	}
	selected, _ := stmt.SelectAndOmitColumns(false, true)
	stamped := func(field *schema.Field) bool {
		chosen, named := selected[field.DBName]
		return field.AutoUpdateTime > 0 && (chosen || !named)
	}
	if !slices.ContainsFunc(stmt.Schema.Fields, stamped) {
		return stmt.Context
	}
	return session.WithFoundRows(stmt.Context)
}
