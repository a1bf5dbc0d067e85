package expr

import "vitess.io/vitess/go/sqltypes"

// Trial evaluates a statement's constants ahead of their turn. It leaves no warning, and only notes that there was one.
type Trial struct {
	env     *Env
	session trialSession
}

type trialSession struct {
	Session
	complained bool
}

func (s *trialSession) Warn(error) { s.complained = true }

// Trial returns a Trial with this run's arguments, time and session.
func (e *Env) Trial() *Trial {
	t := &Trial{env: e.WithArgs(e.Args), session: trialSession{Session: e.Session}}
	t.env.Session = &t.session
	return t
}

// Complained reports whether anything so far has warned or failed.
func (t *Trial) Complained() bool { return t.session.complained }

// Probe is Probe.Eval. The key is NULL after an error.
func (t *Trial) Probe(p *Probe) (key sqltypes.Value, order int) {
	key, order, err := p.Eval(t.env, nil)
	return t.noting(key, err), order
}

// LikePrefix is the function of that name. A nil escape means the backslash.
func (t *Trial) LikePrefix(pattern sqltypes.Value, escape Expr) sqltypes.Value {
	character := sqltypes.NULL
	if escape != nil {
		character = t.noting(escape.Eval(t.env, nil))
	}
	return t.noting(LikePrefix(pattern, character))
}

func (t *Trial) noting(v sqltypes.Value, err error) sqltypes.Value {
	if err != nil {
		t.session.complained = true
		return sqltypes.NULL
	}
	return v
}
