package exec

import (
	"encoding/binary"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/value"
)

// cacheShare is the part of the memory budget that one cache may fill before it starts over.
const cacheShare = 16

func cacheBytes(statement *memory.Account) int64 { return statement.Limit() / cacheShare }

// resultCache keeps what an operator or a subquery gave for each set of the values that it depends on.
type resultCache[T spiller] struct {
	results map[string]cachedResult[T]
	memory  *memory.Account
	// spilled is the latest result, if that has files. It fills the cache by itself.
	spilled spiller
}

// spiller is a result that may have files.
type spiller interface {
	Spilled() bool
	release()
}

type cachedResult[T any] struct {
	value T
	// warnings are raised at each use, so that the cache does not change how many a statement has.
	warnings []error
}

// get returns the result for a row, which compute works out at its first need.
// A cache that has filled its share of the budget starts over.
func (c *resultCache[T]) get(r *run, varies []planner.Ref, row value.Row, purpose string, compute func(*memory.Account) (T, error)) (T, error) {
	var space [64]byte
	key := space[:0]
	for _, ref := range varies {
		from := row
		if ref.Frame != 0 {
			from = r.frames[ref.Frame]
		}
		key = appendBytes(key, from[ref.Slot])
	}
	result, ok := c.results[string(key)]
	if !ok {
		var err error
		if result, err = c.fill(r, string(key), purpose, compute); err != nil {
			return result.value, err
		}
	}
	r.env.RaiseWarnings(result.warnings)
	return result.value, nil
}

func (c *resultCache[T]) fill(r *run, key, purpose string, compute func(*memory.Account) (T, error)) (result cachedResult[T], err error) {
	if c.results == nil {
		c.results, c.memory = map[string]cachedResult[T]{}, r.memory.For(purpose)
	} else if c.memory.Held() > cacheBytes(r.memory) || c.spilled != nil {
		if c.spilled != nil {
			c.spilled.release()
			c.spilled = nil
		}
		clear(c.results)
		c.memory.Release()
	}
	held, mark := c.memory.For(purpose), r.profile.mark()
	work := func() (err error) {
		result.value, err = compute(held)
		return err
	}
	if key == "" {
		// The result depends on no row, so its reads need not wait for those of other rows.
		err = r.prefetch.suspend(func() error { return r.env.Once(work) })
	} else {
		result.warnings, err = r.env.CollectWarnings(work)
	}
	if err == nil {
		err = held.Grow(len(key) + (1+len(result.warnings))*memory.EntryBytes)
	}
	if err != nil {
		held.Release()
		return result, err
	}
	r.profile.keepSince(mark)
	c.results[key] = result
	if result.value.Spilled() {
		c.spilled = result.value
	}
	return result, nil
}

// appendBytes appends a key that tells apart even values that SQL finds equal.
func appendBytes(key []byte, v sqltypes.Value) []byte {
	if v.IsNull() {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(v.Len())+1), v.Raw()...)
}
