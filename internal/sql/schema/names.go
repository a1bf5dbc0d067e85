package schema

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The tables that a database keeps beside its users' tables. No SQL table's
// physical name can take this form.
const (
	catalogSuffix     = ".monosql-catalog"
	bookkeepingSuffix = ".monosql-state"
	entrySuffix       = ".monosql.index"
)

// DynamoDB's bounds on the name of a table or an index.
const (
	shortestName = 3
	longestName  = 255
)

// MaxPrefix is the longest that a database's name may be once it is escaped.
const MaxPrefix = 192

// BookkeepingKey is the partition key of the bookkeeping table, a binary
// attribute. The table has no sort key.
const BookkeepingKey = "key"

// EntryOrder is the sort key of the entry table, a binary attribute. Its partition key is a BookkeepingKey.
const EntryOrder = "order"

// GuardExpiry is the attribute by which DynamoDB deletes the guards and entries of expired rows.
const GuardExpiry = "ttl"

// CatalogTable names the DynamoDB table that holds a database's definitions.
func CatalogTable(database string) string { return Escape(database) + catalogSuffix }

// BookkeepingTable names the DynamoDB table that holds a database's counters,
// guards, reference counts and locks.
func BookkeepingTable(database string) string { return Escape(database) + bookkeepingSuffix }

// EntryTable names the DynamoDB table that holds the entries of a database's consistent indexes.
func EntryTable(database string) string { return Escape(database) + entrySuffix }

// IsOwnTable reports whether a DynamoDB table is named as one of some database's OwnTables.
func IsOwnTable(table string) bool {
	return strings.HasSuffix(table, catalogSuffix) || strings.HasSuffix(table, bookkeepingSuffix) || strings.HasSuffix(table, entrySuffix)
}

// DatabaseOf returns the database whose catalog is the given DynamoDB table.
func DatabaseOf(table string) (database string, ok bool) {
	database = DatabaseInName(table)
	return database, database != "" && CatalogTable(database) == table
}

// DatabaseInName returns the database that a DynamoDB table would belong to by its name, or nothing.
func DatabaseInName(table string) string {
	prefix, _, dotted := strings.Cut(table, ".")
	if database := unescape(prefix); dotted && Escape(database) == prefix {
		return database
	}
	return ""
}

// RestoredTable names the nth DynamoDB table into which a SQL table's rows of some moment are restored.
func RestoredTable(database, table string, at time.Time, n int) string {
	suffix := at.UTC().Format(".20060102T150405Z")
	if n > 1 {
		suffix += "-" + strconv.Itoa(n)
	}
	return withSuffix(Escape(database)+"."+Escape(table), suffix)
}

// PhysicalTable names the DynamoDB table of a SQL table. If the plain name is
// taken, or will not do, the id follows it.
func PhysicalTable(database, table string, id ID, taken bool) string {
	plain := Escape(database) + "." + Escape(table)
	return physical(plain, id, taken || plain == CatalogTable(database) || plain == BookkeepingTable(database))
}

// PhysicalIndex names the global secondary index of a SQL index.
func PhysicalIndex(index string, id ID, taken func(string) bool) string {
	plain := Escape(index)
	return physical(plain, id, taken(plain))
}

func physical(plain string, id ID, taken bool) string {
	if !taken && len(plain) >= shortestName && len(plain) <= longestName {
		return plain
	}
	return withSuffix(plain, "."+strconv.FormatUint(uint64(id), 10))
}

func withSuffix(plain, suffix string) string {
	return plain[:min(len(plain), longestName-len(suffix))] + suffix
}

// Escape spells a name in what DynamoDB allows, and without a dot. Letters,
// digits, underscores and a hyphen before one of those stand for themselves.
// Any other byte is two hyphens and two hexadecimal digits.
func Escape(name string) string {
	if !slices.ContainsFunc([]byte(name), func(c byte) bool { return !isPlain(c) }) {
		return name
	}
	var out strings.Builder
	for i := range len(name) {
		if c := name[i]; isPlain(c) || c == '-' && i+1 < len(name) && isPlain(name[i+1]) {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "--%02X", c)
		}
	}
	return out.String()
}

func unescape(name string) string {
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(name, "--")
		out.WriteString(plain)
		c, err := hex.DecodeString(rest[:min(len(rest), 2)])
		if !found || err != nil || len(c) == 0 {
			return out.String()
		}
		out.Write(c)
		name = rest[2:]
	}
}

func isPlain(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
