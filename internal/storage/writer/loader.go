package writer

import (
	"context"
	"errors"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/reader"
	"github.com/monosql/monosql/internal/storage/table"
)

// Transaction is what a Writer needs of the transaction that it writes for.
type Transaction interface {
	// Table compiles a definition, and fails if the transaction has used another.
	Table(*schema.Table) (*table.Table, error)
	Items() kv.Reader
	// CheckLimit refuses a transaction that has grown too large.
	CheckLimit() error
	// RowLimit is the most rows that the transaction may have, or zero.
	RowLimit() int
}

// Guessing says what an attempt may take on trust in place of a read.
type Guessing uint8

const (
	// NoGuessing reads everything.
	NoGuessing Guessing = iota
	// GuessForCommit takes new keys to be free and parents to exist, which the statement's own commit then verifies.
	GuessForCommit
	// GuessForLocks takes new keys to be free, which locking them at the end of the statement verifies.
	GuessForLocks
)

// ErrReadFirst abandons an attempt whose guesses a commit could not verify at once.
var ErrReadFirst = errors.New("the statement must read before it writes")

// Loader gives a buffer's entries their content, by reading or by guessing. It serves one attempt at one statement.
type Loader struct {
	Ctx    context.Context //nolint:containedctx // It lives as long as the attempt does.
	Tx     Transaction
	Buffer *buffer.Buffer
	Store  *store.Store
	// Learned has, by id, the items that earlier attempts guessed or read wrongly. A nil one must be read.
	Learned map[string]attr.Item
	// Sent, if set, is the buffer of the last attempt, whose commit has tried its guesses.
	Sent *buffer.Buffer
	// Guessing is what the attempt does now. With MayGuess, a statement can choose GuessForCommit.
	Guessing Guessing
	MayGuess bool
	// InBatches is set if the rows that a Prefetcher is given may be only some of the statement's.
	InBatches bool
	// Locks marks each item that decides what a statement does as Observed, so that it gets locked. Verifies puts it in the read set.
	Locks, Verifies bool

	// GuessedConstraint is set once a unique or foreign key has been taken to hold.
	GuessedConstraint bool
	// Untested is set once something has been guessed that no commit has tried.
	Untested bool
}

// guessIf has the attempt guess if that is allowed, and worth it.
func (l *Loader) guessIf(worthIt bool) {
	if l.MayGuess && worthIt {
		l.Guessing = GuessForCommit
	}
}

func (l *Loader) wasWrong(e *buffer.Entry) bool {
	_, learned := l.Learned[e.ID]
	return learned
}

// guessesForCommit reports whether anything about an item may be guessed.
func (l *Loader) guessesForCommit(e *buffer.Entry) bool {
	return l.Guessing == GuessForCommit && !l.wasWrong(e)
}

// guessesFree reports whether a row's key or a unique value may be taken to be free.
func (l *Loader) guessesFree(e *buffer.Entry) bool {
	return l.guessesForCommit(e) || l.Guessing == GuessForLocks && e.Table.Lockable && !l.wasWrong(e)
}

// noteGuess records that the attempt has taken an item on trust, perhaps one that a constraint rests on.
func (l *Loader) noteGuess(e *buffer.Entry, constraint bool) {
	l.GuessedConstraint = l.GuessedConstraint || constraint
	l.Untested = l.Untested || l.Sent == nil || l.Sent.Find(e.ID) == nil
}

// read returns what an item now holds.
func (l *Loader) read(e *buffer.Entry) (*buffer.Image, error) {
	switch {
	case e.Current() != nil:
		return e.Current(), nil
	case e.HasDependants() && l.guessesForCommit(e):
		return nil, ErrReadFirst
	}
	err := l.Load([]*buffer.Entry{e})
	return e.Current(), err
}

// readOrGuessFree is read for a key that the statement hopes to find free.
func (l *Loader) readOrGuessFree(e *buffer.Entry) (*buffer.Image, error) {
	if e.Current() != nil || e.HasDependants() || !l.guessesFree(e) {
		return l.read(e)
	}
	l.noteGuess(e, e.Owner.IsConstrained())
	return buffer.Absent, l.Buffer.Assume(e, buffer.Absent)
}

// mayAssume reports whether an unknown item may be taken to be what it almost surely is, whatever the attempt's Guessing.
func (l *Loader) mayAssume(e *buffer.Entry) bool {
	return e.Current() == nil && !e.HasDependants() && !l.wasWrong(e)
}

// Load reads the items that are not known yet, side by side.
func (l *Loader) Load(entries []*buffer.Entry) error {
	var tables []string
	wanted := map[string][]*buffer.Entry{}
	for _, e := range entries {
		if e.State() != buffer.Unknown {
			continue
		}
		if wanted[e.Table.Name] == nil {
			tables = append(tables, e.Table.Name)
		}
		wanted[e.Table.Name] = append(wanted[e.Table.Name], e)
	}
	items, found := l.Tx.Items(), make([][]kv.Found, len(tables))
	err := l.Store.Parallel(l.Ctx, len(tables), func(ctx context.Context, i int) (err error) {
		entries := wanted[tables[i]]
		refs := make([]kv.Ref, len(entries))
		for n, e := range entries {
			refs[n] = e.Ref
		}
		found[i], err = reader.GetEach(ctx, items, kv.Source{Table: entries[0].Table}, refs, l.Learned)
		return err
	})
	for i := 0; i < len(tables) && err == nil; i++ {
		for n := 0; n < len(found[i]) && err == nil; n++ {
			err = l.Fill(wanted[tables[i]][n], found[i][n].Item)
		}
	}
	return err
}

// Fill gives an entry an item that has been read.
func (l *Loader) Fill(e *buffer.Entry, item attr.Item) error {
	image, err := e.Decode(item)
	if err != nil {
		return err
	}
	return l.Buffer.Fill(e, image)
}

// observe notes that an item has decided what the statement does.
func (l *Loader) observe(e *buffer.Entry) {
	if l.Locks && e.Table.Lockable {
		e.Observed = e.Observed || e.Stored().Exists()
	} else if l.Verifies {
		l.Buffer.Verify(e)
	}
}

// forget has a count read again when it is next needed.
func (l *Loader) forget(count *buffer.Entry) {
	l.Buffer.Forget(count)
	if l.Learned == nil {
		l.Learned = map[string]attr.Item{}
	}
	l.Learned[count.ID] = nil
}

// RowEntry returns the entry of a row's key.
func (l *Loader) RowEntry(t *table.Table, row value.Row) (*buffer.Entry, error) {
	ref, err := t.RefOfRow(row)
	if err != nil {
		return nil, err
	}
	return l.Buffer.Entry(t, buffer.Row, ref), nil
}
