package spill

import (
	"os"
	"sync"

	"github.com/monosql/monosql/internal/sql/sqlerr"
)

const (
	framePageBytes = 4 << 10
	fewestFrames   = 4
	// mostGrowth is how many times its size the cache may take while the disk refuses its pages.
	mostGrowth = 5
)

// Space is one temporary file behind a cache of its pages. It holds the arrays of a transaction that has outgrown
// memory, which outlast their statement. It is safe for concurrent use, and its file closes with its last array.
//
// No use of an array returns an error, since undoing a statement and freeing its locks must work on a full disk.
// A page that cannot be written stays in memory, and [Space.Check] reports that. Failing to read a page back is a
// panic, which rolls the transaction back: nothing may go on with made-up bytes.
type Space struct {
	mutex  sync.Mutex
	arrays int

	// frames are the pages in memory. The hand goes round them in search of one that has not been used since it last came by.
	frames     []*frame
	most, hand int

	os *os.File
	// places counts the file's pages, and free lists those that are unused. It may have room bytes, of a budget of limit.
	places      int
	free        []int
	room, limit int64
	// failure is why a page could not be written since the last Check.
	failure error

	// disk has been charged for some of the file's bytes.
	disk    *Disk
	charged int64
}

// page is part of an array. It is all zeros if it has neither a frame nor a place.
type page struct {
	frame *frame
	// place counts from 1.
	place int
}

type frame struct {
	data *[framePageBytes]byte
	// page is nil once its array has been closed.
	page        *page
	used, dirty bool
}

// NewSpace returns a Space that caches some bytes. It does not use the disk before the first Share.
func NewSpace(cacheBytes int) *Space {
	return &Space{most: max(cacheBytes/framePageBytes, fewestFrames)}
}

// CachedBytes is the memory that the Space takes.
func (s *Space) CachedBytes() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.frames) * framePageBytes
}

// Share has the Space and a statement's other files keep to that statement's limit together.
func (s *Space) Share(d *Disk) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if d != s.disk {
		s.disk, s.charged = d, 0
	}
	size := int64(s.places) * framePageBytes
	d.used, s.charged = d.used+size-s.charged, size
	s.room, s.limit = d.Limit-d.used+size, d.Limit
}

// Check returns an error if the disk has refused a page since the last call, and too many such pages
// are in memory. The caller must then stop adding to the arrays. So a write that fits in memory needs no disk.
func (s *Space) Check() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := s.failure
	if s.failure = nil; len(s.frames) <= mostGrowth*s.most {
		return nil
	}
	return err
}

// load returns the bytes of a page, which stay in place until the next load.
func (s *Space) load(p *page, writing bool) []byte {
	if p.frame == nil {
		f := s.freeFrame()
		if p.place == 0 {
			clear(f.data[:])
		} else if _, err := s.os.ReadAt(f.data[:], offsetOf(p.place)); err != nil {
			panic(fileFailure(err))
		}
		p.frame, f.page = f, p
	}
	p.frame.used, p.frame.dirty = true, p.frame.dirty || writing
	return p.frame.data[:]
}

func offsetOf(place int) int64 { return int64(place-1) * framePageBytes }

func (s *Space) freeFrame() *frame {
	// On a full disk, most frames are dirty and cannot go.
	const mostRefusals = 8
	for refusals := 0; len(s.frames) >= s.most && refusals < mostRefusals; {
		s.hand = (s.hand + 1) % len(s.frames)
		switch f := s.frames[s.hand]; {
		case f.page == nil:
			return f
		case f.used:
			f.used = false
		case f.dirty && !s.store(f):
			refusals++
		default:
			f.page.frame, f.page, f.dirty = nil, nil, false
			return f
		}
	}
	f := &frame{data: new([framePageBytes]byte)}
	s.frames = append(s.frames, f)
	return f
}

// store reports whether it could write a frame to the file.
func (s *Space) store(f *frame) bool {
	var err error
	if f.page.place == 0 {
		f.page.place, err = s.newPlace()
	}
	if err == nil {
		if _, err = s.os.WriteAt(f.data[:], offsetOf(f.page.place)); err == nil {
			return true
		}
		err = fileFailure(err)
	}
	s.failure = err
	return false
}

const spacePurpose = "the rows that the transaction has read or changed"

func (s *Space) newPlace() (place int, err error) {
	if last := len(s.free) - 1; last >= 0 {
		place, s.free = s.free[last], s.free[:last]
		return place, nil
	}
	if int64(s.places+1)*framePageBytes > s.room {
		return 0, sqlerr.DiskFull.New("Out of temporary disk space for %s: the statement needs more than monosql_disk_budget, which is %d bytes", spacePurpose, s.limit)
	}
	if s.os == nil {
		if s.os, err = createPrivate(os.TempDir()); err != nil {
			return 0, sqlerr.CannotCreateFile.New("Can't create a temporary file in '%s' for %s: %v", os.TempDir(), spacePurpose, causeOf(err))
		}
	}
	s.places++
	return s.places, nil
}

func fileFailure(err error) error {
	return sqlerr.FileFailure.New("Error using a temporary file in '%s' for %s: %v", os.TempDir(), spacePurpose, causeOf(err))
}

// array is bytes in a Space, which are zero until they are written.
type array struct {
	// space is nil once the array is closed.
	space *Space
	pages []*page
}

func (s *Space) newArray() array {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.arrays++
	return array{space: s}
}

func (a *array) read(into []byte, offset int64) { a.transfer(into, offset, false) }

func (a *array) write(data []byte, offset int64) { a.transfer(data, offset, true) }

func (a *array) transfer(data []byte, offset int64, writing bool) {
	a.space.mutex.Lock()
	defer a.space.mutex.Unlock()
	for len(data) > 0 {
		number := int(offset / framePageBytes)
		for len(a.pages) <= number {
			a.pages = append(a.pages, new(page))
		}
		var n int
		if stored := a.space.load(a.pages[number], writing)[offset%framePageBytes:]; writing {
			n = copy(stored, data)
		} else {
			n = copy(data, stored)
		}
		data, offset = data[n:], offset+int64(n)
	}
}

// Close frees the array's pages. It may be called more than once.
func (a *array) Close() {
	s := a.space
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range a.pages {
		if f := p.frame; f != nil {
			f.page, f.dirty = nil, false
		}
		if p.place != 0 {
			s.free = append(s.free, p.place)
		}
	}
	*a = array{}
	if s.arrays--; s.arrays > 0 {
		return
	}
	if s.os != nil {
		_ = s.os.Close() // Nothing will read what it has failed to write.
	}
	s.os, s.places, s.free, s.frames, s.failure = nil, 0, nil, nil, nil
}
