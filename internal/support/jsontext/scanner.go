// Package jsontext reads and writes the text of JSON documents that are nearly
// all braces and short plain strings, as DynamoDB's are. A general lexer makes a
// token of each, which is a third of a large read's CPU time, so one is called
// only for escapes, numbers and what is skipped.
package jsontext

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/mailru/easyjson/jlexer"
	"vitess.io/vitess/go/hack"

	"github.com/monosql/monosql/internal/support/slab"
)

// Scanner walks a document. After its first failure it is at the end, so every loop stops.
type Scanner struct {
	data []byte
	pos  int
	// plainUntil is a position before which no backslash is left.
	plainUntil int
	// escaped is the last string that had escapes. The statements of a batch mostly repeat theirs.
	escaped escapedString
	blobs   slab.Bytes
	err     error
}

type escapedString struct {
	json string
	text []byte
}

// NewScanner returns a Scanner at the start of a document, whose bytes must not change.
func NewScanner(data []byte) Scanner { return Scanner{data: data} }

// Resume goes on with other bytes, and forgets any failure. Those that it had may then change.
func (s *Scanner) Resume(data []byte) { *s = Scanner{data: data, blobs: s.blobs} }

// Failed reports whether the scanner has stopped.
func (s *Scanner) Failed() bool { return s.err != nil }

// Fail stops the scanner, unless err is nil or it has failed already.
func (s *Scanner) Fail(err error) {
	if s.err == nil && err != nil {
		s.err, s.pos = fmt.Errorf("near byte %d: %w", s.pos, err), len(s.data)
	}
}

// Finish returns the first failure. Anything but space that is left is one.
func (s *Scanner) Finish() error {
	if s.Peek(); s.pos < len(s.data) {
		s.Fail(errors.New("it goes on past its end"))
	}
	return s.err
}

// Rest returns what has not been read.
func (s *Scanner) Rest() []byte { return s.data[s.pos:] }

// Peek returns the next byte that is not space, or zero at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *Scanner) take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.pos++
	return true
}

// Take passes the text if exactly that comes next.
func (s *Scanner) Take(text string) bool {
	end := s.pos + len(text)
	found := end <= len(s.data) && string(s.data[s.pos:end]) == text
	if found {
		s.pos = end
	}
	return found
}

// Expect passes a byte that must come next.
func (s *Scanner) Expect(c byte) {
	if s.pos < len(s.data) && s.data[s.pos] == c {
		s.pos++
	} else if !s.take(c) {
		s.Fail(fmt.Errorf("want %q", c))
	}
}

// lexer returns the general lexer for the next value, after reading which resume must be called.
func (s *Scanner) lexer() jlexer.Lexer { return jlexer.Lexer{Data: s.Rest()} }

func (s *Scanner) resume(l *jlexer.Lexer) {
	s.pos += l.GetPos()
	s.Fail(l.Error())
}

// Skip passes a value, and returns its JSON.
func (s *Scanner) Skip() []byte {
	l := s.lexer()
	defer s.resume(&l)
	return l.Raw()
}

// Float64 reads a number.
func (s *Scanner) Float64() float64 {
	l := s.lexer()
	defer s.resume(&l)
	return l.Float64()
}

// Int32 reads a whole number.
func (s *Scanner) Int32() int32 {
	l := s.lexer()
	defer s.resume(&l)
	return l.Int32()
}

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	l := s.lexer()
	defer s.resume(&l)
	return l.Bool()
}

// Text reads a string, which shares the document's bytes unless it has escapes.
func (s *Scanner) Text() []byte {
	if !s.Take(`"`) {
		s.Expect('"')
	}
	return s.RestOfText()
}

// RestOfText is Text for a string whose opening quote has just been passed.
func (s *Scanner) RestOfText() []byte {
	start := s.pos
	end := start + bytes.IndexByte(s.data[start:], '"')
	if end > s.plainUntil {
		rest, _, _ := bytes.Cut(s.data[start:], []byte{'\\'})
		s.plainUntil = start + len(rest)
	}
	if end < start || end > s.plainUntil {
		return s.escapedText(start - 1)
	}
	s.pos = end + 1
	return s.data[start:end:end]
}

func (s *Scanner) escapedText(quote int) []byte {
	if s.err != nil {
		return nil
	}
	s.pos = quote
	if s.escaped.json != "" && s.Take(s.escaped.json) {
		return s.escaped.text
	}
	l := s.lexer()
	text := slices.Clip(l.UnsafeBytes())
	s.resume(&l)
	s.escaped = escapedString{hack.String(s.data[quote:s.pos]), text}
	return text
}

// Base64 reads a string, and returns the bytes that it stands for.
func (s *Scanner) Base64() []byte { return s.FromBase64(s.Text()) }

// FromBase64 returns the bytes that a string which has been read stands for.
func (s *Scanner) FromBase64(text []byte) []byte {
	blob := s.blobs.Take(base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(blob, text)
	s.Fail(err)
	return blob[:n:n]
}

// Name reads a member's name, and stops before its value.
func (s *Scanner) Name() string {
	name := s.Text()
	s.Expect(':')
	return hack.String(name)
}

// Null passes a null, if one comes next.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.Take("null") }

// Enter begins an object or an array, and reports whether it has members.
func (s *Scanner) Enter(opening, closing byte) bool {
	s.Expect(opening)
	return s.err == nil && !s.take(closing)
}

// More reports whether another member follows.
func (s *Scanner) More(closing byte) bool {
	if s.Take(",") || s.take(',') {
		return true
	}
	s.Expect(closing)
	return false
}

// Object calls each to read the value of every member that is not null.
func (s *Scanner) Object(each func(name string)) {
	for more := s.Enter('{', '}'); more; more = s.More('}') {
		if name := s.Name(); !s.Null() {
			each(name)
		}
	}
}

// Array calls each to read every element.
func (s *Scanner) Array(each func()) {
	for more := s.Enter('[', ']'); more; more = s.More(']') {
		each()
	}
}
