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
			space := NewSpace(0)
			space.Share(&Disk{Limit: limit})
			keys, heap, lists := space.NewKeys(), space.NewHeap(), space.NewLists()
			compareKeys(t, keys)
			compareLists(t, heap, lists)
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

// compareKeys holds some keys to a map.
func compareKeys(t *testing.T, keys *Keys) {
	random, numbers := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for range 5000 {
		key := fmt.Sprint("key", random.IntN(3000))
		if got := keys.Find(key); got != numbers[key] {
			t.Fatalf("%s has number %d, want %d", key, got, numbers[key])
		}
		if numbers[key] == 0 {
			numbers[key] = len(numbers) + 1
		}
		if number := keys.Add(key); number != numbers[key] {
			t.Fatalf("%s was added as %d, want %d", key, number, numbers[key])
		}
	}
}

// compareLists puts texts of many lengths in a heap and their addresses in lists, and reads them back both ways.
func compareLists(t *testing.T, heap *Heap, lists *Lists) {
	var all []string
	members := map[int][]string{}
	for i := range 2000 {
		text := strings.Repeat(fmt.Sprint(i), i%7*i%1500)
		lists.Add(i%50, heap.Add([]byte(text)))
		all, members[i%50] = append(all, text), slices.Insert(members[i%50], 0, text)
	}
	for list, want := range members {
		isAt := func(address int64, text string) bool { return string(heap.Get(address)) == text }
		if !slices.EqualFunc(slices.Collect(lists.Members(list)), want, isAt) {
			t.Fatalf("list %d has changed", list)
		}
	}
	if !slices.EqualFunc(slices.Collect(heap.All()), all, func(got []byte, want string) bool { return string(got) == want }) {
		t.Error("the heap yields other texts than it was given")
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
