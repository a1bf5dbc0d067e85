package spill

import "github.com/monosql/monosql/internal/sql/memory"

// Map gives each key a number, which is zero until it is changed. The first keys are in memory, and any that come after it is full are on disk.
type Map struct {
	room  Room
	first map[string]int64
	later *diskMap
}

// NewMap returns a map with no keys.
func NewMap(room Room) *Map { return &Map{room: room} }

// Update gives a key the number that change makes of its present one, which it returns.
func (m *Map) Update(key []byte, change func(int64) int64) (was int64, err error) {
	was, known := m.first[string(key)]
	if !known && m.later != nil {
		return m.later.update(key, change)
	}
	now := change(was)
	if now == was {
		return was, nil
	}
	if !known {
		if known, err = m.room.Admit(len(key) + memory.EntryBytes); err != nil {
			return 0, err
		}
	}
	if !known {
		if m.later, err = newDiskMap(m.room); err != nil {
			return 0, err
		}
		return m.later.update(key, change)
	}
	if m.first == nil {
		m.first = map[string]int64{}
	}
	m.first[string(key)] = now
	return was, nil
}

// Get returns a key's number.
func (m *Map) Get(key []byte) (int64, error) { return m.Update(key, func(n int64) int64 { return n }) }

// Add uses the map as a set, and reports whether the key is new.
func (m *Map) Add(key []byte) (bool, error) {
	was, err := m.Update(key, func(int64) int64 { return 1 })
	return was == 0 && err == nil, err
}

// Has reports whether a key has been added.
func (m *Map) Has(key []byte) (bool, error) {
	n, err := m.Get(key)
	return n != 0, err
}

// Spilled reports whether the keys have outgrown memory.
func (m *Map) Spilled() bool { return m.later != nil }

// Clear frees the memory and the files. The map stays usable.
func (m *Map) Clear() {
	m.later.close()
	m.first, m.later = nil, nil
	m.room.Memory.Release()
}
