//go:build unix

// Bench runs each workload through database/sql and through the AWS SDK, side by
// side on the same items, runs concurrent transactions beside MySQL, and prints
// the tables of docs/reference/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/monosql/monosql/internal/dynamo/local"
	"github.com/monosql/monosql/internal/test/bench/shop"
	"github.com/monosql/monosql/internal/test/bench/tpcc"
)

type settings struct {
	rounds  int
	only    *regexp.Regexp
	delay   local.Delay
	profile string

	mysql    string
	scale    tpcc.Scale
	duration time.Duration
	lines    int
}

func main() {
	var s settings
	only := flag.String("run", "", "a regular expression for the rows to measure")
	serve := flag.Bool("engine", false, "be the engine, as the benchmark asks of its child processes")
	flag.IntVar(&s.rounds, "rounds", 9, "how often each contender runs; the median counts")
	flag.StringVar(&s.profile, "cpuprofile", "", "the file for a profile of the driver's runs, which are then the only ones")
	flag.DurationVar(&s.delay.PerRequest, "delay", network.PerRequest, "the modelled time of a request")
	flag.DurationVar(&s.delay.PerMB, "delay-per-mb", network.PerMB, "the modelled time of a MB of reply")
	flag.StringVar(&s.mysql, "mysql", "", "the DSN of a MySQL in which to make scratch databases, such as root@tcp(127.0.0.1:3306)/")
	flag.Float64Var((*float64)(&s.scale), "scale", 0.1, "the size of the TPC-C warehouse, as a share of the specification's")
	flag.DurationVar(&s.duration, "duration", 30*time.Second, "how long TPC-C runs; the writers of one row run for a third of it")
	flag.IntVar(&s.lines, "lines", 200_000, "the rows of the reports' largest table")
	flag.Parse()
	log.SetFlags(0)
	if *serve {
		log.Fatal(serveEngine(s.delay))
	}
	if s.rounds < 1 || s.scale <= 0 || s.scale > 1 || s.duration <= 0 {
		log.Fatal("-rounds and -duration must be above 0, and -scale above 0 and at most 1")
	}
	if s.lines < shop.LeastLines {
		log.Fatalf("-lines must be at least %d", shop.LeastLines)
	}
	var err error
	s.only, err = regexp.Compile(*only)
	if err := errors.Join(err, hideAWS()); err != nil {
		log.Fatal(err)
	}
	if err := run(context.Background(), s); err != nil {
		log.Fatal(err)
	}
}

// hideAWS keeps this process and its children from looking for real credentials.
func hideAWS() error {
	return errors.Join(os.Setenv("AWS_ACCESS_KEY_ID", "bench"), os.Setenv("AWS_SECRET_ACCESS_KEY", "bench"), os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
}

// run goes on after a row has failed, and returns all errors.
func run(ctx context.Context, s settings) error {
	if s.profile != "" {
		defer pprof.StopCPUProfile()
	}
	var (
		errs   []error
		header string
	)
	measure := func(name string, printRow func() error) {
		if !s.only.MatchString(name) {
			return
		}
		if header != "" {
			fmt.Printf("\n%s\n%s|\n", header, strings.Repeat("|---", strings.Count(header, "|")-1))
			header = ""
		}
		if err := printRow(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	header = "| Workload | Driver | SDK | Ratio | Must | Tuned SDK | Ratio | Requests | Units |"
	for _, w := range workloads {
		measure(w.name, func() error { return w.compare(ctx, s) })
	}
	header = "| Workload | Driver | SDK on a global index | Ratio | Requests | Units |"
	for _, w := range indexWorkloads() {
		measure(w.name, func() error { return w.compare(ctx, s) })
	}
	header = "| Measure | Result |"
	for _, g := range delayedGauges {
		measure(g.name, func() error { return g.report(ctx, s.delay) })
	}
	for _, g := range gauges {
		measure(g.name, func() error { return g.report(ctx, local.Delay{}) })
	}
	header = "| Workload | Rate | Committed | Retries | Failures | Consistent |"
	for _, c := range contests {
		measure(c.name, func() error { return c.report(ctx, s) })
	}
	header = reportsHeader
	measure("Reports", func() error { return compareReports(ctx, s) })
	return errors.Join(errs...)
}

// startProfile profiles from now until the benchmark ends, which closes the file.
func startProfile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	return nil
}
