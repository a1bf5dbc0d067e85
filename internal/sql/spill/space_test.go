package spill

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/support/panics"
)

func TestArraysKeepTheirContentsWhateverTheDiskTakes(t *testing.T) {
	for name, limit := range map[string]int64{"ample": 1 << 30, "full": 40 << 10} {
		t.Run(name, func(t *testing.T) {
			space, random := NewSpace(0), rand.New(rand.NewPCG(1, 2))
			space.Share(&Disk{Limit: limit})
			keys, heap, lists := space.NewKeys(), space.NewHeap(), space.NewLists()
			numbers, members, texts := map[string]int{}, map[int][]int64{}, map[int64]string{}
			for i := range 5000 {
				key := fmt.Sprint("key", random.IntN(3000))
				if got := keys.Find(key); got != numbers[key] {
					t.Fatalf("%s has number %d, want %d", key, got, numbers[key])
				}
				if numbers[key] == 0 {
					numbers[key] = len(numbers) + 1
				}
				number, text := keys.Add(key), strings.Repeat(key, i%7*i%900)
				if number != numbers[key] || keys.Text(number) != key {
					t.Fatalf("%s was added as %d, want %d", key, number, numbers[key])
				}
				address := heap.Add([]byte(text))
				lists.Add(number%50, address)
				texts[address], members[number%50] = text, slices.Insert(members[number%50], 0, address)
			}
			for list, want := range members {
				if got := slices.Collect(lists.Members(list)); !slices.Equal(got, want) {
					t.Fatalf("list %d has %v, want %v", list, got, want)
				}
			}
			for address, want := range texts {
				if string(heap.Get(address)) != want {
					t.Fatalf("the text at %d has changed", address)
				}
			}
			if n := len(slices.Collect(heap.All())); n != len(texts) {
				t.Errorf("the heap yields %d texts, want %d", n, len(texts))
			}
			full, err := name == "full", space.Check()
			if sqlerr.DiskFull.Matches(err) != full || !full && (err != nil || space.CachedBytes() != fewestFrames*framePageBytes) {
				t.Errorf("got %v with %d bytes cached", err, space.CachedBytes())
			}
			file := space.os
			if info, err := file.Stat(); err != nil || info.Size() > limit {
				t.Errorf("the file is %v: %v", info, err)
			}
			keys.Close()
			heap.Close()
			lists.Close()
			if _, err := file.Stat(); err == nil {
				t.Error("the file has outlasted its arrays")
			}
		})
	}
}

func TestSpaceMakesUpNoBytesThatItCannotRead(t *testing.T) {
	space := NewSpace(0)
	space.Share(&Disk{Limit: 1 << 20})
	heap := space.NewHeap()
	defer heap.Close()
	address := heap.Add(make([]byte, 100<<10))
	if err := space.os.Close(); err != nil {
		t.Fatal(err)
	}
	if err := panics.Guard(func() error { heap.Get(address); return nil }); err == nil || !strings.Contains(err.Error(), "temporary file") {
		t.Errorf("got %v", err)
	}
}
