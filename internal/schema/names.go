package schema

// The tables that a database keeps beside its users' tables. No SQL table's
// physical name can take this form.
const (
	catalogSuffix     = ".monosql-catalog"
	bookkeepingSuffix = ".monosql-state"
)

// BookkeepingKey is the partition key of the bookkeeping table, a binary
// attribute. The table has no sort key.
const BookkeepingKey = "key"

// CatalogTable names the DynamoDB table that holds a database's definitions.
func CatalogTable(database string) string { return database + catalogSuffix }

// BookkeepingTable names the DynamoDB table that holds a database's counters,
// guards, reference counts and locks.
func BookkeepingTable(database string) string { return database + bookkeepingSuffix }
