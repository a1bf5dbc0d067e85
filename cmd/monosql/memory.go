package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/monosql/monosql/internal/server"
)

// byteSize is a flag such as 512MiB.
type byteSize int64

// sizeUnits has each unit before any that it ends in.
var sizeUnits = []struct {
	suffix string
	bytes  int64
}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"GB", 1e9}, {"MB", 1e6}, {"", 1}}

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *byteSize) Set(text string) error {
	for _, unit := range sizeUnits {
		digits, hasUnit := strings.CutSuffix(text, unit.suffix)
		if n, err := strconv.ParseInt(digits, 10, 64); hasUnit && err == nil && 0 < n && n < 1<<62/unit.bytes {
			*b = byteSize(n * unit.bytes)
			return nil
		}
	}
	return fmt.Errorf("%q is not a size such as 512MiB or 4GiB", text)
}

// defaultMemory returns nine tenths of a container's limit, or half of a machine that the
// server may share. It returns zero, for the server's own default, if neither can be read.
func defaultMemory(container, machine memlimit.Provider) int64 {
	var bytes uint64
	all, err := machine()
	if err == nil {
		bytes = all / 2
	}
	if limit, unlimited := container(); unlimited == nil && (err != nil || limit < all) {
		bytes = limit / 10 * 9
	}
	if bytes == 0 {
		return 0
	}
	return max(int64(min(bytes, 1<<62)), server.MinMemory) //nolint:gosec // It is clamped.
}

// limitGoMemory has the collector keep the process under the server's bound, unless GOMEMLIMIT has chosen a limit.
func limitGoMemory(s *server.Server) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(s.GoMemoryLimit())
	}
}
