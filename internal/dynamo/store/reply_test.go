package store

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

const everyKind = `{"s":{"S":"a\"\u00e9"},"n\\":{"N":"-1.5"},"b":{"B":"AP\/+"},"e":{"B":""},"t":{"BOOL":true},"z":{"NULL":true},` +
	`"m":{"M":{"l":{"L":[{"N":"1"},{"M":{}}]}}},"ss":{"SS":["x","y"]},"ns":{"NS":["2"]},"bs":{"BS":["AQ=="]}}`

func (r *reply) decodeText(body string) error {
	return r.decode(strings.NewReader(body), int64(len(body)))
}

func listOf(kind attr.Kind, members ...attr.Value) attr.Value {
	return attr.Collect(kind, members, func(v attr.Value) attr.Value { return v })
}

var everyKindDecoded = attr.Item{}.
	With("s", attr.S(`a"é`)).With(`n\`, attr.N("-1.5")).With("b", attr.B([]byte{0, 0xff, 0xfe})).With("e", attr.B(nil)).
	With("t", attr.Value{Kind: attr.Bool, Data: []byte("true")}).With("z", attr.Value{Kind: attr.Null}).
	With("m", attr.Value{Kind: attr.Map, Elements: attr.Item{}.With("l", listOf(attr.List, attr.N("1"), attr.Value{Kind: attr.Map}))}).
	With("ss", listOf(attr.StringSet, attr.S("x"), attr.S("y"))).With("ns", listOf(attr.NumberSet, attr.N("2"))).
	With("bs", listOf(attr.BinarySet, attr.B([]byte{1})))

func TestEveryKindOfValueIsDecodedAndSentBack(t *testing.T) {
	var r reply
	body := `{ "ConsumedCapacity": {"TableName": "t", "CapacityUnits": 1.5}, "Count": 2, "Future": [{}], "Items": [` +
		everyKind + " , " + everyKind + `], "LastEvaluatedKey": null }`
	if err := r.decodeText(body); err != nil || r.count != 2 || r.units != 1.5 || len(r.items) != 2 || r.lastKey != nil {
		t.Fatalf("got %+v, %v", r, err)
	}
	for _, item := range r.items {
		if !item.Equal(everyKindDecoded) || !attr.FromSDK(attr.ToSDK(item)).Equal(item) {
			t.Errorf("got %q", item)
		}
	}
}

func TestALongPageOfUnlikeItems(t *testing.T) {
	shapes := []attr.Item{
		everyKindDecoded, nil, attr.Item{}.With("s", attr.N("1")).With(`n\`, attr.S(`\"`)), attr.Item{}.With("s", attr.S("")).With("n", attr.N("2")),
		attr.Item{}.With("m", attr.Value{Kind: attr.Map, Elements: attr.Item{}.With("s", attr.S("inner"))}).With("s", attr.S("outer")),
	}
	random, w := rand.New(rand.NewPCG(1, 1)), new(attr.Writer)
	want := make([]attr.Item, 500)
	for i := range want {
		want[i] = shapes[random.IntN(len(shapes))]
		w.Item(want[i])
	}
	body := `{"Items":[` + string(w.Bytes()) + `]}`
	for _, body := range []string{body, strings.ReplaceAll(body, `,"`, `, "`)} {
		var r reply
		if err := r.decodeText(body); err != nil || !slices.EqualFunc(r.items, want, attr.Item.Equal) {
			t.Errorf("got %d items, %v", len(r.items), err)
		}
		for cut := len(body) - 200; cut < len(body); cut++ {
			if r.decodeText(body[:cut]) == nil {
				t.Errorf("accepted the first %d bytes", cut)
			}
		}
	}
}

// collector is a Sink.
type collector struct{ items []attr.Item }

func (c *collector) Begin(int)          { c.items = nil }
func (c *collector) Add(item attr.Item) { c.items = append(c.items, slices.Clone(item)) }

// The first portion ends at each byte of an item in turn, and the buffer is overwritten many times.
func TestAPageIsDecodedWhereverItsPortionsEnd(t *testing.T) {
	for shift := range len(everyKind) + 4 {
		long := attr.Item{}.With("s", attr.S(strings.Repeat("x", portion-len(everyKind)-60+shift)))
		want := []attr.Item{long, everyKindDecoded, everyKindDecoded}
		if shift%50 == 0 {
			want = append(slices.Repeat(want[1:], 500), attr.Item{}.With("s", attr.S(strings.Repeat("\n", 3*portion))), everyKindDecoded)
		}
		var w attr.Writer
		for _, item := range want {
			w.Item(item)
		}
		body := `{"Count":3,"Items":[` + string(w.Bytes()) + `],"LastEvaluatedKey":` + everyKind + `,"ScannedCount":12}`
		var r reply
		var sink collector
		if shift%2 == 0 {
			r.sink = &sink
		}
		err := r.decode(strings.NewReader(body), -1)
		if got := slices.Concat(r.items, sink.items); err != nil || !slices.EqualFunc(got, want, attr.Item.Equal) || !r.lastKey.Equal(everyKindDecoded) || r.scanned != 12 {
			t.Fatalf("shifted by %d: got %d items of %d, %v", shift, len(got), len(want), err)
		}
	}
}

// The SDK reports a wrong checksum in place of the body's end.
func TestAFailureToReadIsReportedWhereverItComes(t *testing.T) {
	broken := errors.New("broken")
	body := `{"Items":[` + strings.Repeat(everyKind+",", 3*portion/len(everyKind)) + `{}]}`
	for _, sent := range []string{"", "{}", body[:portion], body[:2*portion+1], body, body + strings.Repeat(" ", 2*portion), "x" + body} {
		if err := new(reply).decode(io.MultiReader(strings.NewReader(sent), iotest.ErrReader(broken)), int64(len(body))); !errors.Is(err, broken) {
			t.Errorf("after %d bytes: got %v", len(sent), err)
		}
	}
}

func TestAReplyThatIsCutShortOrMalformedIsAnError(t *testing.T) {
	whole := `{"Item":` + everyKind + `}`
	bodies := []string{whole + "{}", `{"Item":{"a":{"X":"1"}}}`, `{"Item":{"a":{}}}`, `{"Item":{"a":{"B":"!"}}}`, `{"Item":{"a":{"S":1}}}`}
	for n := range whole {
		bodies = append(bodies, whole[:n])
	}
	for _, body := range bodies {
		if err := new(reply).decodeText(body); err == nil {
			t.Errorf("%s was accepted", body)
		}
	}
}

// FuzzReply wants any text to be read as encoding/json reads it, and no body to cause a panic.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{"", "plain", `"`, `\`, `a\"`, "é\u2028<\x00😀", `{"Item":` + everyKind + `}`} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		_ = new(reply).decodeText(text)
		name, text = strings.ToValidUTF8(name, "?")+"!", strings.ToValidUTF8(text, "?")
		body, err := json.MarshalIndent(map[string]map[string]map[string]string{"Item": {name: {"S": text}, "~": {"S": "after"}}}, "", " ")
		var r reply
		if err = errors.Join(err, r.decodeText(string(body))); err != nil || !r.items[0].Equal(attr.Item{}.With(name, attr.S(text)).With("~", attr.S("after"))) {
			t.Errorf("%s: got %q, %v", body, r.items, err)
		}
	})
}
