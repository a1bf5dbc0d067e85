package codec_test

import (
	"regexp"
	"strings"
	"testing"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

func decodeOne(t value.Type, stored attr.Value) (sqltypes.Value, error) {
	item := attr.Item{{Name: "a", Value: attr.N("42")}}
	if stored.Exists() {
		item = item.With("b", stored)
	}
	row, err := codec.NewLayout(newTable(1, integer, t)).Decode(item, nil)
	if err != nil {
		return sqltypes.NULL, err
	}
	return row[1], nil
}

func TestDamagedItemsNameTableKeyAndColumn(t *testing.T) {
	kind := func(k sqltypes.Type) value.Type { return value.Type{Kind: k} }
	price := value.Type{Kind: sqltypes.Decimal, Length: 5, Scale: 2}
	size := value.Type{Kind: sqltypes.Enum, Members: []string{"s", "m"}, Collation: value.ByteOrderCollation}
	for _, test := range []struct {
		column value.Type
		stored attr.Value
	}{
		{integer, attr.Value{}},
		{integer, attr.Value{Kind: attr.Null}},
		{integer, attr.S("1")},
		{integer, attr.N("1.5")},
		{integer, attr.N("9223372036854775808")},
		{integer, attr.Value{Kind: attr.Bool, Data: []byte("true")}},
		{kind(sqltypes.Int8), attr.N("128")},
		{kind(sqltypes.Uint8), attr.N("-1")},
		{price, attr.N("1.234")},
		{price, attr.N("1000")},
		{price, attr.S("1")},
		{kind(sqltypes.Float32), attr.N("1e39")},
		{kind(sqltypes.Float64), attr.S("NaN")},
		{kind(sqltypes.Float64), attr.S("1e999")},
		{value.Type{Kind: sqltypes.Float64, Unsigned: true}, attr.N("-1")},
		{value.Type{Kind: sqltypes.Bit, Length: 3}, attr.N("8")},
		{value.Type{Kind: sqltypes.Bit, Length: 64}, attr.N("-1")},
		{kind(sqltypes.Year), attr.N("24")},
		{kind(sqltypes.Year), attr.N("1800")},
		{kind(sqltypes.Date), attr.S("2024-02-32")},
		{kind(sqltypes.Date), attr.S("")},
		{kind(sqltypes.Datetime), attr.S("2024-01-02T03:04:05Z")},
		{kind(sqltypes.Timestamp), attr.N("-1")},
		{kind(sqltypes.Timestamp), attr.N("1700000000000")},
		{kind(sqltypes.Timestamp), attr.N("1.5")},
		{kind(sqltypes.Time), attr.N("3020400")},
		{text, attr.N("1")},
		{text, attr.B([]byte("a"))},
		{text, attr.Value{Kind: attr.StringSet, Elements: attr.Item{{Value: attr.S("a")}}}},
		{blob, attr.S("a")},
		{size, attr.S("xl")},
		{kind(sqltypes.TypeJSON), attr.S("{")},
		{kind(sqltypes.TypeJSON), attr.N("000")},
		{kind(sqltypes.TypeJSON), attr.Value{Kind: attr.List, Elements: attr.Item{{Value: attr.N(".5")}}}},
		{kind(sqltypes.TypeJSON), attr.B([]byte("1"))},
		{kind(sqltypes.TypeJSON), attr.Value{Kind: attr.List, Elements: attr.Item{{Value: attr.B([]byte("1"))}}}},
	} {
		v, err := decodeOne(test.column, test.stored)
		if !sqlerr.DamagedItem.Matches(err) || !strings.Contains(err.Error(), `table 'shop.t' with key (a="42"): column 'b' is`) {
			t.Errorf("%s holding %s %q: got %v, %v", test.column, test.stored.Kind, test.stored.Data, v, err)
		}
	}
}

func TestDamagedKeyColumnIsNamedByThePackedKey(t *testing.T) {
	layout := codec.NewLayout(newTable(3, integer, text, integer))
	item, err := layout.Encode(value.Row{sqltypes.NewInt64(1), sqltypes.NewVarChar("x"), sqltypes.NewInt64(3)})
	if err != nil {
		t.Fatal(err)
	}
	_, err = layout.Decode(item.With("c", attr.S("three")), nil)
	const want = `Error 1034 (HY000): Damaged item in table 'shop.t' with key (a="1", b="x", c="3"): column 'c' is bigint, but holds S "three"`
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

// Other writers and other servers spell numbers in their own ways.
func TestNumbersReadHoweverSpelt(t *testing.T) {
	for _, test := range []struct {
		column       value.Type
		stored, want string
	}{
		{integer, "1E+2", "100"},
		{integer, "7.000", "7"},
		{integer, "-0", "0"},
		{value.Type{Kind: sqltypes.Decimal, Length: 5, Scale: 2}, "15e-1", "1.50"},
		{value.Type{Kind: sqltypes.Float64}, "0.10", "0.1"},
		{value.Type{Kind: sqltypes.Time, Scale: 1}, "-6.15E1", "-00:01:01.5"},
	} {
		if v, err := decodeOne(test.column, attr.N(test.stored)); err != nil || v.RawStr() != test.want {
			t.Errorf("%s holding %s: got %v, %v, want %s", test.column, test.stored, v, err, test.want)
		}
	}
}

// An exponent takes a number off the short path for those that are as DynamoDB spells them.
func TestPlainNumbersReadAsWithAnExponent(t *testing.T) {
	decimal := func(length, scale int, unsigned bool) value.Type {
		return value.Type{Kind: sqltypes.Decimal, Length: length, Scale: scale, Unsigned: unsigned}
	}
	for _, column := range []value.Type{
		decimal(5, 2, false), decimal(5, 2, true), decimal(2, 2, false), decimal(3, 0, false),
		{Kind: sqltypes.Int8}, {Kind: sqltypes.Float32}, {Kind: sqltypes.Timestamp}, {Kind: sqltypes.Time, Scale: 2},
	} {
		for _, whole := range []string{"0", "-0", "00", "07", "7", "-7", "128", "-128", "999", "1000", "4294967297", "99999999999999"} {
			for _, fraction := range []string{"", ".", ".0", ".5", ".50", ".05", ".99", ".001"} {
				got, err := decodeOne(column, attr.N(whole+fraction))
				want, wantErr := decodeOne(column, attr.N(whole+fraction+"e0"))
				if (err == nil) != (wantErr == nil) || got.String() != want.String() {
					t.Errorf("%s holding %s: got %v, %v; want %v, %v", column, whole+fraction, got, err, want, wantErr)
				}
			}
		}
	}
}

func TestEveryByteOfAStoredDateIsChecked(t *testing.T) {
	const latest = "9999-12-31 23:59:59.999"
	valid := regexp.MustCompile(`^\d{4}-(0\d|1[0-2])-([0-2]\d|3[01]) ([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}$`)
	for at := range latest {
		for _, c := range "/0123456789:-. T" {
			stored := latest[:at] + string(c) + latest[at+1:]
			if _, err := decodeOne(value.Type{Kind: sqltypes.Datetime, Scale: 3}, attr.S(stored)); (err == nil) != valid.MatchString(stored) {
				t.Errorf("%s: got %v", stored, err)
			}
		}
	}
}

// FuzzDecode holds that whatever is read can be written again, and then reads the same.
func FuzzDecode(f *testing.F) {
	types := columnTypes()
	for i := range uint8(len(types)) {
		for _, data := range []string{"1", "-1.5e3", "2024-01-02", "2024-01-02 03:04:05", "a,m", `{"a": 1}`, ""} {
			f.Add(i, uint8(len(data)), data)
		}
	}
	f.Fuzz(func(t *testing.T, which, kind uint8, data string) {
		column := types[int(which)%len(types)]
		stored := attr.Value{Kind: attr.String + attr.Kind(kind%3), Data: []byte(data)}
		v, err := decodeOne(column, stored)
		if refusal(stored) != nil || sqlerr.DamagedItem.Matches(err) {
			return
		}
		item, err := codec.NewLayout(newTable(1, integer, column)).Encode(value.Row{sqltypes.NewInt64(42), v})
		if err != nil {
			t.Fatal(err)
		}
		if again, err := decodeOne(column, item.Get("b")); err != nil || value.Compare(column, v, again) != 0 {
			t.Errorf("%s holding %s %q read as %v, and then as %v, %v", column, stored.Kind, data, v, again, err)
		}
	})
}
