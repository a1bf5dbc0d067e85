//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/monosql/monosql"
	"github.com/monosql/monosql/internal/test/bench/shop"
)

const reportsHeader = "| Report | MySQL | Driver | Its CPU | Requests | Units | Its tables, read once | Their units | MySQL's answer |"

// reading is what some queries took.
type reading struct {
	wall, cpu time.Duration
	requests  int
	units     float64
}

func (r reading) plus(other reading) reading {
	return reading{r.wall + other.wall, r.cpu + other.cpu, r.requests + other.requests, r.units + other.units}
}

type answered struct {
	reading
	rows []string
}

func timeQuery(ctx context.Context, db *sql.DB, query string) (answered, error) {
	ctx, meter := monosql.WithMeter(ctx)
	wall, cpu := wallClock(), cpuClock()
	rows, err := shop.Ask(ctx, db, query)
	return answered{reading{wallClock() - wall, cpuClock() - cpu, meter.Cost().Requests, meter.Cost().ReadUnits}, rows}, err
}

// timeReports loads the shop with the first pool, and runs each report once with the last.
func timeReports(ctx context.Context, s settings, pools []*sql.DB) (answers []answered, _ error) {
	if err := shop.Load(ctx, pools[0], s.lines); err != nil {
		return nil, err
	}
	for _, report := range shop.Reports {
		answer, err := timeQuery(ctx, pools[len(pools)-1], report.SQL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", report.Name, err)
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// onNewDriver has two pools with defaults=mysql, so that the second knows nothing of the tables that the first fills.
func onNewDriver(ctx context.Context, s settings, d *deployment) error {
	dsn, err := d.startEngine(ctx, s, pessimistic)
	if err != nil {
		return err
	}
	dsn += "&defaults=mysql&parseTime=false"
	return errors.Join(d.open("monosql", dsn), d.open("monosql", dsn))
}

// compareReports prints a row for each report. An answer that is not MySQL's is also an error.
func compareReports(ctx context.Context, s settings) error {
	var theirs []answered
	err := deployer(onMySQL).with(ctx, s, func(pools []*sql.DB) (err error) {
		theirs, err = timeReports(ctx, s, pools)
		return err
	})
	if err != nil && !errors.Is(err, errNoMySQL) {
		return err
	}
	return deployer(onNewDriver).with(ctx, s, func(pools []*sql.DB) error {
		ours, err := timeReports(ctx, s, pools)
		if err != nil {
			return err
		}
		scans, err := timeScans(ctx, pools[1])
		if err != nil {
			return err
		}
		return printReports(ours, theirs, scans)
	})
}

// timeScans returns, for each report, what SELECT * takes of all its tables.
func timeScans(ctx context.Context, db *sql.DB) ([]reading, error) {
	byTable, totals := map[string]reading{}, make([]reading, len(shop.Reports))
	for i, report := range shop.Reports {
		for _, table := range report.Tables() {
			if _, known := byTable[table]; !known {
				scan, err := timeQuery(ctx, db, "SELECT /*+ SET_VAR(monosql_ordered_scans=off) */ * FROM "+table)
				if err != nil {
					return nil, err
				}
				byTable[table] = scan.reading
			}
			totals[i] = totals[i].plus(byTable[table])
		}
	}
	return totals, nil
}

// printReports is given no answers of MySQL's if that has not run.
func printReports(ours, theirs []answered, scans []reading) (err error) {
	printRow := func(name string, mysql time.Duration, driver, scan reading, same bool) {
		mysqlTime, verdict := brief(mysql), "yes"
		if theirs == nil {
			mysqlTime, verdict = "Not run", "Not checked"
		} else if !same {
			verdict = "**no**"
		}
		fmt.Printf("| %s | %s | %s | %s | %d | %.0f | %s | %.0f | %s |\n",
			name, mysqlTime, brief(driver.wall), brief(driver.cpu), driver.requests, driver.units, brief(scan.wall), scan.units, verdict)
	}
	var mysqlTotal, driverTotal, scanTotal reading
	for i, report := range shop.Reports {
		var mysql answered
		if theirs != nil {
			mysql = theirs[i]
		}
		same := theirs == nil || slices.Equal(ours[i].rows, mysql.rows)
		if !same {
			err = errors.Join(err, fmt.Errorf("%s: the answer is not MySQL's", report.Name))
		}
		printRow(report.Name, mysql.wall, ours[i].reading, scans[i], same)
		mysqlTotal, driverTotal, scanTotal = mysqlTotal.plus(mysql.reading), driverTotal.plus(ours[i].reading), scanTotal.plus(scans[i])
	}
	printRow("All", mysqlTotal.wall, driverTotal, scanTotal, err == nil)
	return err
}
