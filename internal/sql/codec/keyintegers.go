package codec

import (
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/value"
)

// KeyIntegers reads columns from a packed sort key that has only integers. Every reply has that key, so a long read need not fetch their attributes too.
type KeyIntegers struct {
	layout *Layout
	// parts is how many of the key's parts are read.
	parts int
}

// KeyIntegers divides some columns, or all if that is nil, between the sort key and their own attributes. It reports false if the key has none of them.
func (l *Layout) KeyIntegers(columns []int) (k KeyIntegers, others []int, ok bool) {
	if columns == nil {
		columns = l.all
	}
	k.layout, others = l, slices.Clone(columns)
	for i, part := range l.primary.sort.parts {
		if !l.primary.sort.derived || !l.columns[part.Column].Type.IsInteger() {
			return k, nil, false
		}
		if at := slices.Index(others, part.Column); at >= 0 {
			k.parts, others = i+1, slices.Delete(others, at, at+1)
		}
	}
	return k, others, k.parts > 0
}

// Fill sets a row's columns from its item's key. Their bytes go after those of some text, which it returns.
func (k KeyIntegers) Fill(row value.Row, item attr.Item, text []byte) ([]byte, error) {
	const chunk, longestInteger = 4 << 10, len("-18446744073709551615")
	if cap(text)-len(text) < k.parts*longestInteger {
		text = make([]byte, 0, chunk)
	}
	sort := &k.layout.primary.sort
	packed := item.Get(sort.Name).Data
	for _, part := range sort.parts[:k.parts] {
		var ok bool
		start, c := len(text), &k.layout.columns[part.Column]
		if text, packed, ok = value.AppendKeyInteger(text, packed); !ok {
			return text, k.layout.damaged(item, c)
		}
		row[part.Column] = sqltypes.MakeTrusted(c.Type.Kind, text[start:len(text):len(text)])
	}
	return text, nil
}
