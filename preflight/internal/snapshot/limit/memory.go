package limit

import (
	"runtime"
	"runtime/metrics"
)

// Memory holds what a read keeps against its limit. The size of the text says little about that: pods of one
// template share most of their memory, and an empty container takes a hundred times its text.
type Memory struct {
	// before is what the program held when the read began.
	before uint64
	// unmetered counts the text that was decoded since the last look.
	unmetered int
}

// NewMemory starts to measure.
func NewMemory() *Memory { return &Memory{before: liveBytes()} }

func liveBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Add notes that so much text was decoded. It is not safe for concurrent use.
func (m *Memory) Add(size int) error {
	const lookEvery = 256 << 10
	m.unmetered += size
	if m.unmetered < lookEvery {
		return nil
	}
	m.unmetered = 0
	if !m.exceeded() {
		return nil
	}
	runtime.GC() // The last count may include garbage.
	if m.exceeded() {
		return ErrKeptBytes
	}
	return nil
}

func (m *Memory) exceeded() bool { return liveBytes() > m.before+KeptBytes }
