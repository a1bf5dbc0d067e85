package kv

import (
	"context"
	"encoding/base32"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/codec"
)

// If an insert fails ambiguously and its row is absent, either it was not applied
// or somebody has deleted the row already. To tell which, a row that is inserted
// alone carries a mark of when and by which pool. Before another pool deletes a
// row whose mark is recent, it posts a notice for the table. A pool knows of its
// own deletions without one.
const (
	recentMark     = 2 * ClockMargin
	noticeLife     = time.Minute
	untilAttribute = "until"
)

// markPrefix sorts before every mark of its moment or later, and after all earlier ones.
func markPrefix(t time.Time) string { return fmt.Sprintf("%09s", strconv.FormatInt(t.UnixMilli(), 36)) }

func isRecentMark(mark attr.Value) bool {
	return mark.Exists() && string(mark.Data) >= markPrefix(time.Now().Add(-recentMark))
}

// deleteTracker is what a pool knows of its own deletions.
type deleteTracker struct {
	// counts has the deletions that have begun and ended, by a hash of their keys.
	counts [1024]deleteCount
	// notices has, by table name, the time.Time until which the pool's notice lasts.
	notices sync.Map
}

type deleteCount struct{ begun, ended atomic.Uint32 }

var keySeed = maphash.MakeSeed()

func (d *deleteTracker) countOf(ref Ref) *deleteCount {
	return &d.counts[maphash.String(keySeed, ref.ID())%uint64(len(d.counts))]
}

func (d *deleteTracker) hasNotice(t *Table) bool {
	until, posted := d.notices.Load(t.Name)
	return posted && time.Until(until.(time.Time)) > recentMark //nolint:forcetypeassert // It holds nothing else.
}

func noticeAt(t *Table) store.Location {
	return store.Location{Table: t.Home, Key: codec.BookkeepingKey(codec.DeleteNotice, 0, 0, []byte(t.Name))}
}

// beginDeletes makes a commit's deletions known to whoever has just inserted the rows. The caller calls done when the commit has ended.
func (db *DB) beginDeletes(ctx context.Context, c *Commit) (done func(), err error) {
	counts := map[*deleteCount]bool{}
	err = c.inBatches(func(writes []Write) error {
		for i := range writes {
			w := &writes[i]
			if !w.Delete || !w.Table.Versioned || !w.Table.Lockable {
				continue
			}
			mark := w.Old.Get(codec.InsertedAttribute)
			if isRecentMark(mark) && !strings.Contains(string(mark.Data), db.id) && !db.deletes.hasNotice(w.Table) {
				if err := db.postNotice(ctx, w.Table); err != nil {
					return err
				}
			}
			counts[db.deletes.countOf(w.Ref)] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for count := range counts {
		count.begun.Add(1)
	}
	return func() {
		for count := range counts {
			count.ended.Add(1)
		}
	}, nil
}

func (db *DB) postNotice(ctx context.Context, t *Table) error {
	until := time.Now().Add(noticeLife)
	moment := integer(until.UnixMilli())
	_, err := db.store.Write(ctx, nil, store.Action{
		Location: noticeAt(t), Update: &store.Changes{Set: attr.Item{{Name: untilAttribute, Value: moment}}},
		Condition: store.Not(store.Compare(untilAttribute, store.Greater, moment)), Idempotent: true, WasApplied: neverApplied,
	})
	if err != nil && !isRejection(err) {
		return store.Harmless(ctx, err)
	}
	db.deletes.notices.Store(t.Name, until)
	return nil
}

// mayDeleteUnread is the condition under which a row that has not been read can be deleted with no further notice.
func (db *DB) mayDeleteUnread(t *Table) store.Condition {
	if !t.Lockable || db.deletes.hasNotice(t) {
		return nil
	}
	recent := store.Compare(codec.InsertedAttribute, store.GreaterOrEqual, attr.S(markPrefix(time.Now().Add(-recentMark))))
	return store.Or(store.Not(recent), store.Contains(codec.InsertedAttribute, db.id))
}

// insertWatch can tell what became of one attempt at an insert. The nil insertWatch can tell nothing.
type insertWatch struct {
	db     *DB
	ref    Ref
	mark   attr.Attribute
	sentAt time.Time
	// deletions is how many of the pool's deletions of such keys had ended by then.
	deletions uint32
}

func (db *DB) watchInsert(ref Ref, version Version) *insertWatch {
	now := time.Now()
	mark := markPrefix(now) + db.id + base32.StdEncoding.EncodeToString(version[timeSize+1:])
	return &insertWatch{
		db: db, ref: ref, sentAt: now, deletions: db.deletes.countOf(ref).ended.Load(),
		mark: attr.Attribute{Name: codec.InsertedAttribute, Value: attr.S(mark)},
	}
}

// made reports whether a row is the one that the attempt inserted.
func (w *insertWatch) made(row attr.Item) bool {
	return w != nil && row.Get(w.mark.Name).Equal(w.mark.Value)
}

// ruledOut reports whether the attempt cannot have been applied, given the row that has just been read, which it has not made.
func (w *insertWatch) ruledOut(ctx context.Context, row attr.Item) bool {
	if w == nil || time.Since(w.sentAt) > ClockMargin || w.db.deletes.countOf(w.ref).begun.Load() != w.deletions {
		return false
	}
	// A row with no mark may be an upsert over ours.
	if row != nil && !row.Get(w.mark.Name).Exists() {
		return false
	}
	at := noticeAt(w.ref.Table)
	notice, err := w.db.store.Get(ctx, store.Source{Table: at.Table}, at.Key)
	return err == nil && time.UnixMilli(int64(integerIn(notice.Get(untilAttribute)))).Before(w.sentAt)
}
