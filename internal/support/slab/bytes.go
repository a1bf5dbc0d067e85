package slab

// Bytes hands out short byte slices. The zero Bytes is ready for use.
type Bytes struct {
	// Expected is about how many bytes will be taken in all, if that is known.
	Expected int

	block []byte
	// used counts the bytes that have been taken of the block. To shorten the block
	// would store a pointer, which is slow while the collector runs.
	used int
}

// Take returns n new bytes.
func (b *Bytes) Take(n int) []byte {
	start, end := b.used, b.used+n
	if end > len(b.block) {
		return b.takeAfresh(n)
	}
	b.used = end
	return b.block[start:end:end]
}

func (b *Bytes) takeAfresh(n int) []byte {
	// What is kept keeps its whole block from being freed.
	const largestBlock = 8 << 10
	if n > largestBlock/8 {
		return make([]byte, n)
	}
	size := min(max(b.Expected, 2*len(b.block), n), largestBlock)
	b.block, b.used = make([]byte, size), n
	return b.block[:n:n]
}

// Clone returns a copy of data.
func (b *Bytes) Clone(data []byte) []byte {
	taken := b.Take(len(data))
	copy(taken, data)
	return taken
}
