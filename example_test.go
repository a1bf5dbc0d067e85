package monosql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/monosql/monosql"
)

func Example() {
	// On AWS, the DSN is monosql://us-east-1/shop.
	db, err := sql.Open("monosql", "monosql://local/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	if _, err := db.Exec("CREATE TABLE users (id BIGINT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(100) UNIQUE, name TEXT)"); err != nil {
		log.Panic(err)
	}
	if _, err := db.Exec("INSERT INTO users (email, name) VALUES (?, ?)", "ada@example.com", "Ada"); err != nil {
		log.Panic(err)
	}
	var id int64
	var name string
	if err := db.QueryRow("SELECT id, name FROM users WHERE email = ?", "ada@example.com").Scan(&id, &name); err != nil {
		log.Panic(err)
	}
	fmt.Println(id, name)
	// Output: 1 Ada
}

// openBank returns a database with two accounts of 100 each.
func openBank() *sql.DB {
	db, err := sql.Open("monosql", "monosql://local/bank?multiStatements=true")
	if err == nil {
		_, err = db.Exec("CREATE TABLE accounts (id INT PRIMARY KEY, balance INT NOT NULL); INSERT INTO accounts VALUES (1, 100), (2, 100)")
	}
	if err != nil {
		log.Fatal(err)
	}
	return db
}

func ExampleTransact() {
	ctx, db := context.Background(), openBank()
	defer db.Close()

	// The function runs again if another writer changes either account first.
	err := monosql.Transact(ctx, db, nil, func(tx *sql.Tx) error {
		var balance int
		if err := tx.QueryRowContext(ctx, "SELECT balance FROM accounts WHERE id = 1").Scan(&balance); err != nil {
			return err
		}
		if balance < 30 {
			return errors.New("not enough money")
		}
		_, err := tx.ExecContext(ctx, "UPDATE accounts SET balance = balance + IF(id = 1, -30, 30) WHERE id IN (1, 2)")
		return err
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExampleWithMeter() {
	db := openBank()
	defer db.Close()

	ctx, meter := monosql.WithMeter(context.Background())
	if _, err := db.ExecContext(ctx, "UPDATE accounts SET balance = balance + 1 WHERE id = ?", 1); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", meter.Cost())
	// Output: {Requests:1 Retries:0 ReadUnits:0 WriteUnits:1}
}

func ExampleError() {
	db := openBank()
	defer db.Close()

	_, err := db.Exec("INSERT INTO accounts VALUES (1, 0)")
	if failure, ok := errors.AsType[*monosql.Error](err); ok {
		fmt.Println(failure.Number, failure.Message)
	}
	// Output: 1062 Duplicate entry '1' for key 'accounts.PRIMARY'
}

func Example_fullScan() {
	db := openBank()
	defer db.Close()

	var total int
	err := db.QueryRow("SELECT SUM(balance) FROM accounts").Scan(&total)
	fmt.Println(errors.Is(err, monosql.ErrFullScan))

	err = db.QueryRow("SELECT /*+ SET_VAR(monosql_full_tbl_scan=on) */ SUM(balance) FROM accounts").Scan(&total)
	fmt.Println(total, err)
	// Output:
	// true
	// 200 <nil>
}

func ExampleNewConnector() {
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	connector, err := monosql.NewConnector(monosql.Config{
		AWS:       &settings,
		Database:  "shop",
		Variables: map[string]string{"monosql_max_read_units": "1000"},
	})
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()
}
