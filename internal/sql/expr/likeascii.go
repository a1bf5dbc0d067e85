package expr

import (
	"sync"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations/colldata"
)

// asciiPattern matches ASCII texts by table, several times as fast as vitess does by weights.
type asciiPattern struct {
	classes *asciiClasses
	// steps has a class, anyCharacter or anyText for each element of the pattern.
	steps []byte
}

// asciiClasses gives each character the first that LIKE takes it for.
type asciiClasses [utf8.RuneSelf]byte

const (
	anyCharacter = utf8.RuneSelf + iota
	anyText
)

// classesByCollation has an *asciiClasses for each collation that has needed one.
var classesByCollation sync.Map

func classesOf(collation colldata.Collation) *asciiClasses {
	if known, ok := classesByCollation.Load(collation.ID()); ok {
		return known.(*asciiClasses)
	}
	var classes asciiClasses
	for c := range byte(utf8.RuneSelf) {
		itself := collation.Wildcard([]byte{'\\', c}, '_', '%', '\\')
		for classes[c] < c && !itself.Match([]byte{classes[c]}) {
			classes[c]++
		}
	}
	classesByCollation.Store(collation.ID(), &classes)
	return &classes
}

// newASCIIPattern returns nil unless a pattern in UTF-8 is of ASCII, and escapes nothing.
func newASCIIPattern(collation colldata.Collation, pattern []byte, escape rune) *asciiPattern {
	if !storesUTF8(collation.Charset()) || !isASCII(pattern) {
		return nil
	}
	p := &asciiPattern{classes: classesOf(collation), steps: make([]byte, len(pattern))}
	for i, c := range pattern {
		switch {
		case rune(c) == escape:
			return nil
		case c == '_':
			p.steps[i] = anyCharacter
		case c == '%':
			p.steps[i] = anyText
		default:
			p.steps[i] = p.classes[c]
		}
	}
	return p
}

// match goes back only to the last %, since an earlier one could gain nothing by taking more.
func (p *asciiPattern) match(text []byte) bool {
	step, retryStep, retryAt := 0, -1, 0
	for at := 0; at < len(text); {
		switch {
		case step < len(p.steps) && p.steps[step] == anyText:
			step++
			retryStep, retryAt = step, at
		case step < len(p.steps) && (p.steps[step] == anyCharacter || p.steps[step] == p.classes[text[at]]):
			step, at = step+1, at+1
		case retryStep >= 0:
			retryAt++
			step, at = retryStep, retryAt
		default:
			return false
		}
	}
	for step < len(p.steps) && p.steps[step] == anyText {
		step++
	}
	return step == len(p.steps)
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}
