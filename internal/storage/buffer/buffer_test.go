package buffer_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/offline"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage/buffer"
	"github.com/monosql/monosql/internal/storage/kv"
	"github.com/monosql/monosql/internal/storage/table"
)

const keys = 5

// modelRow is what a buffer should hold for one key.
type modelRow struct {
	state                   buffer.State
	stored, written, pinned *buffer.Image
}

func (r modelRow) overridesStore() bool { return r.written != nil || r.state >= buffer.Verified }

func (r modelRow) current() *buffer.Image {
	if r.written != nil {
		return r.written
	}
	return r.stored
}

func (r modelRow) seen(plain bool) *buffer.Image {
	switch {
	case plain && r.written == nil && r.pinned != nil:
		return r.pinned
	case r.overridesStore():
		return r.current()
	default:
		return nil
	}
}

// model keeps whole copies where the buffer keeps a journal.
type model [keys]modelRow

type savepoint struct {
	mark buffer.Mark
	was  model
}

// subject is a buffer beside its model.
type subject struct {
	*testing.T
	random     *rand.Rand
	table      *table.Table
	buffer     buffer.Buffer
	account    *memory.Account
	model      model
	savepoints []savepoint
	// space is set if the buffer spills now and then.
	space *spill.Space
}

func TestTheBufferAgreesWithAModel(t *testing.T) {
	definitions, err := offline.Load("CREATE DATABASE d; USE d; CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n))")
	if err != nil {
		t.Fatal(err)
	}
	relation, err := definitions.Lookup("d", "t")
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := table.New(relation.Table)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &subject{T: t, random: rand.New(rand.NewPCG(seed, 0)), table: compiled}
			if seed%2 == 1 {
				s.space = spill.NewSpace(0)
				s.space.Share(&spill.Disk{Limit: 1 << 20})
				defer s.buffer.Close()
			}
			s.startStatement()
			for range 80 {
				s.step()
				s.compare()
			}
		})
	}
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) row(id, n int) value.Row {
	return value.Row{sqltypes.NewInt32(int32(id)), sqltypes.NewInt32(int32(n))}
}

func (s *subject) id(key int) string {
	ref, err := s.table.RefOfRow(s.row(key, 0))
	s.must(err)
	return ref.ID()
}

func (s *subject) image(key int) *buffer.Image {
	if s.random.IntN(4) == 0 {
		return buffer.Absent
	}
	row := s.row(key, s.random.IntN(2))
	item, err := s.table.Encode(nil, row, nil)
	s.must(err)
	return &buffer.Image{Item: item, Row: row}
}

func (s *subject) startStatement() {
	s.account = memory.NewAccount(1 << 30)
	s.must(s.buffer.StartStatement(s.account))
}

func (s *subject) step() {
	if s.space != nil && s.random.IntN(5) == 0 {
		s.buffer.Spill(s.space, 2000)
	}
	switch s.random.IntN(12) {
	case 0:
		s.savepoints = append(s.savepoints, savepoint{s.buffer.Mark(), s.model})
	case 1:
		s.undo()
	case 2:
		s.buffer.EndStatement()
		s.startStatement()
		for key, r := range s.model {
			if !r.overridesStore() {
				s.model[key] = modelRow{pinned: r.pinned}
			}
		}
	default:
		s.touch(s.random.IntN(keys))
	}
}

// touch makes one of the moves that the state of a key allows.
func (s *subject) touch(key int) {
	ref, err := s.table.RefOfRow(s.row(key, 0))
	s.must(err)
	b, r, image := &s.buffer, &s.model[key], s.image(key)
	e := b.Entry(s.table, buffer.Row, ref)
	switch move := s.random.IntN(6); {
	case move == 0:
		s.must(b.Pin(e, image))
		if r.pinned == nil {
			r.pinned = image
		}
	case r.state == buffer.Unknown && move == 1:
		s.must(b.Overwrite(e))
		s.must(b.Write(e, image, nil))
		r.state, r.stored, r.written = buffer.Unread, buffer.Absent, image
	case r.state == buffer.Unknown && move == 2:
		s.must(b.Assume(e, buffer.Absent))
		r.state, r.stored = buffer.Assumed, buffer.Absent
	case r.state == buffer.Unknown:
		s.must(b.Fill(e, image))
		r.state, r.stored = buffer.Cached, image
	case move == 1:
		b.Verify(e)
		if r.state == buffer.Assumed || r.state == buffer.Cached {
			r.state = buffer.Verified
		}
	case move == 2 && s.random.IntN(4) == 0:
		s.must(b.Lock(e, r.stored))
		r.state = buffer.Locked
	default:
		s.must(b.Write(e, image, nil))
		r.written = image
	}
}

