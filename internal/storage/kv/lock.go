package kv

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"vitess.io/vitess/go/hack"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
)

// lockKind is the first character of a lock. A later kind concerns more parties.
type lockKind byte

const (
	// statementLock keeps out writers.
	statementLock lockKind = '1'
	// commitLock also holds up verifications, since its owner may have verified its own reads already.
	commitLock lockKind = '2'
	// loggedLock also sends readers to its owner's record, since the log may have the item's true content.
	loggedLock lockKind = '3'
)

// owner names a transaction, and the DynamoDB table that holds its record.
type owner struct{ id, home string }

// Lock is a transaction's lock, as it was found on an item.
type Lock struct {
	Ref
	// text is the attribute's value, which no other lock has.
	text    string
	kind    lockKind
	owner   owner
	number  uint64
	expires time.Time
}

func newLock(ref Ref, kind lockKind, by owner, number uint64, expires time.Time) Lock {
	text := append(append(make([]byte, 0, 128), byte(kind), ':'), by.id...)
	text = strconv.AppendUint(append(text, ':'), number, 10)
	text = strconv.AppendInt(append(text, ':'), expires.UnixMilli(), 10)
	text = append(append(text, ':'), by.home...)
	return Lock{Ref: ref, text: string(text), kind: kind, owner: by, number: number, expires: expires}
}

// lockOn returns the lock on an item as DynamoDB stores it, or nil.
func lockOn(t *Table, stored attr.Item) *Lock {
	if !stored.Get(codec.LockAttribute).Exists() || t.Foreign {
		return nil
	}
	return new(parseLock(t.RefOf(stored), stored))
}

// parseLock returns the lock on an item that has one.
func parseLock(ref Ref, stored attr.Item) Lock {
	lock := Lock{Ref: ref, text: string(stored.Get(codec.LockAttribute).Data), kind: statementLock, owner: owner{home: ref.Table.Home}}
	// A lock that does not parse counts as one that expired long ago.
	if fields := strings.SplitN(lock.text, ":", 5); len(fields) == 5 && len(fields[0]) == 1 {
		lock.number, _ = strconv.ParseUint(fields[2], 10, 64)
		ms, _ := strconv.ParseInt(fields[3], 10, 64)
		lock.kind, lock.owner, lock.expires = lockKind(fields[0][0]), owner{fields[1], fields[4]}, time.UnixMilli(ms)
	}
	return lock
}

// Committing reports whether the lock's owner is in its commit.
func (l *Lock) Committing() bool { return l.kind >= commitLock }

// isOn reports whether a stored item has exactly this lock.
func (l *Lock) isOn(stored attr.Item) bool {
	return string(stored.Get(codec.LockAttribute).Data) == l.text
}

func hasSameLock(a, b attr.Item) bool {
	return a.Get(codec.LockAttribute).Equal(b.Get(codec.LockAttribute))
}

func lockIs(text string) store.Condition {
	return store.Is(codec.LockAttribute, lockAttribute(text).Value)
}

var (
	unlocked        = store.Missing(codec.LockAttribute)
	notCommitting   = store.Not(store.Compare(codec.LockAttribute, store.GreaterOrEqual, attr.S(string(commitLock))))
	isPlaceholder   = store.Exists(codec.PlaceholderAttribute)
	isNoPlaceholder = store.Missing(codec.PlaceholderAttribute)
	lockAttributes  = []string{codec.LockAttribute, codec.PlaceholderAttribute, codec.SuspendedTTLAttribute}
)

func lockAttribute(text string) attr.Attribute {
	return attr.Attribute{Name: codec.LockAttribute, Value: attr.Value{Kind: attr.String, Data: hack.StringBytes(text)}}
}

// placeholder returns the item that carries a lock on a key with no item.
func placeholder(key attr.Item, lock string) attr.Item {
	return slices.Concat(key, attr.Item{lockAttribute(lock), placeholderMark})
}

var placeholderMark = attr.Attribute{Name: codec.PlaceholderAttribute, Value: attr.Value{Kind: attr.Bool, Data: []byte("true")}}

// withoutLock returns the item that a stored one would be if its lock were released, which is nil for a placeholder.
func withoutLock(stored attr.Item) attr.Item {
	if !stored.Get(codec.LockAttribute).Exists() {
		return stored
	}
	if stored.Get(codec.PlaceholderAttribute).Exists() {
		return nil
	}
	item := slices.DeleteFunc(slices.Clone(stored), func(a attr.Attribute) bool { return slices.Contains(lockAttributes, a.Name) })
	return append(item, stored.Get(codec.SuspendedTTLAttribute).Elements...)
}

// releaseAction takes the lock off a stored item. Its condition also tests whether
// the item is a placeholder, which a commit with an unknown outcome may have changed.
func releaseAction(at store.Location, stored attr.Item) store.Action {
	mine := store.Is(codec.LockAttribute, stored.Get(codec.LockAttribute))
	action := store.Action{Location: at, Idempotent: true, WasApplied: neverApplied}
	if stored.Get(codec.PlaceholderAttribute).Exists() {
		action.Delete, action.Condition = true, store.And(mine, isPlaceholder)
		return action
	}
	action.Condition = store.And(mine, isNoPlaceholder)
	action.Update = &store.Changes{Remove: []string{codec.LockAttribute}}
	if suspended := stored.Get(codec.SuspendedTTLAttribute); suspended.Exists() {
		action.Update = &store.Changes{Set: suspended.Elements, Remove: []string{codec.LockAttribute, codec.SuspendedTTLAttribute}}
	}
	return action
}

// neverApplied is the WasApplied of a write whose sender needs only the item that rejected it.
func neverApplied(attr.Item) store.Verdict { return store.NotApplied }
