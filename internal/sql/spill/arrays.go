package spill

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
)

// The types of this file keep their contents in a Space. Any number of goroutines may read one while none changes it.

// Numbers is an array of integers, which are zero until they are set.
type Numbers struct {
	array
	length int
}

const numberBytes = 8

// NewNumbers returns an empty array.
func (s *Space) NewNumbers() *Numbers { return &Numbers{array: s.newArray()} }

// Len is one more than the last position that has been set.
func (a *Numbers) Len() int { return a.length }

// At returns one number.
func (a *Numbers) At(position int) int64 {
	var number [1]int64
	a.Read(position, number[:])
	return number[0]
}

// Read fills a slice with the numbers from a position on.
func (a *Numbers) Read(position int, into []int64) {
	var room [16 * numberBytes]byte
	data := append(room[:0], make([]byte, len(into)*numberBytes)...)
	a.read(data, int64(position)*numberBytes)
	for i := range into {
		into[i] = int64(binary.LittleEndian.Uint64(data[i*numberBytes:]))
	}
}

// Set writes numbers from a position on.
func (a *Numbers) Set(position int, numbers ...int64) {
	var room [16 * numberBytes]byte
	data := room[:0]
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, uint64(n))
	}
	a.write(data, int64(position)*numberBytes)
	a.length = max(a.length, position+len(numbers))
}

// Append adds numbers at the end.
func (a *Numbers) Append(numbers ...int64) { a.Set(a.length, numbers...) }

// Truncate has Append go on from an earlier position.
func (a *Numbers) Truncate(length int) { a.length = length }

// Heap holds strings of bytes, which are never changed.
type Heap struct {
	array
	size int64
}

const lengthBytes = 4

// NewHeap returns an empty heap.
func (s *Space) NewHeap() *Heap { return &Heap{array: s.newArray()} }

// Add copies some bytes, and returns their address, which is above zero.
func (h *Heap) Add(data []byte) (address int64) {
	var length [lengthBytes]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(data)))
	address = h.size + lengthBytes
	h.write(length[:], h.size)
	h.write(data, address)
	h.size = address + int64(len(data))
	return address
}

// Get returns a copy of the bytes at an address.
func (h *Heap) Get(address int64) []byte {
	var length [lengthBytes]byte
	h.read(length[:], address-lengthBytes)
	data := make([]byte, binary.LittleEndian.Uint32(length[:]))
	h.read(data, address)
	return data
}

// All yields a copy of each string, in the order in which they were added.
func (h *Heap) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for end := int64(0); end < h.size; {
			data := h.Get(end + lengthBytes)
			if end += lengthBytes + int64(len(data)); !yield(data) {
				return
			}
		}
	}
}

// Keys numbers distinct strings from 1, in the order in which they were added.
type Keys struct {
	texts *Heap
	// addresses has the address of each key's text, and slots is a hash table of the keys' numbers with 1<<bits places.
	addresses, slots *Numbers
	bits             int
	seed             maphash.Seed
}

// keySlot is 32 bits of a key's hash, whose first choose its place, and the key's number. An unused one is zero.
type keySlot uint64

func (s keySlot) hash() uint32 { return uint32(s >> 32) }
func (s keySlot) number() int  { return int(uint32(s)) }

// NewKeys returns a set with no keys.
func (s *Space) NewKeys() *Keys {
	const firstBits = 9
	return &Keys{texts: s.NewHeap(), addresses: s.NewNumbers(), slots: s.NewNumbers(), bits: firstBits, seed: maphash.MakeSeed()}
}

// Len is how many keys there are.
func (k *Keys) Len() int { return k.addresses.Len() }

// Find returns a key's number, or zero.
func (k *Keys) Find(key string) int {
	number, _, _ := k.search(key)
	return number
}

// Add returns a key's number, which it gives if need be.
func (k *Keys) Add(key string) int {
	number, place, hash := k.search(key)
	if number != 0 {
		return number
	}
	k.addresses.Append(k.texts.Add([]byte(key)))
	k.slots.Set(place, int64(hash)<<32|int64(k.Len()))
	if 4*k.Len() > 3<<k.bits {
		k.double()
	}
	return k.Len()
}

func (k *Keys) search(key string) (number, place int, hash uint32) {
	hash = uint32(maphash.String(k.seed, key))
	number, place = k.probe(hash, func(number int) bool { return bytes.Equal(k.texts.Get(k.addresses.At(number-1)), []byte(key)) })
	return number, place, hash
}

// probe returns the wanted number among those with a hash, or else the place that it would take.
func (k *Keys) probe(hash uint32, wanted func(number int) bool) (number, place int) {
	for place = int(hash >> (32 - k.bits)); ; place = (place + 1) % (1 << k.bits) {
		if s := keySlot(k.slots.At(place)); s == 0 || s.hash() == hash && wanted(s.number()) {
			return s.number(), place
		}
	}
}

// double reads and writes both tables nearly in order.
func (k *Keys) double() {
	old := k.slots
	defer old.Close()
	k.slots, k.bits = old.space.NewNumbers(), k.bits+1
	for i := range old.Len() {
		if s := keySlot(old.At(i)); s != 0 {
			_, place := k.probe(s.hash(), func(int) bool { return false })
			k.slots.Set(place, int64(s))
		}
	}
}

// Close frees the keys.
func (k *Keys) Close() {
	k.texts.Close()
	k.addresses.Close()
	k.slots.Close()
}

// Lists is an array of lists of integers, which are empty until they are added to.
type Lists struct {
	// links has pairs of a member and the end of the link before it. For each list, ends has the end of its last link.
	ends, links *Numbers
}

// NewLists returns an array of empty lists.
func (s *Space) NewLists() *Lists { return &Lists{s.NewNumbers(), s.NewNumbers()} }

// Add adds a member to a list.
func (l *Lists) Add(list int, member int64) {
	l.links.Append(member, l.ends.At(list))
	l.ends.Set(list, int64(l.links.Len()))
}

// Members yields a list's members, last first.
func (l *Lists) Members(list int) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		var link [2]int64
		for end := l.ends.At(list); end != 0; end = link[1] {
			if l.links.Read(int(end)-len(link), link[:]); !yield(link[0]) {
				return
			}
		}
	}
}

// Close frees the lists.
func (l *Lists) Close() {
	l.ends.Close()
	l.links.Close()
}
