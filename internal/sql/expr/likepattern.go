package expr

import (
	"bytes"
	"cmp"

	"vitess.io/vitess/go/mysql/collations/colldata"
	"vitess.io/vitess/go/sqltypes"
)

// likePattern is a compiled pattern of LIKE.
//
// Vitess's matcher cannot be stopped, and with more than 32 of % it takes exponential time to
// give a wrong answer. So it is given only short work, or else one piece between % at a time.
type likePattern struct {
	collation colldata.Collation
	// encoded is the pattern in the collation's character set.
	encoded []byte
	escape  rune
	// whole is nil if the pattern has too many of %.
	whole colldata.WildcardPattern
	// ascii is nil until the pattern has met many texts, and stays so if it is of another sort.
	ascii *asciiPattern
	texts int
}

const (
	mostWildcards = 30
	// mostAtOnce bounds the product of the lengths of a text and a pattern that vitess matches whole.
	mostAtOnce = 1 << 23
	// manyTexts is enough to pay for a collation's asciiClasses.
	manyTexts = 500
)

func newLikePattern(env *Env, collation colldata.Collation, pattern, escape sqltypes.Value) (*likePattern, error) {
	character, err := escapeCharacter(escape)
	if err := cmp.Or(err, env.Afford(runeBytes*pattern.Len())); err != nil {
		return nil, err
	}
	p := &likePattern{collation: collation, encoded: encode(pattern.Raw(), collation.Charset()), escape: cmp.Or(character, '\\')}
	if bytes.Count(pattern.Raw(), []byte("%")) <= mostWildcards {
		p.whole = p.compile(p.encoded)
	}
	return p, nil
}

func (p *likePattern) compile(encoded []byte) colldata.WildcardPattern {
	return p.collation.Wildcard(encoded, '_', '%', p.escape)
}

// match takes a text in the collation's character set.
func (p *likePattern) match(env *Env, text []byte) (bool, error) {
	if work := len(text) * len(p.encoded); p.whole != nil && work <= mostAtOnce {
		if err := env.spend(work); err != nil {
			return false, err
		}
		if p.texts++; p.texts == manyTexts {
			p.ascii = newASCIIPattern(p.collation, p.encoded, p.escape)
		}
		if p.ascii != nil && isASCII(text) {
			return p.ascii.match(text), nil
		}
		return p.whole.Match(text), nil
	}
	// Each piece is of a fixed number of characters, so its first match leaves the most for the others.
	for rest, first := p.encoded, true; ; first = false {
		piece, length, after, last := p.cutPiece(rest)
		if last && !first && length == 0 {
			return true, nil
		}
		end, err := p.find(env, text, piece, length, first, last)
		if end < 0 || last {
			return end >= 0, err
		}
		text, rest = text[end:], after
	}
}

// cutPiece splits a pattern at its first %, and counts the characters that the piece before that matches.
func (p *likePattern) cutPiece(pattern []byte) (piece []byte, length int, after []byte, last bool) {
	for at := 0; at < len(pattern); length++ {
		r, size := p.character(pattern[at:])
		if r == '%' {
			return pattern[:at], length, pattern[at+size:], false
		}
		at += size
		if r == p.escape && r != '_' && at < len(pattern) {
			_, size = p.character(pattern[at:])
			at += size
		}
	}
	return pattern, length, nil, true
}

func (p *likePattern) character(text []byte) (r rune, size int) {
	r, size, _ = p.collation.Charset().DecodeRune(text)
	return r, min(max(size, 1), len(text))
}

// find returns where the first match of a piece ends, or -1. The match may have to be at the text's start, its end, or both.
func (p *likePattern) find(env *Env, text, piece []byte, length int, atStart, atEnd bool) (int, error) {
	start, end := 0, 0
	for range length {
		if end == len(text) {
			return -1, nil
		}
		_, size := p.character(text[end:])
		end += size
	}
	for compiled := p.compile(piece); ; {
		if err := env.spend(1 + length); err != nil {
			return -1, err
		}
		if (!atEnd || end == len(text)) && compiled.Match(text[start:end]) {
			return end, nil
		}
		if atStart || end == len(text) {
			return -1, nil
		}
		_, dropped := p.character(text[start:])
		_, added := p.character(text[end:])
		start, end = start+dropped, end+added
	}
}