func (s *subject) undo() {
	if len(s.savepoints) == 0 {
		return
	}
	s.savepoints = s.savepoints[:1+s.random.IntN(len(s.savepoints))]
	to, readsToo := s.savepoints[len(s.savepoints)-1], s.random.IntN(2) == 0
	s.buffer.UndoWrites(to.mark)
	if readsToo {
		s.buffer.UndoReads(to.mark)
	}
	for key := range s.model {
		r, was := &s.model[key], to.was[key]
		r.written = was.written
		if r.written == nil && r.state == buffer.Unread {
			r.state, r.stored = buffer.Unknown, nil
		}
		if readsToo {
			r.pinned = was.pinned
		}
		if readsToo && r.state == buffer.Verified && was.state != buffer.Verified {
			r.state = buffer.Cached
		}
	}
}

func (s *subject) compare() {
	rows, written, entries := 0, 0, map[string]*buffer.Entry{}
	for batch := range s.buffer.Batches(func(*buffer.Entry) bool { return true }) {
		for _, e := range batch {
			entries[e.ID] = e
		}
	}
	for key, r := range s.model {
		state, current := buffer.Unknown, (*buffer.Image)(nil)
		if e := entries[s.id(key)]; e != nil {
			state, current = e.State(), e.Current()
		}
		if state != r.state || content(current) != content(r.current()) {
			s.Fatalf("key %d is in state %d with %v, want %d with %v", key, state, current, r.state, r.current())
		}
		if r.overridesStore() {
			rows++
		}
		if r.written != nil {
			written++
		}
	}
	if s.buffer.Rows() != rows || s.buffer.WrittenRows() != written || s.account.Held() < 0 || s.buffer.Bytes() < 0 {
		s.Fatalf("%d rows, %d written, in %d bytes; want %d and %d", s.buffer.Rows(), s.buffer.WrittenRows(), s.account.Held(), rows, written)
	}
	s.compareView(true)
	s.compareView(false)
}

// content tells images apart by what they hold, since one that has spilled comes back as a copy.
func content(image *buffer.Image) string {
	if image == nil {
		return "unknown"
	}
	text := kv.AppendItem(nil, image.Item)
	for _, v := range image.Row {
		text = value.AppendTyped(text, v)
	}
	return string(text)
}

func contents(images iter.Seq[*buffer.Image]) (all []string) {
	for image := range images {
		all = append(all, content(image))
	}
	slices.Sort(all)
	return all
}

func (s *subject) compareView(plain bool) {
	var want []*buffer.Image
	view := s.buffer.View(plain)
	for key, r := range s.model {
		seen := r.seen(plain)
		if got := view.ImageOf(s.id(key)); content(got) != content(seen) {
			s.Fatalf("a read (plain: %t) of key %d sees %v, want %v", plain, key, got, seen)
		}
		if seen != nil && seen.Exists() {
			want = append(want, seen)
		}
	}
	if got, want := contents(view.Rows(s.table, nil, nil)), contents(slices.Values(want)); !slices.Equal(got, want) {
		s.Fatalf("a scan (plain: %t) sees %v, want %v", plain, got, want)
	}
	for _, image := range want {
		if !slices.Contains(contents(view.Rows(s.table, s.table.Indexes[0], image.Row[1:])), content(image)) {
			s.Fatalf("a read of the index (plain: %t) misses %v", plain, image.Row)
		}
	}
}
