//go:build linux

package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// beClient runs some statements on one connection, and prints what they took.
func beClient(ctx context.Context, dsn string, statements []string) error {
	db, err := sql.Open("monosql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	began := time.Now()
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	took := time.Since(began)
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return err
	}
	peak, err := peakKilobytes()
	fmt.Printf("%.1f s | %.1f s | %d MiB", took.Seconds(), time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds(), peak>>10)
	return err
}

// peakKilobytes does not ask getrusage, whose figure starts from the parent's.
func peakKilobytes() (peak int, _ error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &peak)
	return peak, err
}
