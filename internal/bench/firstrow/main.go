// Firstrow reads one row from the DSN that it is given, and prints how many requests that took.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/monosql/monosql"
)

func main() {
	db, err := sql.Open("monosql", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	ctx, meter := monosql.WithMeter(context.Background())
	var name string
	if err := db.QueryRowContext(ctx, "SELECT name FROM accounts WHERE id = 1").Scan(&name); err != nil {
		log.Fatal(err)
	}
	fmt.Print(meter.Cost().Requests)
}
