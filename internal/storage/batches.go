package storage

// EndsBatch reports whether some rows, which take some bytes as values, are as many as the statement should have in memory.
func (w *Write) EndsBatch(rows, bytes int) bool {
	ends := w.statement.fillsBatch(rows, bytes)
	w.items.InBatches = w.items.InBatches || ends
	return ends
}

// InMemory runs work on some of the statement's rows. Those that were held before may have left memory, and none does meanwhile.
func (w *Write) InMemory(work func() error) error {
	s := w.statement
	defer s.leaveEntries()
	if err := s.useEntries(); err != nil {
		return err
	}
	if s.attempt.spilled {
		// Such a statement is committed whole, and needs only the sum.
		var sum progress
		sum.add(w.steps)
		w.steps = []step{{affected: sum.Affected}}
	}
	return work()
}

// WriteInRuns has write make the steps for some rows, a run at a time and InMemory. A row may bring any
// number of guards and children with it, so the length of a run goes by what the last one added to the buffer.
func (w *Write) WriteInRuns(rows int, write func(first, end int) error) error {
	const firstBytesPerRow, mostGrowth = 8 << 10, 8
	s := w.statement
	if !s.maySpill() {
		return write(0, rows)
	}
	if w.runLength == 0 {
		w.runLength = max(s.batchBytes()/firstBytesPerRow, 1)
	}
	w.items.InBatches = w.items.InBatches || rows > w.runLength
	for first := 0; first < rows; {
		n := min(w.runLength, rows-first)
		err := w.InMemory(func() error {
			before := s.buffer.Weight()
			err := write(first, first+n)
			perRow := max((s.buffer.Weight()-before)/n, 1)
			w.runLength = max(min(s.batchBytes()/perRow, mostGrowth*w.runLength), 1)
			return err
		})
		if err != nil {
			return err
		}
		first += n
	}
	return nil
}
