package main

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]byteSize{"512MiB": 512 << 20, "2GB": 2e9, "4096": 4096, "0": 0, "-1GiB": 0, "1.5GiB": 0, "2g": 0, "9999999999GiB": 0} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %d and %v", text, got, err)
		}
	}
}

func TestDefaultMemoryRespectsAContainer(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	machine := memlimit.Limit(8e9)
	for _, c := range []struct {
		container, machine memlimit.Provider
		want               int64
	}{
		{memlimit.Limit(1e9), machine, 9e8}, {memlimit.Limit(1e9), unknown, 9e8}, {unknown, machine, 4e9},
		{memlimit.Limit(20e9), machine, 4e9}, {memlimit.Limit(1e6), machine, 128 << 20}, {unknown, unknown, 0},
	} {
		if got := defaultMemory(c.container, c.machine); got != c.want {
			t.Errorf("got %d, want %d", got, c.want)
		}
	}
}
