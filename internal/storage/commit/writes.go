package commit

import (
	"cmp"
	"slices"

	"github.com/monosql/monosql/internal/dynamo/store"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/moves"
	"github.com/monosql/monosql/internal/storage/refcount"
	"github.com/monosql/monosql/internal/storage/table"
)

// request is a unit as the item layer is asked for it.
type request struct {
	writes []kv.Write
	// edits holds the edit behind each write. That of an index entry is its row's.
	edits []*edit
	moves moves.Batch
	// hinted marks the counts whose write rests on the pool's hint that their parent exists.
	hinted map[*edit]bool
}

func (c *Committer) request(u *Unit) (*request, error) {
	r := &request{writes: make([]kv.Write, 0, len(u.edits)), edits: make([]*edit, 0, len(u.edits))}
	var parents []*edit
	for _, e := range u.edits {
		var write kv.Write
		switch e.Kind {
		case buffer.Row:
			write = e.rowWrite()
		case buffer.Guard:
			write = e.guardWrite()
		case buffer.Count:
			write = r.countWrite(c.counts, e)
		}
		if e.Table.Foreign && !write.WithinExpressionLimits() {
			return nil, sqlerr.TooLarge.New("A row of the attached table '%s' has too many columns, or too large ones, "+
				"for DynamoDB to check that it is unchanged", e.Owner.Name)
		}
		if !write.IsCheck() || write.Condition != nil {
			r.add(e, write)
		} else if e.isParent {
			parents = append(parents, e)
		}
		if e.Kind == buffer.Row && e.after != nil {
			r.addEntries(e)
		}
	}
	// Only a parent that nothing else in the request shows to exist takes a check of its own.
	for _, e := range parents {
		shown := len(e.childCounts) > 0 && !slices.ContainsFunc(e.childCounts, func(count *edit) bool { return !r.hinted[count] })
		if e.after == nil && !shown || e.after != nil && e.after.Exists() {
			r.add(e, kv.Write{Condition: store.Exists(e.Key[0].Name)})
		}
	}
	return r, nil
}

func (r *request) add(e *edit, write kv.Write) {
	if write.Table == nil {
		write.Ref = e.Ref
	}
	r.writes, r.edits = append(r.writes, write), append(r.edits, e)
}

func (e *edit) rowWrite() kv.Write {
	t, unread := e.Owner, e.State() == buffer.Unread && e.before == buffer.Absent
	switch {
	case e.after == nil || !unread && !e.before.Exists() && !e.after.Exists():
		if !e.verified {
			return kv.Write{}
		}
		return kv.Write{Condition: t.AsRead(e.Key, e.Stored().Item)}
	case unread:
		return kv.Write{Put: e.after.Item, Delete: !e.after.Exists()}
	}
	write := kv.Write{Condition: t.AsRead(e.Key, e.before.Item), Old: e.before.Item, Delete: !e.after.Exists()}
	if t.Attached && e.before.Exists() && e.after.Exists() {
		write.Update = t.Difference(e.before.Item, e.after.Item)
	} else {
		write.Put = e.after.Item
	}
	return write
}

func (e *edit) guardWrite() kv.Write {
	vacant := e.Expiry().Vacant(e.Key)
	if e.after == nil || e.before.Item.Equal(e.after.Item) {
		if !e.verified && (e.after == nil || !e.Disputed) {
			return kv.Write{}
		}
		if read := cmp.Or(e.before, e.Stored()); read.Exists() {
			return kv.Write{Condition: table.SameOwner(read.Item)}
		}
		return kv.Write{Condition: vacant}
	}
	write := kv.Write{Put: e.after.Item, Delete: !e.after.Exists(), Condition: vacant, Old: e.before.Item}
	if e.before.Exists() {
		write.Condition = store.Or(table.SameOwner(e.before.Item), store.Missing(e.Key[0].Name))
	}
	return write
}

func (r *request) countWrite(counts *refcount.Counts, e *edit) kv.Write {
	before, after := e.before.Count, e.after.Count
	if after.Closings > before.Closings {
		return refcount.Close(e.Ref, after.Base+before.Added, after.Base+after.Added)
	}
	if after.Added == before.Added {
		return kv.Write{}
	}
	write, hinted := counts.Add(refcount.Addition{
		Head: e.Ref, ForeignKey: e.ForeignKey, N: after.Added - before.Added,
		NeedsParent: e.needsParent, HeadOnly: e.Current().Count.Closings > 0,
	})
	if hinted {
		if r.hinted == nil {
			r.hinted = map[*edit]bool{}
		}
		r.hinted[e] = true
	}
	return write
}

// addCost adds the least that the request costs.
func (r *request) addCost(units *table.Units) {
	for i, e := range r.edits {
		switch w := &r.writes[i]; {
		case w.IsCheck():
			units.Checks++
		case w.Table == e.Owner.Rows:
			units.Add(w.Old, e.after.Item, w.Condition == nil, e.Owner.GlobalIndexes)
		default:
			units.Add(nil, w.Put, false, nil)
		}
	}
	units.Outside += r.moves.Units()
}
