package session

import (
	"slices"

	"vitess.io/vitess/go/mysql/collations"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// textRunner runs a statement in the spelling that is quickest to parse and plan.
type textRunner struct{ *statement }

// runText prefers the statement's general form, whose plan may be cached. If
// that is refused, the statement is run as it was written.
func (r textRunner) runText() error {
	pool := r.session.pool
	if parsed, ok := pool.statements.get(statementKey{sql: r.text}); ok {
		return r.run(parsed)
	}
	if len(r.args) == 0 && len(r.text) <= maxCachedText {
		if final, err := r.runGeneral(); final {
			return err
		}
	}
	parsed, err := pool.parse(r.text, &r.loan)
	if err != nil {
		return err
	}
	return r.run(parsed)
}

func (r textRunner) runTranslation(translation syntax.Translation) error {
	parsed, err := r.session.pool.parseTranslation(&translation, &r.loan)
	if err != nil {
		return err
	}
	return r.run(parsed)
}

// orInterpolated runs the statement with its arguments as literals, if it has failed for a placeholder where the grammar has none.
func (r textRunner) orInterpolated(err error) error {
	if !r.session.pool.config.Interpolates || len(r.args) == 0 || r.committedTo || !sqlerr.Syntax.Matches(err) {
		return err
	}
	text, ok := syntax.Interpolate(r.text, r.args)
	if !ok {
		return err
	}
	_, err = r.runInstead(text, nil, nil)
	return err
}

// runGeneral runs the statement with its literals as arguments. If the outcome
// is not final, nothing has been read or written.
func (r textRunner) runGeneral() (final bool, _ error) {
	general, literals := syntax.Generalize(r.text)
	if len(literals) == 0 || r.settings.collation == collations.CollationBinaryID {
		return false, nil
	}
	r.generalized = true
	defer func() { r.generalized = false }()
	return r.runInstead(general, literals, nil)
}

// runLifted is runGeneral for an INSERT of many rows, which need be neither parsed nor planned.
func (r textRunner) runLifted() (final bool, _ error) {
	// Lifted strings have no collation, so a binary column could not tell which bytes they stand for.
	if r.settings.hasOwnBytes() {
		return false, nil
	}
	lifted, ok := syntax.LiftRows(r.text, r.args)
	if !ok {
		return false, nil
	}
	return r.runInstead(lifted.SQL, lifted.Args, lifted.Rows)
}

func (r textRunner) runInstead(sql string, args value.Row, values []value.Row) (final bool, _ error) {
	own := r.args
	parsed, err := r.session.pool.parse(sql, &r.loan)
	r.args, r.values = args, values
	if err == nil {
		err = r.run(parsed)
	}
	final = err == nil || r.committedTo && !sqlerr.FullScan.Matches(err)
	if !final {
		r.args, r.values = own, nil
	}
	return final, err
}

// runNamed gives each :name or @name the argument of that name, and each ? the next without one.
func (r textRunner) runNamed(names []string) error {
	named, positional := map[string]int{}, value.Row{}
	for i, name := range names {
		if _, twice := named[name]; twice {
			return sqlerr.WrongArguments.New("Two arguments are named '%.64s'", name)
		} else if name == "" {
			positional = append(positional, r.args[i])
		} else {
			named[name] = i
		}
	}
	parsed, err := r.session.pool.parse(syntax.NameArguments(r.text, func(name string) bool {
		_, ok := named[name]
		return ok
	}), &r.loan)
	if err != nil {
		return err
	}
	ordered := make(value.Row, 0, len(names))
	for _, name := range parsed.ArgNames {
		switch i, ok := named[name]; {
		case ok:
			ordered = append(ordered, r.args[i])
			delete(named, name)
		case name != "":
			return sqlerr.WrongArguments.New("No argument is named '%.64s'", name)
		case len(positional) > 0:
			ordered, positional = append(ordered, positional[0]), positional[1:]
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { _, unused := named[name]; return unused }); i >= 0 {
		return sqlerr.WrongArguments.New("The statement has no placeholder for the argument '%.64s'", names[i])
	}
	r.args = slices.Concat(ordered, positional)
	return r.run(parsed)
}
