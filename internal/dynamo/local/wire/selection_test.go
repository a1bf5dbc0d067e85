package wire

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

func TestASelectionTakesTheSameOfUnlikeRecords(t *testing.T) {
	names := []string{"a", "b", `c"`, "d", strings.Repeat("e", 200), "é"}
	values := []attr.Value{
		attr.N("-1.5"), attr.S(""), attr.S("plain"), attr.S("\"\\\n"), attr.S(strings.Repeat("x", 20_000)), attr.B([]byte{0, 0xff}), {Kind: attr.Null},
		{Kind: attr.NumberSet, Elements: attr.Item{{Value: attr.N("1")}}}, {Kind: attr.StringSet, Elements: attr.Item{{Value: attr.S("s")}}},
	}
	keep := func(name string) bool { return name != "b" && name != "d" }
	random, selection := rand.New(rand.NewPCG(1, 1)), Select(keep)
	for range 300 {
		var item attr.Item
		for _, name := range names {
			if random.IntN(4) > 0 {
				item = item.With(name, values[random.IntN(len(values))])
			}
		}
		record := NewRecord(item)
		item = slices.DeleteFunc(item, func(a attr.Attribute) bool { return !keep(a.Name) })
		var got, want attr.Writer
		selection.Write(&got, record)
		if want.Item(item); string(got.Bytes()) != string(want.Bytes()) {
			t.Fatalf("wrote %.200s, want %.200s", got.Bytes(), want.Bytes())
		}
		if got := selection.Item(record); !got.Equal(item) {
			t.Fatalf("got %.20q, want %.20q", got, item)
		}
	}
}
