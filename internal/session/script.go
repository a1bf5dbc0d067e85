package session

import (
	"context"
	"strings"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// Text is what a client sends to be run.
type Text struct {
	SQL string
	// Parsed, if set, is what Prepare made of SQL. As in MySQL, it runs in the database of that time.
	Parsed   *syntax.Statement
	database string
	// Several lets SQL hold more than one statement, if it has no arguments.
	Several bool
}

// Arguments are the values of a statement's placeholders.
type Arguments struct {
	Values value.Row
	// Names has each value's name, empty for one that goes by position. It is nil if all do.
	Names []string
}

// Script runs the statements of a Text in turn, and stops at the first that fails.
type Script struct {
	session *Session
	// rest has the statements to come, unless done is set.
	rest Text
	args Arguments
	// begun is set once a statement has been cut from the text.
	begun, done bool
}

// Script returns a script that has not begun.
func (s *Session) Script(text Text, args Arguments) Script {
	return Script{session: s, rest: text, args: args}
}

// take cuts off one statement, and no more, since it may change how the rest is read.
func (s *Script) take() Text {
	text := s.rest
	s.done = true
	if !text.Several || len(s.args.Values) > 0 || !strings.Contains(text.SQL, ";") {
		return text
	}
	first, rest := s.session.Dialect().Cut(text.SQL)
	if rest == "" && !s.begun {
		return text
	}
	s.rest, s.begun, s.done = Text{SQL: rest, Several: true}, true, rest == ""
	return Text{SQL: first}
}

// More reports whether a statement is left.
func (s *Script) More() bool { return !s.done }

// Abandon leaves the remaining statements unrun.
func (s *Script) Abandon() { s.done = true }

// Next runs one statement. The caller closes the Result, and ctx governs it until then.
func (s *Script) Next(ctx context.Context) (*Result, error) {
	text, loan := s.take(), s.session.client.Memory.Loan()
	defer loan.Set(0)
	s.session.LimitWaits(ctx)
	translation, unreadable := s.translate(text, &loan)
	result, err := s.session.do(ctx, translation.SQL, s.args.Values, func(st *statement) error {
		st.loan, loan = loan, st.loan
		if unreadable != nil {
			return unreadable
		}
		if text.Parsed != nil {
			st.database = text.database
		}
		if s.args.Names != nil {
			return textRunner{st}.runNamed(s.args.Names)
		}
		if final, err := (textRunner{st}).runLifted(); final {
			return err
		}
		if text.Parsed != nil {
			return st.run(text.Parsed)
		}
		if translation.Changed() {
			return textRunner{st}.orInterpolated(textRunner{st}.runTranslation(translation))
		}
		return textRunner{st}.orInterpolated(textRunner{st}.runText())
	})
	if err != nil {
		s.Abandon()
	}
	return result, err
}

// translate returns a statement in UTF-8 and the default dialect, once the loan has paid for that.
func (s *Script) translate(text Text, loan *memory.Loan) (syntax.Translation, error) {
	if err := payToRead(loan, text.SQL); err != nil {
		return syntax.Translation{}, err
	}
	if text.Parsed != nil {
		// Prepare has already decoded and translated it.
		return syntax.Dialect{}.Translate(text.SQL)
	}
	return s.session.Dialect().Translate(s.session.decode(text.SQL))
}

// Finish runs the remaining statements, discards their rows, and returns the outcome of the last.
func (s *Script) Finish(ctx context.Context) (last Outcome, err error) {
	for s.More() {
		result, err := s.Next(ctx)
		if err == nil {
			err = result.discard()
		}
		if err != nil {
			s.Abandon()
			return Outcome{}, err
		}
		last = result.Outcome
	}
	return last, nil
}
