package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/monosql/monosql/internal/infoschema"
	"github.com/monosql/monosql/internal/schema"
	"github.com/monosql/monosql/internal/sqlerr"
	"github.com/monosql/monosql/planner"
)

// source shows a session to information_schema.
type source struct{ *statement }

var _ infoschema.Source = source{}

func (s source) Databases(ctx context.Context) ([]string, error) {
	pool := s.session.pool
	names, err := pool.catalog.Databases(ctx)
	if pool.config.Database != "" && sqlerr.TableDenied.Matches(err) {
		// IAM cannot allow the listing of one database alone. MySQL too shows only what an account may use.
		err = nil
	}
	if own := pool.config.Database; err == nil && own != "" && !slices.Contains(names, own) {
		names = slices.Sorted(slices.Values(append(names, own)))
	}
	return slices.DeleteFunc(names, func(name string) bool { return !s.session.client.mayUse(name) }), err
}

// Database reads afresh, once in each statement, since migration tools act on what they are told here.
func (s source) Database(ctx context.Context, name string) (*schema.Database, error) {
	if db, ok := s.described[name]; ok {
		return db, nil
	}
	db, err := s.session.snapshot(ctx, name, true)
	if err != nil {
		return nil, err
	}
	if s.described == nil {
		s.described = map[string]*schema.Database{}
	}
	s.described[name] = db
	return db, nil
}

func (s source) ViewColumns(_ context.Context, view *schema.View) ([]planner.Column, error) {
	plan, err := s.selectAll(sqlparser.NewTableNameWithQualifier(view.Name, view.Database))
	if err != nil {
		return nil, err
	}
	return plan.Columns, nil
}

func (s source) NextAutoID(ctx context.Context, table *schema.Table) (uint64, error) {
	return s.session.pool.manager.NextAutoID(ctx, table)
}

func (s source) Warnings() []infoschema.Warning { return s.session.diagnostics.previous.kept }

func (s source) Processes() []infoschema.Process {
	c := &s.session.client
	if c.Peers != nil {
		return c.Peers.Processes()
	}
	return []infoschema.Process{{ID: c.ID, User: c.User, Host: c.Host, Database: s.session.database, Statement: s.text}}
}

func (s source) Zone() *time.Location { return s.settings.zone }

func (s source) Variables(global bool) []infoschema.Variable {
	var all []infoschema.Variable
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		v := variables[name]
		// Only a variable that reads the catalog can fail, and it then shows as empty.
		current, _ := s.read(v, global)
		all = append(all, infoschema.Variable{Name: name, Value: v.show(current)})
	}
	return all
}
